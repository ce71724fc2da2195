/* Cooperative launches, whose blocks all run at once and so can wait for each other. */
#ifndef CUDART_RUNTIME_COOPERATIVE_H
#define CUDART_RUNTIME_COOPERATIVE_H

#include "cudart/runtime/app.h"

/* Whether the device holds all the blocks of a valid shape. `host` is the kernel's host address. */
bool cooperative_check(App *app, const void *host, const Launch *launch);

/* As launch_run, with a workspace for the grid's sync(). */
bool cooperative_run(Launch *launch, Error *error);

#endif
