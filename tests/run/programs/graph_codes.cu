// Prints what the calls on graphs and captures return, right and wrong. Each part is chosen by its
// name, and graph_codes.PART.out holds what it printed with NVIDIA's own runtime (CUDA 13.0).
#include <stdio.h>
#include <string.h>
#include <thread>

#include "as_cuda_13.h"

#define TRY(...) (printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__)), cudaGetLastError())
#define LAUNCH(...) __VA_ARGS__, printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))
#define SHOW(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
// Makes the call in a capture of its own, and shows what that has done to the capture.
#define IN(mode, ...) (cudaStreamBeginCapture(s, mode), TRY(__VA_ARGS__), finish())

const cudaMemcpyKind H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost;
const cudaStreamCaptureMode GLOBAL = cudaStreamCaptureModeGlobal, LOCAL = cudaStreamCaptureModeThreadLocal,
                            RELAXED = cudaStreamCaptureModeRelaxed;

__device__ int table[4];
__global__ void add(int *p, int n) { p[threadIdx.x] += n; }
__global__ void times(int *p, int n) { p[threadIdx.x] *= n; }
void count(void *counter) { ++*(int *)counter; }

int host[64], *d, *e, *pinned, *managed, *p, calls;
cudaStream_t s, t, apart;
cudaEvent_t event, second;
cudaGraph_t graph;
cudaGraphExec_t exec;
cudaGraphNode_t a, b, c, nodes[16];
cudaStreamCaptureStatus status;

size_t node_count(cudaGraph_t of) {
    size_t n = 0;
    cudaGraphGetNodes(of, NULL, &n);
    return n;
}

size_t edge_count(cudaGraph_t of) {
    size_t n = 0;
    cudaGraphGetEdges(of, NULL, NULL, NULL, &n);
    return n;
}

void finish() {
    graph = NULL;
    cudaStreamIsCapturing(s, &status);
    cudaError_t code = cudaStreamEndCapture(s, &graph);
    printf("  status %d, end %s, %d nodes\n", status, cudaGetErrorName(code), graph ? (int)node_count(graph) : -1);
    cudaGetLastError();
}

int at(int *device, int i = 0) {
    int value = -1;
    cudaMemcpy(&value, device + i, sizeof value, D2H);
    return value;
}

cudaError_t elsewhere(cudaError_t (*call)()) {
    cudaError_t code;
    std::thread([&] { code = call(); }).join();
    return code;
}

cudaKernelNodeParams kernel(void (*function)(int *, int), int n, unsigned threads = 1) {
    static int number;
    static void *arguments[] = {&d, &number};
    number = n;
    return {(void *)function, dim3(1), dim3(threads), 0, arguments, NULL};
}

void forbidden() {
    float time;
    cudaEventRecord(second, t);
    IN(GLOBAL, cudaStreamSynchronize(s));
    IN(GLOBAL, cudaStreamQuery(s));
    IN(GLOBAL, cudaDeviceSynchronize());
    IN(RELAXED, cudaDeviceSynchronize());
    IN(GLOBAL, cudaStreamSynchronize(t));
    IN(GLOBAL, cudaStreamQuery(t));
    IN(RELAXED, cudaStreamSynchronize(t));
    IN(RELAXED, cudaStreamSynchronize(0));
    IN(GLOBAL, cudaEventSynchronize(second));
    IN(GLOBAL, cudaEventQuery(second));
    IN(GLOBAL, cudaEventElapsedTime(&time, second, second));
    IN(GLOBAL, cudaMalloc(&p, 4));
    IN(LOCAL, cudaMalloc(&p, 4));
    IN(RELAXED, cudaMalloc(&p, 4));
    IN(GLOBAL, cudaFree(p));
    IN(RELAXED, cudaFree(p));
    IN(GLOBAL, cudaFree(NULL));
    IN(GLOBAL, cudaMallocHost(&p, 4));
    cudaArray_t array, kept;
    cudaPitchedPtr pitched;
    cudaChannelFormatDesc texel = cudaCreateChannelDesc<float>();
    cudaMallocArray(&kept, &texel, 16);
    IN(GLOBAL, cudaMallocArray(&array, &texel, 16));
    IN(GLOBAL, cudaFreeArray(kept));
    IN(GLOBAL, cudaMalloc3D(&pitched, make_cudaExtent(16, 2, 2)));
    cudaFreeArray(kept);
    IN(GLOBAL, cudaMallocManaged(&p, 4));
    IN(GLOBAL, cudaHostRegister(host, sizeof host, 0));
    IN(GLOBAL, cudaMallocAsync(&p, 4, t));
    IN(GLOBAL, elsewhere([] { return cudaMalloc(&p, 4); }));
    IN(LOCAL, elsewhere([] { return cudaMalloc(&p, 4); }));
    IN(GLOBAL, cudaMemcpy(d, host, 4, H2D));
    IN(GLOBAL, cudaMemset(d, 0, 4));
    IN(GLOBAL, cudaMemsetAsync(d, 0, 4, 0));
    IN(GLOBAL, cudaMemsetAsync(d, 0, 4, t));
    IN(GLOBAL, cudaEventRecord(event, 0));
    IN(GLOBAL, cudaStreamIsCapturing(0, &status));
    IN(GLOBAL, cudaStreamBeginCapture(s, GLOBAL));
    IN(GLOBAL, cudaStreamWaitEvent(s, second));
    IN(GLOBAL, cudaStreamWaitEvent(s, second, cudaEventWaitExternal));
    IN(GLOBAL, cudaEventRecordWithFlags(second, s, cudaEventRecordExternal));
    IN(GLOBAL, cudaStreamAddCallback(s, [](cudaStream_t, cudaError_t, void *) {}, NULL, 0));
    IN(GLOBAL, cudaLaunchHostFunc(s, count, &calls));
    IN(GLOBAL, cudaMemcpyAsync(d, host, 4, H2D, s));
    IN(GLOBAL, cudaMemcpyAsync(host, d, 4, D2H, s));
    IN(GLOBAL, cudaMemcpyAsync(d, pinned, 0, H2D, s));
    IN(GLOBAL, cudaMemcpyAsync(d, host, 4000, H2D, s));
    IN(GLOBAL, cudaMemPrefetchAsync(managed, 4, cudaMemLocation({cudaMemLocationTypeDevice, 0}), 0, s));
    IN(GLOBAL, cudaStreamAttachMemAsync(s, managed, 0, cudaMemAttachGlobal));
    IN(GLOBAL, (add<<<1, 2000, 0, s>>>(d, 1), cudaGetLastError()));
    IN(GLOBAL, cudaFreeAsync(e, s));
    SHOW(calls);
    cudaStreamBeginCapture(apart, GLOBAL);
    TRY(cudaMemcpy(d, host, 4, H2D));
    TRY(cudaMemset(d, 0, 4));
    TRY(cudaStreamEndCapture(apart, &graph));
    cudaStreamCaptureMode mode = RELAXED;
    TRY(cudaThreadExchangeStreamCaptureMode(&mode));
    SHOW(mode);
    IN(GLOBAL, cudaMalloc(&p, 4));
}

void captures() {
    float time;
    TRY(cudaStreamBeginCapture(0, GLOBAL));
    TRY(cudaStreamBeginCapture(s, (cudaStreamCaptureMode)7));
    TRY(cudaStreamEndCapture(s, &graph));
    TRY(cudaEventRecordWithFlags(event, s, cudaEventRecordExternal));
    TRY(cudaStreamWaitEvent(s, event, cudaEventWaitExternal));
    TRY(cudaStreamWaitEvent(s, event, 8));
    TRY(cudaStreamBeginCapture(cudaStreamPerThread, GLOBAL));
    TRY(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    IN(GLOBAL, cudaStreamWaitEvent(s, second));
    IN(GLOBAL, (cudaEventRecord(event, s), cudaEventSynchronize(event)));
    IN(GLOBAL, (cudaEventRecord(event, s), cudaEventQuery(event)));
    IN(GLOBAL, (cudaEventRecord(event, s), cudaEventElapsedTime(&time, event, event)));
    IN(GLOBAL, (cudaEventRecord(event, s), cudaStreamWaitEvent(t, event)));
    IN(GLOBAL, (cudaEventRecord(event, s), cudaStreamWaitEvent(0, event)));
    IN(GLOBAL, (cudaEventRecord(event, s), cudaStreamWaitEvent(t, event), cudaMemsetAsync(d, 0, 4, t)));
    TRY(cudaStreamIsCapturing(t, &status));
    SHOW(status);
    IN(GLOBAL, (cudaEventRecord(event, s), cudaStreamWaitEvent(t, event), cudaStreamEndCapture(t, &graph)));
    IN(GLOBAL, (cudaStreamSynchronize(s), cudaMemsetAsync(d, 0, 4, s)));
    IN(GLOBAL, (cudaStreamSynchronize(s), cudaEventRecord(second, s)));
    IN(GLOBAL, elsewhere([] { return cudaStreamEndCapture(s, &graph); }));
    IN(RELAXED, elsewhere([] { return cudaStreamEndCapture(s, &graph); }));
    IN(GLOBAL, cudaEventRecord(event, s));
    TRY(cudaEventSynchronize(event));
    TRY(cudaEventQuery(event));
    TRY(cudaEventElapsedTime(&time, event, event));
    TRY(cudaStreamWaitEvent(t, event));
    cudaStreamBeginCapture(t, GLOBAL);
    IN(GLOBAL, (cudaEventRecord(event, t), cudaStreamWaitEvent(s, event)));
    TRY(cudaStreamEndCapture(t, &graph));

    cudaStreamBeginCapture(s, GLOBAL);
    add<<<1, 1, 0, s>>>(d, 1);
    cudaEventRecord(event, s);
    cudaStreamWaitEvent(t, event);
    add<<<1, 1, 0, t>>>(d + 1, 2);
    times<<<1, 1, 0, s>>>(d, 10);
    cudaEventRecord(second, t);
    cudaStreamWaitEvent(s, second);
    const cudaGraphNode_t *frontier;
    size_t n = 0;
    TRY(cudaStreamGetCaptureInfo(s, &status, NULL, &graph, &frontier, NULL, &n));
    SHOW(status), SHOW(n), SHOW(node_count(graph));
    TRY(cudaGraphAddEmptyNode(&a, graph, frontier, n));
    TRY(cudaStreamUpdateCaptureDependencies(s, &a, NULL, 1, cudaStreamSetCaptureDependencies));
    cudaMemcpyAsync(pinned, d, 8, D2H, s);
    finish();
    SHOW(edge_count(graph)), SHOW(at(d));
    TRY(cudaGraphInstantiate(&exec, graph));
    TRY(cudaGraphDestroy(graph));
    TRY(cudaGraphUpload(exec, s));
    for (int i = 0; i < 2; i++) TRY(cudaGraphLaunch(exec, i ? 0 : t));
    cudaDeviceSynchronize();
    SHOW(pinned[0]), SHOW(pinned[1]);
    IN(GLOBAL, cudaGraphLaunch(exec, s));
    TRY(cudaGraphExecDestroy(exec));
}

void building() {
    size_t n = 16;
    cudaGraphNodeType type;
    TRY(cudaGraphCreate(&graph, 1));
    TRY(cudaGraphCreate(NULL, 0));
    TRY(cudaGraphCreate(&graph, 0));
    TRY(cudaGraphInstantiate(&exec, graph));
    TRY(cudaGraphLaunch(exec, s));
    TRY(cudaGraphLaunch(NULL, s));
    TRY(cudaGraphDestroy(NULL));
    TRY(cudaGraphExecDestroy(NULL));
    TRY(cudaGraphInstantiate(&exec, NULL));
    cudaMemsetParams set = {d, 0, 0x01020304, 4, 8, 1};
    TRY(cudaGraphAddMemsetNode(&a, graph, NULL, 1, &set));
    TRY(cudaGraphAddMemsetNode(&a, graph, NULL, 0, &set));
    set.elementSize = 3;
    TRY(cudaGraphAddMemsetNode(&b, graph, NULL, 0, &set));
    set.elementSize = 4, set.width = 4000;
    TRY(cudaGraphAddMemsetNode(&b, graph, NULL, 0, &set));
    set.width = 0;
    TRY(cudaGraphAddMemsetNode(&b, graph, NULL, 0, &set));
    set.width = 1, set.dst = (char *)d + 2;
    TRY(cudaGraphAddMemsetNode(&b, graph, NULL, 0, &set));
    set.dst = e, set.elementSize = 1;
    TRY(cudaGraphAddMemsetNode(&b, graph, NULL, 0, &set));
    cudaKernelNodeParams launch = kernel(add, 1, 2000);
    TRY(cudaGraphAddKernelNode(&b, graph, &a, 1, &launch));
    launch = kernel(add, 1);
    cudaGraphNode_t twice[] = {a, a};
    TRY(cudaGraphAddKernelNode(&b, graph, twice, 2, &launch));
    TRY(cudaGraphAddKernelNode(&b, graph, &a, 1, &launch));
    TRY(cudaGraphAddMemcpyNode1D(&c, graph, &b, 1, pinned, d, 4000, D2H));
    TRY(cudaGraphAddMemcpyNode1D(&c, graph, &b, 1, pinned, d, 0, D2H));
    TRY(cudaGraphAddMemcpyNode1D(&c, graph, &b, 1, pinned, d, 8, D2H));
    cudaHostNodeParams function = {count, &calls};
    TRY(cudaGraphAddHostNode(&nodes[0], graph, &c, 1, &function));
    TRY(cudaGraphAddMemcpyNodeToSymbol(&nodes[1], graph, &b, 1, table, d, 8, 4, cudaMemcpyDeviceToDevice));
    TRY(cudaGraphAddMemcpyNodeFromSymbol(&nodes[2], graph, &nodes[1], 1, host, table, 16, 0, D2H));
    TRY(cudaGraphAddEventRecordNode(&nodes[3], graph, &nodes[2], 1, event));
    SHOW(node_count(graph)), SHOW(edge_count(graph));
    TRY(cudaGraphGetRootNodes(graph, nodes, &n));
    SHOW(n), SHOW(nodes[0] == a || nodes[1] == a), SHOW(nodes[2] == NULL);
    n = 2;
    TRY(cudaGraphGetNodes(graph, nodes, &n));
    SHOW(n), SHOW(nodes[1] == b);
    TRY(cudaGraphNodeGetDependentNodes(b, NULL, NULL, &n));
    SHOW(n);
    TRY(cudaGraphNodeGetDependencies(b, nodes, NULL, &n));
    SHOW(n), SHOW(nodes[0] == a);
    TRY(cudaGraphNodeGetType(c, &type));
    SHOW(type);
    TRY(cudaGraphKernelNodeGetParams(c, &launch));
    TRY(cudaGraphKernelNodeGetParams(b, &launch));
    SHOW(launch.func == add), SHOW(*(int *)launch.kernelParams[1]);
    TRY(cudaGraphMemsetNodeGetParams(a, &set));
    SHOW(set.value), SHOW(set.elementSize), SHOW(set.width), SHOW(set.height);
    cudaMemcpy3DParms copy;
    TRY(cudaGraphMemcpyNodeGetParams(c, &copy));
    SHOW(copy.srcPtr.ptr == d), SHOW(copy.extent.width), SHOW(copy.extent.height), SHOW(copy.kind);
    TRY(cudaGraphAddDependencies(graph, &a, &b, NULL, 1));
    TRY(cudaGraphAddDependencies(graph, &a, &a, NULL, 1));
    TRY(cudaGraphRemoveDependencies(graph, &a, &c, NULL, 1));
    TRY(cudaGraphAddDependencies(graph, &c, &a, NULL, 1));
    TRY(cudaGraphInstantiate(&exec, graph));
    TRY(cudaGraphRemoveDependencies(graph, &c, &a, NULL, 1));
    TRY(cudaGraphInstantiate(&exec, graph, 1 << 20));
    TRY(cudaGraphInstantiate(&exec, graph));
    TRY(cudaGraphLaunch(exec, s));
    TRY(cudaEventSynchronize(event));
    SHOW(host[1]);
    cudaStreamSynchronize(s);
    SHOW(pinned[0]), SHOW(pinned[1]), SHOW(calls);

    cudaGraph_t clone, outer;
    TRY(cudaGraphClone(&clone, graph));
    TRY(cudaGraphNodeFindInClone(&nodes[0], b, clone));
    TRY(cudaGraphNodeFindInClone(&nodes[1], b, graph));
    TRY(cudaGraphAddEmptyNode(&nodes[1], clone, &a, 1));
    launch = kernel(times, 2);
    TRY(cudaGraphKernelNodeSetParams(nodes[0], &launch));
    cudaGraphCreate(&outer, 0);
    TRY(cudaGraphAddChildGraphNode(&a, outer, NULL, 0, clone));
    TRY(cudaGraphAddChildGraphNode(&b, outer, &a, 1, graph));
    TRY(cudaGraphDestroyNode(c));
    SHOW(node_count(graph)), SHOW(edge_count(graph));
    TRY(cudaGraphChildGraphNodeGetGraph(b, &clone));
    SHOW(node_count(clone));
    TRY(cudaGraphDestroy(clone));
    TRY(cudaGraphInstantiate(&exec, outer));
    cudaGraphLaunch(exec, s);
    cudaStreamSynchronize(s);
    SHOW(pinned[0]), SHOW(calls);
}

void record(int n, bool is_longer = false, bool sets = false) {
    cudaStreamBeginCapture(s, GLOBAL);
    add<<<1, 1, 0, s>>>(d, n);
    sets ? (void)cudaMemsetAsync(d, 0, 4, s) : times<<<1, 1, 0, s>>>(d, 2);
    if (is_longer) add<<<1, 1, 0, s>>>(d, n);
    cudaStreamEndCapture(s, &graph);
}

int launched() {
    cudaMemset(d, 0, 4);
    cudaGraphLaunch(exec, s);
    return at(d);
}

void updates() {
    cudaGraphExecUpdateResultInfo info;
    size_t n = 2;
    unsigned is_enabled;
    unsigned long long flags;
    record(1);
    cudaGraphGetNodes(graph, nodes, &n);
    cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagUseNodePriority);
    TRY(cudaGraphExecGetFlags(exec, &flags));
    SHOW(flags), SHOW(launched());
    cudaKernelNodeParams launch = kernel(add, 3);
    TRY(cudaGraphKernelNodeSetParams(nodes[0], &launch));
    SHOW(launched());
    TRY(cudaGraphExecKernelNodeSetParams(exec, nodes[0], &launch));
    SHOW(launched());
    launch = kernel(add, 5);
    TRY(cudaGraphExecKernelNodeSetParams(exec, nodes[1], &launch));
    SHOW(launched());
    TRY(cudaGraphExecMemcpyNodeSetParams1D(exec, nodes[1], d, e, 4, cudaMemcpyDefault));
    TRY(cudaGraphNodeSetEnabled(exec, nodes[1], 0));
    TRY(cudaGraphNodeGetEnabled(exec, nodes[1], &is_enabled));
    SHOW(is_enabled), SHOW(launched());
    record(7);
    TRY(cudaGraphExecUpdate(exec, graph, &info));
    SHOW(info.result), SHOW(launched());
    TRY(cudaGraphNodeSetEnabled(exec, nodes[1], 1));
    SHOW(launched());
    cudaGraphGetNodes(graph, nodes + 2, &n);
    TRY(cudaGraphExecKernelNodeSetParams(exec, nodes[2], &launch));
    record(1, true);
    TRY(cudaGraphExecUpdate(exec, graph, &info));
    SHOW(info.result), SHOW(launched());
    record(1, false, true);
    TRY(cudaGraphExecUpdate(exec, graph, &info));
    SHOW(info.result), SHOW(launched());
}

void memory() {
    cudaMemAllocNodeParams request = {};
    request.poolProps.allocType = cudaMemAllocationTypePinned;
    request.poolProps.location.type = cudaMemLocationTypeDevice;
    request.bytesize = 256;
    cudaGraphCreate(&graph, 0);
    TRY(cudaGraphAddMemAllocNode(&a, graph, NULL, 0, &request));
    p = (int *)request.dptr;
    cudaMemsetParams set = {p, 0, 9, 4, 64, 1};
    TRY(cudaGraphAddMemsetNode(&b, graph, &a, 1, &set));
    TRY(cudaGraphAddMemFreeNode(&c, graph, &b, 1, d));
    cudaGraph_t clone;
    TRY(cudaGraphClone(&clone, graph));
    TRY(cudaGraphInstantiate(&exec, graph));
    TRY(cudaGraphLaunch(exec, s));
    SHOW(at(p, 63));
    TRY(cudaGraphLaunch(exec, s));
    TRY(cudaFreeAsync(p, s));
    TRY(cudaGraphLaunch(exec, s));
    cudaStreamSynchronize(s);
    TRY(cudaFree(p));
    cudaGraphExecDestroy(exec);
    TRY(cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
    for (int i = 0; i < 2; i++) TRY(cudaGraphLaunch(exec, s));
    cudaGraphExecDestroy(exec);
    cudaGraphDestroy(graph);
    SHOW(at(p));
    TRY(cudaFree(p));

    cudaStreamBeginCapture(s, GLOBAL);
    TRY(cudaMallocAsync(&p, 256, s));
    cudaMemsetAsync(p, 1, 256, s);
    cudaMemcpyAsync(pinned, p, 4, D2H, s);
    TRY(cudaFreeAsync(p, s));
    TRY(cudaFreeAsync(p, s));
    finish();
    cudaStreamBeginCapture(s, GLOBAL);
    cudaMallocAsync(&p, 256, s);
    cudaMemsetAsync(p, 1, 256, s);
    cudaMemcpyAsync(pinned, p, 4, D2H, s);
    cudaFreeAsync(p, s);
    finish();
    cudaGraphInstantiate(&exec, graph);
    for (int i = 0; i < 2; i++) TRY(cudaGraphLaunch(exec, s));
    cudaStreamSynchronize(s);
    SHOW(pinned[0]);
    cudaGraphExecDestroy(exec);
    size_t bytes;
    TRY(cudaDeviceGraphMemTrim(0));
    TRY(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes));
    TRY(cudaDeviceGetGraphMemAttribute(0, (cudaGraphMemAttributeType)9, &bytes));
}

void advice() {
    const cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, seventh = {cudaMemLocationTypeDevice, 7},
                          cpu = {cudaMemLocationTypeHost, 0}, nowhere = {cudaMemLocationTypeInvalid, 0};
    TRY(cudaMemPrefetchAsync(managed, 256, device, 0, s));
    TRY(cudaMemPrefetchAsync(managed, 256, cpu, 0, s));
    TRY(cudaMemPrefetchAsync(managed, 256, seventh, 0, s));
    TRY(cudaMemPrefetchAsync(managed, 256, nowhere, 0, s));
    TRY(cudaMemPrefetchAsync(managed, 256, device, 1, s));
    TRY(cudaMemPrefetchAsync(managed, 0, device, 0, s));
    TRY(cudaMemAdvise(managed, 256, cudaMemAdviseSetReadMostly, seventh));
    TRY(cudaMemAdvise(managed, 256, cudaMemAdviseSetReadMostly, nowhere));
    TRY(cudaMemAdvise(managed, 256, cudaMemAdviseSetPreferredLocation, seventh));
    TRY(cudaMemAdvise(managed, 256, cudaMemAdviseUnsetPreferredLocation, seventh));
    TRY(cudaMemAdvise(managed, 256, cudaMemAdviseSetAccessedBy, seventh));
    TRY(cudaMemAdvise(managed, 256, cudaMemAdviseSetAccessedBy, cpu));
    TRY(cudaMemAdvise(managed, 256, (cudaMemoryAdvise)40, device));
    TRY(cudaStreamAttachMemAsync(s, managed, 0, cudaMemAttachSingle));
    TRY(cudaStreamAttachMemAsync(s, managed, 256, cudaMemAttachHost));
    TRY(cudaStreamAttachMemAsync(s, managed, 16, cudaMemAttachGlobal));
    TRY(cudaStreamAttachMemAsync(s, managed + 1, 0, cudaMemAttachGlobal));
    TRY(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachSingle));
    TRY(cudaStreamAttachMemAsync(s, managed, 0, 3));
    TRY(cudaFreeAsync(NULL, s));
    TRY(cudaFreeAsync(pinned, s));
    TRY(cudaFreeAsync(e, s));
    for (int shape = 0; shape < 48; shape++) { // a box of 16-byte rows in slices of 4, which may stick out
        cudaMemcpy3DParms copy = {};
        copy.srcPtr = make_cudaPitchedPtr(host, 16, 16, shape % 3 || shape / 3 % 2 ? 8 : 0);
        copy.dstPtr = make_cudaPitchedPtr(d, 16, 16, 4);
        copy.kind = H2D;
        copy.extent = make_cudaExtent(16, shape % 3 * 2 + 1, shape / 3 % 2 + 1);
        copy.dstPos = make_cudaPos(shape / 6 % 2 * 8, shape / 12 % 2 * 2, shape / 24);
        printf("%zu rows, %zu slices at %zu, %zu, %zu: %s\n", copy.extent.height, copy.extent.depth, copy.dstPos.x,
               copy.dstPos.y, copy.dstPos.z, cudaGetErrorName(cudaMemcpy3D(&copy)));
    }
}

int main(int, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    cudaMalloc(&d, 256);
    cudaMalloc(&e, 256);
    cudaMallocHost(&pinned, 256);
    cudaMallocManaged(&managed, 256);
    cudaMemset(d, 0, 256);
    cudaMemset(e, 0, 256);
    cudaStreamCreate(&s);
    cudaStreamCreate(&t);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    cudaEventCreate(&second);
    cudaDeviceSynchronize();
#define PART(name) if (strcmp(argv[1], #name) == 0) name()
    PART(forbidden);
    PART(captures);
    PART(building);
    PART(updates);
    PART(memory);
    PART(advice);
}
