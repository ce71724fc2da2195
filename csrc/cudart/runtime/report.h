/* What an App tells `pycumem run`. Each function appends to the App's `records`, which
 * pycumem/run/journal.py reads. A lack of host memory shows as `records.failed`. */
#ifndef CUDART_RUNTIME_REPORT_H
#define CUDART_RUNTIME_REPORT_H

#include "cudart/runtime/app.h"

/* A section that is only its header. `text` may be NULL. */
void report_text(App *app, const char *section, const char *text);

/* A remark, which counts as no finding. */
void report_note(App *app, const char *format, ...) PRINTF_LIKE(2);

/* Makes a finding of `app->misuse`, at `site`. */
void report_misuse(App *app, Site site);

/* The device's findings, gaps, profiles and events since the last time. */
void report_news(App *app);
/* Its findings, if they are of the host's own code, which is at these addresses. */
void report_findings_at(App *app, const uintptr_t *frames, size_t count);
void report_map(App *app);

/* What the call in progress does to a buffer. */
typedef enum {
    USE_ALLOCATED,
    USE_FREED,
    USE_READ,
    USE_WRITTEN,
    USE_UPDATED, /* both read and written */
    USE_PASSED,  /* to a kernel, which may have done anything with it */
} BufferUse;

/* It takes NULL, and tells nothing unless the options ask for it. */
void report_use(App *app, const Allocation *allocation, BufferUse use);

/* Tells of a new buffer, if it starts where a freed one lay; and says whether it does. */
bool report_reuse(App *app, const Allocation *allocation);

#endif
