/* A device: a backend, the ledger above it and, if it is checked, the checker.
 *
 * One thread uses a device at a time; its owner locks. After each call the owner takes what has
 * gathered in `output`, `findings.json`, `gaps.json` and `profiles`. core/lifetime.h opens and
 * closes it.
 */
#ifndef DEVICE_DEVICE_H
#define DEVICE_DEVICE_H

#include "device/finding.h"
#include "device/gap.h"
#include "device/ledger.h"
#include "device/textures.h"

/* Which of a checked device's launches are examined for races, and how far. */
typedef enum { RACES_SAMPLE, RACES_ALL, RACES_OFF } RaceMode;

typedef struct Device {
    Backend *backend;          /* NULL once closed, unless memory is still lent */
    struct Checker *checker;   /* NULL when unchecked or closed */
    struct Replayer *replayer; /* likewise */
    DeviceInfo info;
    char name[24];
    bool checked, closed;
    bool fresh;         /* its allocator and heap are its own */
    bool whole_program; /* it serves the stand-in for libcudart, and not Python */
    RaceMode races;
    bool is_strict;   /* races that are usually harmless are findings too */
    bool is_profiled; /* each checked launch adds a line to `profiles`: see core/profile.h */

    Ledger ledger;
    Textures textures;
    VEC(struct Module *) modules;
    Text output; /* what kernels printed */
    Findings findings;
    GapLog gaps;
    Text profiles;
    Progress progress;

    Error lost;                 /* the first sticky error, if any */
    const char *loss_advice[2]; /* what follows its message: how to go on, and how to avoid it */
    uint64_t first_unawaited; /* the first event that may not have finished: a suspect in a fault */
} Device;

/* The fault that has ended CUDA for this process, or NULL. */
const Error *device_process_loss(void);

/* Every operation starts with the first: it fails on a device that is closed or lost. Each ends
 * with the second when the backend has failed: it notes a sticky error, and returns false. */
bool device_ready(Device *device, Error *error);
bool device_failed(Device *device, Error *error);

/* The handle of the legacy default stream, to the driver and to the runtime alike. */
enum { LEGACY_STREAM = 1 };

/* Waits for another library's `stream`, or with 0 for everything. */
bool device_synchronize(Device *device, uintptr_t stream, Error *error);
bool device_limit(Device *device, Limit limit, bool set, size_t *value, Error *error);
bool device_memory_info(Device *device, size_t *free_bytes, size_t *total_bytes, Error *error);

/* Calls a backend operation that reports through `error`, which is added as its last argument. */
#define DEVICE_CALL(device, error, operation, ...)                                                 \
    ((device)->backend->ops->operation((device)->backend, __VA_ARGS__, error) ||                   \
     device_failed(device, error))

#endif
