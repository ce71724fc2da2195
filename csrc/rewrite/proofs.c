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

static void ask(Function *kernel, const Step *step, Access *access) {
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
    if (rewriter->request->proofs) access->proven = rewriter->request->proofs[result->asked.count];
    CheckAsked asked = {lasting(rewriter, root), access->facts.size};
    rewriter_need(rewriter,
                  VEC_PUSH(&result->questions, question) && VEC_PUSH(&result->asked, asked));
}

/* Whether nothing that the step does can reach memory behind a pointer that was looked up. */
static bool only_goes_forward(Function *kernel, const Step *step) {
    if (step->statement->opcode == PTX_OP_CALL) return false;
    if (step->role != ROLE_ACCESS) return !origins_has_lookup(kernel, step);
    EACH_ACCESS(access, step)
        if (!access->origin.root && !(access->proven & PROVEN_FORWARD)) return false;
    return true;
}

/* Where a lane's share of a tile lies is not in its instruction, so nothing is asked of that. */
void proofs_read(Function *kernel) {
    kernel->goes_forward = true;
    VEC_EACH(step, &kernel->steps) {
        for (Access *access = step->access; access && step->role == ROLE_ACCESS;
             access = access->next) {
            if (!access->tile || access->tile->lanes_name_lines)
                ask(kernel, step, access);
            else if (access->origin.root)
                access->origin.root->has_unasked_uses = true;
        }
        kernel->goes_forward &= only_goes_forward(kernel, step);
    }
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
