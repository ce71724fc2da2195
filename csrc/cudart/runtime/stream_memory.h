/* Allocating and freeing, as they concern streams, captures and graphs. memory.h does the work. */
#ifndef CUDART_RUNTIME_STREAM_MEMORY_H
#define CUDART_RUNTIME_STREAM_MEMORY_H

#include "cudart/runtime/app.h"

bool app_allocate_async(App *app, const void *stream, size_t size, void **pointer);
bool app_free_async(App *app, const void *stream, void *pointer);

/* cudaFree, or if `pinned` cudaFreeHost. Both wait for all work. */
bool app_free_now(App *app, void *pointer, bool pinned);

#endif
