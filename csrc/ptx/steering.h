/* Whether what a kernel loads has any say in where it goes. */
#ifndef PTX_STEERING_H
#define PTX_STEERING_H

#include "ptx/ptx.h"

/* False only if no value from memory, but for parameters, can reach an address, a branch or a
 * guard. Such a kernel makes the same accesses whatever memory holds. */
bool ptx_is_steered_by_memory(const PtxFunction *kernel);

#endif
