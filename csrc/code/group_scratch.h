/* From sm_80 on, cooperative groups keep their scratch in shared memory that the driver reserves,
 * and find it through a special register. Declared as a variable, it has a name and bounds like any
 * other, on both devices. */
#ifndef CODE_GROUP_SCRATCH_H
#define CODE_GROUP_SCRATCH_H

#include "ptx/ptx.h"

#define GROUP_SCRATCH "cooperative_groups_scratch"

/* As ptx_parse, with that variable in place of the register. Every line keeps its number. */
PtxModule *group_scratch_parse(const char *ptx, Error *error);

#endif
