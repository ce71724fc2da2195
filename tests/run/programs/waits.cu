// Missing waits, and correct programs that resemble them. Each function is chosen by its name; one
// with no mark is correct.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

const int N = 4096, BYTES = N * sizeof(int);
const cudaMemcpyKind ANY = cudaMemcpyDefault;

struct Body { float x, y, z, mass, charge; };
__managed__ int total, neighbour;
__constant__ int factor;

// Each of these takes every `step`th of `n` elements.
#define EACH(i, n, step) for (int i = (blockIdx.x * blockDim.x + threadIdx.x) * step; i < n; i += gridDim.x * blockDim.x * step)
template <typename T> __global__ void fill(T *p, int n, int step = 1) { EACH(i, n, step) p[i] = T{1}; }
__global__ void copy(int *to, const int *from, int n) { EACH(i, n, 1) to[i] = from[i]; }
__global__ void count(int *counter) { atomicAdd(counter, 1); }
__global__ void scale(int *p) { p[threadIdx.x] = factor; }
__global__ void through(int **table, int row) { table[row][threadIdx.x] = 1; }
__global__ void move(Body *bodies, int n) { EACH(i, n, 1) bodies[i].x += 1; }
__global__ void add_up() { atomicAdd(&total, 1); }
__global__ void announce(int *data, volatile int *flag) { *data = 7, __threadfence_system(), *flag = 1; }
__global__ void increment(int *p) { p[threadIdx.x]++; } // expect: uninitialized-read
__global__ void only_if(int *p, bool does) { if (does) *p = 1; }

int *d, *e, *pinned, *managed, host[N];
volatile int seen;
cudaStream_t s, t, apart;
cudaEvent_t event;

void host_refills_an_upload() {
    cudaMemcpyAsync(d, pinned, BYTES, ANY, s);
    seen = pinned[5];
    pinned[5] = 1; // expect: missing-sync
}

void host_waits_for_another_stream() {
    cudaMemcpyAsync(pinned, d, BYTES, ANY, s);
    cudaStreamSynchronize(t);
    seen = pinned[N - 1]; // expect: missing-sync
}

void host_waits_for_an_early_event() {
    cudaEventRecord(event, s);
    fill<<<4, 64, 0, s>>>(managed, N);
    cudaEventSynchronize(event);
    seen = managed[9]; // expect: missing-sync
}

void host_overwrites_a_kernels_input() {
    copy<<<4, 64>>>(d, managed, N);
    memset(managed, 0, BYTES); // expect: missing-sync
}

void host_reads_a_counter() {
    count<<<1, 32>>>(managed);
    printf("%d\n", *managed); // expect: missing-sync
}

void host_reads_a_managed_variable() {
    neighbour = 1;
    add_up<<<1, 32>>>();
    seen = neighbour;
    seen = total; // expect: missing-sync
}

void host_reads_after_a_memset() {
    cudaMemsetAsync(managed, 1, BYTES);
    seen = managed[0]; // expect: missing-sync
}

void host_reads_after_a_copy_on_the_device() {
    fill<<<1, 32>>>(managed, 32);
    cudaMemcpy(e, d, BYTES, ANY);
    seen = managed[0]; // expect: missing-sync
}

void host_strays_from_its_half() {
    cudaMemcpyAsync(d, pinned + 100, 400, ANY, s);
    for (int i = 0; i <= 100; i++) ((volatile int *)pinned)[i] = i; // expect: missing-sync
}

void host_reads_one_field() {
    Body *bodies = (Body *)managed;
    move<<<2, 64>>>(bodies, 500);
    seen = bodies[400].mass;
    seen = bodies[400].x; // expect: missing-sync
}

void host_writes_a_result_to_a_file() {
    cudaMemcpyAsync(pinned, d, BYTES, ANY, s);
    if (fwrite(pinned, 1, BYTES, tmpfile()) != BYTES) abort(); // expect: missing-sync
}

void host_reads_registered_memory() {
    int *own = (int *)aligned_alloc(1 << 16, 1 << 16);
    cudaHostRegister(own, 1 << 16, 0);
    cudaMemcpyAsync(own, d, BYTES, ANY, s);
    seen = own[3]; // expect: missing-sync
    cudaHostUnregister(own);
    free(own);
}

void host_reads_after_a_long_loop() {
    for (int i = 0; i < 5000; i++) cudaMemcpyAsync(pinned, d, 4, ANY, s);
    seen = pinned[0]; // expect: missing-sync
}

void thread_reads_early() {
    fill<<<1, 32>>>(managed, 32);
    std::thread([] { seen = managed[0]; }).join(); // expect: missing-sync
}

void stream_waits_before_the_record() {
    cudaStreamWaitEvent(t, event);
    fill<<<4, 64, 0, s>>>(d, N);
    cudaEventRecord(event, s);
    copy<<<4, 64, 0, t>>>(e, d, N); // expect: missing-sync
}

void streams_share_one_element() {
    fill<<<4, 64, 0, s>>>(d, N / 2 + 1);
    fill<<<4, 64, 0, t>>>(d + N / 2, N / 2); // expect: missing-sync
}

void streams_share_one_byte() {
    fill<<<1, 32, 0, s>>>((char *)d, 7);
    fill<<<1, 32, 0, t>>>((char *)d + 6, 7); // expect: missing-sync
}

void stream_reads_a_counter() {
    count<<<1, 32, 0, s>>>(d);
    copy<<<1, 1, 0, t>>>(e, d, 1); // expect: missing-sync
}

void stream_follows_a_table() {
    int *rows[] = {e, e + 64};
    cudaMemcpy(d, rows, sizeof rows, ANY);
    through<<<1, 32, 0, s>>>((int **)d, 0);
    through<<<1, 32, 0, t>>>((int **)d, 1);
    through<<<1, 32, 0, t>>>((int **)d, 0); // expect: missing-sync
}

void stream_changes_a_constant() {
    scale<<<1, 32, 0, s>>>(d);
    cudaMemcpyToSymbolAsync(factor, pinned, 4, 0, ANY, t); // expect: missing-sync
}

void stream_is_created_later() {
    fill<<<4, 64>>>(d, N);
    cudaStream_t late;
    cudaStreamCreateWithFlags(&late, cudaStreamNonBlocking);
    copy<<<4, 64, 0, late>>>(e, d, N); // expect: missing-sync
}

void stream_is_destroyed() {
    cudaMemsetAsync(d, 0, BYTES, s);
    cudaStreamDestroy(s);
    cudaStreamCreate(&s);
    cudaMemsetAsync(d, 1, BYTES, s); // expect: missing-sync
}

void threads_have_their_own_streams() {
    fill<<<1, 32, 0, cudaStreamPerThread>>>(d, 32);
    std::thread([] { fill<<<1, 32, 0, cudaStreamPerThread>>>(d, 32); }).join(); // expect: missing-sync
}

void frees_in_another_stream() {
    int *scratch;
    cudaMallocAsync(&scratch, BYTES, s);
    fill<<<4, 64, 0, s>>>(scratch, N);
    cudaFreeAsync(scratch, t); // expect: missing-sync
}

void graph_lacks_an_edge() {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    cudaEventRecord(event, s);
    cudaStreamWaitEvent(t, event);
    fill<<<4, 64, 0, s>>>(d, N);
    copy<<<4, 64, 0, t>>>(e, d, N); // expect: missing-sync
    cudaEventRecord(event, t);
    cudaStreamWaitEvent(s, event);
    cudaStreamEndCapture(s, &graph);
    cudaGraphInstantiate(&exec, graph);
    cudaGraphLaunch(exec, s);
}

void graph_is_not_awaited() {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    cudaMemcpyAsync(pinned, d, BYTES, ANY, s);
    cudaStreamEndCapture(s, &graph);
    cudaGraphInstantiate(&exec, graph);
    seen = pinned[0];
    cudaGraphLaunch(exec, t);
    cudaStreamSynchronize(t);
    seen = pinned[0];
    cudaGraphLaunch(exec, t);
    cudaStreamSynchronize(s);
    seen = pinned[0]; // expect: missing-sync
}

void function_is_in_another_stream() {
    cudaMemcpyAsync(pinned, d, BYTES, ANY, s);
    cudaLaunchHostFunc(t, [](void *) { seen = pinned[0]; }, NULL); // expect: missing-sync
}

void gap_function_tells_the_host() {
    static volatile bool is_done;
    cudaMemcpyAsync(pinned, d, BYTES, ANY, s);
    cudaLaunchHostFunc(s, [](void *) { is_done = !pinned[0]; }, NULL);
    while (!is_done) continue;
    seen = pinned[1];
}

void clean_streams_interleave() {
    fill<<<4, 64, 0, s>>>(d, N, 2);
    fill<<<4, 64, 0, t>>>(d + 1, N - 1, 2);
    fill<<<1, 32, 0, s>>>((char *)e, 99, 2);
    fill<<<1, 32, 0, t>>>((char *)e + 1, 99, 2);
    cudaMemset2DAsync(managed, 256, 0, 128, 64, s);
    cudaMemset2DAsync(managed + 32, 256, 0, 128, 64, t);
}

void clean_streams_only_read_or_count() {
    copy<<<4, 64, 0, s>>>(e, d, N / 2);
    copy<<<4, 64, 0, t>>>(e + N / 2, d, N / 2);
    count<<<1, 32, 0, s>>>(managed);
    count<<<1, 32, 0, t>>>(managed);
    only_if<<<1, 1, 0, apart>>>(d, false);
}

void clean_waits_of_every_kind() {
    fill<<<1, 32, 0, s>>>(managed, 32), cudaStreamQuery(s), cudaStreamSynchronize(s), seen = *managed;
    fill<<<1, 32, 0, s>>>(managed, 32), cudaStreamSynchronize(0), seen = *managed;
    fill<<<1, 32, 0, s>>>(managed, 32), cudaEventRecord(event), cudaEventSynchronize(event), seen = *managed;
    fill<<<1, 32, 0, s>>>(managed, 32), cudaMemcpy(d, host, 4, ANY), seen = *managed;
    fill<<<1, 32, 0, s>>>(managed, 32), cudaMemcpyAsync(host, d, 4, ANY, s), seen = *managed;
    fill<<<1, 32, 0, s>>>(managed, 32), cudaMemset(pinned, 0, 4), seen = *managed + *pinned;
    cudaMemset(managed, 0, 4), seen = *managed;
    fill<<<1, 32, 0, apart>>>(managed, 32), cudaFree(e), e = NULL, seen = *managed;
    cudaArray_t array;
    cudaChannelFormatDesc texel = cudaCreateChannelDesc<int>();
    cudaMallocArray(&array, &texel, 16);
    fill<<<1, 32, 0, apart>>>(managed, 32), cudaFreeArray(array), seen = *managed;
    fill<<<1, 32, 0, apart>>>(managed, 32), cudaEventRecord(event, apart);
    while (cudaEventQuery(event) == cudaErrorNotReady) continue;
    seen = *managed;
    cudaMemcpyAsync(d, host, BYTES, ANY, s), host[0] = 1;
    fill<<<1, 32>>>(d, 32), fill<<<1, 32, 0, t>>>(d, 32);
}

void clean_copies_follow_kernels_through_pinned_memory() {
    int *fresh;
    cudaMallocHost(&fresh, BYTES);
    fill<<<4, 64, 0, s>>>(fresh, N);
    cudaMemcpyAsync(d, fresh, BYTES, ANY, s);
    cudaMemcpyAsync(fresh, e, BYTES, ANY, s);
    cudaFreeHost(fresh);
}

void clean_host_polls_a_flag() {
    announce<<<1, 1, 0, s>>>(managed, pinned);
    while (!*(volatile int *)pinned) continue;
    if (*managed != 7) abort();
    count<<<1, 1, 0, s>>>(pinned + 1);
    while (((volatile int *)pinned)[1] < 1) continue;
}

// The files' bytes share pages with those that the copies use.
void clean_system_calls() {
    FILE *file = tmpfile();
    int *fresh, descriptor = fileno(file);
    cudaMallocManaged(&fresh, BYTES);
    cudaMemcpyAsync(pinned, d, 40, ANY, s);
    cudaMemcpyAsync(pinned + N - 10, d, 40, ANY, s);
    const int size = BYTES - 80;
    if (fwrite(pinned + 10, 1, size, file) != size || fflush(file) || write(descriptor, pinned + 10, size) != size) abort();
    rewind(file);
    if (fread(pinned + 10, 1, size, file) != size || pread(descriptor, pinned + 10, size, 0) != size) abort();
    if (pread(descriptor, fresh, BYTES, 0) != BYTES) abort();
    copy<<<4, 64>>>(d, fresh, N);
    cudaFree(fresh);
}

void clean_managed_is_written_in_every_way() {
    int *parts[5], **holder;
    for (int *&part : parts) cudaMallocManaged(&part, BYTES);
    cudaMallocManaged(&holder, sizeof(int *));
    cudaMallocManaged(holder, BYTES);
    through<<<1, 32>>>(holder, 0);
    cudaMemset(parts[0], 0, BYTES);
    cudaMemcpy(parts[1], host, BYTES, ANY);
    cudaMemcpy(parts[2], d, BYTES, ANY);
    std::thread([&] { memcpy(parts[3], host, BYTES); }).join();
    fill<<<4, 64>>>(parts[4], N);
    for (int *part : parts) copy<<<4, 64>>>(d, part, N);
    for (int *part : parts) cudaFree(part);
    cudaFree(*holder);
    cudaFree(holder);
}

void clean_signals_are_blocked_and_forks_made() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    cudaMemcpyAsync(pinned, d, 40, ANY, s);
    pinned[10] = 1;
    int status, *fresh;
    cudaMallocManaged(&fresh, 4);
    if (!fork()) _exit(*fresh = 0);
    if (wait(&status) < 0 || status) abort();
    cudaFree(fresh);
}

void managed_is_only_read_by_the_host() {
    int *fresh;
    cudaMallocManaged(&fresh, 1 << 18);
    fresh[0] = seen = fresh[1 << 15];
    increment<<<1, 32>>>(fresh + (1 << 15));
    cudaFree(fresh);
}

void host_copies_a_struct() {
    move<<<1, 1>>>((Body *)(managed + 1), 1);
    Body copy = *(Body *)managed; // expect: missing-sync
    seen = copy.y;
}

void host_tests_a_result_in_a_loop() {
    int rounds = 0;
    do {
        count<<<1, 1>>>(managed);
    } while (*managed < 2 && ++rounds < 9); // expect: missing-sync
}

void threads_share_a_page() {
    std::thread threads[8];
    for (int k = 0; k < 8; k++) threads[k] = std::thread([k] {
        for (int round = 0; round < 30; round++) {
            for (int i = 0; i < 50; i++) pinned[50 * k + i] = i;
            cudaMemcpyAsync(pinned + 50 * k, d, 200, ANY, cudaStreamPerThread);
            cudaStreamSynchronize(cudaStreamPerThread);
        }
    });
    for (std::thread &thread : threads) thread.join();
}

void gap_flag_is_read_once() {
    announce<<<1, 1, 0, s>>>(managed, pinned);
    seen = *pinned;
}

void managed_is_copied_unwritten() {
    int *fresh;
    cudaMallocManaged(&fresh, BYTES);
    cudaMemcpy(host, fresh, BYTES, ANY); // expect: unwritten-copy
    cudaMemcpy(d, fresh, BYTES, ANY);
    cudaMemcpy(host, d, BYTES, ANY); // expect: unwritten-copy
    cudaFree(fresh);
}

void registers_more_than_a_block() {
    void *block = malloc(100);
    cudaHostRegister(block, 400, 0); // expect: out-of-bounds
    cudaHostUnregister(block);
    free(block);
}

void gap_program_has_a_handler() {
    cudaMemcpyAsync(pinned, d, 40, ANY, s);
    signal(SIGSEGV, [](int) { _exit(9); });
    pinned[10] = 1;
}

void gap_host_works_beside_a_copy() {
    cudaMemcpyAsync(pinned, d, 40, ANY, s);
    for (int i = 0; i < 40000; i++) ((volatile int *)pinned)[10] = i;
}

void gap_registered_memory_shares_pages() {
    cudaHostRegister(host + 1, 40, 0);
    cudaMemcpyAsync(host + 1, d, 40, ANY, s);
    cudaHostUnregister(host + 1);
}

void gap_streams_interleave_widely() {
    int *wide;
    cudaMalloc(&wide, 1 << 18);
    fill<<<4, 64, 0, s>>>(wide, 1 << 16, 2);
    fill<<<4, 64, 0, t>>>(wide + 1, (1 << 16) - 1, 2);
    cudaFree(wide);
}

void gap_one_line_needs_guards_very_often() {
    for (int i = 0; i < 3000; i++) cudaMemcpyAsync(pinned, d, 4, ANY, s), cudaStreamSynchronize(s);
}

void gap_too_many_parts() {
    char *wide;
    cudaMalloc(&wide, 80000);
    cudaMemset(wide, 0, 80000);
    for (int i = 0; i < 20000; i++) cudaMemsetAsync(wide + 4 * i, 0, 2, s);
    cudaFree(wide);
}

int main(int, char **argv) {
    cudaMalloc(&d, BYTES);
    cudaMalloc(&e, BYTES);
    cudaMallocHost(&pinned, BYTES);
    cudaMallocManaged(&managed, BYTES);
    for (int *buffer : {d, e, pinned, managed}) cudaMemset(buffer, 0, BYTES);
    cudaStreamCreate(&s);
    cudaStreamCreate(&t);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    cudaDeviceSynchronize();
#define PART(name) if (strcmp(argv[1], #name) == 0) name()
    PART(host_refills_an_upload);
    PART(host_waits_for_another_stream);
    PART(host_waits_for_an_early_event);
    PART(host_overwrites_a_kernels_input);
    PART(host_reads_a_counter);
    PART(host_reads_a_managed_variable);
    PART(host_reads_after_a_memset);
    PART(host_reads_after_a_copy_on_the_device);
    PART(host_strays_from_its_half);
    PART(host_reads_one_field);
    PART(host_writes_a_result_to_a_file);
    PART(host_reads_registered_memory);
    PART(host_reads_after_a_long_loop);
    PART(thread_reads_early);
    PART(stream_waits_before_the_record);
    PART(streams_share_one_element);
    PART(streams_share_one_byte);
    PART(stream_reads_a_counter);
    PART(stream_follows_a_table);
    PART(stream_changes_a_constant);
    PART(stream_is_created_later);
    PART(stream_is_destroyed);
    PART(threads_have_their_own_streams);
    PART(frees_in_another_stream);
    PART(graph_lacks_an_edge);
    PART(graph_is_not_awaited);
    PART(function_is_in_another_stream);
    PART(gap_function_tells_the_host);
    PART(clean_streams_interleave);
    PART(clean_streams_only_read_or_count);
    PART(clean_waits_of_every_kind);
    PART(clean_copies_follow_kernels_through_pinned_memory);
    PART(clean_host_polls_a_flag);
    PART(clean_system_calls);
    PART(clean_managed_is_written_in_every_way);
    PART(clean_signals_are_blocked_and_forks_made);
    PART(managed_is_only_read_by_the_host);
    PART(host_copies_a_struct);
    PART(host_tests_a_result_in_a_loop);
    PART(threads_share_a_page);
    PART(gap_flag_is_read_once);
    PART(managed_is_copied_unwritten);
    PART(registers_more_than_a_block);
    PART(gap_program_has_a_handler);
    PART(gap_host_works_beside_a_copy);
    PART(gap_registered_memory_shares_pages);
    PART(gap_streams_interleave_widely);
    PART(gap_one_line_needs_guards_very_often);
    PART(gap_too_many_parts);
    for (int *buffer : {d, e, managed}) cudaFree(buffer);
    cudaFreeHost(pinned);
    return cudaGetLastError();
}
