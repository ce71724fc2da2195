/* Launching a kernel: its shape is validated, and it goes into the history and then runs. */
#ifndef CORE_LAUNCH_H
#define CORE_LAUNCH_H

#include "core/module.h"
#include "device/launch.h"

/* Checked, it waits and reports findings. Unchecked, it returns at once on a GPU, and on either
 * device a fault is reported by the next call. An impossible shape is STATUS_INVALID_VALUE. */
bool launch_run(Launch *launch, Error *error);

/* The same, with `run` in place of the usual way to run the kernel. */
bool launch_with(Launch *launch, LaunchRunner *run, void *context, Error *error);

/* Runs the kernel as it was written, even on a checked device. */
bool launch_unchecked(Launch *launch, Error *error);

/* Repeats a launch that has been made, with no checks and no trace in the history. */
bool launch_unrecorded(Launch *launch, LaunchRunner *run, void *context, Error *error);

#endif
