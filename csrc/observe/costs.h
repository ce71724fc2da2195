/* The observer that counts what each line costs. It keeps only sums, and one request as a sample,
 * so its memory depends on the kernel and not on the launch. */
#ifndef OBSERVE_COSTS_H
#define OBSERVE_COSTS_H

#include "base/vec.h"
#include "cpu/replayer.h"
#include "observe/traffic.h"
#include "observe/watcher.h"

enum { COST_MAX_BUFFERS = 8 };

/* One line's requests of one kind, in one space. */
typedef struct {
    const PtxLocation *line; /* or NULL */
    uint64_t requests, lanes, bytes, transactions, ideal;
    Request sample; /* the first of those that wasted most, and then had most lanes */
    Traffic sample_traffic;
    uint64_t sample_block;
    uint32_t sample_warp;
    Address buffers[COST_MAX_BUFFERS]; /* an address in each of the first that it reached; or 0 */
} CostRow;

/* Memory whose accesses are not counted. */
typedef enum { UNCOUNTED_LOCAL = 1, UNCOUNTED_CONSTANT = 2, UNCOUNTED_TEXTURE = 4 } Uncounted;

typedef struct CostSite CostSite;

/* The parts so far of a request whose lanes are in several buffers. */
typedef struct {
    CostSite *site; /* NULL if there is none */
    uint64_t number, block;
    uint32_t warp;
    Request request;
} Gathered;

/* Start it zeroed. */
typedef struct {
    Watcher watcher;
    ObserverOps operations;
    ObservedLaunch launch;
    Arena arena;
    CostSite **sites; /* two for each instruction: in global and in shared memory */
    Gathered gathered[2];

    VEC(CostRow *) rows;
    uint64_t blocks; /* that have ended */
    unsigned uncounted;
} Costs;

ReplayOutcome costs_run(Costs *costs, Replayer *replayer, CpuModule *module, ReplayRequest request,
                        Error *error);
void costs_free(Costs *costs);

#endif
