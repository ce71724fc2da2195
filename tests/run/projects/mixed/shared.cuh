// What two files of device code have in common. Each gets its own copy of all that is static here.
#pragma once
#include <cstdio>

extern __device__ int total;
extern __constant__ int steps[];
extern __device__ int (*const operations[2])(int);
extern __shared__ int staged[];

struct Shape {
    __device__ virtual int corners() const { return 4; }
};

__device__ int element(const int *values, int i);
__device__ int corners_of(const Shape &shape);

static __device__ int own[2] = {OWN, OWN};

static __device__ __noinline__ int greet(int i) {
    printf("%s %d\n", GREETING, own[i]);
    return own[i];
}

template <class T> __device__ __noinline__ T first_staged(T value) {
    staged[threadIdx.x] = value;
    __syncthreads();
    return staged[0];
}
