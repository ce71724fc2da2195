/* The GPU that the CPU device stands in for: its size, its address map and its limits. */
#ifndef CPU_MODEL_H
#define CPU_MODEL_H

#include "base/backend.h"
#include "base/numbers.h"

/* The instruction set is that of compute capability 8.0. The sizes are an H100's, so that kernels
 * written for large cards run and as many threads compete for the heap. */
enum {
    WARP_SIZE = 32,
    CPU_MULTIPROCESSORS = 132,
    CPU_THREADS_PER_MULTIPROCESSOR = 2048,
    CPU_BLOCKS_PER_MULTIPROCESSOR = 32,
    CPU_MAX_BLOCK_THREADS = 1024,
    CPU_BARRIERS = 16,
    CPU_MAX_SHARED_BYTES = 227 << 10,
    CPU_RESERVED_SHARED_BYTES = 1024, /* lie before a block's first shared variable */
    CPU_CONSTANT_BYTES = 64 << 10,    /* of one module */
    CPU_MAX_LOCAL_BYTES = 512 << 10,  /* of one thread */
};

/* The executor's own limits. What goes past one is refused by name. */
enum {
    CPU_MAX_CALL_DEPTH = 1024,        /* more with a larger stack limit */
    CPU_MAX_OPS = 1 << 21,            /* in a kernel and all that it calls */
    CPU_MAX_LITERALS = 1 << 18,       /* different ones, likewise */
    CPU_MAX_LIVE_REGISTERS = 65536,   /* at one point of one function */
    CPU_MAX_OUTPUT_BYTES = 256 << 20, /* that one launch prints; the rest is dropped */
};
#define CPU_MEMORY_BYTES ((size_t)8 << 30)
#define CPU_MAX_THREAD_STATE_BYTES ((size_t)2 << 30) /* registers and stacks of running threads */

/* Device addresses are the same on every run, and lie where Linux puts nothing of the host's. Each
 * window starts at a multiple of 2^32, so the low half of a generic address is its offset. */
#define CPU_GLOBAL_WINDOW ((Address)0x300000000000)
#define CPU_SHARED_WINDOW ((Address)0x310000000000)
#define CPU_LOCAL_WINDOW ((Address)0x320000000000)
#define CPU_PARAM_WINDOW ((Address)0x330000000000)
#define CPU_WINDOW_BYTES ((Address)1 << 24) /* of the last three */
/* The global window of a replay, which must stay clear of the CPU device that it may mirror. */
#define CPU_REPLAY_WINDOW ((Address)0x340000000000)
#define CPU_REPLAY_WINDOW_BYTES ((Address)1 << 40)

#endif
