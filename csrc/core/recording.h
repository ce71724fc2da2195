/* Recording a checked launch: a replay keeps the values of some of its blocks. */
#ifndef CORE_RECORDING_H
#define CORE_RECORDING_H

#include "device/launch.h"
#include "observe/recorder.h"

/* Start it zeroed, but for the recorder's `wanted`. pycumem/recording.py reads the rest. */
typedef struct {
    Recorder recorder;
    Text json;            /* its outcome, blocks, lines and arrays */
    VEC(uint32_t) arrays; /* for each move, the place of its array among those */
} Recording;

/* Call it just before the launch runs. False if the launch must not run. */
bool recording_make(const Launch *launch, Recording *recording, Error *error);
void recording_free(Recording *recording);

#endif
