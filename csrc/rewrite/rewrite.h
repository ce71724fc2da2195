/* The rewrite: one kernel's PTX in, the PTX of its checked twin out.
 *
 * The twin is a module of its own that holds no variables. It reaches those of the plain module by
 * address, so both forms of a kernel share them. layout.h says what it expects at launch.
 */
#ifndef REWRITE_REWRITE_H
#define REWRITE_REWRITE_H

#include "base/text.h"
#include "base/vec.h"
#include "ptx/ptx.h"
#include "reach/reach.h"
#include "rewrite/layout.h"

/* What the source says of a kernel's parameter. */
typedef enum {
    CHECK_MAYBE_POINTER,
    CHECK_POINTER,
    CHECK_POINTER_TO_NUMBERS, /* that are wider than a byte, and so surely no structs */
    CHECK_NUMBER,
} CheckParameter;

/* A line of the user's source. */
typedef struct {
    const char *file; /* belongs to the module */
    uint32_t line;
} CheckPlace;

/* Asks the source about a local array that a line indexes and that the compiler gave `room` bytes.
 * Gives its declared size, or 0, and in `*mentions` how often the line names such an array. */
typedef size_t CheckLocalSizer(const void *source, CheckPlace place, size_t room, size_t *mentions);

/* What a call of the function adds to a thread's depth: see CheckLaunch.counts_bytes. */
typedef uint32_t CheckFrameSizer(const void *caller, const PtxFunction *function);

/* What holds for one access in all threads of a launch, so that its twin need not test that. */
typedef enum {
    PROVEN_INSIDE = 1 << 0, /* its root */
    PROVEN_ALIGNED = 1 << 1,
    PROVEN_WRITTEN = 1 << 2, /* all that it can reach is, and has no cells */
    PROVEN_FORWARD = 1 << 3, /* it is not behind the loaded pointer that it was made from */
    PROVEN_QUAD = 1 << 4,    /* it starts an aligned 16 bytes of shared memory */
    PROVEN_NEAR = 1 << 5,    /* a store of less than a word, whose addresses lie within 2^31 */
} CheckProof;

typedef struct CheckedPtx CheckedPtx;

/* Which kernel to rewrite, and for what launches. */
typedef struct {
    const PtxModule *module, *runtime;
    const PtxFunction *kernel;
    const CheckParameter *parameters; /* what the source says of each; NULL if nothing */
    uint32_t max_registers;           /* 0 for no limit */
    bool spills;                      /* the cells of shared memory are kept in CheckLaunch.spill */
    CheckLocalSizer *size_local;      /* NULL without a source */
    const void *source;               /* is passed to that */
    bool leaves_tracks;               /* it marks the bytes that it reaches: see CheckTracks */
    CheckFrameSizer *size_frame;      /* NULL for 1 each */
    const void *caller;               /* is passed to that */
    bool knows_textures;              /* the host sees all textures and surfaces being made */
    /* For a lean twin: CheckProofs for each question of the general one, whose ids it keeps. */
    const uint8_t *proofs;
    const CheckedPtx *general;
} CheckRequest;

typedef enum {
    ROOT_SHARED,   /* a shared array at `offset`; all dynamic ones are one root, of size 0 */
    ROOT_ARGUMENT, /* whatever the word at `offset` among the arguments points to */
    ROOT_GLOBAL,
    ROOT_CONSTANT,
    ROOT_EXTENT, /* the bytes of a local variable or a parameter from `offset` on */
} RootKind;

/* Something that pointers are derived from. */
typedef struct {
    RootKind kind;
    const PtxVariable *variable;
    uint64_t offset, size;
    bool is_read, is_written;           /* as far as can be seen before it runs */
    bool goes_forwards, goes_backwards; /* likewise: it is added to, or a variable is taken off */
    bool gives_taint, takes_taint;      /* likewise: structs are copied from it, or to it */
    uint32_t stride;       /* likewise: the size of the elements that it is indexed by; or 0 */
    bool takes_copies;     /* likewise: an asynchronous copy may bring it unwritten bytes */
    bool has_unasked_uses; /* likewise: not all that is reached through it is among the questions */
    uint32_t scan_bit;     /* of a shared array that the twin watches become whole; or 0 */
    bool has_id;
    uint32_t id; /* of its CheckObject, or of its CheckExtent within its function */
} Root;

/* Which of a kernel's parameters it is, from 0: the `variable` of a ROOT_ARGUMENT, say. */
static inline size_t check_parameter_number(const PtxVariable *parameter) {
    return parameter->index - parameter->function->results.count;
}

static inline bool roots_is_dynamic_shared(const Root *root) {
    return root->kind == ROOT_SHARED && !root->size;
}

/* Whether its bounds are known only at launch. */
static inline bool roots_has_object(const Root *root) {
    return root->kind == ROOT_ARGUMENT || root->kind == ROOT_GLOBAL;
}

typedef enum {
    USE_OF_RESULT,  /* a load or an atomic whose result is not all, or not always, used */
    USE_OF_SUBWORD, /* one that may be meant for a byte or 16 bits of its word: see subwords.c */
    USE_OF_POINTER, /* the step that rounds the pointer of those, which is its first input */
} CheckUseKind;

/* What the race detector must know of an instruction. */
typedef struct CheckUse {
    const PtxStatement *statement;
    uint32_t used_bytes;   /* one bit for each */
    bool may_be_discarded; /* by a choice that is made after the load */
    const struct CheckUse *next;
    CheckUseKind kind;
    uint32_t subword_size;        /* at a pointer */
    const PtxStatement *rounding; /* of a subword; NULL if it is in a caller */
} CheckUse;

/* The access that a question is about. */
typedef struct {
    const Root *root; /* NULL if it is not known before the launch */
    uint32_t size;
    bool writes, is_in_loop;
    bool is_plain; /* an ordinary access to global memory, which needs no origin if all is proven */
} CheckAsked;

/* A zeroed CheckedPtx is empty; free it whether or not the rewrite succeeded. */
struct CheckedPtx {
    Text ptx;
    Arena arena;
    VEC(Root *) objects;             /* by id: what the launch's CheckObjects must stand for */
    VEC(CheckPlace) places;          /* the first is the unknown place */
    VEC(const PtxStatement *) sites; /* by CheckAccess.site, less 1 */
    VEC(ReachQuestion) questions;    /* about the kernel's own accesses */
    VEC(CheckAsked) asked;           /* for each */
    const CheckUse *uses;
    uint32_t shared_count;  /* the objects that are shared arrays */
    uint32_t bounds_count;  /* of the objects after those, whose bounds follow the CheckHeader */
    uint32_t header_offset; /* among the arguments */
    uint32_t static_shared_bytes;
    uint64_t largest_frame;   /* of any function's local variables */
    bool searches;            /* it looks addresses up, so it needs the table of all allocations */
    bool asks_all;            /* it makes no access that is not among the questions */
    bool uses_index;          /* into that table */
    bool has_unbounded_stack; /* it recurses, or calls alloca */
    bool has_taints;          /* it may copy unwritten bytes: see taints.c */
    bool has_copies;          /* asynchronous ones, which may do so too */
    bool scatters_taint;      /* through pointers whose root is not known before it runs */
    bool uses_textures;       /* or surfaces */
    bool uses_function_table, prints;
};

/* What cannot be checked is an ERROR_UNSUPPORTED that names the statement. */
bool check_rewrite(const CheckRequest *request, CheckedPtx *result, Error *error);
void check_free(CheckedPtx *result);

/* Function pointers in memory are the plain module's, so checked code must know their values. This
 * appends to `text` a variable that lists them, if the module takes the address of any function. */
#define CHECK_FUNCTION_TABLE "__pycumem_functions"
void check_add_function_table(const PtxModule *module, Text *text);

#endif
