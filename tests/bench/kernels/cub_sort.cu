// CUB's radix sort, of 1,024 values for each block.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>

__global__ void cub_sort(const float *a, const float *, float *c, int n) {
    using Sort = cub::BlockRadixSort<float, 256, 4>;
    __shared__ Sort::TempStorage storage;
    float keys[4];
    cub::LoadDirectStriped<256>(threadIdx.x, a + blockIdx.x * 1024, keys);
    Sort(storage).SortBlockedToStriped(keys);
    cub::StoreDirectStriped<256>(threadIdx.x, c + blockIdx.x * 1024, keys);
}
