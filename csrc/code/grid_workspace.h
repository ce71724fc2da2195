/* A grid's sync() counts arrivals in a workspace that the driver provides, and finds it through two
 * special registers, which are 0 unless the launch is cooperative. Declared as a variable, the
 * workspace has bounds like any other, and is the same to the checker, a replay and both devices.
 */
#ifndef CODE_GRID_WORKSPACE_H
#define CODE_GRID_WORKSPACE_H

#include "base/text.h"
#include "ptx/ptx.h"

#define GRID_WORKSPACE "__grid_workspace"

typedef struct {
    uint64_t address;       /* what the registers would hold: that of `size`, or 0 */
    uint32_t size, barrier; /* as the header of cooperative groups has them */
} GridWorkspace;

/* Puts that variable in place of the registers, if `ptx` reads them. Every line keeps its number.
 */
bool grid_workspace_declare(Text *ptx, Error *error);

/* Whether a trap at this line of the user's is a grid's sync() that has found no workspace. */
bool grid_workspace_is_missed(const PtxModule *module, const char *file, uint32_t line);

#endif
