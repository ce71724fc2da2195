/* Reporting a missing wait. */
#ifndef CUDART_RUNTIME_CLASH_H
#define CUDART_RUNTIME_CLASH_H

#include "cudart/runtime/app.h"

/* Reports a clash that is sure, unless the like has been. `where` tells places apart that have no
 * site. `last_wait` is the later party's. */
void clash_report(App *app, MissingWait *facts, const Clash *clash, const WaitFacts *last_wait,
                  uintptr_t where);

#endif
