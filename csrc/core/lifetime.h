/* Opening and closing a device. */
#ifndef CORE_LIFETIME_H
#define CORE_LIFETIME_H

#include "device/device.h"

typedef struct {
    /* "cuda", "cuda:N" or "cpu"; NULL for $PYCUMEM_DEVICE, else a GPU, else the CPU. */
    const char *name;
    bool check, fresh;
    bool whole_program; /* advice is to speak of CUDA C and `run`, not of Python */
    size_t heap_size;   /* 0 for the default */
    double timeout;     /* 0 for none */
    RaceMode races;
    bool strict;       /* report the idioms that are usually harmless, too */
    bool is_profiled;  /* as in Device */
    bool is_scheduled; /* these three as in BackendOptions */
    uint64_t schedule;
    uint32_t threads;
    bool (*interrupted)(void *context); /* as in BackendOptions */
    ProgressListener *on_progress;      /* or NULL */
    void *context;                      /* for both */
} DeviceOptions;

/* Whether `name`, as in DeviceOptions, is well formed. That needs no driver. */
bool device_check_name(const char *name, Error *error);

/* "sample", "all" or "off". */
bool device_parse_races(const char *name, RaceMode *mode, Error *error);
const char *device_races_name(RaceMode mode);

Device *device_open(const DeviceOptions *options, Error *error);

/* Frees every allocation and module. What has borrowers stays, and the backend with it, until this
 * is called again without them. The ledger stays readable until device_free. */
void device_close(Device *device, Site site);
void device_free(Device *device);

#endif
