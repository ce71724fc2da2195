// Calls that only set a library up, or that need none of its kernels: both devices take them.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <cstdio>
#include <vector>

int failures;
cudaStream_t stream;
float *data;

void blas() {
    cublasHandle_t first, second;
    cublasMath_t mode, untouched;
    cudaStream_t told, unset;
    int version;
    failures += cublasCreate(&first) + cublasCreate(&second);
    failures += cublasSetMathMode(first, CUBLAS_TF32_TENSOR_OP_MATH) + cublasSetStream(first, stream);
    failures += cublasSetWorkspace(first, data, 256) + cublasGetVersion(first, &version);
    failures += cublasGetMathMode(first, &mode) + cublasGetMathMode(second, &untouched);
    failures += cublasGetStream(first, &told) + cublasGetStream(second, &unset);
    printf("modes %d %d, streams %d %d, version %d\n", mode, untouched, told == stream, !unset,
           version / 10000 == CUBLAS_VER_MAJOR);
    failures += cublasDestroy(first) + cublasDestroy(second);
}

void lt() {
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayoutOpaque_t layout;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t choice;
    int found = 0;
    failures += cublasLtCreate(&handle) + cublasLtMatmulPreferenceCreate(&preference);
    failures += cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    failures += cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &data, sizeof data);
    failures += cublasLtMatrixLayoutInit(&layout, CUDA_R_32F, 8, 8, 8);
    failures += cublasLtMatmulAlgoGetHeuristic(handle, operation, &layout, &layout, &layout, &layout, preference, 1, &choice, &found);
    printf("algorithms %d, state %d\n", found, choice.state);
    failures += cublasLtMatmulDescDestroy(operation) + cublasLtMatmulPreferenceDestroy(preference);
    failures += cublasLtDestroy(handle);
}

void others() {
    cufftHandle plan;
    cusparseHandle_t sparse;
    cusparseDnVecDescr_t vector;
    cusparseMatDescr_t shape;
    cusolverDnHandle_t solver;
    curandGenerator_t generator;
    int room = 0;
    failures += cufftPlan1d(&plan, 8, CUFFT_C2C, 1);
    failures += cusparseCreate(&sparse) + cusparseCreateDnVec(&vector, 8, data, CUDA_R_32F);
    failures += cusolverDnCreate(&solver) + curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    failures += cusolverDnSgetrf_bufferSize(solver, 8, 8, data, 8, &room) + cufftSetStream(plan, stream);
    failures += curandSetPseudoRandomGeneratorSeed(generator, 1) + (room <= 0);
    failures += cusparseCreateMatDescr(&shape);
    failures += cusparseSetMatIndexBase(shape, CUSPARSE_INDEX_BASE_ONE);
    failures += cusparseGetMatIndexBase(shape) != CUSPARSE_INDEX_BASE_ONE;
    failures += cusparseDestroyMatDescr(shape);
    failures += cufftDestroy(plan) + cusparseDestroyDnVec(vector) + cusparseDestroy(sparse);
    failures += cusolverDnDestroy(solver) + curandDestroyGenerator(generator);
}

void on_the_host() {
    curandGenerator_t generator;
    unsigned numbers[2];
    failures += curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_XORWOW);
    failures += curandSetPseudoRandomGeneratorSeed(generator, 1);
    failures += curandGenerate(generator, numbers, 2);
    failures += curandDestroyGenerator(generator);
    printf("%u\n", numbers[0]);
}

// A 2 x 3 matrix goes up with gaps between its columns, and its second row comes back.
void copies() {
    float matrix[] = {1, 2, 3, 4, 5, 6}, row[3];
    failures += cublasSetMatrixAsync(2, 3, sizeof(float), matrix, 2, data, 4, stream);
    failures += cublasGetVector(3, sizeof(float), data + 1, 4, row, 1);
    printf("row %g %g %g, refused %d\n", row[0], row[1], row[2], cublasSetVector(3, 0, row, 1, data, 1));
}

void mistakes() {
    std::vector<float> few(3), many(64);
    cublasSetVector(4, sizeof(float), few.data(), 1, data + 32, 1); // expect: out-of-bounds
    cublasGetMatrix(4, 3, sizeof(float), data, 4, many.data(), 4);  // expect: unwritten-copy
}

void computes() {
    cublasHandle_t handle;
    float sum;
    cublasCreate(&handle);
    cublasSasum(handle, 2, data, 1, &sum); // refused
    cublasDestroy(handle);
}

int main(int count, char **words) {
    cudaStreamCreate(&stream);
    cudaMalloc(&data, 64 * sizeof(float));
    blas();
    lt();
    others();
    copies();
    printf("failures %d\n", failures);
    if (count > 1 && *words[1] == 'h') on_the_host();
    if (count > 1 && *words[1] == 'm') {
        mistakes();
        computes();
    }
    cudaStreamDestroy(stream);
    cudaFree(data);
}
