// Kernels whose requests and transactions were counted by Nsight Compute. Each takes two buffers of
// zeros, of 1 MiB, and runs in 4 blocks of 128 threads.
#include <cuda_fp16.h>
#include <mma.h>

#define KERNEL(name, Type) __global__ void name(const Type *in, Type *out)
#define T threadIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(copy_floats, float) { out[I] = in[I]; }
KERNEL(copy_doubles, double) { out[I] = in[I]; }
KERNEL(copy_float4, float4) { out[I] = in[I]; }
KERNEL(copy_float3, float3) { out[I] = in[I]; }
KERNEL(copy_shorts, short) { out[I] = in[I]; }
KERNEL(copy_bytes, char) { out[I] = in[I]; }
KERNEL(copy_uchar4, uchar4) { out[I] = in[I]; }
KERNEL(stride_2, float) { out[I] = in[2 * I]; }
KERNEL(stride_5_both, float) { out[5 * I] = in[5 * I]; }
KERNEL(stride_32_store, float) { out[32 * I] = in[I]; }
KERNEL(stride_3_bytes, char) { out[3 * I] = in[3 * I + 1]; }
KERNEL(stride_2_float4, float4) { out[I] = in[2 * I]; }
KERNEL(misaligned_by_1, float) { out[I + 1] = in[I + 1]; }
KERNEL(misaligned_bytes, char) { out[I + 7] = in[I + 30]; }
KERNEL(misaligned_doubles, double) { out[I] = in[I + 3]; }
KERNEL(reversed, float) { out[I] = in[511 - I]; }
KERNEL(scattered, float) { out[I * 97 % 512] = in[I * I % 4099]; }
KERNEL(one_for_all, float) { out[I] = in[blockIdx.x]; }
KERNEL(ragged_end, float) { if (I < 421) out[I] = in[I]; }
KERNEL(odd_lanes, float) { if (T % 2) out[I] = in[I]; }
KERNEL(first_lane, double) { if (T % 32 == 0) out[I / 32] = in[I]; }
KERNEL(uneven_loops, int) {
    int sum = 0;
#pragma unroll 1
    for (int k = 0; k < T % 7; k++) sum += in[k * 512 + I];
    out[I] = sum;
}
__global__ void two_buffers(const float *in, float *out) { out[I] = (T % 2 ? in : out + 4096)[I]; }
KERNEL(atomic_spread, float) { atomicAdd(&out[3 * I], in[I]); }
KERNEL(atomic_bins, int) { out[1024 + I] = atomicAdd(&out[T % 5 * 4], in[I] + 1); }

// Each thread writes `tile[put]` and reads `tile[get]`.
#define TILED(name, Type, put, get)                                                                \
    KERNEL(name, Type) {                                                                           \
        __shared__ Type tile[32768 / sizeof(Type)];                                                \
        tile[put] = in[I];                                                                         \
        __syncthreads();                                                                           \
        out[I] = tile[get];                                                                        \
    }
TILED(shared_4_plain, float, T, 127 - T)
TILED(shared_4_two_ways, float, 2 * T, 2 * (127 - T))
TILED(shared_4_one_bank, float, 32 * T, 32 * (T ^ 1))
TILED(shared_4_padded, float, 33 * T, 33 * (T ^ 1))
TILED(shared_4_broadcast, float, T, 5)
TILED(shared_4_multicast, float, 32 * T, 32 * (T / 8))
TILED(shared_1_plain, char, T, 127 - T)
TILED(shared_1_one_bank, char, 128 * T, 128 * (T ^ 1))
TILED(shared_2_plain, short, T, 127 - T)
TILED(shared_8_plain, double, T, 127 - T)
TILED(shared_8_two_ways, double, 2 * T, 2 * (127 - T))
TILED(shared_8_one_bank, double, 16 * T, 16 * (T ^ 1))
TILED(shared_8_broadcast, double, T, 5)
TILED(shared_8_pairs, double, T, T / 2)
TILED(shared_8_halves, double, T, T % 16)
TILED(shared_16_plain, float4, T, 127 - T)
TILED(shared_16_two_ways, float4, 2 * T, 2 * (127 - T))
TILED(shared_16_one_bank, float4, 8 * T, 8 * (T ^ 1))
TILED(shared_16_broadcast, float4, T, 5)
TILED(shared_16_pairs, float4, T, T / 2)
TILED(shared_16_quarters, float4, T, T % 8)

KERNEL(shared_tree, float) {
    __shared__ float part[128];
    part[T] = in[I];
#pragma unroll 1
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (2 * step * T < 128) part[2 * step * T] += part[2 * step * T + step];
    }
    if (T == 0) out[blockIdx.x] = part[0];
}
KERNEL(shared_atomic_bins, int) {
    __shared__ int bins[128];
    bins[T] = 0;
    __syncthreads();
    atomicMax(&bins[T % 4], in[I] + T);
    __syncthreads();
    out[I] = bins[T];
}
KERNEL(asynchronous_copy, float4) {
    __shared__ float4 tile[256];
    unsigned to = __cvta_generic_to_shared(&tile[T]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(to),
                 "l"(&in[I])
                 : "memory");
    out[I] = tile[T];
}

template <int PITCH> __device__ void multiply_tiles(const half *from, float *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, from, PITCH);
    load_matrix_sync(b, from + 16 * PITCH, PITCH);
    mma_sync(c, a, b, c);
    store_matrix_sync(out + I / 32 * 256, c, 16, mem_row_major);
}
template <int PITCH> __device__ void multiply_shared_tiles(const half *in, float *out) {
    __shared__ __align__(32) half tile[32 * PITCH];
#pragma unroll 1
    for (int i = T; i < 32 * PITCH; i += 128) tile[i] = in[i];
    __syncthreads();
    multiply_tiles<PITCH>(tile, out);
}
__global__ void wmma_global(const half *in, float *out) { multiply_tiles<64>(in, out); }
__global__ void wmma_shared_16(const half *in, float *out) { multiply_shared_tiles<16>(in, out); }
__global__ void wmma_shared_64(const half *in, float *out) { multiply_shared_tiles<64>(in, out); }
__global__ void wmma_shared_72(const half *in, float *out) { multiply_shared_tiles<72>(in, out); }
