/* mma and wmma.mma: from fragments on the stage to whole matrices, and back. tensor.c multiplies
 * them. */
#include "cpu/stage.h"
#include "cpu/tensor.h"

enum { WORK_OF_PRODUCT = 16 }; /* so many multiplications take about as long as a simple op */

typedef struct {
    StagePlan base;
    TensorShape shape;
    struct Operand {
        uint32_t element_size, count;
        uint16_t positions[PTX_MAX_TILE_ELEMENTS]; /* on the stage, of its elements row by row */
    } a, b, c, d;
} Product;

static void gather(const struct Operand *operand, const char *rows, TensorMatrix *matrix) {
    const uint16_t *positions = operand->positions;
    size_t count = operand->count;
    if (operand->element_size == 1)
        for (size_t at = 0; at < count; at++) matrix->words[at] = (uint8_t)rows[positions[at]];
    else if (operand->element_size == 2)
        for (size_t at = 0; at < count; at++)
            matrix->words[at] = ((const uint16_t *)rows)[positions[at]];
    else if (operand->element_size == 4)
        for (size_t at = 0; at < count; at++)
            matrix->words[at] = ((const uint32_t *)rows)[positions[at]];
    else
        for (size_t at = 0; at < count; at++)
            matrix->doubles[at] = ((const double *)rows)[positions[at]];
}

static void scatter(const struct Operand *operand, const TensorMatrix *matrix, char *rows) {
    const uint16_t *positions = operand->positions;
    size_t count = operand->count;
    if (operand->element_size == 2)
        for (size_t at = 0; at < count; at++)
            ((uint16_t *)rows)[positions[at]] = (uint16_t)matrix->words[at];
    else if (operand->element_size == 4)
        for (size_t at = 0; at < count; at++) ((uint32_t *)rows)[positions[at]] = matrix->words[at];
    else
        for (size_t at = 0; at < count; at++) ((double *)rows)[positions[at]] = matrix->doubles[at];
}

static void compute_product(const StagePlan *plan, Stage *stage) {
    const Product *product = (const Product *)plan;
    TensorMatrix a, b, sum;
    gather(&product->a, stage->inputs[0], &a);
    gather(&product->b, stage->inputs[1], &b);
    gather(&product->c, stage->inputs[2], &sum);
    tensor_multiply(&product->shape, &a, &b, &sum);
    scatter(&product->d, &sum, stage->result);
}

/* The join of `count` elements' labels, `step` apart in the matrix. */
static Label join_line(Warp *warp, const struct Operand *operand, const Label *labels, size_t first,
                       size_t step, size_t count) {
    Label all = 0;
    for (size_t at = first; count--; at += step)
        all = labels_join_all(warp, all,
                              labels + (size_t)operand->positions[at] * operand->element_size,
                              operand->element_size);
    return all;
}

static void follow_product(const StagePlan *plan, Warp *warp, StageLabels *labels) {
    const Product *product = (const Product *)plan;
    size_t m = product->shape.m, n = product->shape.n, k = product->shape.k;
    size_t size = product->d.element_size;
    Label row = 0, columns[WARP_SIZE];
    for (size_t at = 0; at < product->d.count; at++) {
        size_t matrix = at / (m * n), column = at % n;
        if (!column) row = join_line(warp, &product->a, labels->inputs[0], at / n * k, 1, k);
        if (at % (m * n) < n)
            columns[column] =
                join_line(warp, &product->b, labels->inputs[1], matrix * k * n + column, n, k);
        Label terms[] = {row, columns[column]};
        Label sum = labels_join_all(warp, join_line(warp, &product->c, labels->inputs[2], at, 1, 1),
                                    terms, 2);
        for (size_t byte = 0; byte < size; byte++)
            labels->result[product->d.positions[at] * size + byte] = sum;
    }
}

/* Of an element's repeats, the first counts. */
static void plan_operand(struct Operand *operand, const PtxFragment *fragment, uint32_t matrices) {
    operand->element_size = fragment->element_size;
    operand->count = matrices * fragment->rows * fragment->columns;
    for (uint32_t number = 0; number < operand->count; number++)
        operand->positions[ptx_fragment_place(fragment, number, false)] =
            stage_position(fragment, number);
}

static const StagePlan *plan_product(Decoder *decoder, const PtxProduct *ptx) {
    Product *product = stage_plan(decoder, sizeof *product);
    if (!product || product->base.compute) return (StagePlan *)product;
    plan_operand(&product->a, &ptx->a, ptx->matrices);
    plan_operand(&product->b, &ptx->b, ptx->matrices);
    plan_operand(&product->c, &ptx->c, ptx->matrices);
    plan_operand(&product->d, &ptx->d, ptx->matrices);
    product->shape = (TensorShape){.m = ptx->a.rows,
                                   .n = ptx->b.columns,
                                   .k = ptx->a.columns,
                                   .matrices = ptx->matrices,
                                   .a = ptx->a.element,
                                   .b = ptx->b.element,
                                   .c = ptx->c.element,
                                   .d = ptx->d.element,
                                   .is_wmma = decoder->statement->opcode == PTX_OP_WMMA,
                                   .saturates = form_has(decoder, "satfinite"),
                                   .rounding = decoder->base.rounding,
                                   .variant = decoder->variant};
    product->base = (StagePlan){compute_product, follow_product,
                                product->d.count * product->shape.k / WORK_OF_PRODUCT};
    return &product->base;
}

static void decode_product(Decoder *decoder) {
    PtxProduct product;
    if (!ptx_product(decoder->statement, &product) ||
        (form_has(decoder, "satfinite") && product.d.element != ELEMENT_S32))
        return refusal_name(decoder);
    const PtxFragment *inputs[] = {&product.a, &product.b, &product.c};
    Slot rows[PTX_MAX_FRAGMENT_REGISTERS];
    for (unsigned input = 0; input < COUNT_OF(inputs); input++) {
        stage_read_fragment(decoder, inputs[input], rows);
        stage_emit_input(decoder, input, rows, inputs[input]->register_count);
    }
    stage_write_fragment(decoder, &product.d, rows);
    stage_emit_result(decoder, plan_product(decoder, &product), rows, product.d.register_count);
}

/* ptx/tiles.c judges the modifiers, and counts the operands. */
const Form product_forms[] = {
    {"mma", T_ANY, "....??", NULL, "*", T_ANY, .decode = decode_product},
    {"wmma", T_ANY, "....", "mma", "*", T_ANY, .decode = decode_product},
    {0},
};
