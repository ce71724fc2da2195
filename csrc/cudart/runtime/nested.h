/* Launches from a kernel, and the other calls of CUDA's runtime for the device. They are not
 * supported, but only a kernel that makes one is refused: the rest of its module runs. */
#ifndef CUDART_RUNTIME_NESTED_H
#define CUDART_RUNTIME_NESTED_H

#include "cudart/runtime/app.h"
#include "device/module.h"

/* Changes the PTX so that those calls do nothing but leave a mark. */
bool nested_disarm(Text *ptx, Error *error);

/* After a launch: refuses it if it has left one. */
bool nested_check(App *app, const Kernel *kernel);

#endif
