/* Advice on indexes and guards for single threads would mislead here, so these have their own. */
#include "messages/compound.h"

#include "ptx/effects.h"
#include "ptx/tiles.h"

static void replace_hint(Draft *draft, const char *hint) {
    text_truncate(&draft->hint, 0);
    draft_hint(draft, "%s", hint);
}

/* A buffer that was simply made too small keeps the hint that says so. */
static bool is_overrun(const Draft *draft, const FaultFacts *facts) {
    return facts->cause == CHECK_OUTSIDE && draft->finding.cause != CAUSE_TOO_SMALL;
}

static void explain_rows(Draft *draft, const FaultFacts *facts, const PtxTile *tile) {
    draft_detail(draft, "In this ldmatrix, each of the first %u lanes names one row of 16 bytes.",
                 tile->lanes);
    if (is_overrun(draft, facts))
        replace_hint(draft, "Work out which row and column each lane should name: lanes 0 to 7 "
                            "give the rows of the first 8 x 8 matrix, 8 to 15 those of the second, "
                            "and so on.");
    if (facts->cause == CHECK_OUTSIDE && facts->space != CHECK_SHARED)
        replace_hint(draft, "ldmatrix reads shared memory only. Copy the tile there first.");
    if (facts->cause == CHECK_MISALIGNED)
        replace_hint(draft, "Declare the tile with __align__(16), and keep its rows, padding "
                            "included, a multiple of 16 bytes long.");
}

static void explain_fragment(Draft *draft, const FaultFacts *facts, const PtxTile *tile) {
    draft_detail(draft,
                 "The warp %s a whole tile of %u x %u here, and each thread answers for a "
                 "part of it.",
                 tile->is_store ? "stores" : "loads", tile->fragment.rows, tile->fragment.columns);
    if (is_overrun(draft, facts))
        replace_hint(draft, "A fragment cannot be cut off at a matrix's edge. Pad the matrix to "
                            "whole tiles, or take the last ones through shared memory. Also check "
                            "the leading dimension, and the layout.");
    if (facts->cause == CHECK_MISALIGNED)
        replace_hint(draft, "A fragment's pointer must be a multiple of 32 bytes, and its leading "
                            "dimension a multiple of 16 bytes: 8 halves, or 4 floats.");
}

static void explain_tile(Draft *draft, const FaultFacts *facts) {
    PtxTile tile;
    if (!ptx_tile(facts->instruction, &tile)) return;
    (tile.lanes_name_lines ? explain_rows : explain_fragment)(draft, facts, &tile);
    if (facts->cause == CHECK_UNWRITTEN)
        draft_hint(draft,
                   " A tile is loaded whole, so fill its spare rows and columns with zeros.");
    if (facts->cause == CHECK_WRONG_SPACE)
        replace_hint(draft, "Copy the tile to shared memory first.");
}

static void explain_copy(Draft *draft, const FaultFacts *facts) {
    bool reads = facts->access.mode == CHECK_READ;
    draft_detail(draft, "That is the %s of an asynchronous copy.", reads ? "source" : "target");
    if (reads && is_overrun(draft, facts))
        replace_hint(draft, "Guard the copy as you would a load, also where it fetches ahead for a "
                            "later turn. Or give it a smaller source size, or 0, and it fills the "
                            "rest with zeros.");
    if (facts->cause == CHECK_WRONG_SPACE)
        replace_hint(draft, "An asynchronous copy goes from global to shared memory only, and "
                            "names its target first.");
}

static void explain_mbarrier(Draft *draft, const FaultFacts *facts) {
    draft_detail(draft, "That is an mbarrier, such as a cuda::barrier, and the thread was ended.");
    if (facts->cause == CHECK_UNWRITTEN)
        replace_hint(draft, "Let one thread set the barrier up, with init or mbarrier.init, and "
                            "then __syncthreads() before any uses it.");
    if (facts->cause == CHECK_WRONG_SPACE) replace_hint(draft, "Declare it __shared__.");
}

/* Triton's compiler chooses these instructions, so they mean nothing to its user. */
void compound_explain(Draft *draft, const FaultFacts *facts) {
    if (facts->finding.dialect == DIALECT_TRITON) return;
    switch (facts->instruction ? ptx_effect(facts->instruction) : PTX_EFFECT_NONE) {
    case PTX_EFFECT_TILE: return explain_tile(draft, facts);
    case PTX_EFFECT_COPY: return explain_copy(draft, facts);
    case PTX_EFFECT_MBARRIER: return explain_mbarrier(draft, facts);
    default: return;
    }
}
