/* Running a launch. Blocks start in order, and each runs to its end unless one of its warps yields.
 * Such a block stays resident and takes turns with later ones, up to as many as a GPU would hold.
 * So a plain kernel needs the memory of one block, while blocks that wait for each other, or hold
 * heap memory, are in flight together. A launch whose blocks are independent goes to a crew. */
#include <fenv.h>

#include "base/clock.h"
#include "base/shape.h"
#include "cpu/crew.h"
#include "cpu/observed.h"

enum { ROUNDS_BETWEEN_TESTS = 8 }; /* of an mbarrier, by a warp that sleeps in between */
enum { WORK_OF_TURN = 16 };        /* in a replay */
enum { SHARED_STEP = 128, POLL_NANOSECONDS = 20 * MILLISECOND };

/* The blocks that have yielded, in the order of their next turns. */
typedef struct {
    Block *first, **end;
    uint32_t count;
} Residents;

void *grid_allocate(Grid *grid, size_t size) {
    char *memory = NULL;
    if (size > CPU_MAX_THREAD_STATE_BYTES - grid->allocated_bytes)
        error_cuda(grid->error, STATUS_LAUNCH_OUT_OF_RESOURCES,
                   "the registers and stacks of the running threads pass the CPU device's limit of "
                   "%zu GiB",
                   CPU_MAX_THREAD_STATE_BYTES >> 30);
    else if (!VEC_RESERVE(&grid->allocations, grid->allocations.count + 1) ||
             !(memory = calloc(1, size + ROW_ALIGNMENT)))
        error_no_memory(grid->error);
    if (!memory) {
        grid->stopped = true;
        return NULL;
    }
    grid->allocations.items[grid->allocations.count++] = memory;
    grid->allocated_bytes += size;
    return memory + ROW_ALIGNMENT - (uintptr_t)memory % ROW_ALIGNMENT;
}

void grid_lack_memory(Grid *grid) {
    error_no_memory(grid->error);
    grid->stopped = true;
}

bool grid_is_due(const Grid *grid) {
    int64_t now = clock_nanoseconds(CLOCK_MONOTONIC_COARSE);
    return now >= grid->deadline || now >= grid->next_poll;
}

void grid_watch_clock(Grid *grid) {
    if (grid->worker) return crew_watch(grid);
    const BackendOptions *options = &grid->machine->options;
    int64_t now = clock_nanoseconds(CLOCK_MONOTONIC_COARSE);
    if (grid->stopped) return;
    if (now >= grid->deadline) {
        error_set(grid->error, ERROR_TIME_LIMIT, "the kernel was stopped at its timeout of %g s",
                  options->timeout);
        grid->stopped = grid->is_cut_short = true;
    } else if (now >= grid->next_poll) {
        grid->next_poll = now + POLL_NANOSECONDS;
        if (options->progress)
            progress_count(options->progress, grid->observation != NULL, grid->blocks_ended,
                           grid->block_count);
        grid->stopped = options->interrupted && options->interrupted(options->context);
        grid->is_cut_short = grid->stopped;
        if (grid->stopped) error_set(grid->error, ERROR_INTERRUPTED, "the kernel was interrupted");
    }
}

/* Steps to the next index within `size`, x fastest. */
static void advance(Dim3 *index, Dim3 size) {
    if (++index->x < size.x) return;
    index->x = 0;
    if (++index->y < size.y) return;
    index->y = 0;
    index->z++;
}

static bool make_warp(Grid *grid, Block *block, uint32_t index, Dim3 *thread) {
    WarpValues *values =
        grid_allocate(grid, sizeof *values + grid->program->transfer_rows * row_bytes(ROW_64));
    if (!values) return false;
    values->warp = index;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++, advance(thread, grid->values->block)) {
        values->thread[0][lane] = thread->x;
        values->thread[1][lane] = thread->y;
        values->thread[2][lane] = thread->z;
    }
    Warp *warp = &block->warps[index];
    warp->banks[BANK_LITERAL] = grid->program->literals;
    warp->banks[BANK_WARP] = (char *)values;
    warp->banks[BANK_LAUNCH] = (char *)grid->values;
    warp->index = index;
    warp->block = block;
    warp->grid = grid;
    return true;
}

static Block *make_block(Grid *grid) {
    Block *block = grid_allocate(grid, sizeof *block + grid->block_warps * sizeof(Warp));
    if (!block || !(block->shared = grid_allocate(grid, grid->shared_bytes))) return NULL;
    Dim3 thread = {0};
    for (uint32_t index = 0; index < grid->block_warps; index++)
        if (!make_warp(grid, block, index, &thread)) return NULL;
    return block;
}

static uint32_t own_multiprocessors(const Grid *grid) {
    return (CPU_MULTIPROCESSORS - 1 - grid->first_multiprocessor) / grid->multiprocessor_step + 1;
}

/* The next in turn that has room. A worker's blocks cannot tell, so it keeps to its first. */
static uint32_t take_multiprocessor(Grid *grid) {
    for (uint32_t next = grid->first_multiprocessor;; next += grid->multiprocessor_step) {
        if (!grid->worker) next = grid->multiprocessor_turns++ % CPU_MULTIPROCESSORS;
        if (grid->residents[next] >= grid->blocks_per_multiprocessor) continue;
        grid->residents[next]++;
        return next;
    }
}

/* As on a GPU, a block finds what an earlier one left in shared and local memory. */
static Block *start_block(Grid *grid) {
    Block *block = grid->spare_blocks ? grid->spare_blocks : make_block(grid);
    if (!block) return NULL;
    grid->spare_blocks = block->next;
    block->live = block->runnable = block->unstarted = (uint32_t)((1ull << grid->block_warps) - 1);
    EACH_BIT(id, block->barriers_in_use) block->barriers[id] = (Barrier){0};
    block->barriers_in_use = block->vain_tests = 0;
    block->mbarriers = 0;
    block->observed.serial = (uint32_t)grid->blocks_started;
    if (grid->observation) observed_block_began(grid, block);
    uint32_t multiprocessor = take_multiprocessor(grid);
    for (uint32_t index = 0; index < grid->block_warps; index++) {
        WarpValues *values = warp_values(&block->warps[index]);
        memcpy(values->block, &grid->next_block, sizeof values->block);
        values->multiprocessor = multiprocessor;
    }
    advance(&grid->next_block, grid->values->grid);
    grid->blocks_started++;
    return block;
}

/* A GPU would hang here, so this is reported as a timeout is, and the device stays usable. */
static void report_deadlock(Grid *grid, Block *block) {
    Warp *warp = &block->warps[first_lane(block->live)];
    const Strand *strand = warp->strands;
    if (grid->observation) observed_deadlock(block);
    warp_fault(warp, strand->op, first_lane(strand->lanes), STATUS_SUCCESS,
               "deadlock: this %s can never complete, since the threads that it waits for are "
               "waiting elsewhere or do not exist",
               strand->state == STRAND_AT_BARRIER ? "barrier" : "warp-wide operation");
    grid->error->kind = ERROR_TIME_LIMIT;
}

/* True if the warp yielded. */
static bool run_warp(Block *block, uint32_t index) {
    Warp *warp = &block->warps[index];
    if (block->unstarted >> index & 1) warp_start(warp);
    block->unstarted &= ~(1u << index);
    if (warp->grid->observation) observed_charge(warp, WORK_OF_TURN);
    warp->grid->running = warp;
    bool has_yielded = warp_take_turn(warp);
    if (warp->grid->work >= warp->grid->next_review) crew_review(warp->grid);
    if (has_yielded || warp->grid->stopped) return true;
    block->runnable &= ~(1u << index);
    barrier_settle(warp);
    return false;
}

/* Gives the block a turn, then adds it to the residents or, if it has ended, to the spares. In a
 * replay the turn lasts while it only waits at an mbarrier, where no other block can help. */
static void run_block(Grid *grid, Block *block, Residents *residents) {
    bool is_scheduled = grid->machine->options.is_scheduled;
    unsigned patience = 0;
    for (bool yielded = false; block->runnable && !yielded; grid_watch_clock(grid)) {
        uint32_t chosen = is_scheduled ? schedule_choose_warps(grid, block) : block->runnable;
        uint32_t vain_tests = block->vain_tests;
        yielded = is_scheduled;
        EACH_BIT(index, chosen)
            if (grid->stopped || run_warp(block, index)) yielded = true;
        if (block->vain_tests != vain_tests)
            patience = block->vain_tests > vain_tests ? ROUNDS_BETWEEN_TESTS : 0;
        if (patience && patience-- && !grid->stopped) yielded = false;
        if (yielded && grid->worker && !grid->stopped) yielded = crew_sets_aside(grid, block);
    }
    if (block->live && !block->runnable && !grid->stopped) report_deadlock(grid, block);
    if (block->live) {
        block->next = NULL;
        *residents->end = block;
        residents->end = &block->next;
        residents->count++;
    } else {
        grid->blocks_ended++;
        if (grid->observation)
            observer_of(grid)->ops->block_ended(observer_of(grid), &block->observed);
        grid->residents[warp_values(block->warps)->multiprocessor]--;
        block->next = grid->spare_blocks;
        grid->spare_blocks = block;
    }
}

static uint32_t blocks_per_multiprocessor(const Grid *grid) {
    uint32_t blocks = CPU_THREADS_PER_MULTIPROCESSOR / WARP_SIZE / grid->block_warps;
    uint32_t by_shared = (CPU_MAX_SHARED_BYTES + CPU_RESERVED_SHARED_BYTES) / grid->shared_bytes;
    if (blocks > by_shared) blocks = by_shared;
    return blocks < CPU_BLOCKS_PER_MULTIPROCESSOR ? blocks : CPU_BLOCKS_PER_MULTIPROCESSOR;
}

/* The blocks of a cooperative launch wait for each other, so none is held back. */
static bool has_room(const Grid *grid, uint32_t resident, uint32_t quota) {
    if (grid->is_cooperative) return true;
    if (resident >= grid->blocks_per_multiprocessor * own_multiprocessors(grid)) return false;
    bool has_memory = grid->spare_blocks || grid->allocated_bytes < CPU_MAX_THREAD_STATE_BYTES / 4;
    const Observation *replay = grid->observation;
    bool has_budget = !replay || replay->work <= replay->request->budget.soft;
    return resident < quota && has_memory && has_budget;
}

static bool may_start_block(Grid *grid, uint32_t resident, uint32_t quota) {
    if (grid->stopped || (resident && !has_room(grid, resident, quota))) return false;
    return grid->blocks_started < grid->batch_end || crew_take_batch(grid);
}

/* The quota of residents doubles with each round, so that merely slow blocks stay few for long. */
void grid_run_blocks(Grid *grid) {
    uint32_t limit = grid->blocks_per_multiprocessor * CPU_MULTIPROCESSORS;
    uint32_t quota = grid->program->uses_heap || grid->machine->options.is_scheduled ? limit : 1;
    Block *waiting = NULL;
    do {
        Residents residents = {.end = &residents.first};
        while (waiting && !grid->stopped) {
            Block *block = waiting;
            waiting = block->next;
            run_block(grid, block, &residents);
        }
        for (Block *block; may_start_block(grid, residents.count, quota);)
            if ((block = start_block(grid))) run_block(grid, block, &residents);
        waiting = residents.first;
        quota = 2 * quota < limit ? 2 * quota : limit;
    } while (waiting && !grid->stopped);
}

static void compute_uniform_rows(Grid *grid) {
    char *values = (char *)grid->values;
    Warp warp = {.banks = {values, grid->program->literals, values, values}, .live = ALL_LANES};
    VEC_EACH(op, &grid->program->setup) warp_run_rows(&warp, op, ALL_LANES);
}

static bool make_values(Grid *grid, const BackendLaunch *launch) {
    const DecodedKernel *program = grid->program;
    const LaunchShape *shape = &launch->shape;
    grid->values = grid_allocate(grid, program->launch_bytes);
    if (!grid->values) return false;
    *grid->values = (LaunchValues){
        .block = shape->block,
        .grid = shape->grid,
        .dynamic_shared_bytes = shape->shared_bytes,
        .total_shared_bytes = grid->shared_bytes - CPU_RESERVED_SHARED_BYTES,
        .serial = ++grid->machine->launches,
    };
    if (grid->argument_bytes)
        memcpy(grid->values->arguments, launch->arguments, grid->argument_bytes);
    compute_uniform_rows(grid);
    return true;
}

bool grid_prepare(Grid *grid) {
    grid->spare_frames = grid_allocate(grid, grid->program->routines.count * sizeof(Frame *));
    return grid->spare_frames && (grid->spare_blocks = make_block(grid));
}

void grid_free(Grid *grid) {
    VEC_EACH(allocation, &grid->allocations) free(*allocation);
    VEC_FREE(&grid->allocations);
}

static void measure(Grid *grid, const LaunchShape *shape) {
    const BackendOptions *options = &grid->machine->options;
    int64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    bool limited = options->timeout > 0 && options->timeout < 1e9;
    grid->deadline = limited ? now + (int64_t)(options->timeout * 1e9) : INT64_MAX;
    grid->next_poll = now + POLL_NANOSECONDS;
    grid->output_limit = (options->output ? options->output->length : 0) + CPU_MAX_OUTPUT_BYTES;
    grid->argument_bytes = (uint32_t)grid->program->routines.items->function->parameter_bytes;
    grid->shared_bytes = (uint32_t)round_up(
        CPU_RESERVED_SHARED_BYTES + grid->program->static_shared_bytes + shape->shared_bytes,
        SHARED_STEP);
    grid->block_threads = shape->block.x * shape->block.y * shape->block.z;
    grid->block_warps = (grid->block_threads + WARP_SIZE - 1) / WARP_SIZE;
    grid->blocks_per_multiprocessor = blocks_per_multiprocessor(grid);
    grid->block_count = dim3_volume(shape->grid);
    grid->batch_end = grid->block_count;
    grid->is_cooperative = shape->is_cooperative;
}

/* A replay makes room for the blocks, since the device that it stands in for may be larger. */
static bool seat_all_blocks(Grid *grid) {
    uint64_t each = (grid->block_count + CPU_MULTIPROCESSORS - 1) / CPU_MULTIPROCESSORS;
    if (each <= grid->blocks_per_multiprocessor) return true;
    if (!grid->observation || each > UINT8_MAX)
        return error_cuda(grid->error, STATUS_COOPERATIVE_LAUNCH_TOO_LARGE,
                          "the device holds only %u of its blocks at once",
                          grid->blocks_per_multiprocessor * CPU_MULTIPROCESSORS);
    grid->blocks_per_multiprocessor = (uint32_t)each;
    return true;
}

bool grid_fits(const DecodedKernel *program, LaunchShape shape, Error *error) {
    if (shape.shared_bytes <= CPU_MAX_SHARED_BYTES - program->static_shared_bytes) return true;
    return error_cuda(error, STATUS_INVALID_VALUE,
                      "%u static and %u dynamic bytes of shared memory pass the limit of %d",
                      program->static_shared_bytes, shape.shared_bytes, CPU_MAX_SHARED_BYTES);
}

/* The warp that ran last may just have exited, and then another of its block speaks for it. */
void grid_name_line(const Grid *grid, Error *error) {
    const Warp *warp = grid->running;
    if (!warp) return;
    if (!warp->strand_count && warp->block->live)
        warp = &warp->block->warps[first_lane(warp->block->live)];
    warp_name_line(warp, error);
}

static bool is_for_crew(const Grid *grid, const BackendLaunch *launch) {
    return !grid->observation && launch->kernel->is_independent && grid->block_count > 1 &&
           !grid->is_cooperative && !grid->machine->options.is_scheduled;
}

static void run(Grid *grid, const BackendLaunch *launch) {
    if (!make_values(grid, launch)) return;
    if (is_for_crew(grid, launch))
        crew_run(grid);
    else if (grid_prepare(grid))
        grid_run_blocks(grid);
}

bool grid_run(Machine *machine, const DecodedKernel *program, const BackendLaunch *launch,
              Observation *observation, Error *error) {
    Grid grid = {.machine = machine,
                 .program = program,
                 .error = error,
                 .observation = observation,
                 .threads_used = 1,
                 .next_review = UINT64_MAX,
                 .multiprocessor_step = 1};
    measure(&grid, &launch->shape);
    if (grid.is_cooperative && !seat_all_blocks(&grid)) return false;
    if (observation) observed_launch_began(&grid);
    /* The host may have another rounding mode, or flush denormals. */
    fenv_t host_environment;
    fegetenv(&host_environment);
    fesetenv(FE_DFL_ENV);
    int64_t start = clock_nanoseconds(CLOCK_MONOTONIC);
    run(&grid, launch);
    if (launch->seconds)
        *launch->seconds = (double)(clock_nanoseconds(CLOCK_MONOTONIC) - start) * 1e-9;
    fesetenv(&host_environment);
    if (grid.is_cut_short) grid_name_line(&grid, error);
    machine->clock += grid.work;
    machine->threads_used = grid.threads_used;
    grid_free(&grid);
    return !grid.stopped;
}
