/* What a survey needs to know of a kernel: its blocks and loops, and those of its instructions that
 * an address or a branch depends on. */
#ifndef REACH_PLAN_H
#define REACH_PLAN_H

#include "base/vec.h"
#include "ptx/effects.h"
#include "reach/reach.h"

/* A statement, and how it treats its operands. */
typedef struct {
    const PtxStatement *statement;
    bool is_understood; /* if not, its results are unknown */
    bool is_needed;     /* it sets a register that matters */
    bool is_signed, is_wide, is_high;
    uint8_t bits; /* of its inputs; 1 for predicates */
    uint8_t result_bits;
    bool is_result_signed;
    const ReachQuestion *questions; /* about it, up to the next statement's */
} Instruction;

typedef struct Node Node;

typedef struct Edge {
    Node *from, *to;
    const PtxOperand *guard; /* it is taken if this is `when`; NULL for always */
    bool when;
    struct Edge *next_in; /* to the same node */
    uint32_t index;
} Edge;
#define EACH_EDGE_INTO(edge, node)                                                                 \
    for (const Edge *edge = (node)->first_in; edge; edge = edge->next_in)

/* A basic block. */
struct Node {
    uint32_t first, end; /* its statements */
    uint32_t order;      /* from 1, in reverse postorder; 0 if nothing leads to it */
    Edge out[2], *first_in;
    uint32_t out_count;
    Node *dominator;
    Node *loop;           /* the head of the innermost loop that it is in, which may be itself */
    Node *outer;          /* of a loop's head: that of the loop around it */
    uint32_t last, depth; /* likewise: the highest order in it, and how many loops are around it */
    bool *changes;        /* likewise, by slot: whether it sets that register */
};

static inline bool edge_goes_back(const Edge *edge) {
    return edge->to->order <= edge->from->order;
}

/* Most registers are set once, before all their uses, so one value serves the whole walk. The rest
 * have slots, which each edge carries its own copy of. */
typedef struct {
    bool is_needed;
    uint32_t slot; /* from 1; or 0 */
} RegisterUse;

enum { REACH_MEMORIES = 4 };

/* The answers of one survey, and all that they depend on. */
typedef struct {
    Dim3 grid, block;
    uint8_t *arguments;
    Reach *answers; /* NULL until it is first used */
} Memory;

struct ReachPlan {
    Arena *arena;
    const PtxFunction *kernel;
    const ReachQuestion *questions;
    size_t question_count;
    bool is_hopeless; /* it is too large, or has a jump table or a loop with two entries */
    Instruction *instructions;
    Node **node_of;         /* both by statement */
    PTX_LIST(Node *) nodes; /* by order, less 1 */
    uint32_t edge_count;
    RegisterUse *registers;
    uint32_t *slot_registers, slot_count; /* by slot, less 1 */
    /* By the offset of a byte among the arguments: whether a pointer that is asked about starts
     * there, and whether the answers depend on its value. */
    bool *is_anchor, *is_read;
    Memory memories[REACH_MEMORIES];
    uint32_t surveys; /* so far; they take the memories in turn */
};

/* decode.c */
Instruction decode_instruction(const PtxFunction *kernel, const PtxStatement *statement);
uint32_t decode_register_bits(const PtxFunction *kernel, uint32_t reg);
/* Whether it loads the kernel's own arguments; and if so, which. */
bool decode_argument_load(const PtxFunction *kernel, const PtxStatement *statement,
                          PtxAccess *access, size_t *offset);

/* graph.c and slice.c. Both are false when the host is out of memory. */
bool graph_build(ReachPlan *plan);
bool graph_dominates(const Node *a, const Node *b);
bool slice_find(ReachPlan *plan);

#endif
