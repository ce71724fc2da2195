/* What the host's uploads, copies and memsets mean for the record of written bytes. */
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
