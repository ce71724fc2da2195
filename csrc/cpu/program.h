/* A kernel, decoded. Each PTX instruction becomes one or a few ops, and an op works on a whole warp
 * at once: its operands are rows, with one value for each of the 32 lanes. */
#ifndef CPU_PROGRAM_H
#define CPU_PROGRAM_H

#include "base/vec.h"
#include "cpu/observer.h"

/* Types under 32 bits live in a ROW_32 whose upper bits mean nothing. A predicate is one Lanes. */
typedef enum { ROW_32, ROW_64, ROW_PREDICATE, ROW_KINDS } RowKind;
enum { ROW_ALIGNMENT = 64 };

typedef enum {
    BANK_FRAME,   /* the registers of the running call */
    BANK_LITERAL, /* DecodedKernel.literals */
    BANK_WARP,    /* WarpValues */
    BANK_LAUNCH,  /* LaunchValues, and the results of DecodedKernel.setup */
    BANK_COUNT,
} Bank;

/* Names a row by bank, kind and byte offset. Until `registers_assign` has run, a slot of the frame
 * holds the number of a virtual register in place of an offset. */
typedef uint32_t Slot;

static inline Slot slot_make(Bank bank, RowKind kind, size_t offset) {
    return (Slot)(offset << 4 | kind << 2 | bank);
}
static inline Bank slot_bank(Slot slot) {
    return slot & 3;
}
static inline RowKind slot_kind(Slot slot) {
    return slot >> 2 & 3;
}
static inline uint32_t slot_offset(Slot slot) {
    return slot >> 4;
}

static inline RowKind row_kind(PtxType type) {
    return type == PTX_PRED ? ROW_PREDICATE : ptx_type_size(type) > 4 ? ROW_64 : ROW_32;
}
static inline size_t row_bytes(RowKind kind) {
    return kind == ROW_PREDICATE ? sizeof(Lanes) : (size_t)WARP_SIZE * (kind == ROW_64 ? 8 : 4);
}

static inline uint64_t row_get(const void *row, RowKind kind, unsigned lane) {
    if (kind == ROW_32) return ((const uint32_t *)row)[lane];
    return kind == ROW_64 ? ((const uint64_t *)row)[lane] : *(const Lanes *)row >> lane & 1;
}

static inline void row_set(void *row, RowKind kind, unsigned lane, uint64_t value) {
    if (kind == ROW_32)
        ((uint32_t *)row)[lane] = (uint32_t)value;
    else if (kind == ROW_64)
        ((uint64_t *)row)[lane] = value;
    else
        *(Lanes *)row = (*(Lanes *)row & ~(1u << lane)) | (Lanes)(value != 0) << lane;
}

/* The special registers of one warp. */
typedef struct {
    _Alignas(ROW_ALIGNMENT) uint32_t thread[3][WARP_SIZE];
    uint32_t block[3], warp, multiprocessor;
    /* Arguments and results cross a call here, eight bytes or one small value to a row. */
    _Alignas(ROW_ALIGNMENT) uint64_t transfer[][WARP_SIZE];
} WarpValues;

/* The special registers that all threads share, and the kernel's arguments. */
typedef struct {
    Dim3 block, grid;
    uint32_t dynamic_shared_bytes, total_shared_bytes;
    uint64_t serial;
    _Alignas(ROW_ALIGNMENT) char arguments[];
} LaunchValues;

/* The first literal is the predicate that holds in every lane: the guard of an op with none. */
#define SLOT_TRUE slot_make(BANK_LITERAL, ROW_PREDICATE, 0)

typedef struct Op Op;
typedef struct Warp Warp;
typedef struct Routine Routine;

/* An op is carried out in one of three ways. A RowFunction computes all 32 lanes, active or not, in
 * a loop that the compiler vectorises; `result` may be one of its operands. */
typedef void RowFunction(void *result, const void *a, const void *b, const void *c);

/* A ScalarFunction computes one active lane. It suits what is rare or slow. */
typedef struct {
    uint64_t a, b, c, d;
    const Op *op;
} Scalars;
typedef uint64_t ScalarFunction(const Scalars *in);

/* A Handler does anything else, for the `lanes` whose guard holds (never none). It returns the next
 * op, or NULL once it has parked the running strand or stopped the launch. */
typedef const Op *Handler(Warp *warp, const Op *op, Lanes lanes);

typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } Rounding;
typedef enum { FLOW_NEXT, FLOW_JUMP, FLOW_END } Flow; /* of the lanes whose guard holds */

/* What an op is, for the handlers that a replay or a schedule puts in front of its own. */
typedef enum {
    OP_PLAIN,
    OP_SCALAR,
    OP_LOAD,
    OP_STORE,
    OP_ATOMIC,
    OP_FETCH, /* from a texture: it finds its own addresses */
    OP_FENCE,
    OP_BARRIER,
    OP_SHUFFLE,
    OP_COLLECTIVE, /* any other that lanes do together */
    OP_CALL,
} OpRole;

enum { OP_MAX_SLOTS = 6 };

struct Op {
    Handler *run; /* NULL for plain `rows` */
    union {
        RowFunction *rows;
        ScalarFunction *scalar;
        const Routine *callee;
        const void *plan; /* what its handler needs, in DecodedKernel.plans */
        int32_t jump;     /* in ops from this one, once decoding is over */
    };
    Slot guard;               /* a predicate, or SLOT_TRUE */
    Lanes guard_flip;         /* all lanes if the guard is negated, else none */
    uint32_t rank;            /* lanes that have parted ways run lowest rank first */
    Slot slots[OP_MAX_SLOTS]; /* outputs, then inputs */
    uint8_t outputs, inputs;
    uint8_t flow, role; /* a Flow and an OpRole */
    /* The rest is for the op's own function. */
    uint8_t type, source_type, space, rounding, mode;
    uint8_t size, count; /* of the values that a memory access moves */
    bool flush : 1, saturate : 1;
    bool is_reduction : 1; /* see ptx_is_reduction */
    uint64_t offset;
    const PtxStatement *statement;
};

static inline bool op_reaches_memory(const Op *op) {
    return op->role == OP_LOAD || op->role == OP_STORE || op->role == OP_ATOMIC;
}

/* Kept beside an op whose kernel has had handlers interposed. */
typedef struct {
    Handler *run;            /* its own */
    const PtxLocation *line; /* in a replay: the user's line in this function, if there is one */
    uint32_t instruction;    /* in a replay: see WarpEvent */
} OpNote;

/* A function, decoded for one kernel. */
struct Routine {
    const PtxFunction *function;
    uint32_t index;
    Handler *builtin; /* for a function that the device provides, which has no ops */
    VEC(Op) ops;
    OpNote *notes;   /* one for each op, or NULL */
    Address address; /* as kernels see it */
    uint32_t register_bytes, local_bytes, local_alignment;
};

typedef struct {
    VEC(Routine) routines; /* the kernel, then whatever it may call */
    Routine **by_function; /* by PtxFunction.index; NULL where the kernel cannot reach */
    size_t function_count;
    char *literals;
    Arena plans;
    VEC(Op) setup;       /* compute, once a launch, the rows that are the same for all threads */
    size_t launch_bytes; /* of LaunchValues with its arguments, and then those rows */
    RowFunction *select[ROW_KINDS]; /* result = c ? a : b, which is how some lanes are written */
    uint32_t transfer_rows;
    uint32_t static_shared_bytes;           /* with the padding before the dynamic part */
    VEC(SharedVariable) shared;             /* those that it uses */
    VEC(const PtxStatement *) instructions; /* in a replay: see ObservedLaunch */
    bool uses_heap, is_debug;
} DecodedKernel;

/* Functions have addresses by their indexes, unless a replay places them. */
enum { CODE_START = 0x1000, CODE_STEP = 16 };

typedef struct CpuModule CpuModule;

/* Decodes `kernel` and all that it may call. */
DecodedKernel *program_decode(const CpuModule *module, const PtxFunction *kernel, Error *error);
void program_free(DecodedKernel *program);

/* Gives each op the handler that `choose` returns for it, and keeps its own in a note. False when
 * the host is out of memory. */
bool program_interpose(DecodedKernel *program, Handler *(*choose)(const Op *op));

#endif
