// Mistakes in host code, and the ways in which a program ends. Each is chosen by its name.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.cuh"

__constant__ float weights[4];
__device__ int *shared_pointer;
__managed__ int tally = 5, slots[4];

__global__ void fill(int *p, int value) { p[threadIdx.x] = value; }
__global__ void spin(volatile int *p) { while (p[0] == 0) continue; }
__global__ void count(int *into) { atomicAdd(&tally, 1), atomicAdd(into + threadIdx.x, 10); }

int host[256];
char **arguments;

void swapped_pointers() {
    Owned<int> d(4);
    cudaMemcpy(host, d.data, 16, cudaMemcpyHostToDevice); // expect: api-error
}

void count_for_bytes() {
    int *d_a, *d_b;
    cudaMalloc((void **)&d_a, 1024); cudaMalloc(reinterpret_cast<void **>(&d_b), 256);
    CHECK(cudaMemcpy(d_b, host, // expect: api-error
                     256 * sizeof(int), cudaMemcpyHostToDevice));
    cudaDeviceReset();
}

void bytes_for_offset() {
    Owned<int> d(64);
    cudaMemset(d.data + 32 * sizeof(int), 0, 4); // expect: api-error
}

void never_allocated() {
    cudaMemcpy(NULL, host, 4, cudaMemcpyHostToDevice); // expect: api-error
}

void plain_copy_to_a_symbol() {
    cudaMemcpy(weights, host, 16, cudaMemcpyHostToDevice); // expect: api-error
}

void array_into_a_pointer_symbol() {
    cudaMemcpyToSymbol(shared_pointer, host, 64); // expect: api-error
}

void symbol_as_an_argument() {
    fill<<<1, 1>>>((int *)weights, 0);
}

void pinned_too_small() {
    Owned<int> d(64);
    int *pinned;
    cudaMallocHost(&pinned, 100);
    cudaMemcpyAsync(d.data, pinned, 256, cudaMemcpyHostToDevice); // expect: api-error
    cudaFreeHost(pinned);
}

void destroyed_stream() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamDestroy(stream);
    cudaStreamSynchronize(stream); // expect: api-error
}

void stream_from_before_a_reset() {
    cudaStream_t before, after;
    cudaStreamCreate(&before);
    cudaDeviceReset();
    cudaStreamCreate(&after);
    cudaStreamSynchronize(before); // expect: api-error
}

void forbidden_arguments() {
    void *p;
    cudaEvent_t event;
    cudaStreamCallback_t callback = [](cudaStream_t, cudaError_t, void *) {};
    cudaMallocManaged(&p, 4, 0);                             // expect: api-error
    cudaHostRegister(host, 4, 0x100);                        // expect: api-error
    cudaSetDeviceFlags(0x100);                               // expect: api-error
    cudaEventCreateWithFlags(&event, cudaEventInterprocess); // expect: api-error
    cudaStreamAddCallback(0, callback, NULL, 1);             // expect: api-error
    cudaLaunchHostFunc(0, NULL, NULL);                       // expect: api-error
    cudaLaunchKernelExC(NULL, (void *)fill, NULL);           // expect: api-error
    cudaHostRegister(host, 4, cudaHostRegisterMapped);
    cudaHostGetDevicePointer(&p, host, 1); // expect: api-error
}

void settings() {
    unsigned flags;
    cudaFuncCache cache;
    cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid);
    cudaInitDevice(0, cudaDeviceScheduleSpin, 0);
    cudaGetDeviceFlags(&flags);
    cudaDeviceSetCacheConfig(cudaFuncCachePreferL1);
    cudaDeviceGetCacheConfig(&cache);
    cudaDeviceGetAttribute(host, cudaDevAttrClusterLaunch, 0);
    printf("%d %d %d\n", (flags & cudaDeviceScheduleMask) == cudaDeviceScheduleYield,
           cache == cudaFuncCachePreferL1, host[0]);
}

void too_much_shared_memory() {
    fill<<<1, 1, // expect: api-error
           50000>>>(NULL, 0);
}

void copy_after_free() {
    int *grid = allocate(16);
    cudaFree(grid);
    for (int i = 0; i < 3; i++) cudaMemcpy(host, grid, 64, cudaMemcpyDeviceToHost); // expect: use-after-free
}

void copy_after_free_host() {
    Owned<int> d(4);
    int *pinned;
    cudaMallocHost(&pinned, 16);
    cudaFreeHost(pinned);
    cudaMemcpy(d.data, pinned, 16, cudaMemcpyHostToDevice); // expect: use-after-free
}

void free_inside() {
    Owned<int> d(4);
    cudaFree(d.data + 1); // expect: invalid-free
}

void free_host_memory() {
    cudaFree(host); // expect: invalid-free
}

void free_with_the_wrong_call() {
    int *pinned;
    cudaMallocHost(&pinned, 16);
    cudaFree(pinned); // expect: invalid-free
    cudaFreeHost(pinned);
}

void free_after_reset() {
    int *late = allocate(4);
    cudaDeviceReset();
    cudaFree(late); // expect: invalid-free
}

void unwritten_rows() {
    int *image;
    size_t pitch;
    cudaMallocPitch(&image, &pitch, 16, 8);
    cudaMemset2D(image, pitch, 0, 16, 5);
    cudaMemcpy2D(host, 16, image, pitch, 16, 8, cudaMemcpyDeviceToHost); // expect: unwritten-copy
    cudaFree(image);
}

void leaks() {
    void *frame, *staging, *shared;
    for (int i = 0; i < 5; i++) cudaMalloc(&frame, 100); // expect: leak
    cudaMallocHost(&staging, 8); // expect: leak
    cudaMallocManaged(&shared, 8); // expect: leak
}

void allocates_into_device_memory() {
    Owned<int *> rows(4);
    cudaMalloc(&rows.data[1], 16); // expect: wild-pointer
}

void host_reads_device_memory() {
    int *on_device = allocate(4);
    printf("%d\n", on_device[1]); // expect: wild-pointer
}

void host_frees_device_memory() {
    int *on_device = allocate(4);
    free(on_device); // expect: invalid-free
}

void host_reads_freed_managed_memory() {
    int *managed;
    cudaMallocManaged(&managed, 16);
    cudaFree(managed);
    printf("%d\n", managed[0]); // expect: use-after-free
}

void overruns_managed_memory() {
    int *managed;
    cudaMallocManaged(&managed, 16);
    for (int i = 0; i < 4; i++) fill<<<1, 6>>>(managed, i);
    cudaFree(managed);
}

void frees_twice_in_a_header() {
    Owned<int> first(4);
    Owned<int> second = first;
}

void ends() {
    printf("before\n");
    if (arguments[1]) cudaFree(host);
    const char *how = arguments[0];
    if (!strcmp(how, "exit")) exit(7);
    if (!strcmp(how, "_exit")) fflush(stdout), _exit(7);
    if (!strcmp(how, "abort")) abort(); // ends: abort
    if (!strcmp(how, "null")) *(volatile int *)NULL = 1; // ends: null
    if (!strcmp(how, "loop")) for (volatile int i = 0;; i = 0) continue; // ends: loop
    if (!strcmp(how, "alarm")) signal(SIGALRM, [](int) { exit(7); }), ualarm(300000, 0);
    Owned<int> flag(1);
    cudaMemset(flag.data, 0, 4);
    spin<<<1, 1>>>(flag.data); // ends: kernel
}

void huge_local_array() {
    volatile float big[1 << 28];
    big[0] = 1;
}

void echo() {
    for (char **word = arguments; *word; word++) printf("[%s]", *word);
    for (int c; (c = getchar()) != EOF;) putchar(c);
    fprintf(stderr, "my own complaint\n");
    exit(3);
}

void managed_memory() {
    int *numbers;
    cudaMallocManaged(&numbers, 4 * sizeof(int));
    CHECK(cudaMemPrefetchAsync(numbers, 16, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
    numbers[3] = 1, slots[2] = 2, tally += 100;
    count<<<1, 4>>>(numbers);
    count<<<1, 3>>>(slots);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaHostRegister(host, sizeof host, cudaHostRegisterMapped));
    fill<<<1, 8>>>(host, 9);
    CHECK(cudaHostUnregister(host));
    printf("%d %d %d %d %d\n", numbers[3], slots[2], slots[3], tally, host[7]);
    cudaFree(numbers);
}

void *work(void *result) {
    for (int round = 0; round < 50; round++) {
        Owned<int> mine(32);
        fill<<<1, 32>>>(mine.data, round + *(int *)result);
        cudaMemcpy(result, mine.data + 31, 4, cudaMemcpyDeviceToHost);
    }
    return NULL;
}

void threads_and_a_fork() {
    Owned<int> parents(1);
    if (fork() == 0) exit(cudaDeviceSynchronize());
    int status;
    wait(&status);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) host[i] = i, pthread_create(&threads[i], NULL, work, &host[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL), printf("%d ", host[i]);
    printf("%s\n", cudaGetErrorName((cudaError_t)WEXITSTATUS(status)));
}

void starved() {
    auto fail = (long (*)(long))dlsym(RTLD_DEFAULT, "pycumem_fail_allocation");
    fail(atol(arguments[0]));
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    int *leaked = allocate(4), *pinned;
    cudaMallocHost(&pinned, 16);
    cudaFreeHost(pinned);
    cudaGraph_t graph, clone;
    cudaGraphExec_t exec;
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaMallocManaged(&pinned, 16);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    fill<<<1, 5, 0, stream>>>(leaked, tally);
    cudaEventRecord(event, stream);
    cudaMemcpyAsync(pinned, leaked, 16, cudaMemcpyDefault, stream);
    cudaLaunchHostFunc(stream, [](void *) {}, NULL);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphClone(&clone, graph);
    cudaGraphInstantiate(&exec, clone);
    cudaGraphLaunch(exec, stream);
    cudaMemcpy(host, leaked, 16, cudaMemcpyDeviceToHost);
    printf("%d %ld\n", host[3], fail(0));
}

void properties() {
    cudaDeviceProp p;
    cudaGetDeviceProperties(&p, 0);
    size_t free_bytes, total_bytes;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    printf("totalGlobalMem %zu %zu\n", p.totalGlobalMem, total_bytes);
#define BOTH(field, attribute) \
    cudaDeviceGetAttribute(host, cudaDevAttr##attribute, 0), printf(#field " %zu %d\n", (size_t)p.field, host[0])
    BOTH(memPitch, MaxPitch);
    BOTH(maxGridSize[2], MaxGridDimZ);
    BOTH(major, ComputeCapabilityMajor);
    BOTH(multiProcessorCount, MultiProcessorCount);
    BOTH(concurrentKernels, ConcurrentKernels);
    BOTH(memoryBusWidth, GlobalMemoryBusWidth);
    BOTH(l2CacheSize, L2CacheSize);
    BOTH(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
    BOTH(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
    BOTH(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    BOTH(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
    BOTH(hostRegisterSupported, HostRegisterSupported);
}

int main(int, char **argv) {
    arguments = argv + 2;
#define PART(name) if (strcmp(argv[1], #name) == 0) name()
    PART(swapped_pointers);
    PART(count_for_bytes);
    PART(bytes_for_offset);
    PART(never_allocated);
    PART(plain_copy_to_a_symbol);
    PART(array_into_a_pointer_symbol);
    PART(symbol_as_an_argument);
    PART(pinned_too_small);
    PART(destroyed_stream);
    PART(stream_from_before_a_reset);
    PART(forbidden_arguments);
    PART(settings);
    PART(too_much_shared_memory);
    PART(copy_after_free);
    PART(copy_after_free_host);
    PART(free_inside);
    PART(free_host_memory);
    PART(free_with_the_wrong_call);
    PART(free_after_reset);
    PART(unwritten_rows);
    PART(leaks);
    PART(allocates_into_device_memory);
    PART(host_reads_device_memory);
    PART(host_frees_device_memory);
    PART(host_reads_freed_managed_memory);
    PART(overruns_managed_memory);
    PART(frees_twice_in_a_header);
    PART(ends);
    PART(huge_local_array);
    PART(echo);
    PART(managed_memory);
    PART(threads_and_a_fork);
    PART(starved);
    PART(properties);
}
