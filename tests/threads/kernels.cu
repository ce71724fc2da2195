// Each kernel takes `out`, which has a word for each thread, and `in`, which has too. All waste
// `rounds` turns of a loop first, so that a test can make a launch as long as it likes.
#define KERNEL(name) extern "C" __global__ void name(unsigned *out, const unsigned *in, int rounds)
#define ID                                                                                         \
    (((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * gridDim.y * gridDim.z * blockDim.x)
#define VALUE churn(in[ID], rounds)

__device__ __forceinline__ unsigned churn(unsigned x, int rounds) {
#pragma unroll 1
    for (int i = 0; i < rounds; i++) x = x * 1664525u + (x >> 13) + 1013904223u;
    return x;
}

// Blocks of these may run at once.

KERNEL(map) {
    out[ID] = VALUE;
}

KERNEL(uneven) {
    out[ID] = churn(in[ID], blockIdx.x % 7 ? rounds / 8 : 6 * rounds);
}

KERNEL(bytes) {
    unsigned x = VALUE;
    for (int i = 0; i < 4; i++) // four blocks share each word
        ((char *)out)[(i * blockDim.x + threadIdx.x) * (THREADS / blockDim.x) + ID / blockDim.x] =
            x >> i;
}

KERNEL(tree) {
    __shared__ unsigned part[64];
    part[threadIdx.x] = VALUE;
    for (int half = 32; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    __syncthreads();
    out[ID] = part[0] ^ __shfl_xor_sync(~0u, in[ID], 5);
}

__device__ __noinline__ unsigned descend(unsigned x, int depth) {
    unsigned kept[8];
    for (int i = 0; i < 8; i++) kept[i] = x + i * depth;
    return depth ? kept[descend(x * 3, depth - 1) % 8] : x;
}

KERNEL(calls) {
    out[ID] = descend(VALUE, 3);
}

KERNEL(rounding) {
    out[ID] = __float_as_uint(__fadd_ru(VALUE / 3.f, 1e-3f) + in[ID] * 1e-42f);
}

KERNEL(shared_atomics) {
    __shared__ float sum;
    __shared__ unsigned tickets;
    if (!threadIdx.x) sum = tickets = 0;
    __syncthreads();
    atomicAdd(&sum, VALUE / 7.f);
    unsigned ticket = atomicAdd(&tickets, 1);
    __syncthreads();
    out[ID] = __float_as_uint(sum) + ticket;
}

KERNEL(histogram) {
    unsigned x = VALUE;
    for (int i = 0; i < 4; i++) atomicAdd(&out[x >> 8 * i & 255], 1);
}

KERNEL(scatter) {
    unsigned x = VALUE;
    for (int i = 0; i < 4; i++) atomicSub(&out[(x >> 4 * i) % THREADS], x);
}

KERNEL(wide_sum) {
    atomicAdd((unsigned long long *)out + threadIdx.x / 8, VALUE * 4097ull);
}

KERNEL(greatest) {
    atomicMax((int *)&out[threadIdx.x / 2], (int)VALUE);
}

KERNEL(parity) {
    atomicXor(&out[threadIdx.x / 16], VALUE);
}

KERNEL(reads_own_sum) {
    unsigned *own = out + ID - threadIdx.x;
    atomicAdd(own + 1, VALUE);
    atomicAdd(own + 2, 5);
    __syncthreads();
    if (threadIdx.x == 2) own[2] = 9;
    if (threadIdx.x > 3) own[threadIdx.x] = ((unsigned char *)own)[4 + threadIdx.x % 4];
}

KERNEL(prints) {
    out[ID] = churn(in[ID], blockIdx.x % 2 ? rounds / 4 : 2 * rounds);
    if (threadIdx.x % 32 < 2) printf("%d %s %u\n", ID, "has", out[ID]);
}

// So may blocks of these, which have bugs.

KERNEL(overruns) {
    out[ID + THREADS / 3] = VALUE;
}

KERNEL(reads_unwritten) {
    unsigned x = VALUE;
    out[ID] = x + (ID > THREADS / 2 ? out[ID] : 0);
}

KERNEL(reads_unwritten_shared) {
    __shared__ unsigned part[64];
    if (threadIdx.x < 60) part[threadIdx.x] = VALUE;
    __syncthreads();
    out[ID] = part[63 - threadIdx.x];
}

// Odd blocks come to each bin before the even block below them does.
KERNEL(adds_to_unwritten) {
    unsigned x = churn(in[ID], blockIdx.x % 2 ? 0 : 2 * rounds);
    atomicAdd(&out[blockIdx.x / 2 * 64 + threadIdx.x + blockIdx.x % 2], x);
}

// From the middle of the grid on, and the higher the block the sooner.
#define LATE                                                                                       \
    (blockIdx.x < gridDim.x / 2                                                                    \
         ? 0                                                                                       \
         : churn(in[ID], blockIdx.x == gridDim.x / 2 ? 20 * rounds : 0) | 1)

KERNEL(faults) {
    out[ID] = VALUE;
    if (!threadIdx.x) printf("%d\n", blockIdx.x);
    if (LATE) *(unsigned *)(8ull * blockIdx.x) = 1;
}

KERNEL(faults_silently) {
    out[ID] = VALUE;
    if (LATE) *(unsigned *)(8ull * blockIdx.x) = 1;
}

KERNEL(asserts) {
    out[ID] = VALUE;
    assert(!LATE);
}

// Blocks of these must run in order.

KERNEL(float_sum) {
    atomicAdd((float *)out, VALUE / 3.f);
}

KERNEL(tickets) {
    out[1 + atomicAdd(out, 1) % (THREADS - 1)] ^= VALUE;
}

KERNEL(exchange) {
    atomicExch(out, VALUE);
}

KERNEL(swap) {
    atomicCAS(out, 0, VALUE);
}

KERNEL(wraps) {
    atomicInc(out, VALUE % 50);
}

KERNEL(mixed) {
    atomicAdd(out, VALUE);
    atomicMax(out, in[ID]);
}

KERNEL(mixed_signs) {
    atomicMax(out, VALUE);
    atomicMax((int *)out, (int)in[ID]);
}

KERNEL(mixed_sizes) {
    atomicAdd(out, VALUE);
    atomicAdd((unsigned long long *)out, in[ID]);
}

__device__ __noinline__ void add_float(float *to, float x) {
    atomicAdd(to, x);
}

KERNEL(float_sum_in_call) {
    add_float((float *)out, VALUE / 3.f);
}

KERNEL(last_store) {
    *(volatile unsigned *)out = VALUE;
}

KERNEL(waits_for_last) {
    unsigned x = VALUE;
    if (ID == THREADS - 1) atomicAdd(out, 1);
    while (!ID && !*(volatile unsigned *)out) continue;
    if (ID) out[ID] = x;
}

KERNEL(allocates) {
    unsigned x = VALUE;
    void *block = threadIdx.x ? nullptr : malloc(64);
    out[ID] = x + (unsigned)(size_t)block;
    free(block);
}

KERNEL(reads_clock) {
    out[ID] = VALUE + clock();
}

KERNEL(reads_multiprocessor) {
    unsigned where;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(where));
    out[ID] = VALUE + where;
}

// These have races.

KERNEL(races) {
    out[threadIdx.x] += VALUE;
}

KERNEL(races_in_silence) {
    out[threadIdx.x] += VALUE; // pycumem: ignore data-race
}

// All blocks wait for the last, with plain accesses.
KERNEL(waits_with_a_race) {
    unsigned x = VALUE;
    if (ID == THREADS - 1) *out = 1;
    while (!*out) __syncwarp();
    if (ID) out[ID] = x;
}
