/* Asking NVIDIA's assembler what a kernel needs on a GPU. PTX does not say: its registers are
 * unlimited, and its functions' frames lack what calls and spills add to them. */
#ifndef CODE_PTXAS_H
#define CODE_PTXAS_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* ptxas's report on one kernel and the functions that it calls. Zeroed, it is empty. */
typedef struct {
    Text report;
    uint32_t registers;
    uint32_t stack_bytes; /* as far as is known before it runs: recursion is not counted */
} Assembly;

/* `target` is a compute capability, as 90. It runs $PYCUMEM_PTXAS, or else the ptxas on the PATH.
 * Free the assembly whether or not this succeeds. */
bool ptxas_assemble(const char *ptx, const char *kernel, int target, Assembly *assembly,
                    Error *error);
void ptxas_free(Assembly *assembly);

/* The bytes of stack that one call of a function takes; 0 if ptxas has inlined it. */
uint32_t ptxas_frame(const Assembly *assembly, const char *function);

#endif
