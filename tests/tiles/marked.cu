// Tiles, asynchronous copies and mbarriers, used rightly and wrongly. Each kernel is launched as
// k<<<2, 64, 1024>>>(a, raw, c). `a` is 1,024 halves that count from 0 to 63 and again, `raw` is as
// many of which only the first 512 are written, and `c` is 1,024 floats that start as 0.
//
// A line that is to be reported ends in the kind, and in a function says "in" which kernel. Before
// a kernel's brace may stand words that the report must have, and after "//=" the sum of `c`.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;

#define T threadIdx.x
#define LANE (threadIdx.x % 32)
#define I (blockIdx.x * 64 + threadIdx.x)
#define KERNEL(name) __global__ void name(half *a, half *raw, float *c)
#define TILE(name, size) __shared__ __align__(32) half name[size]
#define AT(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define DO(...) asm volatile(__VA_ARGS__ : "memory")

#define COPY(to, from) DO("cp.async.cg.shared.global [%0], [%1], 16;" ::AT(to), "l"(from))
#define COPY_SOME(to, from, bytes)                                                                 \
    DO("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::AT(to), "l"(from), "r"(bytes))
#define COMMIT() DO("cp.async.commit_group;" ::)
#define WAIT(left) DO("cp.async.wait_group " #left ";" ::)
#define WAIT_ALL() DO("cp.async.wait_all;" ::)

#define ROWS_AT(d, at) DO("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(d) : "r"(at))
#define ROWS_1(r, row) ROWS_AT(r, (unsigned)__cvta_generic_to_shared(row))
#define ROWS_2(d, e, row)                                                                          \
    DO("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(d), "=r"(e) : AT(row))

#define INIT(gate, count) DO("mbarrier.init.shared.b64 [%0], %1;" ::AT(gate), "r"(count))
#define ARRIVE(gate) DO("mbarrier.arrive.shared.b64 _, [%0];" ::AT(gate))
#define COPIES_ARRIVE(gate) DO("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::AT(gate))
#define PASS(gate, parity)                                                                         \
    for (int tries = 0, done = 0; !done && tries < 1 << 20; tries++)                               \
    DO("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"   \
       : "=r"(done) : AT(gate), "r"(parity))

using Left = fragment<matrix_a, 16, 16, 16, half, row_major>;
using Right = fragment<matrix_b, 16, 16, 16, half, col_major>;
using Sum = fragment<accumulator, 16, 16, 16, float>;
using Gate = unsigned long long;

__device__ float both(unsigned pair) {
    return __half2float(__ushort_as_half(pair)) + __half2float(__ushort_as_half(pair >> 16));
}

__device__ float total(const Left &left) {
    float sum = 0;
    for (int i = 0; i < 8; i++) sum += __half2float(left.x[i]);
    return sum;
}

__device__ void fill(half *tile, int count) {
    for (int i = T; i < count; i += 64) tile[i] = 1;
    __syncthreads();
}

// ldmatrix

KERNEL(rows_of_lanes_that_name_none) { //= 256
    TILE(tile, 64);
    fill(tile, 64);
    unsigned r;
    ROWS_1(r, tile + 8 * LANE);
    c[I] = both(r);
}

KERNEL(rows_past_the_tile_are_zero) /* first 16 lanes */ { //= 384
    TILE(tile, 96);
    fill(tile, 96);
    unsigned r, s;
    ROWS_2(r, s, tile + 8 * LANE); // out-of-bounds
    c[I] = both(r) + both(s);
}

KERNEL(rows_off_by_four_bytes) /* __align__(16) */ { //= 128
    TILE(tile, 128);
    fill(tile, 128);
    unsigned r;
    ROWS_1(r, tile + LANE % 8 * 12); // misaligned
    c[I] = both(r);
}

KERNEL(rows_unwritten) /* spare rows */ {
    TILE(tile, 128);
    fill(tile, 126);
    unsigned r, s;
    ROWS_2(r, s, tile + LANE % 16 * 8); // uninitialized-read
    c[I] = r + s;
}

KERNEL(rows_of_a_matrix_that_is_never_used) { //= 256
    TILE(tile, 128);
    fill(tile, 64);
    unsigned r, s;
    ROWS_2(r, s, tile + LANE % 16 * 8);
    c[I] = both(r);
}

KERNEL(rows_swizzled_in_dynamic_memory) { //= 256
    extern __shared__ __align__(128) half pool[];
    fill(pool, 512);
    unsigned r, row = __cvta_generic_to_shared(pool + LANE % 8 * 64);
    ROWS_AT(r, row ^ row >> 3 & 0x70);
    c[I] = both(r);
}

__device__ __noinline__ unsigned address_of(const half *row) {
    return __cvta_generic_to_shared(row);
}

__device__ __noinline__ unsigned rows_at(unsigned address) {
    unsigned r;
    ROWS_AT(r, address); // out-of-bounds in rows_by_way_of_integers
    return r;
}

KERNEL(rows_by_way_of_integers) /* That address is in next */ { //= 128
    TILE(tile, 64);
    TILE(next, 64);
    fill(tile, 64);
    fill(next, 64);
    c[I] = both(rows_at(address_of(tile) + 32 * LANE)) * (float)next[T];
}

KERNEL(rows_in_global_memory) /* shared memory first */ { //= 0
    unsigned r;
    DO("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(r) : "l"(a)); // wild-pointer
    c[I] = both(r);
}

KERNEL(rows_before_the_barrier) /* __syncthreads() between */ {
    TILE(tile, 64);
    unsigned r;
    tile[T] = 1;                    // data-race
    ROWS_1(r, tile + LANE % 8 * 8); // data-race
    c[I] = r;
}

// wmma

KERNEL(fragment_cut_off) /* whole tiles */ { //= 24320
    Left left;
    load_matrix_sync(left, a + 896, 16); // out-of-bounds
    c[I] = total(left) + 64;
}

KERNEL(fragment_with_a_stride_from_memory) /* whole tiles */ {
    Left left;
    load_matrix_sync(left, a, 64 + 8 * (int)a[1]); // out-of-bounds
    c[I] = total(left);
}

KERNEL(fragment_with_an_odd_stride) /* 8 halves */ {
    Left left;
    load_matrix_sync(left, a, 17); // misaligned
    c[I] = total(left);
}

KERNEL(fragment_unwritten) /* raw[512:520] */ {
    Left left;
    load_matrix_sync(left, raw + 384, 16); // uninitialized-read
    c[I] = total(left);
}

KERNEL(fragment_skips_unwritten_padding) { //= 1024
    TILE(tile, 16 * 24);
    for (int i = T; i < 256; i += 64) tile[i / 16 * 24 + i % 16] = 1;
    __syncthreads();
    Left left;
    load_matrix_sync(left, tile, 24);
    c[I] = total(left);
}

KERNEL(store_cut_off) /* stores a whole tile */ { //= 64
    Sum sum;
    fill_fragment(sum, 1);
    if (I < 32) store_matrix_sync(c + 960, sum, 16, mem_col_major); // out-of-bounds
}

KERNEL(store_writes_no_padding) {
    __shared__ __align__(32) float tile[16][20];
    Sum sum;
    fill_fragment(sum, 1);
    if (T < 32) store_matrix_sync(tile[0], sum, 20, mem_row_major);
    __syncthreads();
    c[I] = tile[T % 16][T / 4];
    c[I + 128] = tile[T % 16][16]; // uninitialized-read
}

KERNEL(warps_store_to_one_tile) {
    Sum sum;
    fill_fragment(sum, T / 32);
    store_matrix_sync(c + 256 * blockIdx.x, sum, 16, mem_row_major); // data-race
}

KERNEL(a_warp_loads_what_it_stored) { //= 1024
    TILE(tile, 512);
    fragment<accumulator, 16, 16, 16, half> sum;
    fill_fragment(sum, 1);
    store_matrix_sync(tile + T / 32 * 256, sum, 16, mem_col_major);
    Left left;
    load_matrix_sync(left, tile + T / 32 * 256, 16);
    c[I] = total(left);
}

KERNEL(product_goes_on_after_some_lanes_fault) { //= 16384
    TILE(tile, 256);
    fill(tile, 256);
    Left left;
    Right right;
    Sum sum;
    load_matrix_sync(left, tile, 16);
    load_matrix_sync(right, tile, 16);
    fill_fragment(sum, 0);
    sum.x[0] = a[LANE % 3 ? 0 : 1024 + T]; // out-of-bounds
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c + I / 32 * 256, sum, 16, mem_row_major);
}

KERNEL(product_goes_on_after_some_lanes_end) /* ended after */ {
    TILE(tile, 256);
    fill(tile, 256);
    float junk = 0;
    for (int i = 0; LANE == 9 && i < 2000; i++) junk += (float)a[1024 + i]; // out-of-bounds
    Left left;
    Right right;
    Sum sum;
    load_matrix_sync(left, tile, 16);
    load_matrix_sync(right, tile, 16);
    fill_fragment(sum, junk);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c + I / 32 * 256, sum, 16, mem_row_major);
}

KERNEL(half_a_warp) /* 20 lanes */ {
    if (T >= 52) return;
    Left left;
    load_matrix_sync(left, a, 16); // barrier-misuse
    c[I] = total(left);
}

KERNEL(half_warps_name_two_tiles) /* another pointer or leading dimension than lane 0 */ {
    Left left;
    load_matrix_sync(left, a + T / 16 * 256, 16); // barrier-misuse
    c[I] = total(left);
}

// cp.async

KERNEL(zero_fill_reads_only_its_size) { //= 368
    TILE(tile, 512);
    COPY_SOME(tile + 8 * T, T < 2 ? a + 1016 : a + 5000 + T, T < 2 ? 6 - 2 * T : 0);
    WAIT_ALL();
    for (int i = 0; i < 8; i++) c[I] += (float)tile[8 * T + i] - 20 * (T < 2 && i < 3 - T);
}

KERNEL(zero_fill_spares_unwritten_bytes) { //= 0
    TILE(tile, 512);
    COPY_SOME(tile + 8 * T, raw + 8 * T + 256, T < 32 ? 16 : 0);
    WAIT_ALL();
    c[I] = T < 32 ? 0 : (float)tile[8 * T + 7];
}

KERNEL(copy_from_past_the_end_brings_zeros) /* a[1024:1027] */ { //= 112
    TILE(tile, 512);
    fill(tile, 512);
    COPY_SOME(tile + 8 * T, a + 1016 + 8 * T, 6); // out-of-bounds
    WAIT_ALL();
    c[I] = tile[8 * T];
}

KERNEL(copy_to_past_the_end_is_dropped) /* target of an asynchronous copy */ { //= 128
    TILE(tile, 256);
    TILE(next, 256);
    fill(next, 256);
    COPY(tile + 8 * T, a + 8 * T); // out-of-bounds
    WAIT_ALL();
    __syncthreads();
    c[I] = next[4 * T] + tile[0];
}

KERNEL(copy_from_an_odd_place) /* multiple of 16 */ { //= 0
    TILE(tile, 512);
    COPY_SOME(tile + 8 * T, a + 4, 8); // misaligned
    WAIT_ALL();
    c[I] = tile[8 * T];
}

KERNEL(copy_of_unwritten_numbers) /* source of an asynchronous copy */ {
    TILE(tile, 512);
    COPY(tile + 8 * T, raw + 8 * T + 8); // uninitialized-read
    WAIT_ALL();
    c[I] = tile[8 * T];
}

KERNEL(own_copy_without_a_wait) /* has not been waited for */ {
    TILE(tile, 512);
    COPY(tile + 8 * T, a + 8 * T); // data-race
    c[I] = tile[8 * T + 7];        // data-race
}

KERNEL(wait_for_a_copy_that_was_not_committed) /* has not been waited for */ {
    TILE(tile, 512);
    COPY(tile + 8 * T, a + 8 * T); // data-race
    WAIT(0);
    c[I] = tile[8 * T]; // data-race
}

KERNEL(barrier_before_the_wait) /* First wait for the copy */ {
    TILE(tile, 512);
    COPY(tile + 8 * T, a + 8 * T); // data-race
    __syncthreads();
    WAIT_ALL();
    c[I] = tile[T]; // data-race
}

KERNEL(wait_without_a_barrier) /* only the copies of the thread that waits */ {
    TILE(tile, 512);
    COPY(tile + 8 * T, a + 8 * T); // data-race
    WAIT_ALL();
    c[I] = tile[T]; // data-race
}

KERNEL(wait_leaves_the_later_group) /* second[ */ {
    TILE(first, 512);
    TILE(second, 512);
    COPY(first + 8 * T, a + 8 * T);
    COMMIT();
    COPY(second + 8 * T, a + 8 * T); // data-race
    COMMIT();
    WAIT(1);
    __syncthreads();
    c[I] = first[T];
    c[I + 128] = second[T]; // data-race
}

KERNEL(empty_groups_count) { //= 4032
    TILE(tile, 512);
    if (T % 2) COMMIT();
    COPY(tile + 8 * T, a + 8 * T);
    COMMIT();
    COMMIT();
    WAIT(1);
    __syncthreads();
    c[I] = tile[T];
}

KERNEL(three_stages) { //= 32256
    TILE(tile, 3 * 512);
    for (int k = -2; k < 8; k++) {
        WAIT(1);
        __syncthreads();
        if (k + 2 < 8) COPY(tile + (k + 2) % 3 * 512 + 8 * T, a + k % 2 * k % 2 * 512 + 8 * T);
        COMMIT();
        if (k >= 0) c[I] += (float)tile[k % 3 * 512 + 511 - T];
    }
}

KERNEL(refill_before_all_have_read) /* Put __syncthreads() */ {
    TILE(tile, 512);
    fill(tile, 512);
    c[I] = tile[511 - 8 * T];      // data-race
    COPY(tile + 8 * T, a + 8 * T); // data-race
    WAIT_ALL();
}

KERNEL(source_changes_under_a_copy) /* copy reads it */ {
    TILE(tile, 512);
    COPY(tile + 8 * T, a + 8 * I); // data-race
    a[8 * I + 3] = 0;              // data-race
    WAIT_ALL();
}

KERNEL(source_changes_after_the_wait) {
    TILE(tile, 512);
    COPY(tile + 8 * T, a + 8 * I);
    WAIT_ALL();
    __syncthreads();
    a[8 * (I ^ 63)] = tile[T];
}

KERNEL(threads_copy_the_same) { //= 448
    TILE(tile, 8);
    COPY(tile, a);
    WAIT_ALL();
    __syncthreads();
    c[I] = tile[T % 8];
}

KERNEL(copy_from_shared_memory) /* from global to shared memory only */ {
    TILE(tile, 1024);
    fill(tile, 1024);
    COPY(tile + 8 * T, tile + 512 + 8 * T); // wild-pointer
    WAIT_ALL();
}

// mbarrier

KERNEL(copies_arrive_at_a_barrier) { //= 4032
    TILE(tile, 512);
    __shared__ Gate gate;
    if (!T) INIT(&gate, 64);
    __syncthreads();
    COPY(tile + 8 * T, a + 8 * T);
    COPIES_ARRIVE(&gate);
    PASS(&gate, 0);
    c[I] = tile[511 - T];
}

KERNEL(a_plain_arrival_brings_no_copies) /* has not been waited for */ {
    TILE(tile, 512);
    __shared__ Gate gate;
    if (!T) INIT(&gate, 64);
    __syncthreads();
    COPY(tile + 8 * T, a + 8 * T); // data-race
    ARRIVE(&gate);
    PASS(&gate, 0);
    c[I] = tile[511 - T]; // data-race
    WAIT_ALL();
}

KERNEL(producer_and_consumer) { //= 960
    __shared__ float box[32];
    __shared__ Gate full, empty;
    if (!T) INIT(&full, 32);
    if (!T) INIT(&empty, 32);
    __syncthreads();
    for (int turn = 0; turn < 6; turn++) {
        if (T < 32) {
            if (turn) PASS(&empty, turn - 1 & 1);
            box[T] = turn;
            ARRIVE(&full);
        } else {
            PASS(&full, turn & 1);
            c[I] += box[63 - T];
            ARRIVE(&empty);
        }
    }
}

KERNEL(write_after_the_arrival) /* before its thread arrives */ {
    __shared__ float box[64];
    __shared__ Gate gate;
    box[T] = 0;
    if (!T) INIT(&gate, 64);
    __syncthreads();
    ARRIVE(&gate);
    box[T] = 1; // data-race
    PASS(&gate, 0);
    c[I] = box[63 - T]; // data-race
}

KERNEL(wait_for_the_phase_before) {
    __shared__ float box[64];
    __shared__ Gate gate;
    box[T] = 0;
    if (!T) INIT(&gate, 64);
    __syncthreads();
    if (T < 32) box[T] = 1; // data-race
    if (T < 32) ARRIVE(&gate);
    PASS(&gate, 1);
    if (T >= 32) c[I] = box[63 - T]; // data-race
}

KERNEL(barrier_never_set_up) /* mbarrier.init */ { //= 0
    __shared__ Gate gate;
    ARRIVE(&gate); // uninitialized-read
    PASS(&gate, 0);
    c[I] = 1;
}

KERNEL(barrier_past_its_array) /* thread was ended */ { //= 64
    __shared__ Gate gates[2];
    if (T < 2) INIT(gates + T, 32);
    __syncthreads();
    ARRIVE(gates + 1 + T / 32); // out-of-bounds
    PASS(gates + 1, 0);
    c[I] = 1;
}
