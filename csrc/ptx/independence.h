/* Whether the order in which a kernel's blocks run can show in what it computes. */
#ifndef PTX_INDEPENDENCE_H
#define PTX_INDEPENDENCE_H

#include "ptx/ptx.h"

/* For each of the function's registers, whether any instruction reads it. The caller frees this.
 * NULL when the host is out of memory. */
bool *ptx_read_registers(const PtxFunction *function);

/* Whether an atomic is a reduction: an integer add, min, max, and, or or xor whose result nothing
 * reads. Reductions of one kind leave the same value in any order. */
bool ptx_is_reduction(const PtxStatement *atomic, const bool *is_read);

/* True only if the blocks of a kernel that has no race may run in any order, or at once, with the
 * same result. `reached` is from ptx_mark_reachable. What they print is not considered. */
bool ptx_blocks_are_independent(const PtxModule *module, const bool *reached);

#endif
