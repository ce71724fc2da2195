/* The instructions with which a whole warp works on a small matrix: mma, wmma, ldmatrix and
 * movmatrix. The matrix is spread over the lanes' registers, and each lane's part is a fragment. */
#ifndef PTX_TILES_H
#define PTX_TILES_H

#include "ptx/ptx.h"

enum { PTX_TILE_LANES = 32, PTX_MAX_FRAGMENT_REGISTERS = 8, PTX_MAX_TILE_ELEMENTS = 512 };

typedef enum {
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_TF32,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_S8,
    ELEMENT_U8,
    ELEMENT_S32,
    ELEMENT_B16,
} PtxElement;

/* The elements of all lanes' fragments are numbered, with the lane in the lowest five bits, and
 * above that the element's place in the fragment.
 *
 * In every layout, each bit of that number is one bit of the element's row or column. `layout` has
 * a character for each, lowest first: "abcde" are the bits of the row, "01234" those of the column,
 * and "xy" choose among four matrices that are multiplied side by side. A fragment that is longer
 * than its layout repeats itself. */
typedef struct {
    const char *layout;
    PtxElement element;
    uint32_t element_size, rows, columns;
    const PtxOperand *registers;
    uint32_t register_count, register_size;
} PtxFragment;

/* How many elements the warp holds, repeats and all. */
static inline uint32_t ptx_fragment_length(const PtxFragment *fragment) {
    return PTX_TILE_LANES * fragment->register_count * fragment->register_size /
           fragment->element_size;
}

/* Where the element of that number is in its matrix, counted row after row or column after column.
 * Matrices that are side by side follow each other. */
uint32_t ptx_fragment_place(const PtxFragment *fragment, uint32_t number, bool by_columns);

/* d = a * b + c */
typedef struct {
    PtxFragment d, a, b, c;
    uint32_t matrices; /* side by side */
} PtxProduct;

/* A matrix in memory that is loaded into fragments, or stored from them. It lies in lines, which
 * are its rows or its columns.
 *
 * Its bytes are shared out among the first `lanes` in the order of those lines, `lane_bytes` each.
 * For ldmatrix that is what the instruction says: each lane names its own line. For wmma, where all
 * lanes name the first, it is how the executor and the checker divide the work. */
typedef struct {
    PtxFragment fragment;
    bool is_store, by_columns, lanes_name_lines;
    PtxSpace space;
    const PtxOperand *address;
    const PtxOperand *stride; /* from line to line, in elements; NULL if they follow each other */
    uint32_t line_bytes, lanes, lane_bytes;
} PtxTile;

/* Each is false for what it cannot describe: sparse matrices, elements of less than a byte, the
 * shapes and types of sm_89 and later, and what is malformed. */
bool ptx_product(const PtxStatement *statement, PtxProduct *product);
bool ptx_tile(const PtxStatement *statement, PtxTile *tile);
bool ptx_transposition(const PtxStatement *statement, PtxFragment *to, PtxFragment *from);

#endif
