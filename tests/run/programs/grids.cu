// Cooperative launches, right and wrong. Each function is chosen by its name.
#include <cooperative_groups.h>
#include <stdio.h>
#include <string.h>
#include <vector>

namespace cg = cooperative_groups;

__device__ int neighbour(const int *values, cg::grid_group grid) {
    return values[(grid.thread_rank() + grid.block_rank() % 2 + 64) % grid.size()];
}

// Each round adds a value of another block's. The tile takes the launch's dynamic shared memory.
__global__ void rotate(int *values, int rounds, int tile_size) {
    extern __shared__ int tile[];
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank(), own = tile_size - 1 - threadIdx.x;
    values[i] = i % 7;
    for (int round = 0; round < rounds; round++) {
        grid.sync();
        int other = neighbour(values, grid);
        if (tile_size) tile[own] = other;
        auto token = grid.barrier_arrive();
        grid.barrier_wait(std::move(token));
        values[i] += tile_size ? tile[own] : other;
    }
}

// Odd blocks read a part of their tile that only even blocks write.
__global__ void half_written(int *values, int, int tile_size) {
    extern __shared__ int tile[];
    cg::grid_group grid = cg::this_grid();
    if (blockIdx.x % 2 == 0) tile[tile_size - 1 - threadIdx.x] = 1;
    grid.sync();
    values[grid.thread_rank()] = tile[tile_size - 1 - threadIdx.x]; // unwritten
}

// The block that is first out of one sync() is at the next before the others have moved.
__global__ void forgetful(int *values, int, int) {
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank();
    values[i] = i;
    grid.sync();
    int other = values[grid.size() - 1 - i];
    __syncthreads();
    values[i] = other; // race
    grid.sync();
}

__global__ void leaving(int *values, int n, int) {
    cg::grid_group grid = cg::this_grid();
    grid.sync();
    if (grid.thread_rank() >= n) return;
    values[grid.thread_rank()] = 1;
    grid.sync(); // deadlock
}

__global__ void overrunning(int *values, int, int) {
    cg::grid_group grid = cg::this_grid();
    grid.sync();
    values[grid.thread_rank() + 1] = 1; // overrun
    grid.sync();
}

__global__ void meeting() {
    cg::this_grid().sync(); // trap
}

typedef void Kernel(int *, int, int);

std::vector<int> launch(Kernel *kernel, dim3 grid, int threads, int number, int tile_size = 0) {
    std::vector<int> result(grid.x * grid.y * grid.z * threads);
    int *values;
    cudaMalloc(&values, result.size() * sizeof(int));
    cudaMemset(values, 0, result.size() * sizeof(int));
    void *arguments[] = {&values, &number, &tile_size};
    cudaLaunchCooperativeKernel(kernel, grid, threads, arguments, tile_size * sizeof(int)); // launch
    cudaMemcpy(result.data(), values, result.size() * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(values);
    return result;
}

// The largest grid that the occupancy calls allow.
dim3 full_grid(Kernel *kernel, int threads, int tile_size) {
    int each, multiprocessors;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, tile_size * sizeof(int));
    return dim3(each, multiprocessors);
}

void check_rotation(dim3 grid, int threads, int rounds, int tile_size) {
    std::vector<int> got = launch(rotate, grid, threads, rounds, tile_size), want(got.size());
    int n = got.size();
    for (int i = 0; i < n; i++) want[i] = i % 7;
    for (int round = 0; round < rounds; round++) {
        std::vector<int> old = want;
        for (int i = 0; i < n; i++) want[i] += old[(i + i / threads % 2 + 64) % n];
    }
    puts(got == want ? "right" : "wrong");
}

const int BIG_TILE = 11000;

void small_grids() { check_rotation(1, 1, 2, 0), check_rotation(5, 48, 4, 48), check_rotation(dim3(2, 3, 2), 64, 3, 0); }
void full_of_threads() { check_rotation(full_grid(rotate, 512, 0), 512, 1, 0); }
void full_of_shared() { check_rotation(full_grid(rotate, 32, BIG_TILE), 32, 1, BIG_TILE); }
void unwritten_tile() { launch(half_written, full_grid(half_written, 32, BIG_TILE), 32, 0, BIG_TILE); }
void missing_sync() { launch(forgetful, 4, 64, 0); }
void early_return() { launch(leaving, 4, 64, 150); }
void partly_returned() { launch(leaving, 4, 64, 200); }
void overrun() { launch(overrunning, 4, 64, 0); }
void plain_launch() { check_rotation(2, 32, 1, 0), meeting<<<2, 32>>>(), cudaDeviceSynchronize(); }
void too_large() {
    dim3 grid = full_grid(rotate, 512, 0);
    grid.x++;
    launch(rotate, grid, 512, 1);
}

void two_streams() {
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    for (cudaStream_t stream : streams) cudaLaunchCooperativeKernel(meeting, 3, 32, NULL, 0, stream);
    puts(cudaDeviceSynchronize() == cudaSuccess ? "right" : "wrong");
}

int main(int, char **argv) {
#define PART(name) if (strcmp(argv[1], #name) == 0) name()
    PART(small_grids);
    PART(full_of_threads);
    PART(full_of_shared);
    PART(unwritten_tile);
    PART(missing_sync);
    PART(early_return);
    PART(partly_returned);
    PART(overrun);
    PART(plain_launch);
    PART(too_large);
    PART(two_streams);
    puts(cudaGetErrorName(cudaGetLastError()));
}
