/* Where Thrust, CUB and CUTLASS load unwritten bytes on purpose. They work on whole tiles in shared
 * memory, also where the data ends inside one, and discard what they get from beyond it.
 *
 * Their loads of global memory are checked like any other, so unwritten input is still found. */
#include "rewrite/analysis.h"

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

bool libraries_own(const PtxFunction *kernel) {
    return starts_with(kernel->name, "_ZN3cub") || starts_with(kernel->name, "_ZN6thrust") ||
           starts_with(kernel->name, "_ZN7cutlass");
}

bool libraries_keep_written(const Function *function, const Root *shared) {
    return libraries_own(function->rewriter->request->kernel) &&
           !roots_may_unwrite(function->rewriter, shared);
}

/* Whether the step is in a header of CUB's with `part` in its name, or in what that has inlined. */
static bool is_in_header(const Step *step, const char *part) {
    for (const PtxLocation *at = step->statement->location; at; at = at->inlined_at) {
        const char *path = at->file ? strstr(at->file, "/cub/") : NULL;
        if (path && strstr(path, part)) return true;
    }
    return false;
}

bool libraries_shuffles(const Function *function, const Step *step) {
    return libraries_own(function->rewriter->request->kernel) || is_in_header(step, "");
}

bool libraries_read_ahead(const Step *load) {
    return is_in_header(load, "block_merge_sort") || is_in_header(load, "_exchange") ||
           is_in_header(load, "run_length_decode");
}
