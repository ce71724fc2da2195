/* PTX text as a tree. The parser knows the grammar and what each name refers to, but gives no
 * instruction a meaning: any opcode with any modifiers and operands is kept, with its position.
 * effects.h says what an instruction does. Everything in a module lives in the module's arena.
 * Lists work with VEC_EACH.
 */
#ifndef PTX_PTX_H
#define PTX_PTX_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "ptx/opcodes.h"

/* Larger input is refused by name. */
enum {
    PTX_MAX_TEXT_BYTES = 64 << 20,
    PTX_MAX_NESTING = 200,                /* of braces and parentheses */
    PTX_MAX_REGISTERS = 1 << 20,          /* virtual registers in one function */
    PTX_MAX_NUMBERED_VARIABLES = 1 << 16, /* that name<N> declares outside .reg, in a module */
    PTX_MAX_INITIAL_BYTES = 256 << 20     /* of all the initialisers in a module */
};
#define PTX_MAX_VARIABLE_BYTES ((uint64_t)1 << 40)

/* The folder that line information gives for the headers that pycumem supplies to NVRTC. */
#define PTX_BUILTIN_FOLDER "/pycumem-builtin/"

#define PTX_LIST(Type)                                                                             \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count;                                                                              \
    }

/* A piece of the module's text. Lines count from 1. */
typedef struct {
    const char *start;
    uint32_t length, line;
} PtxSpan;

/* X(enumerator, spelling, bytes) */
#define PTX_TYPES(X)                                                                               \
    X(PRED, "pred", 1)                                                                             \
    X(B8, "b8", 1)                                                                                 \
    X(B16, "b16", 2)                                                                               \
    X(B32, "b32", 4)                                                                               \
    X(B64, "b64", 8)                                                                               \
    X(B128, "b128", 16)                                                                            \
    X(U8, "u8", 1)                                                                                 \
    X(U16, "u16", 2)                                                                               \
    X(U32, "u32", 4)                                                                               \
    X(U64, "u64", 8)                                                                               \
    X(S8, "s8", 1)                                                                                 \
    X(S16, "s16", 2)                                                                               \
    X(S32, "s32", 4)                                                                               \
    X(S64, "s64", 8)                                                                               \
    X(F16, "f16", 2)                                                                               \
    X(F16X2, "f16x2", 4)                                                                           \
    X(BF16, "bf16", 2)                                                                             \
    X(BF16X2, "bf16x2", 4)                                                                         \
    X(F32, "f32", 4)                                                                               \
    X(F64, "f64", 8)                                                                               \
    X(TEXREF, "texref", 8)                                                                         \
    X(SAMPLERREF, "samplerref", 8)                                                                 \
    X(SURFREF, "surfref", 8)

typedef enum {
    PTX_NO_TYPE,
#define X(enumerator, spelling, bytes) PTX_##enumerator,
    PTX_TYPES(X)
#undef X
} PtxType;

typedef enum {
    PTX_GENERIC, /* no state space is named */
    PTX_REG,
    PTX_GLOBAL,
    PTX_SHARED,
    PTX_LOCAL,
    PTX_CONST,
    PTX_PARAM,
} PtxSpace;

typedef enum { PTX_INTERNAL, PTX_VISIBLE, PTX_EXTERN, PTX_WEAK, PTX_COMMON } PtxLinkage;

typedef struct PtxVariable PtxVariable;
typedef struct PtxFunction PtxFunction;
typedef struct PtxOperand PtxOperand;
typedef PTX_LIST(PtxOperand) PtxOperands;
typedef PTX_LIST(PtxVariable *) PtxVariables;

/* An address inside an initialiser: `size` bytes of (target + addend) >> shift go at `offset`. */
typedef struct {
    size_t offset;
    uint8_t size, shift;
    bool generic;          /* written as generic(name) */
    PtxVariable *variable; /* the target is one of these two */
    PtxFunction *function;
    int64_t addend;
} PtxRelocation;

struct PtxVariable {
    const char *name;
    PtxSpan span; /* its whole declaration, which may declare others too */
    PtxSpace space;
    PtxLinkage linkage;
    PtxType type;
    uint32_t vector;    /* 1 unless .v2 or .v4 */
    uint32_t alignment; /* stated or natural; a power of two */
    bool is_array;
    bool is_pointer; /* a parameter marked .ptr */
    bool is_managed; /* the host is to reach it too, at the same address */
    size_t size;     /* in bytes; 0 for `name[]` */

    PtxFunction *function; /* its owner, or NULL at module scope */
    uint32_t index;        /* in the `variables` of its owner or module; not for registers */
    size_t offset;         /* of a parameter, in the block of its function's arguments */

    uint32_t range;          /* N for %r<N>, else 0 */
    uint32_t first_register; /* for .reg: the first of its numbers, see PtxFunction.registers */

    PTX_LIST(uint8_t) initial; /* the leading bytes of its initial value; the rest are zero */
    PTX_LIST(PtxRelocation) relocations;
};

typedef enum {
    PTX_REGISTER, /* `reg`, declared by `variable` */
    PTX_VARIABLE, /* `variable` + `value` */
    PTX_FUNCTION, /* `function` */
    PTX_LABEL,    /* `statement` is the label's index in the body */
    PTX_NAME,     /* `name` is declared nowhere: "%tid.x", or a mistake */
    PTX_INTEGER,  /* `value` */
    PTX_FLOAT,    /* 0f literal: `value` holds the bits of a float */
    PTX_DOUBLE,   /* 0d or decimal literal: `value` holds the bits of a double */
    PTX_SINK,     /* _ */
    PTX_TEXT,     /* a[%r1], %r1+1 or [a].unified: valid, but kept only as its `span` */
    /* These four have `parts`. */
    PTX_ADDRESS, /* [parts[0] + value]; textures have more parts */
    PTX_VECTOR,  /* {parts}, or the bare name of a vector register */
    PTX_GROUP,   /* (parts), in a call */
    PTX_PAIR,    /* parts[0]|parts[1] */
} PtxOperandKind;

struct PtxOperand {
    PtxOperandKind kind;
    bool negated; /* !p */
    PtxSpan span;
    int64_t value;
    union {
        struct {
            PtxVariable *variable;
            uint32_t reg;
        };
        PtxFunction *function;
        struct {
            const char *name;
            uint32_t statement;
        };
        PtxOperands parts;
    };
};

static inline bool ptx_has_parts(const PtxOperand *operand) {
    return operand->kind == PTX_ADDRESS || operand->kind == PTX_VECTOR ||
           operand->kind == PTX_GROUP || operand->kind == PTX_PAIR;
}

/* A place in the CUDA source, from .loc. */
typedef struct PtxLocation {
    const char *file; /* NULL if no .file names it */
    uint32_t file_index, line, column;
    const struct PtxLocation *inlined_at;
} PtxLocation;

typedef enum {
    PTX_INSTRUCTION,
    PTX_LABEL_HERE,
    PTX_DECLARATION,
    PTX_OPEN_BLOCK,
    PTX_CLOSE_BLOCK,
    PTX_DIRECTIVE, /* such as .loc; only .branchtargets and .calltargets have operands */
} PtxStatementKind;

typedef struct {
    PtxStatementKind kind;
    PtxOpcode opcode;
    PtxSpan span;                     /* with its guard and semicolon */
    const PtxLocation *location;      /* the .loc in force, or NULL */
    const char *name;                 /* "ld", a label's name, or a directive's without the dot */
    const PtxOperand *guard;          /* @p or @!p, or NULL */
    PTX_LIST(const char *) modifiers; /* without dots: "global", "shared::cta", "v2", "f32" */
    PtxOperands operands;
    PtxVariables declared;
} PtxStatement;

struct PtxFunction {
    const char *name;
    uint32_t index; /* in the module's `functions` */
    PtxLinkage linkage;
    bool is_kernel, is_defined;
    bool address_taken;   /* named other than as the target of a call */
    PtxFunction *same_as; /* from .alias; every use of this function names that one instead */
    /* Of the definition: from its first directive to the last before the body, and within that
     * the parameter list with its parentheses (empty, just after the name, if there is none). */
    PtxSpan header, parameter_list;
    PtxVariables results, parameters;
    size_t parameter_bytes;
    uint32_t max_threads[3], required_threads[3]; /* 0 when not stated */

    PTX_LIST(PtxStatement) body; /* without its outermost braces */
    PtxVariables variables;      /* all it declares outside .reg, results and parameters first */
    /* Registers are numbered from 0 across all of its blocks, one number per vector component.
     * This gives the declaration of each. */
    PtxVariables registers;
};

/* One top-level statement. Printing the span of each, a line apart, gives the module again. */
typedef struct {
    PtxSpan span;
    const char *directive;  /* "version", "target", "file", "section"...; or else */
    PtxVariables variables; /* a declaration; or else */
    PtxFunction *function;  /* a prototype or a definition */
} PtxItem;

typedef struct {
    Arena arena;
    const char *text;
    int version;   /* 90 for .version 9.0 */
    int target;    /* 75 for sm_75 */
    bool is_debug; /* its .target says so: it is not to be optimised */
    PTX_LIST(PtxItem) items;
    PTX_LIST(PtxFunction *) functions; /* a prototype and its definition are one function */
    PtxVariables variables;
    Map function_names, variable_names;
} PtxModule;

/* parse.c: copies `text`. Bad syntax is an ERROR_COMPILE that quotes and marks the place. */
PtxModule *ptx_parse(const char *text, Error *error);
void ptx_free(PtxModule *module);

/* query.c */
PtxFunction *ptx_function(const PtxModule *module, const char *name);
PtxVariable *ptx_variable(const PtxModule *module, const char *name);
/* Whether kernels may only read it: it is in constant memory, or is a string literal. */
bool ptx_is_read_only(const PtxVariable *variable);
bool ptx_is_string_literal(const PtxVariable *variable);
bool ptx_has_modifier(const PtxStatement *statement, const char *modifier);
/* Writes its name and modifiers as snprintf would, and returns their whole length. */
size_t ptx_spell(const PtxStatement *statement, char *buffer, size_t size);
bool ptx_is_among(const char *word, const char *const *words); /* which end with NULL */
/* Whether it is in brackets, and is a register, a variable or a number, plus a constant. */
bool ptx_is_plain_address(const PtxOperand *operand);
PtxType ptx_type_named(const char *modifier);   /* PTX_NO_TYPE if it is not a type */
PtxSpace ptx_space_named(const char *modifier); /* PTX_GENERIC if it is not a space */
const char *ptx_type_name(PtxType type);
size_t ptx_type_size(PtxType type);
bool ptx_type_is_float(PtxType type);
bool ptx_type_is_opaque(PtxType type); /* a texture, a sampler or a surface */

/* Sets `reached[f->index]` for `root` and all it may call. An indirect call may reach any function
 * whose address is taken. `reached` starts out false. False when the host is out of memory. */
bool ptx_mark_reachable(const PtxModule *module, const PtxFunction *root, bool *reached);

/* The innermost place along `inlined_at` that is outside CUDA's and the system's headers. NULL if
 * there is none, as inside a header's function that was not inlined. */
const PtxLocation *ptx_user_location(const PtxLocation *location);

/* Sets an error that ends with the statement's text, its PTX line and the user's source line. */
bool ptx_error(Error *error, ErrorKind kind, const PtxStatement *statement, const char *format, ...)
    PRINTF_LIKE(4);

#endif
