// cuBLAS and cuBLASLt, by every way that they have of being given a place to write.
// Each result is read by a kernel, which would report it if it did not count as written.
#include <cublasLt.h>
#include <cublas_v2.h>

#include <thread>

#include "results.h"

constexpr int N = 16, CELLS = N * N;
const float one = 1, zero = 0;

// Its destructor runs after the library has been loaded, and must still find it there.
struct Blas {
    cublasHandle_t handle;
    ~Blas() { printf("destroyed %d\n", cublasDestroy(handle)); }
} blas;

float *a, *b;

cublasStatus_t product(float *c) {
    return cublasSgemm(blas.handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, b, N, &zero, c, N);
}

void direct() {
    float *c = blank<float>(CELLS), *managed, *pinned, dot;
    OK(product(c));
    show("direct", c, CELLS);
    cudaMallocManaged(&managed, CELLS * sizeof(float));
    cudaMallocHost(&pinned, CELLS * sizeof(float));
    OK(product(managed));
    OK(product(pinned));
    OK(cublasSdot(blas.handle, CELLS, a, 1, b, 1, &dot)); // which waits for both
    printf("host %g %g %g\n", managed[CELLS - 1], pinned[CELLS - 1], dot);
    show("managed", managed, CELLS);
    cudaFree(managed);
    cudaFreeHost(pinned);

    float *result = blank<float>(1);
    OK(cublasSetPointerMode(blas.handle, CUBLAS_POINTER_MODE_DEVICE));
    OK(cublasSasum(blas.handle, CELLS, b, 1, result));
    OK(cublasSetPointerMode(blas.handle, CUBLAS_POINTER_MODE_HOST));
    show("result", result, 1);
}

void batched() {
    float *first = blank<float>(CELLS), *second = blank<float>(CELLS), *spare = blank<float>(CELLS);
    float **as = upload<float *>({a, a}), **bs = upload<float *>({b, a});
    float **cs = upload<float *>({first, second, spare});
    OK(cublasSgemmBatched(blas.handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, as, N, bs, N, &zero, cs, N, 2));
    show("batch 0", first, CELLS);
    show("batch 1", second, CELLS);
    peek<<<1, 1>>>(spare, first);
}

void lt() {
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layout;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t choice;
    size_t room = 1 << 20;
    int found = 0;
    float *d = blank<float>(CELLS), *gradient = blank<float>(N);
    char *workspace = blank<char>(room);
    cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BGRADA;
    OK(cublasLtCreate(&handle));
    OK(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    OK(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &gradient, sizeof gradient));
    OK(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, N, N, N));
    OK(cublasLtMatmulPreferenceCreate(&preference));
    OK(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &room, sizeof room));
    OK(cublasLtMatmulAlgoGetHeuristic(handle, operation, layout, layout, layout, layout, preference, 1, &choice, &found));
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    OK(cublasLtMatmul(handle, operation, &one, a, layout, b, layout, &zero, d, layout, d, layout, &choice.algo, workspace, room, stream));
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    show("lt", d, CELLS);
    show("lt gradient", gradient, N);
    OK(cublasLtMatmulPreferenceDestroy(preference));
    OK(cublasLtMatrixLayoutDestroy(layout));
    OK(cublasLtMatmulDescDestroy(operation));
    OK(cublasLtDestroy(handle));
}

void on_a_stream() {
    cudaStream_t stream, told;
    float *c = blank<float>(CELLS);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    OK(cublasSetStream(blas.handle, stream));
    OK(cublasGetStream(blas.handle, &told));
    std::thread([&] { OK(product(c)); }).join();
    OK(cudaStreamSynchronize(told));
    printf("same stream %d\n", told == stream);
    show("stream", c, CELLS);
    OK(cublasSetStream(blas.handle, 0));
    cudaStreamDestroy(stream);
}

int main() {
    OK(cublasCreate(&blas.handle));
    a = upload(std::vector<float>(CELLS, 1));
    b = upload(std::vector<float>(CELLS, 2));
    direct();
    batched();
    lt();
    on_a_stream();
    free_all();
}
