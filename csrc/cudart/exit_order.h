/* Keeping the driver alive until the program has quite finished.
 *
 * The driver shuts down in an exit handler that it registers as it starts, and handlers run newest
 * first. It starts at the program's first call, so it would be gone before the destructors of the
 * program's globals have freed their buffers, and before leaks are looked for. So the handlers that
 * are registered while the device opens are held back, and run last.
 */
#ifndef CUDART_EXIT_ORDER_H
#define CUDART_EXIT_ORDER_H

#include <stdbool.h>

/* Starts or stops holding back the handlers that this thread registers. One thread at a time. */
void exit_order_hold(bool holds);

void exit_order_run_held(void);

/* The loader may end the stand-in before a library of the user's, whose globals would then seem to
 * leak. So such a library is noted by its __dso_handle, and its handlers are run in good time. */
void exit_order_add_module(void *handle);
void exit_order_finalize_modules(void);

#endif
