// Copies that overrun a block of the host's heap, and copies that only look as if they might.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <vector>

constexpr size_t ROOM = 16 << 20;
constexpr auto DOWN = cudaMemcpyDeviceToHost, UP = cudaMemcpyHostToDevice;
char *device;
__device__ char table[64];
struct alignas(128) Wide {
    char bytes[128];
};

void overruns() {
    char *plain = (char *)malloc(13), *neighbour = strdup("intact"), *cleared = (char *)calloc(3, 7);
    char *grown = (char *)realloc(malloc(8), 5000), *shrunk = (char *)realloc(malloc(5000), 9);
    char *aligned = (char *)aligned_alloc(256, 512), *large = (char *)malloc(9000001);
    void *posix;
    if (posix_memalign(&posix, 64, 70)) return;
    short *array = new short[5];
    Wide *wide = new Wide[3];
    std::vector<float> vector(100000);
    cudaMemcpy(plain, device, 4096, DOWN);                   // expect: out-of-bounds
    cudaMemcpy(device, cleared, 22, UP);                     // expect: out-of-bounds
    cudaMemcpyAsync(grown + 4990, device, 11, DOWN);         // expect: out-of-bounds
    cudaMemcpy(shrunk, device, 10, cudaMemcpyDefault);       // expect: out-of-bounds
    cudaMemcpy(aligned + 512, device, 1, DOWN);              // expect: out-of-bounds
    cudaMemcpy(large + 8999999, device, 3, DOWN);            // expect: out-of-bounds
    cudaMemcpy(posix, large, 71, cudaMemcpyHostToHost);      // expect: out-of-bounds
    cudaMemcpyToSymbol(table, array, 20);                    // expect: out-of-bounds
    cudaMemcpyFromSymbol(array, table, 40);                  // expect: out-of-bounds
    cudaMemcpy2D(wide, 200, device, 128, 128, 3, DOWN);      // expect: out-of-bounds
    cudaMemcpy3DParms cube = {};
    cube.srcPtr = make_cudaPitchedPtr(device, 400, 400, 100);
    cube.dstPtr = make_cudaPitchedPtr(vector.data(), 400, 400, 100);
    cube.extent = make_cudaExtent(400, 100, 11);
    cube.kind = DOWN;
    cudaMemcpy3D(&cube);                                     // expect: out-of-bounds
    printf("%s %c %c %c %d\n", neighbour, plain[12], wide[2].bytes[71], ((char *)vector.data())[399999], cudaGetLastError());
    for (void *block : {(void *)plain, (void *)neighbour, (void *)cleared, (void *)grown, (void *)shrunk, (void *)aligned, (void *)large, posix})
        free(block);
    delete[] array;
    delete[] wide;
}

void freed() {
    char *volatile small = (char *)malloc(1000), *volatile large = (char *)malloc(40 << 20);
    free(small);
    cudaMemcpy(small + 8, device, 100, DOWN); // expect: use-after-free
    free(large);
    cudaMemcpy(device, large + 5000, 100, UP); // expect: use-after-free
}

// Blocks of every size come and go, and each is copied to its last byte.
void churn(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<std::pair<char *, size_t>> blocks(64);
    for (int turn = 0; turn < 4000; turn++) {
        auto &[block, size] = blocks[random() % blocks.size()];
        size = 1 + random() % (1 << random() % 24);
        if (turn % 3) {
            free(block);
            block = (char *)(turn % 3 == 1 ? malloc(size) : memalign(32 << turn % 8, size));
        } else {
            block = (char *)realloc(block, size);
        }
        size_t tail = 1 + random() % std::min<size_t>(size, 4096);
        cudaMemcpy(block + size - tail, device, tail, DOWN);
    }
    for (auto [block, size] : blocks) free(block);
}

void correct() {
    std::vector<std::thread> threads;
    for (unsigned seed = 0; seed < 3; seed++) threads.emplace_back(churn, seed);
    for (int child = 0; child < 5; child++) {
        if (!fork()) _exit(!getenv("ASAN_OPTIONS") && !strdup("a child allocates"));
        wait(nullptr);
    }
    churn(3);
    for (auto &thread : threads) thread.join();

    static char global[300];
    char local[300], *slack = (char *)malloc(1), *kept = (char *)malloc(50);
    cudaMemcpy(global, device, sizeof global, DOWN);
    cudaMemcpy(local, device, sizeof local, DOWN);
    cudaMemcpy(slack, device, malloc_usable_size(slack), DOWN);
    if (!realloc(kept, size_t(1) << 60)) cudaMemcpy(kept, device, 50, DOWN);
    free(slack);

    // A mapping that takes the place of a freed block.
    char *volatile gone = (char *)malloc(40 << 20);
    char *page = (char *)((uintptr_t)gone & ~uintptr_t(0xffff)) + (1 << 20);
    free(gone);
    void *mapped = mmap(page, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cudaMemcpy(mapped, device, 1 << 20, DOWN);
    printf("%c %c %d\n", kept[49], *(char *)mapped, cudaGetLastError());
}

int main(int, char **words) {
    cudaMalloc(&device, ROOM);
    cudaMemset(device, 'x', ROOM);
    std::string part = words[1];
    part == "overruns" ? overruns() : part == "freed" ? freed() : correct();
    cudaFree(device);
}
