/* The bounds of ordinary host memory, where one end of a copy lies in it. */
#ifndef CUDART_RUNTIME_HOST_BOUNDS_H
#define CUDART_RUNTIME_HOST_BOUNDS_H

#include "core/rows.h"
#include "cudart/runtime/app.h"

/* Reports a copy whose `end` overruns a block of the host's heap, or lies in a freed one, and cuts
 * `extent` down to what does no harm. The call goes on, and succeeds as it would on a GPU. The end
 * is in no allocation, and its span reaches from its first byte to its last. */
void app_fit_host_end(App *app, PitchedSpan end, bool is_target, Extent3 *extent);

/* The same for memory that is to be registered. */
void app_fit_registration(App *app, const void *start, size_t *size);

#endif
