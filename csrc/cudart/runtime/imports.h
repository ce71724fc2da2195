/* What the names that a program imports say about its streams, before it has used any. */
#ifndef CUDART_RUNTIME_IMPORTS_H
#define CUDART_RUNTIME_IMPORTS_H

#include "cudart/runtime/lines.h"

typedef struct {
    bool chooses_stream_flags; /* so it may come to create a non-blocking stream */
    /* Under --default-stream per-thread, calls that use the default stream have other names. */
    bool uses_per_thread, uses_legacy;
} Imports;

Imports imports_read(const Lines *lines);

#endif
