/* The first half of the rewrite: what each register may point to, which bytes of each load matter,
 * and which accesses can share a test. A file calls only those above it here. */
#ifndef REWRITE_ANALYSIS_H
#define REWRITE_ANALYSIS_H

#include "rewrite/rewriter.h"

/* registers.c: the register that an operand names. These give 0 or NULL for any other operand. */
bool registers_is(const PtxOperand *operand, uint32_t reg);
uint32_t registers_size(const PtxOperand *operand); /* in bytes */
const Link *registers_definitions(const Function *function, const PtxOperand *operand);
const Step *registers_only_setter(const Function *function, const PtxOperand *operand);

/* Whether the operand is an integer, or a register that is only ever set to one. */
bool registers_constant(const Function *function, const PtxOperand *operand, uint64_t *value);

/* compound.c: the accesses of a step that works on a tile, a copy or an mbarrier. */
Access *compound_read(const Function *function, const Step *step);
/* The operand that says whether a copy reads its source at all; NULL for a sure access. */
const PtxOperand *compound_condition(const Function *function, const Access *access);
/* The operand that holds a tile's stride. If that is a constant, NULL, and it is in `*bytes`. */
const PtxOperand *compound_stride(const Function *function, const PtxTile *tile, int64_t *bytes);
/* The lanes whose rows ldmatrix loads into a register that is never used. */
uint32_t compound_idle_lanes(const Function *function, const PtxTile *tile);

/* steps.c: statements become steps, with their roles, results, places and loops. */
void steps_read(Function *function);
/* Operand `index`, which must exist. */
const PtxOperand *steps_operand(const Function *function, const Step *step, size_t index);
/* The labels that a `bra` or a `brx` may go to. */
PtxOperands steps_targets(const Function *function, const Step *branch);
typedef void OperandVisitor(Function *function, Step *step, const PtxOperand *operand);
/* Visits the registers, variables and other leaves that a step reads. */
void steps_visit_inputs(Function *function, Step *step, OperandVisitor *visit);
bool steps_is_plain_access(const Step *step);         /* a checked load, store or atomic */
bool steps_has_floats(const PtxStatement *statement); /* among its types */
/* Whether it reads something that another thread may be about to change. */
bool steps_polls(const Function *function, const Step *step);
uint32_t steps_width(const PtxOperand *operand); /* in bits: 32 or 64 */
/* Whether a function's variable is one of its own parameters or results. */
bool steps_is_in_signature(const PtxVariable *variable);

/* The compiler keeps all of a function's local variables in one, its frame, and that one's address
 * in a register with a fixed name. */
bool steps_is_frame(const PtxVariable *variable);
bool steps_is_frame_pointer(const PtxOperand *operand);

/* calls.c: who calls whom, and which word of a call each ld.param and st.param moves. */
typedef struct {
    const PtxOperand *results, *target, *arguments; /* the groups may be NULL */
} CallParts;
CallParts calls_parts(const Function *function, const Step *call);
bool calls_may_reach(const Function *function, CallParts parts, const PtxFunction *callee);
void calls_link(Function *function);
Interface *calls_interface(Function *function, const Step *call);
/* The one that an ld.param or st.param crosses: its call's, or else the function's own. */
Interface *calls_interface_crossed(Function *function, const Step *step);
bool calls_is_system(Function *function, const Step *call);
/* The words of arguments or results before the variable of an ld.param or st.param; at least
 * CHECK_TAINTED_WORDS if it is neither. */
uint64_t calls_words_before(const Function *function, const Step *step);
/* The number of the word that an element of an ld.param or st.param moves, among its call's or its
 * function's arguments or results; CHECK_PASSED_WORDS if it can carry no origin. */
uint32_t calls_word(const Function *function, const Step *step, uint32_t element);
/* The operand whose origin an st.param must pass on in that element, or NULL. */
const PtxOperand *calls_passed(Function *function, const Step *step, uint32_t element);

/* shared_addresses.c: those that cross calls as integers. */
bool shared_addresses_spread(Function *function); /* true if they have reached something new */
bool shared_addresses_cross(Function *function,
                            const Step *step); /* in this ld.param or st.param */

/* roots.c: the things that pointers are derived from. */
void roots_place_shared(Rewriter *rewriter);
void roots_find_extents(Function *function);
/* NULL for a variable that no pointer can reach. */
Root *roots_of_variable(Function *function, const PtxVariable *variable);
Root *roots_of_argument(Rewriter *rewriter, const PtxVariable *parameter, int64_t offset);
/* The array that `step` takes the address of, if it is the compiler's way of doing so. */
Root *roots_of_frame_slot(const Function *function, const Step *step);
/* Gives it a CheckObject at launch, if it has none yet. */
uint32_t roots_id(Rewriter *rewriter, Root *root);
void roots_number_as(Function *kernel, const CheckedPtx *general); /* before any other gets an id */
CheckSpace roots_extent_space(const Root *root);
/* Whether kernels can write to it and the checker tracks that: it is no constant and no extent. */
bool roots_is_tracked(const Root *root);
bool roots_is_allocated(const Root *root); /* it is a buffer, or a module's variable */
/* Whether a struct's copy may make its written bytes unwritten again. So may `takes_copies`. */
bool roots_may_unwrite(const Rewriter *rewriter, const Root *root);

/* planes.c: the notes that are kept of the words in a frame. */
void planes_find_frame(Function *function);
void planes_lay_out(Function *function);

/* flows.c: how each instruction passes a pointer's origin on. */
void flows_read(Function *function);

/* origins.c: the origin of each register. */
void origins_solve(Function *function);
/* Decides which registers are followed. True if that asks something new of another function. */
bool origins_follow(Function *function);
Origin origins_of(Function *function, const PtxOperand *operand);
/* The operands that give a definition its origin. Returns how many: 0, 1 or 2. */
int origins_sources(Function *function, const Definition *definition, const PtxOperand **sources);
/* Whether only the value can tell the origin; whether anything then asks for it; and whether that
 * goes for any result of a step. */
bool origins_is_looked_up(Function *function, const Definition *definition);
bool origins_needs_lookup(Function *function, const Definition *definition);
bool origins_has_lookup(Function *function, const Step *step);
/* The pointer that a store writes from that element, if its origin is worth keeping; or NULL. */
const PtxOperand *origins_stored(Function *function, const Step *step, uint32_t element);
/* Whether an access may be to a word of a frame that has a plane of origins. */
bool origins_are_noted(const Function *function, const Step *step);
/* The pointer that a store may write there from that element; or NULL. */
const PtxOperand *origins_noted(Function *function, const Step *step, uint32_t element);

/* direction.c: which way the function can index from each root. */
void direction_read(Function *function);

/* libraries.c: what Thrust, CUB and CUTLASS are excused. */
bool libraries_own(const PtxFunction *kernel);
/* Whether a shared array starts as written and stays so, so that its cells need no look. */
bool libraries_keep_written(const Function *function, const Root *shared);
bool libraries_shuffles(const Function *function, const Step *step); /* it is theirs */
bool libraries_read_ahead(const Step *load);                         /* see CheckAccess.is_ahead */

/* neighbours.c: the accesses that may be to one struct. */
void neighbours_read(Function *function);
Sum neighbours_sum(const Function *function, const PtxOperand *operand);
bool neighbours_exist(const Access *access); /* it seems to reach only a part of a struct */

/* subwords.c: atomics on less than a word. The second comes after the first of all functions. */
void subwords_find(Function *function);
void subwords_find_passed(Function *function);

/* used_bytes.c: the bytes of each load that must have been written. */
bool used_bytes_find_results(Function *function); /* true if it has found a new one */
void used_bytes_read(Function *function);
bool used_bytes_are_tracked(const Access *access); /* it may be to memory that has cells */

/* moves.c: where each instruction takes the bytes of its operands. */
void moves_read(Function *function);

/* taints.c: where unwritten bytes may be copied to. */
void taints_find_loads(Function *function);
bool taints_spread(Function *function);          /* true if they have reached something new */
bool taints_can_start(const Function *function); /* after those, and after the proofs */
void taints_find_copies(Function *function); /* asynchronous ones that may bring unwritten bytes */
void taints_plan(Function *function);
bool taints_reach(Function *function, const Step *step, Holder holder); /* it may be tainted */

/* local_sizes.c: accesses to a local array are held to its declared size. */
void local_sizes_read(Function *function);

/* proofs.c: what the launch has proven of each access. */
void proofs_take(Function *kernel); /* from the request */
void proofs_ask(Function *kernel);
bool proofs_place(uint8_t proven); /* whether its place needs no test */
/* Whether it needs neither to test nor to mark any cells. */
bool proofs_spare_cells(const Function *function, const Access *access);

/* segments.c: the runs of code that share one test. */
void segments_plan(Function *function);

/* blocks.c: the graph of control flow, and where its ways meet again. */
Block **blocks_find(Function *function); /* returns them by rising `order` */

/* meetings.c: where lanes must be together as they would be in the plain kernel. */
bool meetings_find_company(Function *function); /* true if that is news to its callers */
void meetings_plan(Function *function);

/* fusion.c: the products that must be kept next to their sums. */
void fusion_plan(Function *function);

#endif
