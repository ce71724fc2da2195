/* The arithmetic of tensor cores, on whole matrices. */
#ifndef CPU_TENSOR_H
#define CPU_TENSOR_H

#include "cpu/program.h"
#include "ptx/tiles.h"

/* Row after row. A word holds the bits of one element of any smaller type. */
typedef union {
    _Alignas(ROW_ALIGNMENT) uint32_t words[PTX_MAX_TILE_ELEMENTS];
    double doubles[PTX_MAX_TILE_ELEMENTS / 2];
} TensorMatrix;

/* `a` has m rows and k columns, and `b` k rows and n columns. m and n are multiples of 8. */
typedef struct {
    uint32_t m, n, k;
    uint32_t matrices; /* that each operand holds, one after another */
    PtxElement a, b, c, d;
    bool is_wmma;
    bool saturates;    /* integers */
    Rounding rounding; /* of doubles */
    int variant;       /* of vector instructions */
} TensorShape;

/* Adds a * b to `sum`, whose elements go from the type `c` to the type `d`. */
void tensor_multiply(const TensorShape *shape, const TensorMatrix *a, const TensorMatrix *b,
                     TensorMatrix *sum);

#endif
