/* Observers watch a replay: a launch of the plain kernel that leaves no trace (see replayer.h).
 *
 * They are told of what a warp does, one instruction at a time and in the order of execution. Only
 * a kernel that was decoded for a replay calls them, so other launches pay nothing.
 */
#ifndef CPU_OBSERVER_H
#define CPU_OBSERVER_H

#include "base/number_map.h"
#include "cpu/lanes.h"
#include "ptx/ptx.h"

/* A __shared__ variable. All dynamic ones have the same offset, and their size is the launch's. */
typedef struct {
    const PtxVariable *variable;
    uint32_t offset;
} SharedVariable;

typedef struct {
    LaunchShape shape;
    uint32_t block_warps, shared_bytes;
    PTX_LIST(const PtxStatement *const) instructions; /* its accesses, fences and barriers */
    PTX_LIST(const SharedVariable) shared;
} ObservedLaunch;

typedef struct {
    uint32_t serial; /* how many blocks started before it; see observed_block_index */
    uint64_t number; /* within the grid, x fastest */
    bool has_labels; /* the observer sets this as the block begins: see Label */
    /* The observer's own, at first NULL. Once the block has ended, a later one inherits it. */
    void *state;
} ObservedBlock;

/* Where a byte of a value came from, in the observer's own terms; 0 if from nothing that it has
 * labelled. In a block that has labels, the executor hands them on as values are computed. */
typedef uint32_t Label;

/* Some lanes of one warp, at one instruction. */
typedef struct {
    ObservedBlock *block;
    uint32_t warp; /* within its block */
    Lanes lanes;
    Lanes live;           /* those of the warp that have not exited */
    Lanes strayed;        /* those that have made an invalid access, which was skipped */
    uint32_t instruction; /* its place in ObservedLaunch.instructions, if it has one */
    const PtxStatement *statement;
    /* The user's line: in a header's function, that of the call. NULL if there is none. */
    const PtxLocation *line;
    struct Warp *running; /* these two are for the functions below */
    const struct Op *op;
} WarpEvent;

/* A load, store or atomic that is about to happen, for its lanes that are in one buffer. */
typedef struct {
    WarpEvent at;
    PtxSpace space; /* PTX_SHARED, or else PTX_GLOBAL */
    bool writes;    /* an instruction that copies makes both kinds of access */
    bool is_constant;
    uint32_t size;    /* the bytes of one lane */
    uint64_t request; /* the same for all parts of one access of a warp, */
    Lanes asked;      /* and the lanes of all those parts, and of invalid accesses */
    Address buffer;   /* tells allocations apart; 0 in shared memory */
    /* A lane's address is `base` plus its offset, and `memory` holds what is at `base`. */
    Address base;
    const char *memory;
    uint32_t lowest, highest; /* among the offsets of `at.lanes` */
    uint32_t offsets[WARP_SIZE];
} AccessEvent;

/* Lanes have come to one of a block's barriers. */
typedef struct {
    WarpEvent at;
    uint32_t id;
    uint32_t threads; /* that it expects, or 0 for the whole block */
    bool waits;       /* it is not a mere `bar.arrive` */
    bool is_stuck;    /* told again because the block has deadlocked */
} BarrierEvent;

/* Lanes have met all those that they name in a shuffle, a vote, a match or __syncwarp. With every
 * lane present and named, a shuffle may go untold. */
typedef struct {
    WarpEvent at;
    const Lanes *masks;     /* for each lane that has come, here or at another instruction */
    const uint8_t *sources; /* of a shuffle, the lane that each reads; else NULL */
    Lanes absent;           /* where a warp works on a tile, the lanes that it does without */
    Lanes dissenting;       /* those that name another tile than the first of `at` does */
    bool synchronises;      /* it is __syncwarp */
    bool is_stuck;          /* they have not met and never will: the block has deadlocked */
} MeetingEvent;

/* The executor carries out an asynchronous copy at once, as a load and a store. This says when a
 * program may count on that. */
typedef struct {
    WarpEvent at;
    enum {
        COPIES_COMMITTED, /* those that the lanes have started become a group */
        COPIES_AWAITED,   /* all of their groups but the latest `groups_left` */
        COPIES_ALL_AWAITED,
    } kind;
    uint64_t groups_left;
} CopiesEvent;

/* What one lane has done at an mbarrier, besides its access to it. */
typedef struct {
    WarpEvent at;
    uint32_t barrier;   /* its address in shared memory */
    bool brings_copies; /* the phase will last until the lane's copies are done */
    bool arrives, ends_phase;
    bool passes; /* it has seen that a phase is over */
    /* Only if the block has deadlocked: */
    uint32_t missing, expected; /* the arrivals that the phase lacks, and all that it takes */
    bool is_broken;             /* or else the barrier is no longer set up */
} MbarrierEvent;

typedef struct Observer Observer;

typedef struct {
    void (*launch_began)(Observer *self, const ObservedLaunch *launch);
    void (*block_began)(Observer *self, ObservedBlock *block);
    void (*block_ended)(Observer *self, ObservedBlock *block);
    void (*access)(Observer *self, const AccessEvent *event);
    void (*fence)(Observer *self, const WarpEvent *event);
    void (*barrier)(Observer *self, const BarrierEvent *event);
    /* The barrier is complete and lets the `waiting` warps go on. `live` have not exited. */
    void (*barrier_passed)(Observer *self, ObservedBlock *block, uint32_t id, uint32_t waiting,
                           uint32_t live);
    void (*meeting)(Observer *self, const MeetingEvent *event);
    void (*copies)(Observer *self, const CopiesEvent *event);
    void (*mbarrier)(Observer *self, const MbarrierEvent *event);
    /* A kernel's malloc has handed out these bytes. */
    void (*allocated)(Observer *self, Address start, size_t size);
    /* The lanes are about to call free. */
    void (*freeing)(Observer *self, const WarpEvent *event);
    /* A value with this tag has reached memory, an address or a branch; see observed_mark. */
    void (*mark_used)(Observer *self, const WarpEvent *event, uint32_t tag);
    /* The lanes are about to run one of Observer.taps; see observed_input. */
    void (*tapped)(Observer *self, const WarpEvent *event);
    /* The label of what is computed from two others, which differ and are not 0. */
    Label (*join)(Observer *self, Label a, Label b);
} ObserverOps;

/* Operations that do nothing, for an observer to start from. The last three are NULL. */
extern const ObserverOps observer_idle;

struct Observer {
    const ObserverOps *ops;
    uint64_t work; /* it adds its own, in units of one op, and that counts against the budget */
    uint64_t work_done; /* by the whole replay so far, for it to read */
    bool wants_stop;    /* it sets this to end the replay */
    /* Arithmetic that it wants to be told of, by statement: NULL, or set as a launch begins. */
    const NumberMap *taps;
};

/* The numbers of the blocks that start first, ascending. The rest follow in order. */
typedef PTX_LIST(const uint64_t) Leaders;

/* Which block starts after `serial` others, in a replay that names no leaders. It may be cut short,
 * so those that say most about the rest come early: the first, its neighbour in each dimension, and
 * the last two. */
Dim3 observed_block_index(Dim3 grid, uint64_t serial);

/* The `size` bytes that a lane is about to store, or that it expects in a compare-and-swap. */
void observed_operand(const AccessEvent *event, unsigned lane, void *bytes);

/* One of the values that a lane is about to load or store. */
typedef struct {
    uint32_t offset, size; /* within the lane's access */
    uint64_t bits;
    Label *labels; /* one for each byte. Those of a load are 0, and the observer's to set */
} MovedValue;
enum { MAX_MOVED_VALUES = 4 };

/* In a block that has labels: lists them, and returns their number, which is 0 after a failure. An
 * atomic has its result, with no labels if that is dropped, and then its operand; but no bits. */
unsigned observed_values(const AccessEvent *event, unsigned lane, MovedValue *values);

/* What a lane's atomic makes of `old`, and whether that is computed from it or replaces it. */
typedef struct {
    uint64_t bits;
    bool takes_old, takes_operand;
} Update;
Update observed_update(const AccessEvent *event, unsigned lane, uint64_t old);

/* The first input of the event's instruction. */
uint64_t observed_input(const WarpEvent *event, unsigned lane);

/* What does not count as using a marked value. Each takes in the one before it. */
typedef enum {
    MARK_PASSES_ARITHMETIC,
    MARK_PASSES_SHUFFLES,
    MARK_PASSES_FORMULAS, /* a warp's reduction, and a branch between two computations */
} MarkReach;

/* Marks the result of the event's load or shuffle in `lanes`. What is computed from a marked value
 * is marked too. */
void observed_mark(const WarpEvent *event, Lanes lanes, uint32_t tag, MarkReach reach);

#endif
