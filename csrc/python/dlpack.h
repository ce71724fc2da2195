/* The memory layout of DLPack 1.0, and of its unversioned forerunner. */
#ifndef PYTHON_DLPACK_H
#define PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_CPU = 1, DL_CUDA = 2 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_IS_COPY = 2 };

#define DL_LEGACY_NAME "dltensor"
#define DL_VERSIONED_NAME "dltensor_versioned"

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t dimensions;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* strides count elements, and may be NULL */
    uint64_t byte_offset;
} DlTensor;

typedef struct DlLegacy {
    DlTensor tensor;
    void *context;
    void (*deleter)(struct DlLegacy *self);
} DlLegacy;

typedef struct DlVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DlVersioned *self);
    uint64_t flags;
    DlTensor tensor;
} DlVersioned;

#endif
