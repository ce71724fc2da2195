// cuRAND, cuFFT, cuSPARSE and cuSOLVER. Each result is read by a kernel, as in dense.cu.
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include "results.h"

cudaStream_t stream;

void random_numbers() {
    curandGenerator_t generator;
    float *values = blank<float>(64);
    OK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
    OK(curandSetPseudoRandomGeneratorSeed(generator, 7));
    OK(curandSetStream(generator, stream));
    OK(curandGenerateUniform(generator, values, 64));
    show("uniform", values, 64);
    OK(curandDestroyGenerator(generator));
}

void transform() {
    cufftHandle plan;
    float *signal = upload(std::vector<float>(64, 1));
    cufftComplex *spectrum = blank<cufftComplex>(33);
    OK(cufftPlan1d(&plan, 64, CUFFT_R2C, 1));
    OK(cufftSetStream(plan, stream));
    OK(cufftExecR2C(plan, signal, spectrum));
    show("spectrum", (float *)spectrum, 66);
    OK(cufftDestroy(plan));
}

// The output is kept in a descriptor, which is first given another buffer.
void sparse_product() {
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    const float one = 1, zero = 0;
    float *replaced = blank<float>(2), *product = blank<float>(2);
    size_t room;
    OK(cusparseCreate(&handle));
    OK(cusparseSetStream(handle, stream));
    OK(cusparseCreateCsr(&matrix, 2, 2, 3, upload<int>({0, 2, 3}), upload<int>({0, 1, 1}), upload<float>({1, 2, 3}),
                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    OK(cusparseCreateDnVec(&x, 2, upload<float>({10, 100}), CUDA_R_32F));
    OK(cusparseCreateDnVec(&y, 2, replaced, CUDA_R_32F));
    OK(cusparseDnVecSetValues(y, product));
    OK(cusparseSpMV_bufferSize(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F,
                               CUSPARSE_SPMV_ALG_DEFAULT, &room));
    OK(cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F,
                    CUSPARSE_SPMV_ALG_DEFAULT, blank<char>(room)));
    show("sparse", product, 2);
    peek<<<1, 1>>>(replaced, product);
    OK(cusparseDestroyDnVec(x));
    OK(cusparseDestroyDnVec(y));
    OK(cusparseDestroySpMat(matrix));
    OK(cusparseDestroy(handle));
}

void solve() {
    cusolverDnHandle_t handle;
    float *matrix = upload<float>({2, 1, 1, 3}), *sides = upload<float>({4, 7});
    int *pivots = blank<int>(2), *verdict = blank<int>(1), room;
    OK(cusolverDnCreate(&handle));
    OK(cusolverDnSetStream(handle, stream));
    OK(cusolverDnSgetrf_bufferSize(handle, 2, 2, matrix, 2, &room));
    OK(cusolverDnSgetrf(handle, 2, 2, matrix, 2, blank<float>(room), pivots, verdict));
    OK(cusolverDnSgetrs(handle, CUBLAS_OP_N, 2, 1, matrix, 2, pivots, sides, 2, verdict));
    show("solution", sides, 2);
    show("pivots", pivots, 2);
    show("verdict", verdict, 1);
    OK(cusolverDnDestroy(handle));
}

int main() {
    cudaStreamCreate(&stream);
    random_numbers();
    transform();
    sparse_product();
    solve();
    cudaStreamDestroy(stream);
    free_all();
}
