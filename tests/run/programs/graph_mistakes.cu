// Mistakes with graphs. Each function is chosen by its name.
#include <initializer_list>
#include <string.h>

#include "as_cuda_13.h"

int *d;
cudaStream_t s, t;
cudaEvent_t event;
cudaGraph_t graph;
cudaGraphExec_t exec;
cudaGraphNode_t node;

void begin() { cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); }
void end() { cudaStreamEndCapture(s, &graph); }
void follow(cudaStream_t stream, cudaStream_t other) { cudaEventRecord(event, other), cudaStreamWaitEvent(stream, event); }
void instantiate() { cudaGraphInstantiate(&exec, graph); }

void buffer_is_freed_between_launches() {
    begin();
    cudaMemsetAsync(d, 0, 4, s); // expect: use-after-free
    end(), instantiate();
    cudaGraphLaunch(exec, s);
    cudaFree(d), d = NULL;
    cudaGraphLaunch(exec, s);
}

template <typename Work> __global__ void each(Work work) { work(threadIdx.x); }

void update_makes_it_overrun() {
    for (int threads : {256, 257}) {
        begin();
        each<<<1, threads, 0, s>>>([p = d] __device__(int i) {
            p[i] = 1; // expect: out-of-bounds
        });
        end();
        cudaGraphExecUpdateResultInfo info;
        exec ? (void)cudaGraphExecUpdate(exec, graph, &info) : instantiate();
        cudaGraphLaunch(exec, s);
    }
}

void graph_memory_is_not_kept_between_launches() {
    int *scratch;
    cudaMemset(d, 0, 4);
    begin();
    cudaMallocAsync(&scratch, 4, s);
    each<<<1, 1, 0, s>>>([scratch, round = d] __device__(int) {
        if (!(*round)++) *scratch = 1;
        else round[1] = *scratch; // expect: uninitialized-read
    });
    cudaFreeAsync(scratch, s);
    end(), instantiate();
    for (int i = 0; i < 2; i++) cudaGraphLaunch(exec, s);
}

void graph_memory_is_never_freed() {
    int *scratch;
    begin();
    cudaMallocAsync(&scratch, 4, s); // expect: leak
    end(), instantiate();
    cudaGraphLaunch(exec, s);
}

void allocates_in_a_capture() {
    int *scratch;
    begin();
    cudaMalloc(&scratch, 4); // expect: api-error
    cudaMemsetAsync(d, 0, 4, s);
    end(), instantiate();
    cudaGraphLaunch(exec, s);
}

void fork_is_not_joined() {
    begin(), follow(t, s);
    cudaMemsetAsync(d, 0, 4, t);
    cudaStreamEndCapture(s, &graph); // expect: api-error
}

void capture_ends_on_another_graphs_node() {
    cudaGraphCreate(&graph, 0);
    for (int i = 0; i < 1000; i++) cudaGraphAddEmptyNode(&node, graph, NULL, 0);
    begin();
    cudaStreamUpdateCaptureDependencies(s, &node, NULL, 1, cudaStreamSetCaptureDependencies);
    cudaStreamEndCapture(s, &graph); // expect: api-error
}

void child_lacks_an_edge() {
    begin();
    cudaMemsetAsync(d, 0, 4, s);
    end();
    cudaGraph_t child = graph;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddChildGraphNode(&node, graph, NULL, 0, child);
    cudaGraphAddMemcpyNode1D(&node, graph, NULL, 0, d + 1, d, 4, cudaMemcpyDefault); // expect: missing-sync
    instantiate();
    cudaGraphLaunch(exec, s);
}

void clean_many_forks() {
    begin();
    for (int i = 0; i < 200; i++) {
        follow(t, s);
        cudaMemsetAsync(d + i % 2, 0, 4, s), cudaMemsetAsync(d + 1 - i % 2, 0, 4, t);
        follow(s, t);
    }
    end(), instantiate();
    cudaGraphLaunch(exec, s), cudaGraphLaunch(exec, t);
}

void clean_but_wide() {
    cudaGraphCreate(&graph, 0);
    for (int i = 0; i < 100; i++) {
        cudaMemsetParams set = {d + i, 0, 0, 4, 1, 1};
        cudaGraphAddMemsetNode(&node, graph, NULL, 0, &set);
    }
    instantiate();
    cudaGraphLaunch(exec, 0);
}

int main(int, char **argv) {
    cudaMalloc(&d, 1024);
    cudaStreamCreate(&s);
    cudaStreamCreate(&t);
    cudaEventCreate(&event);
#define PART(name) if (strcmp(argv[1], #name) == 0) name()
    PART(buffer_is_freed_between_launches);
    PART(update_makes_it_overrun);
    PART(graph_memory_is_not_kept_between_launches);
    PART(graph_memory_is_never_freed);
    PART(allocates_in_a_capture);
    PART(fork_is_not_joined);
    PART(capture_ends_on_another_graphs_node);
    PART(child_lacks_an_edge);
    PART(clean_many_forks);
    PART(clean_but_wide);
    cudaFree(d);
}
