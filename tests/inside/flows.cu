// Kernels of 64 threads that take 64 numbers along each way that a value can go. All results grow
// with each of their inputs, so that a test can find those by changing one at a time.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL(name, Type) __global__ void name(const Type *in, Type *out)
#define T threadIdx.x

KERNEL(stencil, int) { out[T] = in[T] + (T ? 3 * in[T - 1] : 0) + (T < 63 ? in[T + 1] : 0); }
KERNEL(doubles, double) { out[T] = sqrt(in[T]) * in[63 - T]; }
KERNEL(butterfly, int) {
    int sum = in[T];
    for (int step = 1; step < 8; step *= 2) sum += __shfl_xor_sync(~0u, sum, step);
    out[T] = sum;
}
KERNEL(wide_shuffle, double) { out[T] = __shfl_down_sync(~0u, in[T], 3); }
KERNEL(parted_shuffle, int) {
    int value = in[T];
    if (T % 2)
        out[T] = __shfl_sync(~0u, value, 0) * 3;
    else
        out[T] = __shfl_sync(~0u, value + in[5], 7);
}
KERNEL(reduction, int) { out[T] = __reduce_add_sync(0xffu << (T & 24), in[T]); }
KERNEL(scan, int) {
    __shared__ int sums[64];
    sums[T] = in[T];
    for (int step = 1; step < 64; step *= 2) {
        __syncthreads();
        int before = T >= step ? sums[T - step] : 0;
        __syncthreads();
        sums[T] += before;
    }
    out[T] = sums[T];
}
KERNEL(shared_bins, int) {
    __shared__ int bins[64];
    bins[T] = 0;
    __syncthreads();
    atomicAdd(&bins[T % 5], in[T]);
    __syncthreads();
    out[T] = bins[T];
}
KERNEL(local_array, int) {
    int own[16];
    for (int i = 0; i < 16; i++) own[i] = in[(T + i) % 64];
    out[T] = own[T * T % 16] + own[T % 3];
}

struct Triple {
    short a, b;
    int c;
    double d;
};
__device__ __noinline__ Triple swapped(Triple t) { return {t.b, t.a, t.c, t.d}; }
__device__ __noinline__ int sum_to(const int *in, int n) { return n ? in[n] + sum_to(in, n - 1) : 0; }
KERNEL(calls, int) {
    Triple t = swapped({(short)in[0], (short)in[1], in[2], (double)in[3]});
    out[T] = T < 8 ? sum_to(in, T) : T % 3 == 0 ? t.a : T % 3 == 1 ? t.c : (int)t.d;
}

KERNEL(wide_copy, short) {
    __shared__ __align__(16) short tile[64];
    if (T < 8) ((int4 *)tile)[7 - T] = ((const int4 *)in)[T];
    __syncthreads();
    out[T] = tile[T] + tile[T ^ 3];
}
KERNEL(asynchronous_copy, short) {
    __shared__ __align__(16) short tile[64];
    unsigned to = __cvta_generic_to_shared(tile + T * 8);
    if (T < 8)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::"r"(to),
                     "l"(in + T * 8), "r"(2 * T + 2)
                     : "memory");
    __syncthreads();
    out[T] = tile[63 - T];
}
KERNEL(unpacked_bytes, unsigned char) {
    unsigned word = ((const unsigned *)in)[T / 4];
    out[T] = (word >> 8 * (T % 4) & 0xff) + (word >> 24);
}
KERNEL(packed_bytes, unsigned char) {
    if (T >= 16) return;
    unsigned a = ((const unsigned *)in)[T], b = ((const unsigned *)in)[15 - T];
    ((unsigned *)out)[T] = T % 2 ? __byte_perm(a, b, 0x4172) : a << 16 | (b & 0xff00) | in[0];
}
KERNEL(halves, __half) {
    const __half2 *pairs = (const __half2 *)in;
    if (T < 32) ((__half2 *)out)[T] = __hadd2(pairs[T], __lowhigh2highlow(pairs[31 - T]));
}
KERNEL(bfloats, __nv_bfloat16) {
    float2 pair = __bfloat1622float2(((const __nv_bfloat162 *)in)[T % 32]);
    if (T < 32) ((__nv_bfloat162 *)out)[T] = __floats2bfloat162_rn(pair.y, pair.x + pair.y);
}
