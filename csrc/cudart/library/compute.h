/* A library's call that computes on a GPU, as a task of a stream. */
#ifndef CUDART_LIBRARY_COMPUTE_H
#define CUDART_LIBRARY_COMPUTE_H

#include "cudart/library/objects.h"

/* `stream` is the program's. */
bool compute_submit(App *app, const LibraryCall *call, const void *stream);

#endif
