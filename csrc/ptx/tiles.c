/* The layouts of fragments, and reading them from an instruction. The PTX manual gives those of
 * mma and ldmatrix. It leaves those of wmma open, and these are what an H100 was seen to use. */
#include "ptx/tiles.h"

#include "base/vec.h"

static const struct {
    const char *name;
    uint32_t size;
} elements[] = {
    [ELEMENT_F16] = {"f16", 2}, [ELEMENT_BF16] = {"bf16", 2}, [ELEMENT_TF32] = {"tf32", 4},
    [ELEMENT_F32] = {"f32", 4}, [ELEMENT_F64] = {"f64", 8},   [ELEMENT_S8] = {"s8", 1},
    [ELEMENT_U8] = {"u8", 1},   [ELEMENT_S32] = {"s32", 4},   [ELEMENT_B16] = {"b16", 2},
};

typedef enum { OPERAND_A, OPERAND_B, OPERAND_C } Operand;

typedef struct {
    const char *name;
    uint32_t m, n, k;
    uint32_t factor_size;   /* of an element of a and b */
    const char *layouts[3]; /* by Operand */
} Shape;

static const Shape shapes[] = {
    {"m8n8k4", 8, 8, 4, 8, {"01abc", "ab012", "12abc0"}},
    {"m8n8k16", 8, 8, 16, 1, {"23abc01", "cd012ab", "12abc0"}},
    {"m16n8k4", 16, 8, 4, 4, {"01abcd", "ab012", "12abc0d"}},
    {"m16n8k8", 16, 8, 8, 4, {"01abcd2", "ab012c", "12abc0d"}},
    {"m16n8k8", 16, 8, 8, 2, {"12abc0d", "bc012a", "12abc0d"}},
    {"m16n8k16", 16, 8, 16, 2, {"12abc0d3", "bc012ad", "12abc0d"}},
    {"m16n8k16", 16, 8, 16, 1, {"23abc01d", "cd012ab", "12abc0d"}},
    {"m16n8k32", 16, 8, 32, 1, {"23abc01d4", "cd012abe", "12abc0d"}},
    {"m16n16k8", 16, 16, 8, 4, {"01abcd2", "ab012c3", "12abc0d3"}},
    {"m16n16k16", 16, 16, 16, 2, {"12abc0d3", "bc012ad3", "12abc0d3"}},
    {"m16n16k16", 16, 16, 16, 1, {"23abc01d", "cd012ab3", "12abc0d3"}},
    {"m32n8k16", 32, 8, 16, 2, {"12abc0d3e", "bc012ad", "12abc0de"}},
    {"m32n8k16", 32, 8, 16, 1, {"23abc01de", "cd012ab", "12abc0de"}},
    {"m8n32k16", 8, 32, 16, 2, {"12abc03", "bc012a3d4", "bc012a34"}},
    {"m8n32k16", 8, 32, 16, 1, {"23abc01", "cd012ab34", "bc012a34"}},
};

static uint32_t place_of_bit(const PtxFragment *fragment, char letter, bool by_columns) {
    if (letter >= 'x') return fragment->rows * fragment->columns << (letter - 'x');
    if (letter >= 'a') return (by_columns ? 1 : fragment->columns) << (letter - 'a');
    return (by_columns ? fragment->rows : 1) << (letter - '0');
}

uint32_t ptx_fragment_place(const PtxFragment *fragment, uint32_t number, bool by_columns) {
    uint32_t place = 0;
    for (const char *letter = fragment->layout; *letter; letter++, number >>= 1)
        if (number & 1) place += place_of_bit(fragment, *letter, by_columns);
    return place;
}

/* What an instruction's modifiers say, in their order. */
typedef struct {
    PtxElement types[4];
    bool by_columns[2];
    uint32_t type_count, order_count;
    PtxSpace space;
    bool has_others; /* that none of the readers here knows */
} Modifiers;

static bool read_element(const char *modifier, Modifiers *read) {
    for (size_t type = 0; type < COUNT_OF(elements); type++) {
        if (strcmp(modifier, elements[type].name) != 0) continue;
        if (read->type_count == COUNT_OF(read->types)) return false;
        read->types[read->type_count++] = (PtxElement)type;
        return true;
    }
    return false;
}

static Modifiers read_modifiers(const PtxStatement *statement) {
    static const char *const orders[] = {"row", "col", NULL};
    static const char *const known[] = {"sync", "aligned", "load", "store", "a",     "b",
                                        "c",    "d",       "x1",   "x2",    "x4",    "satfinite",
                                        "rn",   "rz",      "rm",   "rp",    "trans", NULL};
    Modifiers read = {0};
    VEC_EACH(each, &statement->modifiers) {
        const char *modifier = *each;
        PtxSpace space = ptx_space_named(modifier);
        if (space == PTX_GLOBAL || space == PTX_SHARED)
            read.space = space;
        else if (ptx_is_among(modifier, orders) && read.order_count < COUNT_OF(read.by_columns))
            read.by_columns[read.order_count++] = modifier[0] == 'c';
        else if (!read_element(modifier, &read)) /* "mma" and shapes start alike */
            read.has_others |= modifier[0] != 'm' && !ptx_is_among(modifier, known);
    }
    return read;
}

/* With a `factor_size` of 0, any of that name. */
static const Shape *shape_of(const PtxStatement *statement, uint32_t factor_size) {
    for (const Shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++)
        if ((!factor_size || shape->factor_size == factor_size) &&
            ptx_has_modifier(statement, shape->name))
            return shape;
    return NULL;
}

/* Completes a fragment that has its layout, element and size. It is held in `operand`. */
static bool read_registers(const PtxOperand *operand, bool repeats, PtxFragment *fragment) {
    bool is_vector = operand->kind == PTX_VECTOR;
    uint32_t size = fragment->element_size = elements[fragment->element].size;
    fragment->register_size = size == 8 ? 8 : 4;
    fragment->registers = is_vector ? operand->parts.items : operand;
    fragment->register_count = is_vector ? (uint32_t)operand->parts.count : 1;
    if (fragment->register_count > PTX_MAX_FRAGMENT_REGISTERS) return false;
    if (repeats) return fragment->register_count == PTX_MAX_FRAGMENT_REGISTERS;
    return ptx_fragment_length(fragment) == 1u << strlen(fragment->layout);
}

static bool read_fragment(const PtxStatement *statement, size_t index, const Shape *shape,
                          Operand operand, PtxElement element, PtxFragment *fragment) {
    *fragment = (PtxFragment){shape->layouts[operand], element,
                              .rows = operand == OPERAND_B ? shape->k : shape->m,
                              .columns = operand == OPERAND_A ? shape->k : shape->n};
    bool repeats =
        statement->opcode == PTX_OP_WMMA && element == ELEMENT_F16 && operand != OPERAND_C;
    return read_registers(&statement->operands.items[index], repeats, fragment);
}

static bool can_add_to(PtxElement sum, PtxElement factor) {
    switch (factor) {
    case ELEMENT_F16: return sum == ELEMENT_F16 || sum == ELEMENT_F32;
    case ELEMENT_BF16:
    case ELEMENT_TF32: return sum == ELEMENT_F32;
    case ELEMENT_F64: return sum == ELEMENT_F64;
    case ELEMENT_S8:
    case ELEMENT_U8: return sum == ELEMENT_S32;
    default: return false;
    }
}

/* The oldest mma is four small products, each by two groups of four lanes. */
static Shape shape_of_quarters(const Modifiers *read, PtxElement sum) {
    Shape shape = {"m8n8k4", 8, 8, 4, .factor_size = 2};
    shape.layouts[OPERAND_A] = read->by_columns[0] ? "01xycab" : "abxyc01";
    shape.layouts[OPERAND_B] = read->by_columns[1] ? "01xy2ab" : "abxy201";
    shape.layouts[OPERAND_C] = sum == ELEMENT_F16 ? "abxyc012" : "a1xyc0b2";
    return shape;
}

bool ptx_product(const PtxStatement *statement, PtxProduct *product) {
    Modifiers read = read_modifiers(statement);
    bool names_factors = read.type_count == 4; /* wmma need not, if they are halves */
    PtxElement d = read.types[0], c = read.types[names_factors ? 3 : 1];
    PtxElement a = names_factors ? read.types[1] : ELEMENT_F16,
               b = names_factors ? read.types[2] : ELEMENT_F16;
    if (read.has_others || (!names_factors && read.type_count != 2) || read.order_count != 2 ||
        statement->operands.count != 4 || !can_add_to(c, a) || !can_add_to(d, a) ||
        !can_add_to(c, b) || (a != b && c != ELEMENT_S32))
        return false;
    bool has_quarters = a == ELEMENT_F16 && ptx_has_modifier(statement, "m8n8k4");
    Shape quarters[] = {shape_of_quarters(&read, c), shape_of_quarters(&read, d)};
    const Shape *shape = has_quarters ? quarters : shape_of(statement, elements[a].size);
    product->matrices = has_quarters ? 4 : 1;
    return shape && read_fragment(statement, 0, shape + has_quarters, OPERAND_C, d, &product->d) &&
           read_fragment(statement, 1, shape, OPERAND_A, a, &product->a) &&
           read_fragment(statement, 2, shape, OPERAND_B, b, &product->b) &&
           read_fragment(statement, 3, shape, OPERAND_C, c, &product->c);
}

/* One, two or four matrices of 8 by 8, taken as one with more rows. */
static bool read_rows(const PtxStatement *statement, size_t index, uint32_t count,
                      bool is_transposed, PtxFragment *fragment) {
    static const char *const layouts[][2] = {
        {"12abc0", "bc012a"}, {"12abc0d", "bc012ad"}, {"12abc0de", "bc012ade"}};
    *fragment = (PtxFragment){layouts[count / 2][is_transposed], ELEMENT_B16, .rows = 8 * count,
                              .columns = 8};
    return statement->operands.count == 2 && ptx_has_modifier(statement, "m8n8") &&
           ptx_has_modifier(statement, "b16") &&
           read_registers(&statement->operands.items[index], false, fragment);
}

bool ptx_transposition(const PtxStatement *statement, PtxFragment *to, PtxFragment *from) {
    return read_rows(statement, 0, 1, true, to) && read_rows(statement, 1, 1, false, from);
}

static bool read_wmma(const PtxStatement *statement, const Modifiers *read, PtxTile *tile) {
    Operand operand = ptx_has_modifier(statement, "a")   ? OPERAND_A
                      : ptx_has_modifier(statement, "b") ? OPERAND_B
                                                         : OPERAND_C;
    PtxElement element = read->types[0];
    const Shape *shape = shape_of(statement, operand == OPERAND_C ? 0 : elements[element].size);
    tile->is_store = ptx_has_modifier(statement, "store");
    tile->by_columns = read->by_columns[0];
    tile->stride = statement->operands.count == 3 ? &statement->operands.items[2] : NULL;
    return shape && read->order_count == 1 && statement->operands.count <= 3 &&
           read_fragment(statement, tile->is_store, shape, operand, element, &tile->fragment);
}

bool ptx_tile(const PtxStatement *statement, PtxTile *tile) {
    Modifiers read = read_modifiers(statement);
    *tile =
        (PtxTile){.space = read.space, .lanes_name_lines = statement->opcode == PTX_OP_LDMATRIX};
    if (read.has_others || read.type_count != 1 || statement->operands.count < 2) return false;
    uint32_t count = ptx_has_modifier(statement, "x4") ? 4 : 1 + ptx_has_modifier(statement, "x2");
    if (tile->lanes_name_lines
            ? !read_rows(statement, 0, count, ptx_has_modifier(statement, "trans"), &tile->fragment)
            : !read_wmma(statement, &read, tile))
        return false;
    const PtxFragment *fragment = &tile->fragment;
    uint32_t bytes = fragment->rows * fragment->columns * fragment->element_size;
    tile->address = &statement->operands.items[!tile->is_store];
    tile->line_bytes =
        (tile->by_columns ? fragment->rows : fragment->columns) * fragment->element_size;
    tile->lane_bytes = tile->line_bytes < 16 ? tile->line_bytes : 16;
    if (tile->lane_bytes < bytes / PTX_TILE_LANES) tile->lane_bytes = bytes / PTX_TILE_LANES;
    tile->lanes = bytes / tile->lane_bytes;
    return ptx_is_plain_address(tile->address) && tile->lane_bytes <= tile->line_bytes;
}
