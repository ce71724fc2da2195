/* How many blocks of a kernel a multiprocessor holds at once. `kernel` is its host address. */
#ifndef CUDART_RUNTIME_OCCUPANCY_H
#define CUDART_RUNTIME_OCCUPANCY_H

#include "cudart/runtime/app.h"

bool app_occupancy(App *app, const void *kernel, int threads, size_t shared_bytes, int *blocks);

/* The most dynamic shared memory with which it still holds `blocks` of them. */
bool app_spare_shared(App *app, const void *kernel, int blocks, int threads, size_t *bytes);

#endif
