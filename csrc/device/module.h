/* A module is a program loaded on one device, which owns it. core/module.h does the loading. */
#ifndef DEVICE_MODULE_H
#define DEVICE_MODULE_H

#include "code/program.h"
#include "code/ptxas.h"
#include "device/device.h"

typedef struct Module Module;

/* An Entry of a program, ready to launch on one device. */
typedef struct {
    Module *module;
    const Entry *entry;  /* NULL until the kernel is first wanted */
    const char *name;    /* lasts as long as the ledger */
    BackendKernel plain; /* the kernel as it was written */
    bool uses_heap;
    bool publishes;     /* it has a fence or a strong write whose scope takes in the host */
    bool was_assembled; /* these two are assembly.c's */
    Assembly assembly;
    uint64_t profiled_work; /* core/profile.c's */
    void *checked;          /* the checker's */
    void *examined;         /* core/examine.c's */
} Kernel;

struct Module {
    Device *device;
    Program *program;
    void *handle;
    Module *parent;         /* the module of the program's parent */
    Kernel *kernels;        /* one for each of the program's entries */
    Allocation **variables; /* and for each of its variables; NULL if the device dropped it */
    void *replayed;         /* core/replay.c's */
};

#endif
