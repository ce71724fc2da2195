/* What a kernel needs on a real GPU, as ptxas tells it. The CPU device asks as for an H100, whose
 * sizes it has. Each kernel is assembled once, and only when an answer is wanted. */
#ifndef DEVICE_ASSEMBLY_H
#define DEVICE_ASSEMBLY_H

#include "device/module.h"

/* NULL if ptxas cannot tell. There is then a gap. */
const Assembly *assembly_of(Kernel *kernel);

/* The same for another text of the kernel, such as its twin's, with no gap. */
bool assembly_of_text(const Kernel *kernel, const char *ptx, Assembly *assembly, Error *error);

/* Gives a kernel of the CPU device the registers that it would have on a GPU, and the limit on its
 * blocks that follows from them. */
void assembly_count_registers(Kernel *kernel);

#endif
