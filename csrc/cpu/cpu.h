/* The CPU device: a backend that executes PTX on the host. docs/cpu-device.md is its manual. */
#ifndef CPU_CPU_H
#define CPU_CPU_H

#include "base/backend.h"

/* A new device with empty memory. Its `close` operation frees it. */
Backend *cpu_open(const BackendOptions *options, Error *error);

/* Whether the calling thread is one that a launch has started, and so works for the thread that
 * launched. A signal's handler may ask. */
bool cpu_is_helper_thread(void);

#endif
