/* Profiling a checked launch: a replay counts what each of its lines costs. */
#ifndef CORE_PROFILE_H
#define CORE_PROFILE_H

#include "device/launch.h"

/* Appends one line of JSON, which pycumem/profile.py reads. Call it just before the launch runs.
 * With `shares_budget`, earlier such launches of the kernel have used up part of a GPU's budget.
 * False if the launch must not run. */
bool profile_launch(const Launch *launch, bool shares_budget, Text *json, Error *error);

#endif
