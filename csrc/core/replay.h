/* Replaying a checked device's launch on the executor, before the device itself runs it.
 *
 * The replay reads the device's memory as it needs it and writes nothing there, so the launch that
 * follows finds all as it was. It goes through the backend's interface alone: a GPU and the CPU
 * device take the same path. */
#ifndef CORE_REPLAY_H
#define CORE_REPLAY_H

#include "cpu/replayer.h"
#include "device/launch.h"

/* A launch, ready for replayer_run once the request has an observer and a budget. */
typedef struct {
    Replayer *replayer;
    CpuModule *module;
    ReplayRequest request;
} Replay;

/* The replayer lasts until the device closes. */
bool replay_open(Device *device, const BackendOptions *options, Error *error);
void replay_close(Device *device);

/* Waits for the device's earlier work, and loads the kernel's module on first use. */
bool replay_prepare(const Launch *launch, Replay *replay, Error *error);
void replay_unload(Module *module);

/* False if the launch would never end, or the error is not the replay's own. */
bool replay_allows_launch(ReplayOutcome outcome, const Error *error);

/* Opens a JSON object with the launch, and how its replay ended. */
void replay_write_outcome(Text *json, const Launch *launch, ReplayOutcome outcome,
                          const Error *error);
/* Appends the fields of a line, which may be NULL. */
void replay_write_line(Text *json, const Launch *launch, const PtxLocation *line);

#endif
