/* Numbers, elements, threads and launches in words. */
#include "messages/words.h"

#include <inttypes.h>

const char *words_number(Draft *draft, uint64_t quantity) {
    unsigned last_group = (unsigned)(quantity % 1000);
    if (quantity < 1000) return draft_format(draft, "%u", last_group);
    return draft_format(draft, "%s,%03u", words_number(draft, quantity / 1000), last_group);
}

const char *words_signed(Draft *draft, int64_t quantity) {
    if (quantity >= 0) return words_number(draft, (uint64_t)quantity);
    return draft_format(draft, "-%s", words_number(draft, -(uint64_t)quantity));
}

const char *words_count(Draft *draft, uint64_t count, const char *noun) {
    return draft_format(draft, "%s %s%s", words_number(draft, count), noun, count == 1 ? "" : "s");
}

static const char *range_in_bytes(Draft *draft, const Subject *subject, Address from, Address to) {
    const char *first = words_signed(draft, (int64_t)(from - subject->start));
    const char *last = words_signed(draft, (int64_t)(to - 1 - subject->start));
    const char *bytes = to - from == 1 ? draft_format(draft, "byte %s", first)
                                       : draft_format(draft, "bytes %s to %s", first, last);
    return subject->name ? draft_format(draft, "%s of %s", bytes, subject->name) : bytes;
}

/* The name with the first `count` indexes. */
static const char *indexed(Draft *draft, const char *name, const Indexes *indexes, size_t count) {
    for (size_t i = 0; i < count; i++)
        name = draft_format(draft, "%s[%" PRId64 "]", name, indexes->values[i]);
    return name;
}

static const char *one_element(Draft *draft, const Subject *subject, const Indexes *indexes,
                               Address from, Address to) {
    const char *element = indexed(draft, subject->name, indexes, indexes->count);
    if (indexes->is_beyond) return draft_format(draft, "what follows %s", element);
    const SizedField *field = subject_field_at(subject, from);
    if (!field || field != subject_field_at(subject, to - 1) ||
        field->size == subject_step(subject))
        return element;
    return draft_format(draft, "%s.%.*s", element, (int)field->name.length, field->name.start);
}

const char *words_range(Draft *draft, const Subject *subject, Address from, Address to) {
    if (!subject->type.element.size) return range_in_bytes(draft, subject, from, to);
    int64_t first = subject_element_at(subject, from), last = subject_element_at(subject, to - 1);
    if (!subject->name && first == last) return draft_format(draft, "element %" PRId64, first);
    if (!subject->name) return draft_format(draft, "elements %" PRId64 " to %" PRId64, first, last);
    const Rows *rows = &subject->type.rows;
    Indexes start = rows_indexes(rows, (int64_t)(from - subject->start), subject_step(subject));
    Indexes end = rows_indexes(rows, (int64_t)(to - 1 - subject->start), subject_step(subject));
    if (first == last) return one_element(draft, subject, &start, from, to);
    if (rows->strides.count ||
        memcmp(start.values, end.values, rows->count * sizeof *start.values) != 0)
        return draft_format(draft, "%s to %s", indexed(draft, subject->name, &start, start.count),
                            indexed(draft, subject->name, &end, end.count));
    return draft_format(
        draft, "%s[%" PRId64 ":%" PRId64 "]", indexed(draft, subject->name, &start, rows->count),
        start.values[rows->count], (int64_t)((uint64_t)end.values[rows->count] + 1));
}

static const char *tuple(Draft *draft, const Indexes *numbers) {
    const char *items = "";
    for (size_t i = 0; i < numbers->count; i++)
        items = draft_format(draft, "%s%s%" PRId64, items, i ? ", " : "", numbers->values[i]);
    return draft_format(draft, "(%s%s)", items, numbers->count == 1 ? "," : "");
}

const char *words_shape(Draft *draft, const Subject *subject) {
    Indexes shape = rows_shape(&subject->type.rows, subject_length(subject));
    return tuple(draft, &shape);
}

const char *words_strides(Draft *draft, const Subject *subject) {
    const Strides *strides = &subject->type.rows.strides;
    Indexes steps = {.count = strides->count};
    int64_t unit = (int64_t)subject_step(subject);
    for (size_t i = 0; i < strides->count; i++)
        if (strides->steps[i] % unit) unit = 1;
    for (size_t i = 0; i < strides->count; i++) steps.values[i] = strides->steps[i] / unit;
    bool is_in_bytes = unit != (int64_t)subject_step(subject);
    return draft_format(draft, "%s%s", tuple(draft, &steps), is_in_bytes ? " in bytes" : "");
}

/* `value`, in as many dimensions as `size` uses. */
static const char *dimensions(Draft *draft, Dim3 value, Dim3 size) {
    if (size.z > 1) return draft_format(draft, "(%u, %u, %u)", value.x, value.y, value.z);
    if (size.y > 1) return draft_format(draft, "(%u, %u)", value.x, value.y);
    return draft_format(draft, "%u", value.x);
}

const char *words_block(const Draft *draft) {
    return draft->finding.dialect == DIALECT_TRITON ? "program" : "block";
}

const char *words_thread(Draft *draft, LaunchShape shape, Dim3 block, Dim3 thread) {
    const char *place = dimensions(draft, thread, shape.block);
    if (dim3_volume(shape.grid) == 1) return draft_format(draft, "thread %s", place);
    return draft_format(draft, "thread %s of %s %s", place, words_block(draft),
                        dimensions(draft, block, shape.grid));
}

const char *words_launch(Draft *draft, const char *kernel, LaunchShape shape) {
    const char *grid = dimensions(draft, shape.grid, shape.grid);
    const char *block = dimensions(draft, shape.block, shape.block);
    if (draft->finding.dialect == DIALECT_TRITON)
        return draft_format(draft, *grid == '(' ? "%s[%s]" : "%s[(%s,)]", kernel, grid);
    if (draft->finding.dialect == DIALECT_NUMBA)
        return draft_format(draft, "%s[%s, %s]", kernel, grid, block);
    return draft_format(draft, "%s<<<%s, %s%s>>>", kernel, grid, block,
                        shape.shared_bytes ? draft_format(draft, ", %u", shape.shared_bytes) : "");
}
