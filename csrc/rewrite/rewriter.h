/* The state of one rewrite, which all of its passes share.
 *
 * The passes of analysis.h fill it in, and those of emission.h write the twin from it. Analysis
 * never writes PTX. docs/architecture.md has a worked example and a glossary.
 *
 * A pass that cannot go on leaves by longjmp, and all memory is in the rewriter's arena, so the
 * passes have no error paths.
 */
#ifndef REWRITE_REWRITER_H
#define REWRITE_REWRITER_H

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "ptx/async.h"
#include "ptx/effects.h"
#include "ptx/tiles.h"
#include "rewrite/rewrite.h"

typedef struct Rewriter Rewriter;
typedef struct Function Function;
typedef struct Step Step;
typedef struct Segment Segment;
typedef struct Block Block;

/* A list, newest first. */
typedef struct Link {
    void *item;
    struct Link *next;
} Link;
#define EACH_LINK(link, first) for (const Link *link = (first); link; link = link->next)

/* How sure it is that a register holds pointers. In a sum, the surer operand gives the origin. This
 * is a scale: analysis only ever raises a register's rank, and ranks are compared. */
typedef enum {
    RANK_NUMBER,
    RANK_MAYBE,
    RANK_POINTER,
    RANK_DIFFERENCE, /* something less what may be a pointer */
    RANK_DISTANCE,   /* between two pointers, perhaps in elements */
} Rank;

/* What the pointers in a register were derived from, and so what they may reach. */
typedef struct {
    enum {
        ORIGIN_UNSET,   /* not worked out, or not yet */
        ORIGIN_NONE,    /* only the address is known */
        ORIGIN_STATIC,  /* always `root` */
        ORIGIN_DYNAMIC, /* kept at run time, in a companion of the register `reg` */
    } kind;
    Root *root;
    uint32_t reg;
} Origin;

/* How an instruction makes the value of a register, as far as pointers go. */
typedef enum {
    FLOW_NUMBER,
    FLOW_COPY,       /* of `a` */
    FLOW_CAST,       /* of `a`, which is therefore a pointer */
    FLOW_NARROWING,  /* of `a`, which survives only if it is surely a pointer */
    FLOW_SUM,        /* of `a` and `b` */
    FLOW_DIFFERENCE, /* `a`, or nothing, less `b` */
    FLOW_CHOICE,     /* selp */
    FLOW_MIXTURE,    /* of `a` and `b` in another way: looked up if either may be a pointer */
    FLOW_ROOT,       /* the address of `root` */
    FLOW_PARAMETER,  /* the function's own, number `word` */
    FLOW_RESULT,     /* of a call, likewise */
    FLOW_LOOKUP,     /* it came from memory, so only its value is known */
    FLOW_STACK,      /* alloca and stacksave set the companion themselves */
} Flow;

/* One place where a register is set. */
typedef struct {
    Step *step;
    uint32_t reg;
    Flow flow;
    const PtxOperand *a, *b;
    bool scales_b; /* which then counts only if it is a distance */
    Root *root;
    uint32_t word;
} Definition;

/* An address as it can be known at the start of a segment: an anchor plus a constant. */
typedef struct {
    Step *step;                /* the anchor is what this step will compute; or else */
    const PtxOperand *operand; /* it is this, as it stands */
    int64_t offset;
    Origin origin;
} Value;

/* A value as a constant plus multiples of values that cannot be taken apart. */
typedef struct {
    uint64_t terms; /* a hash of all but the constant, or 0 if there is nothing else */
    uint64_t constant;
    uint64_t stride;            /* that all changes of its numbers are multiples of; or 0 */
    uint64_t factor;            /* the greatest by which one of its terms was last multiplied */
    const PtxOperand *variable; /* if all but the constant is this one register */
} Sum;

/* The bytes around an access that may be one struct, counted from its address. In a loop that
 * copies one, they count from the address in the first turn, and `to` is 0 if the length is not
 * fixed. */
typedef struct {
    int64_t from, to;
    const PtxOperand *counter; /* of that loop's turns */
    bool is_split; /* there is more of the struct, at addresses that cannot be told from this one */
    bool is_last;  /* of the accesses to these bytes */
} Around;

/* Something that holds up to eight bytes, and so may hold a taint. */
typedef struct {
    enum {
        HOLDER_NONE,
        HOLDER_REGISTER,
        HOLDER_FRAME,    /* a word of it */
        HOLDER_ARGUMENT, /* a word of a call's, or of the function's own */
        HOLDER_RESULT,   /* likewise */
        HOLDER_MEMORY,   /* an element of the step's checked access */
        HOLDER_USE,      /* what comes here is computed with */
    } kind;
    uint32_t index;
} Holder;

/* Bytes that a step takes from one holder to another, if `condition` is NULL or is as said. */
typedef struct {
    Holder to, from;
    uint32_t map; /* as made by CHECK_BYTE_MAP */
    uint8_t kept; /* a bit for each byte of `to` that keeps its taint */
    const PtxOperand *condition;
    bool when_true;
} Move;

/* A pointer that is rounded down to a word, for the sake of an atomic on less than that. */
typedef struct {
    const PtxOperand *pointer; /* as it was before */
    uint32_t size;
    bool is_read;
} Subword;

/* The notes that follow a function's frame: see planes.c. */
typedef struct {
    const PtxVariable *frame; /* NULL if it has none, or too large a one */
    bool is_tainted;
    uint32_t origins, taints; /* the distance of each plane, or 0 if there is none */
    uint32_t bytes;           /* of the frame with all its planes */
} Planes;

/* What is known of one of the function's registers. */
typedef struct {
    Link *definitions, *uses; /* of Definition and of Step */
    Link *memos;              /* the segments whose memo a new value spoils */
    Link *deferred_loads;     /* the deferred loads that a new value makes harmless */
    bool keeps_name;          /* it is declared outside all blocks, so no other has its name */
    bool is_shared_address;   /* see shared_addresses.c */
    Rank rank;
    Origin origin;
    bool is_followed; /* its companion exists */
    bool has_sum;
    Sum sum;
    bool is_guess;   /* it is computed ahead of a condition that may discard it */
    bool is_tainted; /* it may be, and so has a slot for its taint */
    uint32_t taint_slot;
    /* Within the segment that is being planned or previewed. */
    const Segment *set_in, *wanted_in, *previewed_in;
    Value value;
    /* Its names in the twin, once emission has wanted them. */
    const char *name, *preview, *companion, *last_origin;
} Register;

/* All but the first are compound: see compound.c. Those have no `elements`. */
typedef enum { ACCESS_PLAIN, ACCESS_TILE, ACCESS_COPY, ACCESS_MBARRIER } AccessKind;

/* A load, store or atomic: a PtxAccess, and what analysis adds to that. */
typedef struct Access {
    AccessKind kind;
    struct Access *next; /* of the same step */
    const PtxTile *tile; /* if it is a piece of a lane's share of one */
    const PtxCopy *copy; /* if it is the read of one */
    const PtxOperand *base, *elements;
    int64_t offset;
    uint32_t element_count;
    PtxSpace space;
    CheckAccess facts;
    uint32_t used_bytes; /* by the compiler's own account */
    bool is_ordered;     /* volatile or atomic: other threads may be meant to see it at once */
    Origin origin;
    int64_t displacement; /* from its group's anchor */
    uint64_t slot_size;   /* if its origin is a local array that has padding: their size together */
    Around around;
    uint32_t copied; /* the elements of a load that can carry a taint on, should they get one */
    const Subword *subword;
    uint8_t proven; /* CheckProofs */
    bool is_free;   /* so much is that nothing is left to test or to mark, and it has no group */
    /* Of a deferred load: the registers that keep what the runtime needs, should it matter. */
    struct {
        const char *elements, *address, *origin;
    } kept;
} Access;
#define EACH_ACCESS(each, step) for (Access *each = (step)->access; each; each = each->next)

/* A step at which a deferred element of a load turns out to matter, if `condition` is as said. */
typedef struct {
    const Step *load;
    uint32_t element;
    Step *step;
    const PtxOperand *condition; /* NULL for always */
    bool when_true;
} DeferredUse;

/* What the rewrite does with a statement. */
typedef enum {
    ROLE_NONE,   /* it leaves no trace in the body */
    ROLE_PURE,   /* it only computes, so it may be written twice */
    ROLE_ACCESS, /* it is checked */
    ROLE_LABEL,  /* that something jumps to */
    ROLE_OTHER,  /* it is written once, and ends a segment */
} Role;

/* What a step has to do with the other lanes of its warp. */
typedef enum {
    COMPANY_NONE,
    COMPANY_SEEN,  /* what it does may depend on which lanes are with it */
    COMPANY_NAMED, /* that, and it waits for the lanes that its mask names */
    COMPANY_ANY, /* that, and it may wait for any lane: a barrier, or a turn of a loop that polls */
} Company;

/* One statement of a function. */
struct Step {
    const PtxStatement *statement;
    uint32_t index;              /* in the body */
    uint32_t place;              /* the user's line, by its number in CheckedPtx.places */
    uint32_t branches, accesses; /* how many of each there are, up to and with it */
    Role role;
    Access *access;
    PTX_LIST(Definition) definitions;
    PTX_LIST(Move) moves;
    bool moves_taint;
    const Subword *passed_subword; /* the step rounds it, and the result goes to another function */
    Link *deferred_uses;           /* of DeferredUse */
    Step *call;                    /* that this st.param or ld.param belongs to */
    const Step *loop;              /* the label of the innermost loop around it */
    uint32_t loop_end;             /* of a label: the last branch back to it */
    uint32_t polls; /* how many steps before it read what another thread may change */
    Segment *segment;
    Block *block; /* only where lanes are kept together */
    Company company;
    bool is_previewed;                /* it is also computed ahead, at the start of its segment */
    bool is_repeated;                 /* a product that is computed again next to its sum */
    const char *preview, *factors[2]; /* the twin's registers for those two */
};

/* Accesses of one size at constant distances from one anchor. One test covers them. */
typedef struct {
    Value anchor;
    PtxSpace space;
    uint32_t size;
    int64_t low, high; /* the bytes that they span, from the anchor */
    Link *accesses;
    uint8_t proven;                /* of them all */
    bool reads_cells, needs_cells; /* the latter if it tests or marks them */
    bool is_invariant; /* in its loop: once it has passed, it need not be tested again */
} Group;

enum { SEGMENT_MAX_GROUPS = 8, SEGMENT_MAX_STEPS = 512, SEGMENT_MAX_DISPLACEMENT = 1 << 24 };

/* Whether an address can be tested as an anchor plus this constant. */
static inline bool segment_can_span(int64_t offset) {
    return offset > -SEGMENT_MAX_DISPLACEMENT && offset < SEGMENT_MAX_DISPLACEMENT;
}

/* A straight run of steps, whose accesses are all tested at its start. */
struct Segment {
    Step *first, *last;
    Group groups[SEGMENT_MAX_GROUPS];
    uint32_t group_count;
    bool has_fast_path, has_slow_path;
    /* If it starts with a tile, its warp takes either path as one. So many lanes have shares of its
     * tiles; or else this is 0. */
    uint32_t lanes;
    bool has_memo;    /* some groups are invariant */
    const char *memo; /* the predicate that says that those have passed */
};

/* A basic block: steps that always run from the first to the last. */
struct Block {
    Step *first, *last; /* NULL for the block that stands for the function's end */
    Link *successors, *predecessors;
    Block *join;    /* its immediate post-dominator: the first block that all ways from it reach */
    uint32_t order; /* from 1, and higher in each of its post-dominators */

    /* See meetings.c. */
    bool has_meeting;   /* lanes must know who else comes here */
    bool is_fork;       /* its last step decides who comes to a meeting */
    Link *forks;        /* those that have it as their `join` */
    bool is_awaited;    /* it is a join at which lanes wait for those that they parted from */
    Link *pending;      /* the joins at which other lanes may be waiting, nearest first */
    const char *parted; /* of such a join: the twin's register for the lanes that are due */
};

/* What the two sides of a call need to know of each other. */
typedef struct {
    uint32_t arguments, results;                 /* the words whose origins are wanted */
    uint32_t tainted_arguments, tainted_results; /* the words that may be */
    uint32_t shared_arguments, shared_results;   /* the words that may be shared addresses */
    bool is_result_used;                         /* at all, by any caller */
    bool polls;      /* it reads what another thread may be about to change */
    Company company; /* of a call to it */
} Interface;

/* A function that the kernel can reach, or the kernel. */
struct Function {
    Rewriter *rewriter;
    const PtxFunction *ptx;
    PTX_LIST(Step) steps;
    PTX_LIST(Block) blocks; /* in the order of the text, and then the end */
    Register *registers;    /* by number */
    Root **roots;           /* by the index of a variable */
    PTX_LIST(Root *) extents;
    PTX_LIST(Root) frame; /* the arrays in the compiler's frame, by offset */
    Planes planes;
    uint32_t taint_slots;
    bool has_taints;
    Interface *interface;
    Link *callees;           /* of Function */
    bool lists_extents;      /* the runtime may have to find one of its extents by address */
    bool allocates;          /* on its stack, with alloca */
    bool goes_forward;       /* it is proven to reach nothing behind a pointer that it loads */
    uint32_t scanned_arrays; /* the `scan_bit` of each */
    int callers;             /* counted down by the search for recursion */
    struct Output *output;   /* emission's own */
};

struct Rewriter {
    const CheckRequest *request;
    CheckedPtx *result;
    Error *error;
    jmp_buf escape;
    Arena arena;
    Function **functions;      /* by index; NULL for those that the kernel cannot reach */
    Root **roots;              /* by the index of a module's variable */
    Root **arguments;          /* by word */
    Interface indirect;        /* shared by all functions whose address is taken */
    Interface freeing, system; /* of free, and of the system's other functions */
    bool *runtime_needed;      /* by index in the runtime */
    bool uses_heap, passes_subwords;
    bool stores_pointers; /* whose origin is worth keeping */
    bool needs_meetings;  /* something in the kernel could tell if lanes stayed apart */
    bool is_debug;        /* ptxas will not optimise the plain module */
    uint32_t shared_alignment;
    uint32_t bounds_room; /* how many CheckBounds fit among the arguments */
    Map places;           /* from a file's number and a line to the number of that place */
};

/* What the source says of one of the kernel's parameters. */
static inline CheckParameter rewriter_parameter(const Rewriter *rewriter,
                                                const PtxVariable *parameter) {
    const CheckParameter *known = rewriter->request->parameters;
    return known ? known[check_parameter_number(parameter)] : CHECK_MAYBE_POINTER;
}

/* rewriter.c. These leave through `escape` when they fail. */

/* Ends with "the checker does not support `what`", at the statement if there is one. */
_Noreturn void rewriter_refuse(Rewriter *rewriter, const PtxStatement *statement, const char *what);
/* The same for an instruction that may touch memory and is not understood, by its spelling. */
_Noreturn void rewriter_refuse_instruction(Rewriter *rewriter, const PtxStatement *statement);
void rewriter_need(Rewriter *rewriter, bool has_memory);
void *rewriter_new(Rewriter *rewriter, size_t count, size_t size);
void rewriter_link(Rewriter *rewriter, Link **list, void *item);
void rewriter_list_use(Rewriter *rewriter, CheckUse use); /* in CheckedPtx.uses */
const char *rewriter_format(Rewriter *rewriter, const char *format, ...) PRINTF_LIKE(2);
const char *rewriter_vformat(Rewriter *rewriter, const char *format, va_list arguments);

#endif
