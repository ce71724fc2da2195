/* The host looks at what is written: when it copies bytes back, and when the user asks. */
#include "base/numbers.h"
#include "checker/checker.h"
#include "checker/parts.h"
#include "checker/structs.h"
#include "checker/views.h"
#include "messages/unwritten.h"

static bool read_excusing_padding(Checker *checker, Span span, Cells *cells, Error *error) {
    if (!cells_read(&checker->shadows, span, cells, error)) return false;
    views_excuse(span.allocation, cells);
    structs_excuse(span, cells);
    return true;
}

static UnwrittenRuns find_runs(const Cells *cells, Span span) {
    Address base = span.allocation->range.start;
    size_t element = span.allocation->element.size ? span.allocation->element.size : 1;
    UnwrittenRuns runs = {0};
    for (Address from, to = span.start; (from = cells_find(cells, to, false)) < cells->end;) {
        to = cells_find(cells, from, true);
        if (!runs.bytes) runs.first_bytes = (ByteRun){from, to};
        runs.bytes += to - from;
        Address start = from - (from - base) % element, end = base + round_up(to - base, element);
        bool continues = runs.count && start <= runs.end;
        runs.elements += (end - (continues ? runs.end : start)) / element;
        if (!continues && runs.count < UNWRITTEN_LISTED_RUNS) runs.listed[runs.count].from = start;
        runs.count += !continues;
        if (runs.count <= UNWRITTEN_LISTED_RUNS) runs.listed[runs.count - 1].to = end;
        runs.end = end;
    }
    return runs;
}

/* The last kernel that wrote to the buffer may know the fields of its elements. */
static bool report_runs(Device *device, Allocation *allocation, Site site,
                        const UnwrittenRuns *runs, Error *error) {
    const LastWrites *writes = &shadow_of(allocation)->writes;
    Address first = runs->first_bytes.from;
    Span first_run = {allocation, first, runs->listed[0].to - first};
    SubjectUse use = {0};
    if (allocation->element.size > 1)
        use = (SubjectUse){writes->entry, .parameter = writes->parameter};
    UnwrittenCopy facts = {.finding = {FINDING_UNWRITTEN_COPY, .site = site, .space = "global",
                                       .access = "read", .size = runs->bytes, .count = 1,
                                       .run_size = first_run.size},
                           .whole_program = device->whole_program,
                           .subject = subject_of_allocation(allocation, use),
                           .runs = *runs,
                           .writers = writes_recall(writes, first_run)};
    if (writes->entry) facts.finding.dialect = writes->entry->program->dialect;
    if (!writes->entry && shadow_of(allocation)->is_marked) facts.finding.dialect = DIALECT_CUDA;
    subject_place(&facts.subject, first, &facts.finding);
    return unwritten_report(&device->findings, &facts, error);
}

/* Copying most of an allocation is worth finding out, for good, whether all of it is written. */
bool checker_read(Checker *checker, Span span, Site site, Error *error) {
    Allocation *allocation = span.allocation;
    if (span.size > shadow_span(allocation).size / 2 &&
        !scan_now(&checker->scanner, allocation, error))
        return false;
    if (!blanks_review(&checker->blanks, allocation, error)) return false;
    if (shadow_of(allocation)->state == SHADOW_WHOLE) return true;
    Cells cells;
    bool was_read = read_excusing_padding(checker, span, &cells, error);
    UnwrittenRuns runs = was_read ? find_runs(&cells, span) : (UnwrittenRuns){0};
    free(cells.cells);
    if (!runs.count) return was_read;
    return report_runs(checker->device, allocation, site, &runs, error);
}

/* Clears the flags of the elements that have a byte between these offsets, padding aside. */
static void clear_flags(uint8_t *flags, const Element *element, size_t size, size_t from,
                        size_t to) {
    if (!element->padding) memset(flags + from / size, 0, (to - 1) / size - from / size + 1);
    for (size_t at = from; element->padding && at < to; at++) {
        if (element->padding[at % size]) continue;
        flags[at / size] = 0;
        at += size - 1 - at % size;
    }
}

bool checker_written(Checker *checker, Span span, const Element *element, uint8_t *flags,
                     Error *error) {
    size_t size = element->size ? element->size : 1;
    ShadowState state = shadow_of(span.allocation)->state;
    memset(flags, state != SHADOW_BLANK, span.size / size);
    if (state != SHADOW_PARTIAL) return true;
    Cells cells;
    bool was_read = size > 1 ? cells_read(&checker->shadows, span, &cells, error)
                             : read_excusing_padding(checker, span, &cells, error);
    for (Address from, to = span.start;
         was_read && (from = cells_find(&cells, to, false)) < cells.end;) {
        to = cells_find(&cells, from, true);
        clear_flags(flags, element, size, from - span.start, to - span.start);
    }
    free(cells.cells);
    return was_read;
}
