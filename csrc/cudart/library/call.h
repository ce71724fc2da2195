/* A program's calls of cuBLAS and its like. On a GPU the library itself takes them, in the device's
 * context. The CPU device takes the place of those that only set up, and refuses the rest. */
#ifndef CUDART_LIBRARY_CALL_H
#define CUDART_LIBRARY_CALL_H

#include "cudart/library/objects.h"

bool app_call_library(App *app, const LibraryCall *call);

#endif
