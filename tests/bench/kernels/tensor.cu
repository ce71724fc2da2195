// A half-precision product as tutorials write it. Blocks of four warps make 64 x 64 of c. Steps of
// 32 along k come through two shared stages by cp.async, and go on by ldmatrix to mma.
#include <cuda_fp16.h>

constexpr int SIDE = 64, STEP = 32, PADDING = 8;

__device__ unsigned in_shared(const half *pointer) {
    return __cvta_generic_to_shared(pointer);
}

__device__ void copy_16(half *to, const half *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(in_shared(to)), "l"(from));
}

#define LDMATRIX(how, r, row)                                                                      \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];"         \
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                                  \
                 : "r"(in_shared(row)))

__device__ void mma(float *c, const unsigned *a, const unsigned *b) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

__global__ void tensor_product(const half *a, const half *b, float *c, int n) {
    __shared__ __align__(16) half left[2][SIDE][STEP + PADDING], right[2][STEP][SIDE + PADDING];
    int t = threadIdx.x, lane = t % 32, row = t / 64 * 32, column = t / 32 % 2 * 32;
    a += blockIdx.y * SIDE * n;
    b += blockIdx.x * SIDE;
    auto fetch = [&](int k, int stage) {
        for (int i = 0; i < 2; i++) {
            int y = t / 4 + 32 * i, x = t % 4 * 8;
            copy_16(&left[stage][y][x], a + y * n + k + x);
            y = t / 8 + 16 * i, x = t % 8 * 8;
            copy_16(&right[stage][y][x], b + (k + y) * n + x);
        }
    };
    float sums[2][4][4] = {};
    fetch(0, 0);
    for (int k = 0, stage = 0; k < n; k += STEP, stage ^= 1) {
        asm volatile("cp.async.wait_all;");
        __syncthreads();
        if (k + STEP < n) fetch(k + STEP, stage ^ 1);
        for (int j = 0; j < STEP; j += 16) {
            unsigned x[2][4], y[2][4];
            for (int i = 0; i < 2; i++) {
                LDMATRIX("", x[i], &left[stage][row + 16 * i + lane % 16][j + lane / 16 * 8]);
                LDMATRIX(".trans", y[i],
                         &right[stage][j + lane % 16][column + 16 * i + lane / 16 * 8]);
            }
            for (int i = 0; i < 8; i++) mma(sums[i / 4][i % 4], x[i / 4], y[i % 4 / 2] + i % 2 * 2);
        }
    }
    c += (blockIdx.y * SIDE + row + lane / 4) * n + blockIdx.x * SIDE + column + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const float *pair = sums[i / 8][i / 2 % 4] + i % 2 * 2;
        *(float2 *)(c + (i / 8 * 16 + i % 2 * 8) * n + i / 2 % 4 * 8) = {pair[0], pair[1]};
    }
}
