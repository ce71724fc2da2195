/* What the host's uploads, copies and memsets, and other libraries' blanks, mean for the record of
 * written bytes. */
#include "checker/checker.h"
#include "checker/parts.h"

bool checker_wrote(Checker *checker, Span span, EventKind call, Site site, Error *error) {
    bool is_memset = call == EVENT_MEMSET || call == EVENT_FILL;
    shadow_of(span.allocation)->writes.host =
        (HostWrite){is_memset, site, span.start - span.allocation->range.start, span.size};
    return shadow_set(&checker->shadows, span, true, error);
}

bool checker_host_wrote(Checker *checker, Span span, Error *error) {
    return shadow_set(&checker->shadows, span, true, error);
}

bool checker_lent(Checker *checker, Span span, Error *error) {
    shadow_of(span.allocation)->is_lent = true;
    return shadow_set(&checker->shadows, span, true, error);
}

bool checker_forget(Checker *checker, Span span, Error *error) {
    if (span.allocation->kind == ALLOCATION_FOREIGN &&
        !table_unite_foreign(&checker->table, span.allocation, error))
        return false;
    LastWrites *writes = &shadow_of(span.allocation)->writes;
    writes_clear(writes);
    writes->is_forgotten = true;
    return shadow_set(&checker->shadows, span, false, error);
}

bool checker_copied(Checker *checker, Span target, Span source, Site site, Error *error) {
    if (shadow_of(source.allocation)->state == SHADOW_WHOLE)
        return checker_wrote(checker, target, EVENT_COPY, site, error);
    writes_note_copy(&shadow_of(target.allocation)->writes, target, source);
    return shadow_copy(&checker->shadows, target, source, error);
}

bool checker_add_blank(Checker *checker, Address start, size_t size, Error *error) {
    return blanks_add(&checker->blanks, start, size, error);
}

void checker_remove_blank(Checker *checker, Address address) {
    blanks_remove(&checker->blanks, address, address + 1);
}

bool checker_is_blank(Checker *checker, Range range, const char **name) {
    const Shadow *blank = blanks_around(&checker->blanks, range);
    if (blank && blank->name) *name = blank->name;
    return blank && blank->state != SHADOW_WHOLE;
}

bool checker_join_blank(Checker *checker, Allocation *array, Error *error) {
    Shadow *blank = allocation_size(array) ? blanks_around(&checker->blanks, array->range) : NULL;
    if (!blank || blank->state == SHADOW_WHOLE) return true;
    shadow_share(&checker->shadows, array, blank);
    blank->name = ledger_intern(&checker->device->ledger, array->name);
    if (!array->element.padding) return true;
    return shadow_make_partial(&checker->shadows, array, error) &&
           shadow_mark_padding(&checker->shadows, allocation_span(array), error);
}
