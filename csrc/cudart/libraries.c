/* What the definitions that pycumem/run/wrappers.py writes can call. */
#include "cudart/exit_order.h"
#include "cudart/library/blas.h"
#include "cudart/library/call.h"
#include "cudart/process.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/refusal.h"
#include "cudart/runtime/stream_memory.h"

/* A library registers exit handlers as it loads and works. They must wait for the program's own,
 * which may still use it. */
static bool call_library(const LibraryCall *call) {
    exit_order_hold(true);
    bool taken = app_call_library(APP, call);
    exit_order_hold(false);
    return taken;
}

/* True if the library has taken the call, or if it has succeeded without. */
EXPORT bool pycumem_call_library(const LibraryCall *call) {
    return CALL_AS(call->name, NULL, call_library(call)) == CODE_SUCCESS;
}

/* It returns only where the process can no longer use CUDA at all. */
EXPORT RuntimeCode pycumem_refuse(const char *name, const char *what) {
    return CALL_AS(name, NULL, app_refuse(APP, "pycumem does not support %s: %s.", what, name));
}

/* ---- cuBLAS's calls that only allocate or copy, which are checked as the runtime's are.
 * They have a prefix so that other libraries' calls of them do not come here. */

#define BLAS_CALL(work, failure)                                                                   \
    (CALL_AS(__func__ + strlen("pycumem_"), NULL, work) ? (failure) : BLAS_SUCCESS)

#define BLAS_COPY(copy, stream)                                                                    \
    (blas_copy_is_valid(copy) ? BLAS_CALL(app_blas_copy(APP, copy, stream), BLAS_MAPPING_ERROR)    \
                              : BLAS_INVALID_VALUE)

/* Defines a copy's plain and Async forms, for a vector and for a matrix. */
#define BLAS_COPIES(verb, direction)                                                               \
    EXPORT BlasStatus pycumem_cublas##verb##Vector(long n, long size, void *x, long x_step,        \
                                                   void *y, long y_step) {                         \
        BlasCopy copy = {1, n, size, x, x_step, y, y_step, direction};                             \
        return BLAS_COPY(&copy, NULL);                                                             \
    }                                                                                              \
    EXPORT BlasStatus pycumem_cublas##verb##VectorAsync(long n, long size, void *x, long x_step,   \
                                                        void *y, long y_step, void *stream) {      \
        BlasCopy copy = {1, n, size, x, x_step, y, y_step, direction};                             \
        return BLAS_COPY(&copy, &stream);                                                          \
    }                                                                                              \
    EXPORT BlasStatus pycumem_cublas##verb##Matrix(long rows, long columns, long size, void *a,    \
                                                   long a_step, void *b, long b_step) {            \
        BlasCopy copy = {rows, columns, size, a, a_step, b, b_step, direction};                    \
        return BLAS_COPY(&copy, NULL);                                                             \
    }                                                                                              \
    EXPORT BlasStatus pycumem_cublas##verb##MatrixAsync(long rows, long columns, long size,        \
                                                        void *a, long a_step, void *b,             \
                                                        long b_step, void *stream) {               \
        BlasCopy copy = {rows, columns, size, a, a_step, b, b_step, direction};                    \
        return BLAS_COPY(&copy, &stream);                                                          \
    }

BLAS_COPIES(Set, HOST_TO_DEVICE)
BLAS_COPIES(Get, DEVICE_TO_HOST)

EXPORT BlasStatus pycumem_cublasAlloc(long n, long size, void **pointer) {
    if (n <= 0 || size <= 0) return BLAS_INVALID_VALUE;
    return BLAS_CALL(capture_allows_unsafe(APP) &&
                         app_allocate(APP, MEMORY_DEVICE, (size_t)(n * size), pointer),
                     BLAS_ALLOC_FAILED);
}

EXPORT BlasStatus pycumem_cublasFree(void *pointer) {
    return BLAS_CALL(app_free_now(APP, pointer, false), BLAS_INTERNAL_ERROR);
}

/* ---- NPP's, likewise */

static bool allocate_image(size_t row_bytes, size_t rows, void **pointer, int *step) {
    size_t pitch = 0;
    if (!capture_allows_unsafe(APP)) return false;
    if (!step) return app_allocate(APP, MEMORY_DEVICE, row_bytes, pointer);
    if (!app_allocate_rows(APP, row_bytes, rows, pointer, &pitch)) return false;
    *step = (int)pitch;
    return true;
}

/* With no `step`, it is one row with no padding. */
EXPORT void *pycumem_npp_allocate(const char *name, long row_bytes, long rows, int *step) {
    void *pointer = NULL;
    if (row_bytes > 0 && rows > 0)
        CALL_AS(name, NULL, allocate_image((size_t)row_bytes, (size_t)rows, &pointer, step));
    return pointer;
}

EXPORT RuntimeCode pycumem_nppiFree(void *pointer) {
    return CALL_AS("nppiFree", NULL, app_free_now(APP, pointer, false));
}

EXPORT RuntimeCode pycumem_nppsFree(void *pointer) {
    return CALL_AS("nppsFree", NULL, app_free_now(APP, pointer, false));
}
