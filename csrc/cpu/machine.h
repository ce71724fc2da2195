/* The state of a running launch: a grid of blocks, of warps, of strands.
 *
 * A strand is those lanes of a warp that are at the same op of the same call. One strand of one
 * warp runs at a time, and the others are parked. Nothing in a block depends on the host's clock,
 * so it takes the same course on every run. crew.h says how several may run at once.
 */
#ifndef CPU_MACHINE_H
#define CPU_MACHINE_H

#include "cpu/heap.h"
#include "cpu/program.h"

/* What outlasts a launch. */
typedef struct {
    BackendOptions options;
    Memory memory;
    Heap heap;
    size_t stack_bytes;
    uint64_t clock; /* the work of earlier launches, which stands for cycles and nanoseconds */
    uint32_t threads_used; /* by the last */
    uint64_t launches;     /* so far, for %gridid */
} Machine;

/* One call, shared by the lanes that made it together. */
typedef struct Frame {
    struct Frame *caller; /* or the next spare frame */
    const Routine *routine;
    const Op *call;
    Lanes lanes; /* that have neither returned nor exited */
    uint32_t depth, local_start;
    _Alignas(ROW_ALIGNMENT) char registers[];
} Frame;

typedef enum {
    STRAND_READY,
    STRAND_YIELDED,       /* ready again on the warp's next turn */
    STRAND_AT_COLLECTIVE, /* waits for other lanes */
    STRAND_AT_BARRIER,    /* waits for other warps */
} StrandState;

typedef struct {
    const Op *op; /* the one that it runs next, or waits at */
    Frame *frame;
    Lanes lanes;
    uint8_t state;   /* a StrandState */
    uint8_t barrier; /* the number of the one that it waits at */
} Strand;

typedef struct Block Block;
typedef struct Grid Grid;
typedef struct Mark Mark;
typedef struct Observation Observation;
typedef struct Stage Stage;
typedef struct Sums Sums;
typedef struct Worker Worker;

struct Warp {
    char *banks[BANK_COUNT];
    Lanes live;                   /* the lanes that have not exited */
    Lanes active;                 /* the running strand, */
    Frame *frame;                 /* and its call */
    Lanes at_collective;          /* the lanes of its strands that are STRAND_AT_COLLECTIVE */
    int64_t fuel;                 /* ops that it may run before a strand must yield */
    uint64_t polled, last_polled; /* see warp_note_poll */
    char *local;                  /* each lane's stack, `local_bytes` apart */
    uint32_t local_bytes;
    uint32_t index;
    Block *block;
    Grid *grid;
    Stage *stage;         /* NULL until it works on a tile: see stage.h */
    Lanes strayed;        /* in a replay: see WarpEvent */
    Lanes tested_in_vain; /* in a replay: see mbarrier.c */
    Mark *marks;          /* in a replay: see marks.c */
    uint32_t mark_count;
    uint32_t strand_count;
    Strand strands[WARP_SIZE];
};

/* One of a block's barriers, since it last let warps pass. */
typedef struct {
    uint32_t arrived, waiting; /* sets of warps */
    uint32_t threads, expected_threads;
    uint32_t votes, votes_for;
} Barrier;

struct Block {
    Block *next;
    ObservedBlock observed;
    char *shared;
    uint32_t live, runnable, unstarted; /* sets of warps */
    uint32_t barriers_in_use;
    uint32_t vain_tests; /* in a replay: see mbarrier.c */
    uint64_t mbarriers;  /* that it has set up, each as a bit that its address picks */
    Barrier barriers[CPU_BARRIERS];
    Warp warps[];
};

/* A launch, or the part of it that one worker of a crew runs. */
struct Grid {
    Machine *machine;
    const DecodedKernel *program;
    LaunchValues *values;
    uint32_t argument_bytes, shared_bytes, block_threads, block_warps;
    bool stopped; /* and `error` says why */
    bool is_cooperative;
    bool is_cut_short; /* by its timeout, by the caller, or by a lower block's failure */
    Error *error;
    Observation *observation;    /* NULL unless this is a replay */
    uint64_t draws;              /* of a schedule's numbers, so far */
    const Warp *running;         /* the last that had a turn */
    size_t output_limit;         /* the length of the output at which printing ends */
    int64_t deadline, next_poll; /* in nanoseconds of the host's clock */
    uint64_t work;               /* roughly, in ops */
    uint32_t threads_used;

    Worker *worker;       /* NULL outside a crew */
    bool has_company;     /* other workers may be running */
    uint64_t next_review; /* the work at which crew_review is due */
    Sums *sums;           /* NULL unless it holds some back: see sums.h */
    struct {
        uint64_t work, hash;
    } last_look; /* stall.c's */

    uint64_t block_count, blocks_ended;
    uint64_t blocks_started; /* in a crew, the number of its next block */
    uint64_t batch_end;      /* the number of the first block that is not for it to start */
    Dim3 next_block;
    uint32_t first_multiprocessor, multiprocessor_step; /* it has these to itself */
    uint32_t multiprocessor_turns, blocks_per_multiprocessor;
    uint8_t residents[CPU_MULTIPROCESSORS]; /* blocks on each */
    Block *spare_blocks;
    Frame **spare_frames; /* by Routine.index */
    VEC(void *) allocations;
    size_t allocated_bytes;
    _Alignas(ROW_ALIGNMENT) uint64_t scratch[WARP_SIZE]; /* a row for any op to use */
};

/* grid.c */
/* Whether a block's shared memory is within the limit. */
bool grid_fits(const DecodedKernel *program, LaunchShape shape, Error *error);
bool grid_run(Machine *machine, const DecodedKernel *program, const BackendLaunch *launch,
              Observation *observation, Error *error);
/* Cleared memory that lasts as long as the launch. NULL stops the launch. */
void *grid_allocate(Grid *grid, size_t size);
/* Stops the launch because the host is out of memory. */
void grid_lack_memory(Grid *grid);
/* Stops the launch if its time is up or the caller asks for that. */
void grid_watch_clock(Grid *grid);
/* For crew.c. Whether grid_watch_clock has anything to do; the steps of grid_run; and the line of a
 * grid that was cut short. */
bool grid_is_due(const Grid *grid);
bool grid_prepare(Grid *grid);
void grid_run_blocks(Grid *grid);
void grid_free(Grid *grid);
void grid_name_line(const Grid *grid, Error *error);

/* stall.c: for a block that has yielded. True once it is seen to make no headway. */
bool stall_detect(Grid *grid, const Block *block);

/* warp.c */
void warp_start(Warp *warp);
/* Runs it until every strand has exited, yielded or come to wait. True if any yielded. */
bool warp_take_turn(Warp *warp);

/* Lets `lanes` go on from the next op on the warp's next turn. Returns NULL. */
const Op *warp_yield(Warp *warp, const Op *op, Lanes lanes);
/* Stops the launch with the GPU's status, naming the thread and the place. Returns NULL. */
const Op *warp_fault(Warp *warp, const Op *op, unsigned lane, Status status, const char *format,
                     ...) PRINTF_LIKE(5);
/* Adds to the error where a warp that has been stopped was, as far as lines are known. */
void warp_name_line(const Warp *warp, Error *error);
/* Computes an op's `rows`. */
const Op *warp_run_rows(Warp *warp, const Op *op, Lanes lanes);
/* Charges for work. True if the running strand has had its share and should yield. */
bool warp_spend(Warp *warp, int64_t ops);

/* call.c: a frame for `lanes`, its stack at or above `local_start`. NULL stops the launch. */
Frame *call_enter(Warp *warp, const Op *call, const Routine *routine, Lanes lanes,
                  uint64_t local_start);

/* The handler that ends lanes. */
const Op *call_exit(Warp *warp, const Op *op, Lanes lanes);

/* collective.c: completes the shuffles, votes and matches whose lanes have all arrived. */
void collective_release(Warp *warp);
/* For a replay: the handler in front of these, and the event for lanes that wait for ever. */
const Op *collective_run_observed(Warp *warp, const Op *op, Lanes lanes);
void collective_tell_stuck(Warp *warp, const Op *op, Lanes lanes);

/* barrier.c: for a warp that has nothing left to run. Counts it at its barrier, or as exited. */
void barrier_settle(Warp *warp);
/* The operands of a barrier's op, with `at` left empty. */
BarrierEvent barrier_describe(const Warp *warp, const Op *op, Lanes lanes);

/* schedule.c */
bool schedule_interpose(DecodedKernel *program);
/* Those of the block's runnable warps that run on this turn, which may be none. */
uint32_t schedule_choose_warps(Grid *grid, const Block *block);

/* The valid addresses around one. `size` is 0 if there are none. */
typedef struct {
    PtxSpace space;
    Address start;
    uint64_t size;
    char *host;
    const Region *region; /* of global memory, even one that may not be written */
} AccessWindow;

/* access.c: finds where the host keeps each lane's target of an atomic op. False after a fault. */
bool access_resolve(Warp *warp, const Op *op, Lanes lanes, char *hosts[WARP_SIZE]);
AccessWindow access_window(const Warp *warp, const Op *op, Address address);
/* The address that a memory op names for `lane`. It is the op's first input. */
Address access_address(const Warp *warp, const Op *op, unsigned lane);
bool access_is_global(const Op *op, Address address);
/* The handler for a load, or with no outputs a store, of values of 1, 2, 4 or 8 bytes. */
Handler *access_handler(const Op *op, int variant);
/* Copies from a generic address of any alignment. False after a fault. */
bool access_read(Warp *warp, const Op *op, unsigned lane, Address address, size_t size,
                 void *bytes);

static inline void *warp_row(const Warp *warp, Slot slot) {
    return warp->banks[slot_bank(slot)] + slot_offset(slot);
}

static inline uint64_t warp_get(const Warp *warp, Slot slot, unsigned lane) {
    return row_get(warp_row(warp, slot), slot_kind(slot), lane);
}

static inline void warp_set(const Warp *warp, Slot slot, unsigned lane, uint64_t value) {
    row_set(warp_row(warp, slot), slot_kind(slot), lane, value);
}

static inline void warp_set_lanes(const Warp *warp, Slot slot, Lanes lanes, uint64_t value) {
    void *row = warp_row(warp, slot);
    if (slot_kind(slot) == ROW_PREDICATE)
        *(Lanes *)row = value ? *(Lanes *)row | lanes : *(Lanes *)row & ~lanes;
    else if (slot_kind(slot) == ROW_32 && lanes == ALL_LANES)
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) ((uint32_t *)row)[lane] = (uint32_t)value;
    else
        EACH_BIT(lane, lanes) warp_set(warp, slot, lane, value);
}

static inline WarpValues *warp_values(const Warp *warp) {
    return (WarpValues *)warp->banks[BANK_WARP];
}

/* No lane is in two strands, so there is always room. */
static inline void warp_park(Warp *warp, Strand strand) {
    if (strand.lanes) warp->strands[warp->strand_count++] = strand;
}

/* Ends the running strand at `op`. Its lanes other than `lanes` go on from the next op. */
static inline void warp_divert(Warp *warp, const Op *op, Lanes lanes) {
    warp_park(warp, (Strand){op + 1, warp->frame, warp->active & ~lanes, .state = STRAND_READY});
}

/* Makes slots name the registers of `frame`. */
static inline void warp_use_frame(Warp *warp, Frame *frame) {
    warp->frame = frame;
    warp->banks[BANK_FRAME] = frame->registers;
}

/* Notes a look at memory that another thread may change. A loop that sees the same things twice
 * running is waiting for someone, and yields at once rather than burn its fuel. */
static inline void warp_note_poll(Warp *warp, Address address, uint64_t value) {
    warp->polled = ((warp->polled + address) * 0x9e3779b97f4a7c15 + value) * 2 + 1;
}

/* For an op of the frame's routine. */
static inline const OpNote *frame_note(const Frame *frame, const Op *op) {
    return &frame->routine->notes[op - frame->routine->ops.items];
}

#endif
