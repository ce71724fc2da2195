/* What the core tells a device's checker, and asks of it. Spans are live and not empty. */
#ifndef CHECKER_CHECKER_H
#define CHECKER_CHECKER_H

#include "device/launch.h"

typedef struct Checker Checker;

Checker *checker_open(Device *device, Error *error);
/* Closing a device reports leaks first, then unloads its modules and frees its allocations. */
void checker_report_leaks(Checker *checker);
void checker_close(Checker *checker);

bool checker_allocated(Checker *checker, Allocation *allocation, Error *error);
void checker_freed(Checker *checker, Allocation *allocation);

/* A call at `site` has written, read or copied these bytes. */
bool checker_wrote(Checker *checker, Span span, EventKind call, Site site, Error *error);
bool checker_read(Checker *checker, Span span, Site site, Error *error);
bool checker_copied(Checker *checker, Span target, Span source, Site site, Error *error);
/* The host's own code has written managed memory. */
bool checker_host_wrote(Checker *checker, Span span, Error *error);
/* Another library may write these bytes unseen, so they count as written. */
bool checker_lent(Checker *checker, Span span, Error *error);

/* Sets a flag for each element of the span: whether all of it is written, padding aside. */
bool checker_written(Checker *checker, Span span, const Element *element, uint8_t *flags,
                     Error *error);
/* Makes the bytes count as unwritten again. */
bool checker_forget(Checker *checker, Span span, Error *error);

/* Another library's unwritten memory: see blanks.h. */
bool checker_add_blank(Checker *checker, Address start, size_t size, Error *error);
void checker_remove_blank(Checker *checker, Address address);
/* Whether the range may have unwritten bytes. If a launch has named that memory, sets `*name`. */
bool checker_is_blank(Checker *checker, Range range, const char **name);
/* If the new foreign array lies in a blank, it takes on what is known of that. */
bool checker_join_blank(Checker *checker, Allocation *array, Error *error);

/* Sets `module->handle` to a backend module with the program's kernels and variables under their
 * own names. The core unloads that handle, after checker_unload. */
bool checker_load(Checker *checker, Module *module, Error *error);
void checker_unload(Checker *checker, Module *module);

/* Runs a valid launch to its end, and reports what it found. */
bool checker_launch(Checker *checker, const Launch *launch, Error *error);

enum { TRACE_MAX_ACCESSES = 1 << 21 };

/* pycumem/trace.py reads these as they lie in memory. */
typedef struct {
    uint64_t thread; /* counted across the grid */
    Address address;
    int64_t offset;
    uint32_t buffer, line; /* `buffer` counts the trace's */
    uint32_t site;         /* the same for all accesses by one instruction */
    uint8_t size, mode, is_valid, unused;
} TracedAccess;

/* One launch's global and heap accesses; each thread's are in order. Zeroed, it is empty. */
typedef struct {
    VEC(TracedAccess) accesses;
    Text buffers; /* as JSON, one a line: name, size, element_size */
    bool is_complete;
} Trace;

/* A LaunchRunner that checks, and also fills a Trace. Free that whether or not it succeeds. */
bool checker_trace(const Launch *launch, void *trace, Error *error);
void checker_free_trace(Trace *trace);

#endif
