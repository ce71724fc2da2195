// Device code alone, so that the host's link has no reason to take it from an archive.
#define OWN 20
#include "shared.cuh"

__device__ int total = 1;
__constant__ int steps[2] = {100, 200};

static __device__ int twice(int x) { return 2 * x; }
static __device__ int loudly(int i) { return greet(i) + first_staged(i); }
__device__ int (*const operations[2])(int) = {twice, loudly};

__device__ int element(const int *values, int i) {
    return values[i]; // expect: out-of-bounds
}

__device__ int corners_of(const Shape &shape) { return shape.corners(); }

__device__ int never_defined();
__device__ int never_called() { return never_defined(); }
