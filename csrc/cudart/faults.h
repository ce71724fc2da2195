/* The process's side of watching host memory: the faults on pages that runtime/guard.h protects. */
#ifndef CUDART_FAULTS_H
#define CUDART_FAULTS_H

#include "cudart/runtime/host_access.h"

/* Whether the handlers of SIGSEGV and SIGTRAP are ours, and the program has not crashed. */
bool faults_are_handled(void);

/* Where this thread is now, or was at its fault. */
HostFrames faults_frames(void);

/* Ends the watching. `reason` is as for host_access_stop. */
void faults_stop(const char *reason);

#endif
