// What a library's call is taken to write, and when. It has no kernel of its own, and looks at no
// result, so it also runs with the tests' driver and idle_library.c.
#include <cublas_v2.h>
#include <cusparse.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr int N = 32, BYTES = N * N * sizeof(float);
const float one = 1, zero = 0;
cublasHandle_t blas;
std::vector<void *> buffers;
float *ones, host[2 * N * N];
int failures;

float *blank(int matrices = 1) {
    float *buffer;
    cudaMalloc(&buffer, matrices * BYTES);
    buffers.push_back(buffer);
    return buffer;
}

void product(const float *a, float *c) {
    failures += cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, ones, N, &zero, c, N); // the product
}

void written() {
    float *input = blank(), *output = blank(), *bystander = blank(), *pair = blank(2);
    product(input, output);
    product(ones, pair + N * N);
    cudaMemcpy(host, output, BYTES, cudaMemcpyDeviceToHost);
    cudaMemcpy(host, input, BYTES, cudaMemcpyDeviceToHost);     // expect: unwritten-copy
    cudaMemcpy(host, bystander, BYTES, cudaMemcpyDeviceToHost); // expect: unwritten-copy
    cudaMemcpy(host, pair + N * N, BYTES, cudaMemcpyDeviceToHost);
    cudaMemcpy(host, pair, BYTES, cudaMemcpyDeviceToHost); // expect: unwritten-copy

    float *entries[] = {ones, ones, blank(), blank(), blank()}, **table = (float **)blank();
    cudaMemcpy(table, entries, sizeof entries, cudaMemcpyHostToDevice);
    failures += cublasSgemmBatched(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, table, N, table, N, &zero, table + 2, N, 2);
    cudaMemcpy(host, entries[2], BYTES, cudaMemcpyDeviceToHost);
    cudaMemcpy(host, entries[3], BYTES, cudaMemcpyDeviceToHost);
    cudaMemcpy(host, entries[4], BYTES, cudaMemcpyDeviceToHost); // expect: unwritten-copy

    cusparseHandle_t sparse;
    cusparseSpVecDescr_t x;
    cusparseDnVecDescr_t y;
    float *replaced = blank(), *kept = blank(), *gathered = blank(), *indexes = blank();
    cudaMemset(indexes, 0, BYTES);
    failures += cusparseCreate(&sparse) + cusparseCreateDnVec(&y, N, kept, CUDA_R_32F);
    failures += cusparseCreateSpVec(&x, N, 1, indexes, replaced, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    failures += cusparseSpVecSetValues(x, gathered);
    failures += cusparseGather(sparse, y, x);
    cudaMemcpy(host, gathered, 4, cudaMemcpyDeviceToHost);
    cudaMemcpy(host, replaced, 4, cudaMemcpyDeviceToHost); // expect: unwritten-copy
    cudaMemcpy(host, kept, 4, cudaMemcpyDeviceToHost);     // expect: unwritten-copy
}

void waits() {
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    float *pair = blank(2), *late = blank(), *pinned, dot;
    cudaMallocHost(&pinned, BYTES);

    // Two streams share an input and the halves of a buffer.
    failures += cublasSetStream(blas, first);
    product(ones, pair);
    failures += cublasSetStream(blas, second);
    product(ones, pair + N * N);
    cudaMemcpyAsync(host, pair + N * N, BYTES, cudaMemcpyDeviceToHost, second);

    // A result for the host is waited for, with all that came before it.
    product(ones, pinned);
    failures += cublasSdot(blas, N, ones, 1, ones, 1, &dot);
    host[0] = *(volatile float *)pinned;

    product(ones, late);
    cudaMemcpyAsync(host, late, BYTES, cudaMemcpyDeviceToHost, first); // expect: missing-sync
    product(ones, pinned);
    host[0] = *(volatile float *)pinned; // expect: missing-sync

    product(ones, pinned);
    failures += cublasDestroy(blas);
    host[0] = *(volatile float *)pinned;
    cudaFreeHost(pinned);
}

int main(int, char **words) {
    ones = blank();
    cudaMemset(ones, 0, BYTES);
    failures += cublasCreate(&blas);
    std::string(words[1]) == "written" ? written() : waits();
    for (void *buffer : buffers) cudaFree(buffer);
    printf("failures %d\n", failures);
}
