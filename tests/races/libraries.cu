// NVIDIA's libraries within a block, used rightly but for the last kernel.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

namespace cg = cooperative_groups;

__global__ void groups(int *out) {
    __shared__ cg::block_tile_memory<128> scratch;
    __shared__ int s[128];
    auto block = cg::this_thread_block(scratch);
    auto small = cg::tiled_partition<8>(block);
    auto large = cg::tiled_partition<64>(block);
    int t = threadIdx.x, x = cg::reduce(small, t, cg::plus<int>()) + cg::inclusive_scan(small, t);
    for (int round = 0; round < 3; round++)
        x += cg::reduce(large, x, cg::plus<int>()) + cg::exclusive_scan(large, x) + large.shfl(x, 40);
    s[t] = x;
    large.sync();
    x += s[t ^ 33];
    if (t % 3) x += cg::reduce(cg::coalesced_threads(), x, cg::plus<int>());
    out[blockIdx.x * 128 + t] = x;
}

__global__ void standard_library(int *out) {
    __shared__ alignas(8) char room[sizeof(cuda::barrier<cuda::thread_scope_block>)];
    __shared__ int s[128];
    auto &barrier = *(cuda::barrier<cuda::thread_scope_block> *)room;
    if (!threadIdx.x) init(&barrier, 128);
    __syncthreads();
    s[threadIdx.x] = threadIdx.x;
    barrier.arrive_and_wait();
    out[4 + blockIdx.x * 128 + threadIdx.x] = s[127 - threadIdx.x];
#if __CUDACC_VER_MAJOR__ >= 13  // that of 12.8 does not assemble
    cuda::atomic_ref<char, cuda::thread_scope_device> small(((char *)out)[threadIdx.x % 8]);
    small += small.load() & 1;
#endif
}

__global__ void cub_blocks(int *out) {
    using Reduce = cub::BlockReduce<int, 128>;
    using Scan = cub::BlockScan<int, 128, cub::BLOCK_SCAN_RAKING>;
    __shared__ Reduce::TempStorage reducing;
    __shared__ Scan::TempStorage scanning;
    int before, sum = Reduce(reducing).Sum(threadIdx.x, 77);
    Scan(scanning).ExclusiveSum(1, before);
    out[blockIdx.x * 128 + threadIdx.x] = threadIdx.x ? before : sum;
}

__global__ void storage_reused_without_a_barrier(int *out) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage reducing;
    int first = Reduce(reducing).Sum(threadIdx.x);
    int second = Reduce(reducing).Sum(2 * threadIdx.x);
    if (!threadIdx.x) out[blockIdx.x] = first + second;
}
