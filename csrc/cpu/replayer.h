/* Replaying another device's launch on an executor of its own, for an observer to watch.
 *
 * The kernel sees that device's memory at that device's addresses, and its writes stay private. It
 * prints nothing, and allocates from a heap that lasts for the one launch. An invalid access is
 * skipped and a failed assertion ends its thread, as under the checker.
 */
#ifndef CPU_REPLAYER_H
#define CPU_REPLAYER_H

#include "cpu/observer.h"

/* The memory of the device that is replayed. */
typedef struct {
    /* The allocation around `address`. False if there is none. */
    bool (*locate)(void *context, Address address, Address *start, size_t *size);
    bool (*read)(void *context, void *target, Address source, size_t size, Error *error);
    void *context;
} MemorySource;

/* Where that device has a module's variables and functions: by their indexes, 0 for none. */
typedef struct {
    const Address *variables;
    const Address *functions; /* NULL if no function's address is taken */
} Placement;

/* Work is counted in ops, with weights for what is slower. Past `soft` no block starts, and the
 * replay stops once two have ended. At `hard` it stops in any case. */
typedef struct {
    uint64_t soft, hard;
} ReplayBudget;

typedef struct {
    const PtxFunction *kernel;
    LaunchShape shape;
    const void *arguments;
    size_t heap_bytes, stack_bytes;
    Observer *observer;
    ReplayBudget budget;
    const Leaders *leaders; /* or NULL: see observed_block_index */
    bool moves_nothing;     /* accesses are told, but only those of parameters are carried out */
} ReplayRequest;

typedef enum {
    REPLAY_WHOLE,
    REPLAY_OVER_BUDGET,
    REPLAY_STOPPED, /* by its observer */
    REPLAY_FAULTED, /* it could not get past a fault, such as a stack overflow */
    /* For the rest, the error says more. */
    REPLAY_DEADLOCKED,
    REPLAY_FAILED, /* for a reason outside the kernel */
} ReplayEnd;

typedef struct {
    ReplayEnd end;
    uint64_t work;
    bool has_skipped; /* an invalid access, a trap or a failed assertion */
} ReplayOutcome;

typedef struct Replayer Replayer;
typedef struct CpuModule CpuModule;

/* Of the options, it takes the timeout, the way to interrupt, the progress and the textures. */
Replayer *replayer_open(const BackendOptions *options, const MemorySource *source, Error *error);
void replayer_close(Replayer *replayer); /* after its modules are unloaded */

/* `ptx` and the placement's tables must outlive the module. */
CpuModule *replayer_load(Replayer *replayer, const PtxModule *ptx, const Placement *placement,
                         Error *error);
void replayer_unload(Replayer *replayer, CpuModule *module);

/* Where a replay has a __constant__ variable, which is not where the device has it. */
Address replayer_constant(const CpuModule *module, const PtxVariable *variable);

ReplayOutcome replayer_run(Replayer *replayer, CpuModule *module, const ReplayRequest *request,
                           Error *error);

#endif
