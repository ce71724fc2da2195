/* Takes the place of cuBLAS and cuSPARSE for reach.cu, over tests/c/fake_libcuda.c. It computes
 * nothing, and fails a call that comes with no context, or with a stream of the program's. */
int cuCtxGetCurrent(void **context);
int cuStreamCreate(void **stream, unsigned flags);

static int status(void) {
    void *context = 0;
    return cuCtxGetCurrent(&context) || !context;
}

static int create(void **object) {
    static char objects[16], *next = objects;
    *object = next++;
    return status();
}

#define SAME_AS(function, name) __typeof__(function) name __attribute__((alias(#function)))

SAME_AS(create, cublasCreate_v2);
SAME_AS(create, cusparseCreate);
SAME_AS(create, cusparseCreateDnVec);
SAME_AS(create, cusparseCreateSpVec);
SAME_AS(status, cublasDestroy_v2);
SAME_AS(status, cublasSdot_v2);
SAME_AS(status, cublasSgemm_v2);
SAME_AS(status, cublasSgemmBatched);
SAME_AS(status, cusparseGather);
SAME_AS(status, cusparseSpVecSetValues);

/* That driver gives all its streams one handle. */
int cublasSetStream_v2(void *handle, void *stream) {
    void *drivers = 0;
    return !handle || cuStreamCreate(&drivers, 0) || stream != drivers || status();
}
