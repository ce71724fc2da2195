/* Turning PTX instructions into ops.
 *
 * Each family of instructions has a file with a table of Forms and the functions that carry them
 * out. The parser accepts any statement, so everything is checked here, and an op can then trust
 * its slots. The first failure sets `failed`; after it the helpers do nothing and give harmless
 * values, so a form's decoder need not check each step.
 */
#ifndef CPU_DECODER_H
#define CPU_DECODER_H

#include "cpu/module.h"
#include "cpu/vector.h"

typedef struct Decoder Decoder;

/* Sets of types. */
#define T(type) (1u << PTX_##type)
#define T_16 (T(B16) | T(U16) | T(S16))
#define T_32 (T(B32) | T(U32) | T(S32))
#define T_64 (T(B64) | T(U64) | T(S64))
#define T_BITS (T(B16) | T(B32) | T(B64))
#define T_SIGNED (T(S8) | T(S16) | T(S32) | T(S64))
#define T_UNSIGNED (T(U8) | T(U16) | T(U32) | T(U64))
#define T_INTEGER (T_SIGNED | T_UNSIGNED)
#define T_FLOAT (T(F32) | T(F64))
#define T_HALF (T(F16) | T(F16X2))
#define T_BFLOAT (T(BF16) | T(BF16X2))
#define T_ANY UINT32_MAX /* or none */
#define T_VALUE (T_16 | T_32 | T_64 | T_FLOAT)

static inline bool type_in(PtxType type, uint32_t types) {
    return types >> type & 1;
}

/* Modifiers, in the order of Rounding. */
#define ROUNDINGS "rn rz rm rp"
#define WHOLE_ROUNDINGS "rni rzi rmi rpi"

/* One way to spell an instruction. The first form that fits a statement is taken. */
typedef struct { /* NOLINT(*.Padding): the fields are in the order that reads best in a table */
    const char *name;
    uint32_t types; /* what its first type may be; 0 if it names none */
    /* A letter for each operand, the result first: `t` its type, `x` that extended to fill its row,
     * `w` a type twice as wide, `s` its second type, `u` u32, `p` a predicate. For a form with its
     * own `decode`, `.` is any operand and `?` one that may be left out. */
    const char *operands;
    const char *one_of;    /* modifiers of which it must have one, or NULL */
    const char *optional;  /* others that it may have; `word*` stands for any that start so */
    uint32_t source_types; /* what its second type may be */
    RowFunction *rows[VECTOR_VARIANTS];
    ScalarFunction *scalar;
    void (*decode)(Decoder *decoder);
} Form;

/* Each table ends with a form that has no name. */
extern const Form load_forms[], atomic_forms[], barrier_forms[], bits_forms[], branch_forms[],
    call_forms[], collective_forms[], compare_forms[], convert_forms[], floating_forms[],
    integer_forms[], move_forms[];
extern const Form async_forms[], mbarrier_forms[], product_forms[], tile_forms[];
extern const Form cache_forms[], extreme_forms[], half_forms[], surface_forms[], texture_forms[];

/* Where a variable of the function being decoded is kept. */
typedef struct {
    Slot slot;       /* a .param that is only ever used whole lives in a register */
    bool in_memory;  /* such a .param has been seen to need an address */
    uint32_t offset; /* in the frame's part of the stack, or in shared memory */
} Home;

/* A value that must be extended into a register wider than its instruction's type. */
typedef struct {
    Slot from, to;
    PtxType type;
} Widening;

struct Decoder {
    const CpuModule *module;
    DecodedKernel *program;
    Error *error;
    bool failed;
    int variant; /* of vector instructions */
    Arena arena;
    size_t op_count;
    VEC(char) literals;
    Map literal_slots;
    Map plans;                /* by spelling: see stage_plan */
    uint32_t *shared_offsets; /* of module variables, by PtxVariable.index */
    Home **homes;             /* by Routine.index, then PtxVariable.index */

    /* The function being decoded. */
    Routine *routine;
    Slot *registers;       /* by PTX register number; 0 until first used */
    bool *is_read;         /* likewise; NULL until an atomic needs it */
    VEC(bool) temporaries; /* for each virtual register: does it live within one instruction? */
    Slot carry, stack_start, stack_top; /* 0 where the function has no use for them */

    /* The instruction being decoded. */
    const PtxStatement *statement;
    const Form *form;
    Op base;         /* what its ops start as: its guard, types, space and rounding */
    unsigned vector; /* 1 unless .v2 or .v4 */
    Widening widenings[4];
    unsigned widening_count;
    Op discarded; /* what emit_op gives after a failure */
};

/* decode.c */
void decode_routine(Decoder *decoder, Routine *routine);
void decode_invalid(Decoder *decoder, const char *format, ...) PRINTF_LIKE(2);
void decode_unsupported(Decoder *decoder, const char *format, ...) PRINTF_LIKE(2);
void *decode_allocate(Decoder *decoder, size_t count, size_t size);

/* Adds a predicate to the guard of the ops that follow. Returns `base` as it was. */
Op decode_narrow_guard(Decoder *decoder, Slot condition);

/* Returns `allocated`, having failed the decoder if that is false. */
static inline bool decode_check_memory(Decoder *decoder, bool allocated) {
    if (allocated) return true;
    if (!decoder->failed) error_no_memory(decoder->error);
    decoder->failed = true;
    return false;
}

/* The op stays valid until the next is emitted. */
Op *emit_op(Decoder *decoder, Handler *run, unsigned outputs, const Slot *slots, size_t count);
#define SLOT_LIST(...) (const Slot[]){__VA_ARGS__}, COUNT_OF(((const Slot[]){__VA_ARGS__}))
#define EMIT(decoder, run, outputs, ...) emit_op(decoder, run, outputs, SLOT_LIST(__VA_ARGS__))
#define EMIT_ROWS(decoder, variants, ...)                                                          \
    (EMIT(decoder, NULL, 1, __VA_ARGS__)->rows = (variants)[(decoder)->variant])
Op *emit_scalar(Decoder *decoder, ScalarFunction *scalar, const Slot *slots, size_t count);

/* form.c */
/* Sets `form`, and in `base` what the modifiers say. False if no form fits. */
bool form_match(Decoder *decoder);
bool form_has(const Decoder *decoder, const char *modifier);
/* The position in `words` of the first modifier that is among them, or -1. */
int form_choice(const Decoder *decoder, const char *words);
/* The position of `word` among words that are a space apart, or -1. */
int form_position(const char *words, const char *word);
/* Decodes a form that has `rows` or `scalar`. */
void form_decode_plain(Decoder *decoder);
/* Emits the plain instruction `name` (such as "add" or "mul.lo") of a type, on up to two slots.
 * Returns the temporary that holds its result. */
Slot form_apply(Decoder *decoder, const char *name, PtxType type, Slot a, Slot b);

/* refusal.c: fails the decoder for an instruction that has no form. */
void refusal_name(Decoder *decoder);

/* operand.c */
const PtxOperand *operand_at(const Decoder *decoder, size_t index);
/* The parts of `d|p`; the second is NULL for a lone operand. */
void operand_split(const PtxOperand *operand, const PtxOperand *parts[2]);
/* The `count` operands inside {...}, or a lone operand if `count` is 1. NULL after a failure. */
const PtxOperand *operand_elements(Decoder *decoder, const PtxOperand *operand, size_t count);
Slot operand_new_register(Decoder *decoder, RowKind kind);
Slot operand_temporary(Decoder *decoder, RowKind kind);
/* The slot of a PTX register. For .b128, `half` 1 is its upper 64 bits. */
Slot operand_register(Decoder *decoder, const PtxVariable *variable, uint32_t number, int half);
Slot operand_literal(Decoder *decoder, RowKind kind, uint64_t value);
Slot operand_literal_row(Decoder *decoder, const uint32_t values[WARP_SIZE]);
Slot operand_read(Decoder *decoder, const PtxOperand *operand, PtxType type);
/* The same, with a type under 32 bits extended to fill its row. */
Slot operand_read_extended(Decoder *decoder, const PtxOperand *operand, PtxType type);
/* The slot for a result. NULL and `_` get a temporary. */
Slot operand_write(Decoder *decoder, const PtxOperand *operand, PtxType type);
/* For ld, st and cvt, whose registers may be wider than their type. */
Slot operand_read_narrow(Decoder *decoder, const PtxOperand *operand, PtxType type);
Slot operand_write_wide(Decoder *decoder, const PtxOperand *operand, PtxType type);
/* Both halves of a .b128 register. */
void operand_halves(Decoder *decoder, const PtxOperand *operand, Slot halves[2]);

/* variable.c */
void variable_place_shared(Decoder *decoder);
void variable_place_local(Decoder *decoder);
Home *variable_home(const Decoder *decoder, const PtxVariable *variable);
/* A variable's address in its own space is `base` (0 or the start of the frame) plus `offset`. The
 * parameters of calls count as local. */
typedef struct {
    PtxSpace space;
    Slot base;
    uint64_t offset;
} Place;
Place variable_place(Decoder *decoder, const PtxVariable *variable);
/* Of a PTX_VARIABLE operand, as a 64-bit row. */
Slot variable_address(Decoder *decoder, const PtxOperand *operand);
/* What turns an address in `space` into a generic one. */
Address variable_window(const Decoder *decoder, PtxSpace space);

/* special.c: a special register as a row, whose kind is that of the register. */
Slot special_read(Decoder *decoder, const char *name);

/* move.c */
/* Writes `from`, a value of `type`, to a row of any kind: cut short, or extended by its sign. */
void move_resize(Decoder *decoder, Slot to, Slot from, PtxType type);
/* The same, into a temporary if anything needs doing. */
Slot move_resized(Decoder *decoder, RowKind kind, Slot from, PtxType type);
/* Copies an ordinary row. */
void move_copy(Decoder *decoder, Slot to, Slot from);
bool move_is_copy(const Decoder *decoder, const Op *op);
/* Whether an op computes rows by a copy or by a change of width. */
bool move_only_resizes(const Op *op);
/* Fills a row with the `size` bytes at `offset` in a bank. */
void move_broadcast(Decoder *decoder, Slot to, Bank bank, size_t offset, size_t size);
RowFunction *move_select_function(const Decoder *decoder, RowKind kind);

/* floating.c: a temporary with an f32 row's denormals made zero. */
Slot floating_flushed(Decoder *decoder, Slot value);
/* Emits a row function with an f32 or f64 result, as .ftz, .sat and its rounding ask. */
void floating_emit(Decoder *decoder, RowFunction *rows, Slot *slots, size_t count);

/* compare.c: a temporary predicate. */
Slot compare_equal(Decoder *decoder, Slot a, Slot b);

/* convert.c: a temporary with one half of a row of f16x2, or an f16, as f32. */
Slot convert_half_to_float(Decoder *decoder, Slot value, int half);

/* load.c */
/* What the address operand of a memory instruction names. */
Place load_place(Decoder *decoder, const PtxOperand *operand);
/* Emits a memory op on `count` values of `size` bytes; the address goes after the outputs. */
Op *load_emit(Decoder *decoder, Handler *run, Place place, size_t size, unsigned outputs,
              const Slot *values, size_t count);
void load_emit_read(Decoder *decoder, Place place, size_t size, const Slot *values, size_t count);
void load_emit_write(Decoder *decoder, Place place, size_t size, const Slot *values, size_t count);

/* collective.c: waits until all the warp's lanes have come to this op. That orders no memory. */
void collective_emit_gathering(Decoder *decoder);

/* call.c */
void call_emit_prologue(Decoder *decoder);
void call_emit_return(Decoder *decoder);

/* builtin.c: the handler for a function that the device provides, or NULL. */
Handler *builtin_named(const char *name, bool *uses_heap);
enum { BUILTIN_MAX_ARGUMENTS = 5 };

/* simplify.c: removes ops that need not run. Each jump holds the index of an op. */
void simplify_routine(Decoder *decoder);

/* registers.c: ranks the ops and gives each virtual register a place in the frame. */
void registers_assign(Decoder *decoder);

/* The value of `type` in the low bits of `bits`, extended to 64 by its sign. */
static inline uint64_t extend(uint64_t bits, PtxType type) {
    unsigned unused = 64 - 8 * (unsigned)ptx_type_size(type);
    if (type_in(type, T_SIGNED)) return (uint64_t)((int64_t)(bits << unused) >> unused);
    return bits << unused >> unused;
}

static inline unsigned type_bits(PtxType type) {
    return 8 * (unsigned)ptx_type_size(type);
}

#endif
