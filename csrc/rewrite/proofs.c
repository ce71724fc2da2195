/* What a launch may prove of the kernel's accesses, so that its twin need not test it. This lists
 * the questions; checker/proofs.c has them answered, and asks for a twin that takes its word. */
#include "rewrite/analysis.h"

/* An extent's root does not outlast the rewrite. */
static const Root *lasting(Rewriter *rewriter, const Root *root) {
    if (!root || root->kind != ROOT_EXTENT) return root;
    root = arena_copy(&rewriter->result->arena, root, 1, sizeof *root);
    rewriter_need(rewriter, root);
    return root;
}

static void ask(Function *kernel, const Step *step, const Access *access) {
    Rewriter *rewriter = kernel->rewriter;
    CheckedPtx *result = rewriter->result;
    const Root *root = access->origin.root;
    ReachQuestion question = {step->index, access->base, access->offset,
                              access->space == PTX_GENERIC, .anchor = REACH_FROM_LOADED};
    if (root) {
        question.anchor = root->kind == ROOT_ARGUMENT ? REACH_FROM_ARGUMENT : REACH_FROM_VARIABLE;
        question.argument = root->offset;
        question.variable = root->variable;
    }
    bool is_plain = access->kind == ACCESS_PLAIN && steps_width(access->base) == 64 &&
                    (access->space == PTX_GLOBAL || access->space == PTX_GENERIC) &&
                    segment_can_span(access->offset);
    CheckAsked asked = {lasting(rewriter, root), access->facts.size,
                        access->facts.mode != CHECK_READ, step->loop, is_plain};
    rewriter_need(rewriter,
                  VEC_PUSH(&result->questions, question) && VEC_PUSH(&result->asked, asked));
}

/* Where a lane's share of a tile lies is not in its instruction. */
static bool can_be_asked(const Step *step, const Access *access) {
    return step->role == ROLE_ACCESS && (!access->tile || access->tile->lanes_name_lines);
}

/* In the order in which proofs_ask lists them. */
void proofs_take(Function *kernel) {
    const uint8_t *proofs = kernel->rewriter->request->proofs;
    VEC_EACH(step, &kernel->steps)
        EACH_ACCESS(access, step)
            if (proofs && can_be_asked(step, access)) access->proven = *proofs++;
}

void proofs_ask(Function *kernel) {
    CheckedPtx *result = kernel->rewriter->result;
    result->asks_all = kernel->goes_forward = true;
    VEC_EACH(step, &kernel->steps) {
        EACH_ACCESS(access, step) {
            if (step->role != ROLE_ACCESS) continue;
            Root *root = access->origin.root;
            if (can_be_asked(step, access)) ask(kernel, step, access);
            if (!can_be_asked(step, access) && root) root->has_unasked_uses = true;
            result->asks_all &= can_be_asked(step, access);
            kernel->goes_forward &= root || access->proven & PROVEN_FORWARD;
        }
        if (step->statement->opcode == PTX_OP_CALL)
            result->asks_all &= calls_is_system(kernel, step);
        kernel->goes_forward &= step->role == ROLE_ACCESS || !origins_has_lookup(kernel, step);
    }
    kernel->goes_forward &= result->asks_all;
}

bool proofs_place(uint8_t proven) {
    return (proven & PROVEN_INSIDE) && (proven & PROVEN_ALIGNED);
}

bool proofs_spare_cells(const Function *function, const Access *access) {
    const Root *root = access->origin.root;
    if (access->proven & PROVEN_WRITTEN) return true;
    return root && (!roots_is_tracked(root) ||
                    (root->kind == ROOT_SHARED && libraries_keep_written(function, root)));
}
