/* cuBLAS's copies of vectors and matrices, which need no library. */
#ifndef CUDART_LIBRARY_BLAS_H
#define CUDART_LIBRARY_BLAS_H

#include "cudart/runtime/copy.h"

/* Numbered as cublasStatus_t. */
typedef enum {
    BLAS_SUCCESS = 0,
    BLAS_ALLOC_FAILED = 3,
    BLAS_INVALID_VALUE = 7,
    BLAS_MAPPING_ERROR = 11,
    BLAS_INTERNAL_ERROR = 14,
} BlasStatus;

/* A matrix is stored by columns, and a vector is one row. Steps are the elements from a column to
 * the next. */
typedef struct {
    long rows, columns, element_size;
    const void *source;
    long source_step;
    void *target;
    long target_step;
    Direction direction;
} BlasCopy;

bool blas_copy_is_valid(const BlasCopy *copy);

/* With no `stream`, it blocks. To a library, a null stream is always the legacy one. */
bool app_blas_copy(App *app, const BlasCopy *copy, void *const *stream);

#endif
