// libcu++'s and cooperative groups' ways to copy, launched as k<<<2, 64>>>(in, out) on 1,024 ints.
// Those without a fault leave each 128 of them reversed in `out`.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
#define KERNEL(name) __global__ void name(const int *in, int *out)
constexpr int TILE = 128, TURNS = 4;

__device__ int start(int turn) {
    return (blockIdx.x * TURNS + turn) * TILE;
}

__device__ void reverse(const int *tile, int *out) {
    for (int i = threadIdx.x; i < TILE; i += 64) out[i] = tile[TILE - 1 - i];
}

KERNEL(groups) {
    __shared__ __align__(16) int tile[TILE];
    auto block = cg::this_thread_block();
    for (int turn = 0; turn < TURNS; turn++) {
        cg::memcpy_async(block, tile, in + start(turn), sizeof tile);
        cg::wait(block);
        reverse(tile, out + start(turn));
        block.sync();
    }
}

template <bool Releases> __device__ void pipelined(const int *in, int *out) {
    __shared__ __align__(16) int tiles[2][TILE];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int turn = 0, fetched = 0; turn < TURNS; turn++) {
        for (; fetched < TURNS && fetched < turn + 2; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, tiles[fetched % 2], in + start(fetched), 4 * TILE, pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        if (!Releases) pipeline.consumer_release();
        reverse(tiles[turn % 2], out + start(turn));
        if (Releases) pipeline.consumer_release();
    }
}

KERNEL(pipeline) {
    pipelined<true>(in, out);
}

KERNEL(pipeline_released_too_soon) {
    pipelined<false>(in, out);
}

template <int Spare> __device__ void with_barrier(const int *in, int *out) {
    __shared__ __align__(16) int tile[TILE];
    __shared__ Barrier barrier;
    if (!threadIdx.x) init(&barrier, 64 + Spare);
    __syncthreads();
    for (int turn = 0; turn < TURNS; turn++) {
        if (threadIdx.x == 5) cuda::memcpy_async(tile, in + start(turn), sizeof tile, barrier);
        barrier.arrive_and_wait();
        reverse(tile, out + start(turn));
        barrier.arrive_and_wait();
    }
}

KERNEL(barrier) {
    with_barrier<0>(in, out);
}

KERNEL(barrier_expects_too_many) {
    with_barrier<3>(in, out);
}

struct __align__(16) Record {
    int key;
    char name[28];
};

__global__ void name_records(Record *records) {
    records[threadIdx.x].key = threadIdx.x;
    records[threadIdx.x].name[0] = 1;
}

__global__ void copy_records(const Record *records, int letter, int *out) {
    __shared__ Record tile[64];
    cg::memcpy_async(cg::this_thread_block(), tile, records, cuda::aligned_size_t<16>(sizeof tile));
    cg::wait(cg::this_thread_block());
    out[threadIdx.x] = tile[63 - threadIdx.x].key + tile[threadIdx.x].name[letter];
}
