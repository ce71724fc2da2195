/* Whether a device takes a launch's grid, block and shared memory. */
#ifndef CORE_GEOMETRY_H
#define CORE_GEOMETRY_H

#include "device/launch.h"

/* Whether any kernel could have this shape. */
bool geometry_is_possible(Dim3 grid, Dim3 block);

/* Whether this launch can have its own. If not, the error is the one that CUDA gives, and `*advice`
 * may be set to what would help. */
bool geometry_check(const Launch *launch, const char **advice, Error *error);

#endif
