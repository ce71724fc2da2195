/* The hints for a buffer that was written in part. None advises clearing it, which would end the
 * finding and keep the bug. */
#include "messages/writers.h"

#include "messages/words.h"

/* A launch that fell short, and the first element that it missed. */
typedef struct {
    const Writers *writers;
    const Subject *subject;
    uint64_t missed;
    bool is_tail;
} Shortfall;

static bool hint_for_missing_block(Draft *draft, const Shortfall *shortfall) {
    IndexParts stores = shortfall->writers->stores;
    Dim3 grid = shortfall->writers->launch.shape.grid;
    uint32_t blocks[] = {grid.x, grid.y, grid.z};
    if (!stores || (stores & (INDEX_LOADED | INDEX_ATOMIC | INDEX_UNKNOWN | INDEX_CHOSEN_BLOCKS)))
        return false;
    for (unsigned axis = 0; axis < COUNT_OF(blocks); axis++) {
        if (blocks[axis] == 1 || (stores & (INDEX_BLOCK_X << axis))) continue;
        char name = "xyz"[axis];
        if (stores & INDEX_BLOCK)
            draft_hint(
                draft,
                "All blocks along %c wrote the same elements, since the index lacks blockIdx.%c",
                name, name);
        else
            draft_hint(draft, "All blocks wrote the same elements, since the index lacks blockIdx");
        if (stores & INDEX_THREAD)
            draft_hint(draft, ": as in blockIdx.%c * blockDim.%c + threadIdx.%c", name, name, name);
        draft_hint(draft, ".");
        return true;
    }
    return false;
}

/* With x along the rows, a grid that is too narrow first misses the end of row 0, and one that is
 * too short misses the start of the next row. */
static bool hint_for_matrix(Draft *draft, const Shortfall *shortfall, uint64_t wide,
                            uint64_t high) {
    LaunchShape shape = shortfall->writers->launch.shape;
    uint64_t x = (uint64_t)shape.grid.x * shape.block.x, y = (uint64_t)shape.grid.y * shape.block.y;
    bool has_rows = y > 1 || (shortfall->writers->stores & INDEX_BLOCK_X << 1);
    if (!has_rows || (x >= wide && y >= high) || shortfall->missed != (x < wide ? x : y * wide))
        return false;
    draft_hint(draft,
               "The grid does not cover %s: it has %s along x and %s along y, for %s and %s. ",
               shortfall->subject->name, words_count(draft, x, "thread"), words_number(draft, y),
               words_count(draft, wide, "column"), words_count(draft, high, "row"));
    if (y == 1)
        draft_hint(draft, "The kernel takes its row from y, so give the grid and the block two "
                          "dimensions each.");
    else if (x >= high && y >= wide)
        draft_hint(draft, "Its x and y may be swapped: size x by the columns, and y by the rows.");
    else
        draft_hint(draft,
                   "Round the blocks up along each, as in (width + 15) / 16 for 16 threads.");
    return true;
}

static bool hint_for_small_grid(Draft *draft, const Shortfall *shortfall) {
    const LaunchFacts *launch = &shortfall->writers->launch;
    const Subject *subject = shortfall->subject;
    Sides sides = counts_sides(&launch->counts, subject);
    if (hint_for_matrix(draft, shortfall, sides.wide, sides.high)) return true;
    if (!subject->type.rows.count && hint_for_matrix(draft, shortfall, sides.high, sides.wide))
        return true;
    /* More threads are no cure where each block writes one result, as in a reduction. */
    IndexParts stores = shortfall->writers->stores;
    bool is_by_block = (stores & INDEX_BLOCK) && !(stores & (INDEX_THREAD | INDEX_UNKNOWN));
    if (shortfall->missed != launch_threads(launch->shape) ||
        (is_by_block && dim3_volume(launch->shape.block) > 1))
        return false;
    draft_hint(draft, "Launch at least %s", words_count(draft, subject_length(subject), "thread"));
    if (dim3_volume(launch->shape.grid) > 1)
        draft_hint(draft, ": round the blocks up, as in (n + threads - 1) / threads");
    draft_hint(draft, ".");
    return true;
}

static bool hint_for_missing_block_size(Draft *draft, const Shortfall *shortfall) {
    LaunchShape shape = shortfall->writers->launch.shape;
    if (shape.grid.x == 1 || shape.block.x == 1 ||
        shortfall->missed != (uint64_t)shape.grid.x + shape.block.x - 1 ||
        counts_give(&shortfall->writers->launch.counts, shortfall->missed))
        return false;
    draft_hint(draft, "The blocks overlap, as they do with blockIdx.x + threadIdx.x: the index is "
                      "blockIdx.x * blockDim.x + threadIdx.x.");
    return true;
}

/* Copying less is a cure only if the kernel was meant to stop there: it was told so, or it appends,
 * or nothing told it the whole length. */
static bool hint_for_unused_capacity(Draft *draft, const Shortfall *shortfall) {
    const Writers *writers = shortfall->writers;
    const Counts *counts = &writers->launch.counts;
    bool is_meant = counts_give(counts, shortfall->missed) ||
                    (writers->stores & (INDEX_ATOMIC | INDEX_LOADED)) ||
                    !counts_give(counts, subject_length(shortfall->subject));
    if (!shortfall->is_tail || !is_meant) return false;
    draft_hint(draft, "Have the kernel write the rest. If it is meant to stop there, copy back "
                      "only what it wrote.");
    return true;
}

static void hint_for_triton(Draft *draft, const Shortfall *shortfall) {
    if (shortfall->is_tail)
        draft_hint(draft, "Round the grid up, as in triton.cdiv(n, BLOCK), and check the mask of "
                          "the store.");
    else
        draft_hint(draft, "Check that the grid, the offsets and the mask of the store reach every "
                          "element. If it skips some on purpose, give those a value too.");
}

static void explain_launch(Draft *draft, const Shortfall *shortfall, Address first) {
    const LaunchFacts *launch = &shortfall->writers->launch;
    const Subject *subject = shortfall->subject;
    LaunchShape shape = launch->shape;
    draft->finding.writer = launch->kernel;
    bool is_triton = draft->finding.dialect == DIALECT_TRITON;
    draft_detail(draft, "%s ran %s", words_launch(draft, launch->kernel, shape),
                 is_triton ? words_count(draft, dim3_volume(shape.grid), "program")
                           : words_count(draft, launch_threads(shape), "thread"));
    if (shortfall->is_tail)
        draft_say(draft, " and wrote %s.", words_range(draft, subject, subject->start, first));
    else
        draft_say(draft, ", and was the last kernel that could write to it.");
    if (is_triton) return hint_for_triton(draft, shortfall);
    if (hint_for_missing_block(draft, shortfall) || hint_for_small_grid(draft, shortfall) ||
        hint_for_missing_block_size(draft, shortfall))
        return;
    if (!hint_for_unused_capacity(draft, shortfall))
        draft_hint(draft,
                   "Check that the indexes and conditions of the kernel %s reach every element. If "
                   "it skips some on purpose, have it give those a value too.",
                   launch->kernel);
    if (launch_threads(shape) != (uint64_t)shape.grid.x * shape.block.x)
        draft_hint(draft,
                   " See that the grid covers every row and column, with x and y not swapped.");
}

static void say_host_write(Draft *draft, const HostWrite *write) {
    draft_detail(draft, "The %s", write->is_memset ? "memset" : "copy");
    draft_site(draft, write->site);
}

static bool explain_count_as_bytes(Draft *draft, const HostWrite *write, const Subject *subject) {
    size_t element = subject_step(subject);
    if (!draft->whole_program || write->offset || element == 1 ||
        write->size * element != subject->size)
        return false;
    say_host_write(draft, write);
    draft_say(draft, " wrote only the first %s of its %s.", words_number(draft, write->size),
              words_count(draft, subject->size, "byte"));
    draft_hint(
        draft,
        "That call counts bytes, not elements: multiply its %s by the size of an element, %zu.",
        words_number(draft, write->size), element);
    return true;
}

static void explain_host_write(Draft *draft, const HostWrite *write, const Subject *subject) {
    Address start = subject->start + write->offset;
    say_host_write(draft, write);
    draft_say(draft, " was the last call to write to it, and wrote %s.",
              words_range(draft, subject, start, start + write->size));
    draft_hint(draft,
               "Check the size and the start of that call, or read only what has been written.");
}

bool writers_explain(Draft *draft, const Writers *writers, const Subject *subject,
                     Unwritten unwritten) {
    Shortfall shortfall = {writers, subject, (uint64_t)subject_element_at(subject, unwritten.first),
                           unwritten.is_tail};
    if (explain_count_as_bytes(draft, &writers->host, subject)) return true;
    if (writers->launch.kernel)
        explain_launch(draft, &shortfall, unwritten.first);
    else if (writers->copied_from)
        draft_hint(draft, "Find out why %s was not written before that copy.",
                   writers->copied_from);
    else if (writers->host.size)
        explain_host_write(draft, &writers->host, subject);
    else
        draft->finding.cause = CAUSE_NO_WRITER;
    return draft->hint.length;
}

void writers_say_origin(Draft *draft, const Writers *writers) {
    draft->finding.copied_from = writers->copied_from;
    if (writers->copied_from)
        draft_detail(draft, "They came by a copy from %s, where nothing had written them either.",
                     writers->copied_from);
    if (writers->is_forgotten)
        draft_detail(draft, "What was written before forget() no longer counts.");
    if (!writers->left_by) return;
    draft->finding.origin = writers->left_by;
    draft_detail(draft, "These bytes were left by '%s', freed", writers->left_by);
    draft_site(draft, writers->left_at);
    draft_say(draft, "%s.", writers->left_at.file ? "" : " earlier");
}
