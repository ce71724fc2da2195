/* The true ends of local arrays. The compiler pads an array up to the alignment of the next, and
 * PTX keeps only where each starts, so `taps[9]` of nine ints may land in padding. The source has
 * the size, but nothing says which slot of the frame is which array, or that a slot holds only one.
 *
 * So an access is held to a declared size only if its own line indexes an array that fits its slot,
 * and then to the largest that any line gives that slot. Each line that stores there must name such
 * an array: else the one that was named may live in registers, and the slot be another's.
 *
 * The source may still be misread, so an access that stays in its slot is carried out even so. */
#include "rewrite/analysis.h"

enum { MAX_QUESTIONS = 256 }; /* for one function, since each reads the whole source */

/* What one line says of one slot. */
typedef struct {
    Root *slot;
    uint32_t place;
    bool stores;
    size_t bytes, mentions;
    Link *accesses;
} Claim;

static bool is_in_frame(const Step *step) {
    const Root *root = steps_is_plain_access(step) ? step->access->origin.root : NULL;
    return root && root->kind == ROOT_EXTENT && steps_is_frame(root->variable) && step->place;
}

static size_t gather_claims(Function *function, Claim *claims) {
    const CheckRequest *request = function->rewriter->request;
    size_t count = 0;
    VEC_EACH(step, &function->steps) {
        if (!is_in_frame(step)) continue;
        Root *slot = step->access->origin.root;
        Claim *claim = claims;
        while (claim < claims + count && (claim->slot != slot || claim->place != step->place))
            claim++;
        if (claim == claims + MAX_QUESTIONS) return 0;
        if (claim == claims + count) {
            claims[count++] = (Claim){.slot = slot, .place = step->place};
            claim->bytes = request->size_local(
                request->source, function->rewriter->result->places.items[step->place], slot->size,
                &claim->mentions);
        }
        claim->stores |= step->access->facts.mode == CHECK_WRITE;
        rewriter_link(function->rewriter, &claim->accesses, step->access);
    }
    return count;
}

/* 0 if the line reaches more such slots than it names, since a pointer must then lead to one. */
static size_t agreed_size(const Claim *claim, const Claim *claims, size_t count) {
    size_t bytes = claim->bytes, slots = 0;
    for (const Claim *other = claims; other < claims + count; other++) {
        if (other->slot == claim->slot && other->stores && !other->bytes) return 0;
        if (other->slot == claim->slot && other->bytes > bytes) bytes = other->bytes;
        slots += other->place == claim->place && other->bytes == claim->bytes;
    }
    return claim->bytes && slots <= claim->mentions ? bytes : 0;
}

/* A wider access than the array's size allows is the compiler's, which knows of the padding. */
void local_sizes_read(Function *function) {
    if (!function->rewriter->request->size_local) return;
    Claim claims[MAX_QUESTIONS];
    size_t count = gather_claims(function, claims);
    for (const Claim *claim = claims; claim < claims + count; claim++) {
        size_t bytes = agreed_size(claim, claims, count);
        if (!bytes || bytes == claim->slot->size) continue;
        Root *array = rewriter_new(function->rewriter, 1, sizeof *array);
        *array = *claim->slot;
        array->size = bytes;
        EACH_LINK(link, claim->accesses) {
            Access *access = link->item;
            if (bytes % access->facts.size) continue;
            access->origin.root = array;
            access->slot_size = claim->slot->size;
        }
    }
}
