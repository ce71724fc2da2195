/* One function for each common mistake. It gives its hint, and true, if the facts fit it. */
#include "messages/overrun_hint.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "messages/words.h"

enum { MAX_WRAP = 1 << 20 }; /* how far below 0 an unsigned index is taken to have gone */

bool overrun_is_before(const FaultFacts *facts, Address address) {
    return (int64_t)(address - facts->begin) < 0;
}

int64_t overrun_wrapped_by(const FaultFacts *facts, Address address) {
    int64_t element = subject_element_at(&facts->subject, address), wrap = INT64_C(1) << 32;
    return element < wrap && element >= wrap - MAX_WRAP ? wrap - element : 0;
}

/* An unsigned index goes before the start by wrapping around, and so lands above the others. */
bool overrun_has_both_ends(const FaultFacts *facts) {
    if (overrun_is_before(facts, facts->lowest))
        return (int64_t)(facts->highest - facts->end) > 0 &&
               facts->highest - facts->lowest > facts->access.size;
    return overrun_wrapped_by(facts, facts->highest - 1) &&
           !overrun_wrapped_by(facts, facts->lowest) &&
           facts->lowest - facts->begin < 2 * (facts->end - facts->begin);
}

/* The elements that the pointer was allowed to reach. */
static uint64_t length_of(const FaultFacts *facts) {
    return (facts->end - facts->begin) / subject_step(&facts->subject);
}

static const char *noun_of(const FaultFacts *facts) {
    return facts->owner == MEMORY_OF_BUFFER       ? "buffer"
           : facts->owner == MEMORY_OF_HEAP_BLOCK ? "block"
                                                  : "array";
}

static bool is_flat(LaunchShape shape) {
    return launch_threads(shape) == (uint64_t)shape.grid.x * shape.block.x;
}

static bool is_from_data(const FaultFacts *facts) {
    return (facts->index & (INDEX_LOADED | INDEX_ATOMIC)) &&
           !(facts->index & (INDEX_BLOCK | INDEX_THREAD | INDEX_LOOP | INDEX_UNKNOWN));
}

static bool hint_for_strides(Draft *draft, const FaultFacts *facts) {
    if (!facts->is_between) return false;
    draft_hint(draft,
               "%s is a view that is not contiguous. Index it by its own strides and within its "
               "own shape, or pass a contiguous copy.",
               facts->subject.name);
    return true;
}

/* Triton has no threads to guard. */
static bool hint_for_mask(Draft *draft, const FaultFacts *facts) {
    if (facts->finding.dialect != DIALECT_TRITON || is_from_data(facts)) return false;
    bool is_before = overrun_is_before(facts, facts->lowest);
    const Rows *rows = &facts->subject.type.rows;
    bool is_flat = !rows->count && !rows->strides.count;
    draft_hint(draft,
               "Mask what lies outside, as in mask=%s. If it has a mask, check its bounds%s.",
               is_before ? "(offsets >= 0) & (offsets < n)"
               : is_flat ? "offsets < n"
                         : "(rows < M) & (columns < N)",
               is_flat ? "" : ", the strides and the grid");
    if (is_before) draft_hint(draft, " An offset past 2**31 wraps around unless it is tl.int64.");
    return true;
}

static bool hint_for_both_ends(Draft *draft, const FaultFacts *facts) {
    if (!overrun_has_both_ends(facts) || is_from_data(facts)) return false;
    draft_hint(draft, "Each end needs its guard: as in if (i > 0) for the first elements, and if "
                      "(i < n - 1) for the last.");
    return true;
}

static bool hint_for_negative_index(Draft *draft, const FaultFacts *facts) {
    if (!overrun_is_before(facts, facts->address) || is_from_data(facts)) return false;
    draft_hint(draft, "The index went below 0: guard the first elements, as in if (i > 0), and "
                      "look for an int that overflows.");
    return true;
}

static bool hint_for_wrapped_index(Draft *draft, const FaultFacts *facts) {
    int64_t below = overrun_wrapped_by(facts, facts->address);
    if (!below || is_from_data(facts)) return false;
    draft_hint(draft,
               "That index is -%" PRId64 " as an unsigned number, and threadIdx and blockIdx are "
               "unsigned: test before subtracting, as in if (i > 0).",
               below);
    return true;
}

static bool hint_for_grid_index(Draft *draft, const FaultFacts *facts) {
    if (facts->space != CHECK_SHARED ||
        facts->first_thread < dim3_volume(facts->launch.shape.block) ||
        subject_element_at(&facts->subject, facts->address) != (int64_t)facts->first_thread)
        return false;
    draft->finding.cause = CAUSE_GRID_INDEX;
    draft_hint(
        draft,
        "Each block has its own %s: index it by threadIdx, not by the place in the whole grid.",
        facts->subject.name);
    return true;
}

static bool hint_for_dynamic_shared(Draft *draft, const FaultFacts *facts) {
    if (!facts->dynamic_bytes_needed || overrun_is_before(facts, facts->address)) return false;
    draft->finding.cause = CAUSE_TOO_SMALL;
    draft_hint(
        draft,
        "An extern __shared__ array gets its size from the launch, in bytes: as in %s%s%" PRIu64
        "%s.",
        facts->finding.kernel, draft_phrase(draft, PHRASE_SHARED_SIZE), facts->dynamic_bytes_needed,
        draft_phrase(draft, PHRASE_SHARED_SIZE_END));
    return true;
}

/* Spare threads can reach just as far by chance, so the kernel's arguments have a say. */
static bool hint_for_count_as_bytes(Draft *draft, const FaultFacts *facts) {
    uint64_t size = facts->end - facts->begin, element = subject_step(&facts->subject);
    uint64_t threads = launch_threads(facts->launch.shape), reach = facts->highest - facts->begin;
    if (!facts->was_sized_in_bytes || element == 1 || round_up(reach, element) != size * element)
        return false;
    bool has_spare_threads = threads > size && facts->last_thread == threads - 1;
    if (!counts_give(&facts->launch.counts, size) &&
        (has_spare_threads || counts_give(&facts->launch.counts, length_of(facts))))
        return false;
    draft->finding.cause = CAUSE_TOO_SMALL;
    draft_hint(draft,
               "It was allocated with %s, and is used as %s. Allocation counts bytes: multiply by "
               "the size of an element, %" PRIu64 ".",
               words_count(draft, size, "byte"), words_count(draft, size, "element"), element);
    return true;
}

static bool hint_for_no_room(Draft *draft, const FaultFacts *facts) {
    if (length_of(facts)) return false;
    draft->finding.cause = CAUSE_TOO_SMALL;
    draft_hint(draft,
               "The %s has no room for even one element: check the size that it was made with.",
               noun_of(facts));
    return true;
}

static bool hint_for_index_from_data(Draft *draft, const FaultFacts *facts) {
    if (!is_from_data(facts)) return false;
    if (facts->index & INDEX_ATOMIC)
        draft_hint(draft,
                   "The index comes from an atomic counter. See that the counter starts at 0, and "
                   "test its value against the %s's capacity before using it.",
                   noun_of(facts));
    else
        draft_hint(draft,
                   "The index was loaded from memory, so look at the data that it came from: an "
                   "empty row, a marker such as -1 or a value out of range gives an index that is "
                   "not in the %s.",
                   noun_of(facts));
    return true;
}

/* Whether the last thread at fault is the launch's last along an axis that has threads to spare.
 * If it is not, the kernel has its guards. */
static bool is_unguarded(const FaultFacts *facts) {
    LaunchShape shape = facts->launch.shape;
    uint64_t size = dim3_volume(shape.block);
    Dim3 block = dim3_coordinates(facts->last_thread / size, shape.grid);
    Dim3 thread = dim3_coordinates(facts->last_thread % size, shape.block);
    uint64_t threads[] = {(uint64_t)shape.grid.x * shape.block.x,
                          (uint64_t)shape.grid.y * shape.block.y,
                          (uint64_t)shape.grid.z * shape.block.z};
    uint64_t last[] = {(uint64_t)block.x * shape.block.x + thread.x,
                       (uint64_t)block.y * shape.block.y + thread.y,
                       (uint64_t)block.z * shape.block.z + thread.z};
    Sides sides = counts_sides(&facts->launch.counts, &facts->subject);
    for (size_t axis = 0; axis < COUNT_OF(threads); axis++) {
        uint64_t count = threads[axis];
        bool fits = count == sides.wide || count == sides.high ||
                    (count < sides.wide && count < sides.high);
        if (count > 1 && !fits && last[axis] == count - 1) return true;
    }
    return false;
}

static bool hint_for_spare_threads(Draft *draft, const FaultFacts *facts) {
    LaunchShape shape = facts->launch.shape;
    uint64_t threads = launch_threads(shape), length = length_of(facts);
    bool is_by_thread =
        (facts->address - facts->begin) / subject_step(&facts->subject) == facts->first_thread &&
        facts->finding.count >= threads - length;
    if (facts->space != CHECK_GLOBAL || threads <= length ||
        !(is_flat(shape) ? is_by_thread : is_unguarded(facts)))
        return false;
    draft->finding.cause = CAUSE_SPARE_THREADS;
    draft_hint(draft, "There are %s for %s. ", words_count(draft, threads, "thread"),
               words_count(draft, length, "element"));
    if (is_flat(shape)) {
        draft_hint(draft, "Stop the spare ones with a guard, as in: if (i < n).");
        if (counts_give(&facts->launch.counts, threads) &&
            !counts_give(&facts->launch.counts, length))
            draft_hint(draft,
                       " If it has one, the arguments ask for %s, so they are too large or the "
                       "buffer is too small.",
                       words_number(draft, threads));
        return true;
    }
    draft_hint(draft, "Guard each coordinate, as in if (x < width && y < height), and see that "
                      "rows and columns are not swapped.");
    if (facts->was_sized_in_bytes && counts_give(&facts->launch.counts, length))
        draft_hint(draft, " The buffer's size is right for the kernel's arguments.");
    return true;
}

static bool hint_for_one_past(Draft *draft, const FaultFacts *facts) {
    if (facts->highest - facts->end > subject_step(&facts->subject)) return false;
    draft_hint(draft, "It is one past the end: look for <= where < was meant, or an i + 1 that the "
                      "last element lacks.");
    return true;
}

static bool hint_for_rows(Draft *draft, const FaultFacts *facts) {
    const Subject *subject = &facts->subject;
    const Rows *rows = &subject->type.rows;
    if (rows->count == 1 && facts->finding.dialect != DIALECT_NUMBA) {
        size_t columns = rows->extents[0];
        draft_hint(
            draft,
            "Keep the row below %s and the column below %s, and see that the two are not swapped",
            words_number(draft, length_of(facts) / columns), words_number(draft, columns));
        if (facts->argument.number) draft_hint(draft, ": the index is row * %zu + column", columns);
        draft_hint(draft, ".");
    } else if (rows->count || rows->strides.count) {
        draft_hint(draft, "Keep each index below its extent in %s, and see that none are swapped.",
                   words_shape(draft, subject));
    } else if (!is_flat(facts->launch.shape) && subject->type.element.size) {
        draft_hint(draft,
                   "Keep the index below %s. See that rows and columns are not swapped: the index "
                   "is row * width + column.",
                   words_number(draft, length_of(facts)));
    }
    return draft->hint.length;
}

static bool hint_for_any(Draft *draft, const FaultFacts *facts) {
    if (facts->subject.type.element.size)
        draft_hint(draft, "Keep the index below %s", words_number(draft, length_of(facts)));
    else
        draft_hint(draft, "Keep each index below its size");
    draft_hint(draft, ". If the index is right, the %s was made too small.", noun_of(facts));
    return true;
}

/* The more telling a pattern is, the sooner it comes. */
void overrun_hint(Draft *draft, const FaultFacts *facts) {
    static bool (*const hints[])(Draft *, const FaultFacts *) = {
        hint_for_strides,        hint_for_mask,
        hint_for_both_ends,      hint_for_negative_index,
        hint_for_wrapped_index,  hint_for_grid_index,
        hint_for_dynamic_shared, hint_for_count_as_bytes,
        hint_for_no_room,        hint_for_index_from_data,
        hint_for_spare_threads,  hint_for_one_past,
        hint_for_rows,           hint_for_any};
    size_t tried = 0;
    while (!hints[tried](draft, facts)) tried++;
    if ((facts->index & INDEX_LOADED) && !is_from_data(facts) && !draft->finding.cause)
        draft_hint(draft, " Part of the index was loaded from memory, so look at that data too.");
}
