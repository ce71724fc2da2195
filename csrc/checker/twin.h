/* A kernel's checked twin, which is made at its first checked launch. */
#ifndef CHECKER_TWIN_H
#define CHECKER_TWIN_H

#include "checker/heap.h"
#include "checker/stack_room.h"

/* What the source says that an object is an array of, as in CheckObject. */
typedef struct {
    uint8_t number_size;
    uint16_t struct_size;
} Content;

/* What a general twin keeps for proofs.c and lean.c. Times are in nanoseconds. */
typedef struct {
    ReachPlan *plan;
    uint8_t *latest;   /* the CheckProofs of the launch in hand */
    struct Twin *lean; /* linked by `next` */
    uint32_t surveys;
    uint64_t survey_time, launch_time, making_time; /* each of the last */
    uint64_t time_lost; /* in launches that a new lean twin would have served better */
} Proving;

/* The checked form of a kernel. It hangs off Kernel.checked. A general one tests every access. It
 * has lean ones, each of which leaves out the tests that some launch has proven to be needless. */
typedef struct Twin {
    CheckedPtx code; /* without its text, once that is loaded */
    void *module;    /* NULL until then */
    Proving proving;
    const uint8_t *proofs; /* that a lean one rests on */
    BackendKernel kernel;
    Allocation **variables;   /* by id; NULL for an object that is no variable */
    Element *pointees;        /* by parameter: the struct or the rows that it points to, if known */
    Content *contents;        /* by id */
    bool has_carried_nothing; /* its last launch stored no unwritten bytes in global memory */
    Address functions;        /* as in CheckHeader */
    uint32_t first_place;     /* as in CheckLaunch */
    TwinStack stack;
    uint32_t threads;   /* that a multiprocessor can hold of it, at least */
    bool spills;        /* it is for launches whose shared memory leaves no room for its cells */
    bool leaves_tracks; /* it is for launches whose footprint is wanted */
    struct Twin *next;  /* of the same kernel, for launches that this one does not suit */
} Twin;

/* What making any twin takes. */
typedef struct {
    Device *device;
    HeapBooks *heap;
    bool proves;        /* unless PYCUMEM_PROOFS is "off" */
    PtxModule *runtime; /* cukernels/checker/runtime.cu, parsed on first use */
} TwinMaker;

/* The general twin for this launch. NULL, with the error set, if the kernel cannot be checked. */
Twin *twin_for(TwinMaker *maker, const Launch *launch, Error *error);
/* Gives it a lean one, for these proofs, that is loaded. */
Twin *twin_make_lean(TwinMaker *maker, const Launch *launch, Twin *general, const uint8_t *proofs,
                     Error *error);
/* Loads one that has no `module` yet. */
bool twin_load(TwinMaker *maker, const Launch *launch, Twin *twin, Error *error);
void twin_free(Backend *backend, Twin *twin); /* takes NULL */

/* A block's shared memory: the user's bytes, where their cells start, and the cells' size. */
typedef struct {
    uint32_t used, cells, cell_bytes;
} SharedLayout;
SharedLayout twin_shared_layout(const Twin *twin, uint32_t dynamic_bytes);

#endif
