/* A crash or a stop is recorded before it ends the process. */
#ifndef CUDART_SIGNALS_H
#define CUDART_SIGNALS_H

#include <signal.h>

#include "cudart/runtime/app.h"

void signals_install(App *app);
bool signals_interrupted(void *context); /* for the core to poll */
void signals_obey(void);                 /* ends the process, if a stop has waited for a launch */

/* The handler of a crash. SIGSEGV's own is in faults.c, and comes here if it is no guard's. */
void signals_crash(int number, siginfo_t *info, void *context);

#endif
