// Prints what the calls for pools, attributes, limits and cooperative launches return. Each part is chosen
// by its name, and settings.PART.out holds what it printed with NVIDIA's own runtime (CUDA 13.0, compute_80).
#include <cooperative_groups.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "as_cuda_13.h"

#define TRY(...) (printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__)), cudaGetLastError())
#define LAUNCH(...) __VA_ARGS__, printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))
#define SHOW(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

__constant__ int table[64];
__constant__ char letters[3];
__constant__ double scale;

__global__ void nothing() {}
__global__ void look_up(int *p, char which, double by) { *p = table[which] * scale * by + letters[1]; }
__global__ void tiled(int *p) {
    __shared__ int tile[1024];
    tile[threadIdx.x] = 1;
    __syncthreads();
    *p = tile[blockDim.x - 1 - threadIdx.x];
}
__global__ void ask_grid(int *p) { *p = cooperative_groups::this_grid().is_valid(); }
__global__ void meet() { cooperative_groups::this_grid().sync(); }
__global__ void crowded(unsigned *p, int rounds) {
    unsigned value[96];
#pragma unroll
    for (int k = 0; k < 96; k++) value[k] = p[k];
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int k = 0; k < 96; k++) value[k] = value[k] * 3 + value[(k + 37) % 96];
#pragma unroll
    for (int k = 0; k < 96; k++)
        if (threadIdx.x == 0) p[96 + k] = value[k];
}

int *d, number;
size_t size;
const size_t MiB = 1 << 20;

int attribute(cudaDeviceAttr which) { return cudaDeviceGetAttribute(&number, which, 0), number; }
size_t limit(cudaLimit which) { return cudaDeviceGetLimit(&size, which), size; }
int first() { return cudaMemcpy(&number, d, sizeof number, cudaMemcpyDeviceToHost), number; }

void cooperative() {
    void *arguments[] = {&d};
    int all = attribute(cudaDevAttrMultiProcessorCount);
    SHOW(attribute(cudaDevAttrCooperativeLaunch));
    TRY(cudaLaunchCooperativeKernel(ask_grid, 1, 1, arguments));
    SHOW(first());
    TRY(cudaLaunchCooperativeKernel(meet, 32 * all, 1, NULL));
    TRY(cudaLaunchCooperativeKernel(meet, 32 * all + 1, 1, NULL));
    TRY(cudaLaunchCooperativeKernel(meet, dim3(all, 1, 3), 1024, NULL));
    TRY(cudaLaunchCooperativeKernel(nothing, 2 * all + 1, 1024, NULL));
    TRY(cudaLaunchCooperativeKernel(meet, 4 * all + 1, 32, NULL, 48 << 10));
    TRY(cudaLaunchCooperativeKernel(meet, 1, 32, NULL, 49 << 10));
    TRY(cudaLaunchCooperativeKernel(meet, 0, 32, NULL));
    TRY(cudaLaunchCooperativeKernel(meet, 1, 0, NULL));
    TRY(cudaLaunchCooperativeKernel(meet, 1, 1025, NULL));
    TRY(cudaLaunchCooperativeKernel((void *)first, 1, 1, NULL));
    cudaLaunchAttribute together = {cudaLaunchAttributeCooperative};
    cudaLaunchConfig_t how = {1, 1, 0, 0, &together, 1};
    for (int wanted : {1, 2}) {
        together.val.cooperative = wanted;
        TRY(cudaLaunchKernelEx(&how, ask_grid, d));
        SHOW(first());
    }
    together.val.cooperative = 1;
    how.gridDim = 32 * all + 1;
    TRY(cudaLaunchKernelEx(&how, meet));
    TRY(cudaDeviceSynchronize());
}

void registers() {
    cudaFuncAttributes about;
    int blocks, threads, rounds = 1;
    void *arguments[] = {&d, &rounds};
    LAUNCH(crowded<<<1, 1024>>>((unsigned *)d, 1));
    TRY(cudaFuncGetAttributes(&about, crowded));
    SHOW(about.numRegs > 96 && about.numRegs <= 128);
    SHOW(about.maxThreadsPerBlock);
    LAUNCH(crowded<<<1, about.maxThreadsPerBlock + 1>>>((unsigned *)d, 1));
    TRY(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, crowded));
    SHOW(threads);
    LAUNCH(crowded<<<1, threads>>>((unsigned *)d, 1));
    TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, crowded, 128, 0));
    SHOW(blocks);
    TRY(cudaLaunchCooperativeKernel(crowded, 1, 1024, arguments));
    TRY(cudaLaunchCooperativeKernel(crowded, blocks * attribute(cudaDevAttrMultiProcessorCount) + 1, 128, arguments));
}

void show_pool(cudaMemPool_t pool) {
    for (int which = 1; which <= 8; which++) {
        uint64_t value = 0;
        cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)which, &value);
        printf("%llu%c", (unsigned long long)value, which < 8 ? ' ' : '\n');
    }
}

void pools() {
    cudaMemPool_t standard, pool, current;
    void *p, *q;
    uint64_t zero = 0, one = 1, all = UINT64_MAX;
    SHOW(attribute(cudaDevAttrMemoryPoolsSupported));
    TRY(cudaDeviceGetDefaultMemPool(&standard, 0));
    TRY(cudaDeviceGetDefaultMemPool(&pool, 9));
    TRY(cudaDeviceGetDefaultMemPool(NULL, 0));
    TRY(cudaDeviceGetMemPool(&current, 0));
    TRY(cudaDeviceGetMemPool(&current, 9));
    SHOW(current == standard);
    show_pool(standard);
    TRY(cudaMallocAsync(&p, 1000, 0));
    show_pool(standard);
    TRY(cudaMallocAsync(&q, 40 * MiB, 0));
    show_pool(standard);
    TRY(cudaFreeAsync(q, 0));
    show_pool(standard);
    TRY(cudaStreamSynchronize(0));
    show_pool(standard);
    TRY(cudaFreeAsync(p, 0));
    TRY(cudaDeviceSynchronize());
    show_pool(standard);
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrReservedMemHigh, &zero));
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrUsedMemHigh, &zero));
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrUsedMemHigh, &one));
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrUsedMemCurrent, &zero));
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrReservedMemCurrent, &zero));
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrReleaseThreshold, &all));
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolReuseAllowOpportunistic, &zero));
    TRY(cudaMemPoolSetAttribute(standard, cudaMemPoolReuseFollowEventDependencies, &all));
    TRY(cudaMemPoolSetAttribute(standard, (cudaMemPoolAttr)99, &zero));
    TRY(cudaMemPoolGetAttribute(standard, (cudaMemPoolAttr)0, &size));
    show_pool(standard);
    TRY(cudaMallocAsync(&p, 70 * MiB, 0));
    TRY(cudaFreeAsync(p, 0));
    TRY(cudaDeviceSynchronize());
    show_pool(standard);
    TRY(cudaMemPoolTrimTo(standard, 100 * MiB));
    show_pool(standard);
    TRY(cudaMemPoolTrimTo(standard, MiB));
    show_pool(standard);
    TRY(cudaMemPoolTrimTo(standard, 0));
    show_pool(standard);
    TRY(cudaMemPoolDestroy(standard));

    cudaMemPoolProps wanted = {};
    TRY(cudaMemPoolCreate(&pool, &wanted));
    wanted.allocType = cudaMemAllocationTypePinned;
    TRY(cudaMemPoolCreate(&pool, &wanted));
    wanted.location = {cudaMemLocationTypeDevice, 9};
    TRY(cudaMemPoolCreate(&pool, &wanted));
    wanted.location.id = 0;
    wanted.maxSize = 64 * MiB;
    TRY(cudaMemPoolCreate(&pool, &wanted));
    TRY(cudaMallocFromPoolAsync(&p, 65 * MiB, pool, 0));
    TRY(cudaMallocFromPoolAsync(&p, 0, pool, 0));
    SHOW(p == NULL);
    TRY(cudaMallocFromPoolAsync(&p, 512, pool, 0));
    TRY(cudaDeviceSetMemPool(9, pool));
    TRY(cudaDeviceSetMemPool(0, pool));
    TRY(cudaMallocAsync(&q, 1024, 0));
    show_pool(pool);
    TRY(cudaFreeAsync(q, 0));

    cudaMemAccessFlags flags;
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    TRY(cudaMemPoolGetAccess(&flags, pool, &access.location));
    SHOW(flags);
    TRY(cudaMemPoolSetAccess(pool, &access, 1));
    access.flags = cudaMemAccessFlagsProtNone;
    TRY(cudaMemPoolSetAccess(pool, &access, 1));
    access.flags = cudaMemAccessFlagsProtRead;
    TRY(cudaMemPoolSetAccess(pool, &access, 1));
    access = {{cudaMemLocationTypeDevice, 9}, cudaMemAccessFlagsProtReadWrite};
    TRY(cudaMemPoolSetAccess(pool, &access, 1));
    TRY(cudaMemPoolGetAccess(&flags, pool, &access.location));
    access.location = {cudaMemLocationTypeHost, 0};
    TRY(cudaMemPoolSetAccess(pool, &access, 1));
    TRY(cudaMemPoolGetAccess(&flags, pool, &access.location));
    SHOW(flags);

    TRY(cudaMemPoolDestroy(pool));
    TRY(cudaDeviceGetMemPool(&current, 0));
    SHOW(current == standard);
    TRY(cudaMemset(p, 0, 512));
    TRY(cudaFreeAsync(p, 0));

#if CUDART_VERSION >= 13000
    cudaMemLocation here = {cudaMemLocationTypeDevice, 0};
    TRY(cudaMemGetDefaultMemPool(&current, &here, cudaMemAllocationTypePinned));
    SHOW(current == standard);
    TRY(cudaMemPoolCreate(&pool, &wanted));
    TRY(cudaMemSetMemPool(&here, cudaMemAllocationTypePinned, pool));
    TRY(cudaMemGetMemPool(&current, &here, cudaMemAllocationTypePinned));
    SHOW(current == pool);
    TRY(cudaMemGetMemPool(&current, &here, cudaMemAllocationTypeInvalid));
#endif
    TRY(cudaDeviceReset());
    TRY(cudaDeviceGetMemPool(&current, 0));
    SHOW(current == pool);
    show_pool(standard);
}

void null_pools() {
    cudaMemPool_t pool;
    cudaMemPoolProps wanted = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
    uint64_t zero = 0;
    void *p;
    cudaDeviceGetDefaultMemPool(&pool, 0);
    TRY(cudaMemPoolSetAttribute(NULL, cudaMemPoolAttrReleaseThreshold, &zero));
    TRY(cudaMemPoolTrimTo(NULL, 0));
    TRY(cudaMemPoolDestroy(NULL));
    TRY(cudaMemPoolCreate(NULL, &wanted));
    TRY(cudaMemPoolCreate(&pool, NULL));
    TRY(cudaMallocFromPoolAsync((void **)NULL, 64, pool, 0));
    TRY(cudaDeviceSetMemPool(0, NULL));
    TRY(cudaMemPoolSetAccess(pool, NULL, 0));
    TRY(cudaMallocFromPoolAsync(&p, 64, NULL, 0));
}

void show_stream(cudaStream_t stream) {
    cudaStreamAttrValue window = {}, policy = {}, priority = {}, domain = {}, map = {};
    cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &window);
    cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &policy);
    cudaStreamGetAttribute(stream, cudaStreamAttributePriority, &priority);
    cudaStreamGetAttribute(stream, cudaStreamAttributeMemSyncDomain, &domain);
    cudaStreamGetAttribute(stream, cudaStreamAttributeMemSyncDomainMap, &map);
    cudaStreamGetPriority(stream, &number);
    const cudaAccessPolicyWindow &w = window.accessPolicyWindow;
    printf("window %d %zu %g %d %d, policy %d, priority %d %d, domain %d of %d %d\n", w.base_ptr == d, w.num_bytes,
           w.hitRatio, w.hitProp, w.missProp, policy.syncPolicy, priority.priority, number, domain.memSyncDomain,
           map.memSyncDomainMap.default_, map.memSyncDomainMap.remote);
}

cudaError_t set_window(cudaStream_t stream, void *start, size_t bytes, float ratio, int hit, int miss) {
    cudaStreamAttrValue value = {};
    value.accessPolicyWindow = {start, bytes, ratio, (cudaAccessProperty)hit, (cudaAccessProperty)miss};
    return cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value);
}

cudaError_t set_number(cudaStream_t stream, int which, int to) {
    cudaStreamAttrValue value = {};
    value.priority = to;
    return cudaStreamSetAttribute(stream, (cudaStreamAttrID)which, &value);
}

void streams() {
    cudaStream_t a, b;
    cudaStreamAttrValue value;
    size_t widest = attribute(cudaDevAttrMaxAccessPolicyWindowSize);
    SHOW(widest);
    cudaStreamCreate(&a);
    cudaStreamCreateWithPriority(&b, 0, -1);
    show_stream(a), show_stream(b), show_stream(0);
    TRY(set_window(a, NULL, 0, 0, 0, 0));
    TRY(set_window(a, NULL, 64, 1, 2, 1));
    TRY(set_window(a, &number, 4, 1, 2, 1));
    TRY(set_window(a, d, widest, 1, 2, 1));
    TRY(set_window(a, d, widest + 1, 1, 2, 1));
    TRY(set_window(a, d, 64, 1.5, 2, 1));
    TRY(set_window(a, d, 64, -0.5, 2, 1));
    TRY(set_window(a, d, 64, 1, 3, 1));
    TRY(set_window(a, d, 64, 1, 2, 2));
    TRY(set_window(a, d, 1000, 0.6, 2, 1));
    TRY(set_window(0, d, 512, 0.5, 1, 0));
    TRY(set_number(a, cudaStreamAttributeSynchronizationPolicy, 0));
    TRY(set_number(a, cudaStreamAttributeSynchronizationPolicy, 5));
    TRY(set_number(a, cudaStreamAttributeSynchronizationPolicy, cudaSyncPolicyYield));
    TRY(set_number(a, cudaStreamAttributePriority, -100));
    show_stream(a);
    TRY(set_number(a, cudaStreamAttributePriority, 100));
    show_stream(a);
    TRY(set_number(a, cudaStreamAttributePriority, -2));
    TRY(set_number(a, cudaStreamAttributeMemSyncDomain, 2));
    TRY(set_number(a, cudaStreamAttributeMemSyncDomain, 1));
    TRY(set_number(a, cudaStreamAttributeMemSyncDomainMap, 0x0909));
    TRY(set_number(a, cudaStreamAttributeMemSyncDomainMap, 0));
    TRY(set_number(a, cudaLaunchAttributeCooperative, 1));
    TRY(set_number(a, 99, 1));
    TRY(cudaStreamGetAttribute(a, cudaLaunchAttributeCooperative, &value));
    TRY(cudaStreamCopyAttributes(b, a));
    show_stream(a), show_stream(b), show_stream(0);
    TRY(cudaStreamCopyAttributes(b, 0));
    show_stream(b);
    TRY(cudaCtxResetPersistingL2Cache());
}

void limits() {
    size_t most = attribute(cudaDevAttrMaxPersistingL2CacheSize);
    SHOW(most > 0);
    SHOW(limit(cudaLimitDevRuntimePendingLaunchCount));
    TRY(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096));
    SHOW(limit(cudaLimitDevRuntimePendingLaunchCount));
    TRY(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 0));
    SHOW(limit(cudaLimitDevRuntimePendingLaunchCount));
    TRY(cudaDeviceGetLimit(&size, cudaLimitDevRuntimeSyncDepth));
    TRY(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
    SHOW(limit(cudaLimitMaxL2FetchGranularity));
    for (size_t bytes : {0, 32, 100, 128, 129}) {
        TRY(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, bytes));
        SHOW(limit(cudaLimitMaxL2FetchGranularity));
    }
    TRY(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, most));
    SHOW(limit(cudaLimitPersistingL2CacheSize) == most);
    TRY(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, most + 1));
    TRY(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, MiB));
    SHOW(limit(cudaLimitPersistingL2CacheSize) >= MiB);
    TRY(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0));
    SHOW(limit(cudaLimitPersistingL2CacheSize));
    for (unsigned flags : {1, 2, 3, 4, 5, 6, 7, 8, 0x10, 0x20, 0x40, 0x80, 0x100}) {
        printf("%#x ", flags), TRY(cudaSetDeviceFlags(flags));
        cudaGetDeviceFlags(&flags), SHOW(flags);
    }
    TRY(cudaInitDevice(0, 3, cudaInitDeviceFlagsAreValid));
    TRY(cudaDeviceSetCacheConfig((cudaFuncCache)4));
    TRY(cudaDeviceReset());
    SHOW(limit(cudaLimitDevRuntimePendingLaunchCount));
}

void functions() {
    cudaFuncAttributes about;
    const char *name;
    size_t offset;
    TRY(cudaFuncGetAttributes(&about, look_up));
    SHOW(about.constSizeBytes);
    TRY(cudaFuncGetAttributes(&about, nothing));
    SHOW(about.constSizeBytes);
    for (int percent : {-2, 101, -1, 100, 50, 0}) {
        TRY(cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
        cudaFuncGetAttributes(&about, tiled);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, tiled, 32, 8192);
        printf("carveout %d, blocks %d\n", about.preferredShmemCarveout, number);
    }
    TRY(cudaFuncSetAttribute(tiled, (cudaFuncAttribute)3, 0));
    TRY(cudaFuncSetAttribute(tiled, (cudaFuncAttribute)99, 0));
    TRY(cudaFuncSetCacheConfig(tiled, (cudaFuncCache)4));
    TRY(cudaFuncGetName(&name, look_up));
    puts(name);
    TRY(cudaFuncGetName(NULL, look_up));
    TRY(cudaFuncGetName(&name, (void *)first));
    for (size_t index = 0; index < 4; index++) {
        TRY(cudaFuncGetParamInfo((void *)look_up, index, &offset, &size));
        printf("%zu %zu\n", offset, size);
    }
    TRY(cudaFuncGetParamInfo((void *)look_up, 0, &offset, NULL));
    cudaKernel_t kernel;
    TRY(cudaGetKernel(&kernel, nothing));
    TRY(cudaLaunchKernel((void *)kernel, 1, 1, NULL, 0, 0));
    cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, -1);
    for (int blocks : {0, 1, 4, 5, 7, 16, 17}) {
        size = 0;
        TRY(cudaOccupancyAvailableDynamicSMemPerBlock(&size, tiled, blocks, 128));
        printf("%d: %zu\n", blocks, size);
    }
    TRY(cudaOccupancyAvailableDynamicSMemPerBlock(&size, tiled, 1, 0));
    TRY(cudaOccupancyAvailableDynamicSMemPerBlock(&size, tiled, 1, 2048));
    TRY(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10));
    for (int blocks : {1, 2, 3}) {
        TRY(cudaOccupancyAvailableDynamicSMemPerBlock(&size, tiled, blocks, 128));
        printf("%d: %zu\n", blocks, size);
    }
}

void peers() {
    char bus[32];
    int devices[] = {0, 9};
    unsigned flags;
    TRY(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    SHOW(strlen(bus));
    TRY(cudaDeviceGetByPCIBusId(&number, bus));
    SHOW(number);
    TRY(cudaDeviceGetByPCIBusId(&number, bus + 5));
    TRY(cudaDeviceGetByPCIBusId(&number, "00ee:ee:1e.0"));
    TRY(cudaDeviceGetByPCIBusId(&number, "card"));
    TRY(cudaDeviceGetByPCIBusId(&number, NULL));
    TRY(cudaDeviceGetPCIBusId(bus, sizeof bus, 9));
    TRY(cudaDeviceGetPCIBusId(NULL, 32, 0));
    TRY(cudaDeviceGetPCIBusId(bus, 0, 0));
    TRY(cudaDeviceGetPCIBusId(bus, 5, 0));
    SHOW(strlen(bus));
    TRY(cudaSetValidDevices(devices, 1));
    TRY(cudaSetValidDevices(devices + 1, 1));
    TRY(cudaSetValidDevices(NULL, 0));
    TRY(cudaSetValidDevices(NULL, 1));
    TRY(cudaSetValidDevices(devices, -1));
    TRY(cudaDeviceEnablePeerAccess(0, 0));
    TRY(cudaDeviceEnablePeerAccess(9, 0));
    TRY(cudaDeviceDisablePeerAccess(0));
    TRY(cudaDeviceDisablePeerAccess(9));
    TRY(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 0));
    TRY(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 9));
    cudaMemset(d + 8, 1, 4);
    TRY(cudaMemcpyPeer(d, 0, d + 8, 0, 4));
    SHOW(first());
    TRY(cudaMemcpyPeerAsync(d, 0, d + 9, 0, 4, 0));
    SHOW(first());
    TRY(cudaMemcpyPeer(d, 9, d + 8, 0, 4));
    TRY(cudaMemcpyPeer(d, 0, d + 8, 9, 0));
    TRY(cudaMemcpyPeer(d, 0, NULL, 0, 4));
    TRY(cudaMemcpyPeer(d, 0, d + 8, 0, 4096));
    for (unsigned given : {0, 1, 2, 4, 7}) {
        char *pinned;
        cudaHostAlloc(&pinned, 64, given);
        TRY(cudaHostGetFlags(&flags, pinned + 1));
        SHOW(flags);
        cudaFreeHost(pinned);
    }
    alignas(4096) static char page[4096];
    cudaHostRegister(page, sizeof page, cudaHostRegisterPortable);
    cudaHostGetFlags(&flags, page);
    printf("registered: flags %u\n", flags);
    cudaHostUnregister(page);
    TRY(cudaHostGetFlags(&flags, bus));
    TRY(cudaHostGetFlags(&flags, d));
}

void show_range(const void *start, size_t bytes) {
    for (int which = 1; which <= 8; which++) {
        int values[2] = {99, 99};
        cudaMemRangeGetAttribute(values, which == 3 ? 8 : 4, (cudaMemRangeAttribute)which, start, bytes);
        printf(which == 3 ? "(%d %d) " : "%d ", values[0], values[1]);
    }
    puts("");
}

void ranges() {
    const size_t page = 4096;
    const cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
    char *p;
    cudaMallocManaged(&p, 4 * page);
    show_range(p, 4 * page);
    TRY(cudaMemAdvise(p, page + 1, cudaMemAdviseSetReadMostly, device));
    TRY(cudaMemAdvise(p + page, 2 * page, cudaMemAdviseSetPreferredLocation, device));
    TRY(cudaMemAdvise(p + 2 * page, 2 * page, cudaMemAdviseSetPreferredLocation, host));
    TRY(cudaMemAdvise(p, 4 * page, cudaMemAdviseSetAccessedBy, device));
    TRY(cudaMemAdvise(p, page, cudaMemAdviseSetAccessedBy, host));
    TRY(cudaMemPrefetchAsync(p, 4 * page, device, 0));
    TRY(cudaMemPrefetchAsync(p + 3 * page, page, host, 0));
    for (int i = 0; i < 4; i++) show_range(p + i * page, page);
    show_range(p, 4 * page);
    TRY(cudaMemAdvise(p, 4 * page, cudaMemAdviseUnsetReadMostly, device));
    TRY(cudaMemAdvise(p, 4 * page, cudaMemAdviseUnsetPreferredLocation, device));
    TRY(cudaMemAdvise(p, 4 * page, cudaMemAdviseUnsetAccessedBy, device));
    show_range(p + page, 1);
    TRY(cudaMemRangeGetAttribute(&size, 8, cudaMemRangeAttributeReadMostly, p, 4));
    TRY(cudaMemRangeGetAttribute(&size, 6, cudaMemRangeAttributeAccessedBy, p, 4));
    TRY(cudaMemRangeGetAttribute(&number, 4, (cudaMemRangeAttribute)9, p, 4));
    TRY(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributeReadMostly, p, 0));
    TRY(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributeReadMostly, d, 4));
    TRY(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributeReadMostly, p, 8 * MiB));
    TRY(cudaMemRangeGetAttribute(NULL, 4, cudaMemRangeAttributeReadMostly, p, 4));
    int answers[2];
    void *places[] = {answers, answers + 1};
    size_t sizes[] = {4, 4};
    cudaMemRangeAttribute both[] = {cudaMemRangeAttributeReadMostly, cudaMemRangeAttributeLastPrefetchLocation};
    TRY(cudaMemRangeGetAttributes(places, sizes, both, 2, p + 3 * page, 4));
    printf("%d %d\n", answers[0], answers[1]);
    TRY(cudaMemRangeGetAttributes(places, sizes, both, 0, p, 4));
    cudaFree(p);
}

int main(int, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    cudaMalloc(&d, 2000);
    cudaMemset(d, 0, 2000);
#define PART(name) if (strcmp(argv[1], #name) == 0) name()
    PART(cooperative);
    PART(registers);
    PART(pools);
    PART(null_pools);
    PART(streams);
    PART(limits);
    PART(functions);
    PART(peers);
    PART(ranges);
}
