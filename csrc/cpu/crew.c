/* The workers of one launch: calling them in, dealing out blocks, and taking turns. */
#include "cpu/crew.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "base/clock.h"
#include "base/shape.h"
#include "cpu/cpu.h"
#include "cpu/sums.h"

enum {
    FIRST_REVIEW_WORK = 1 << 13,
    ALONE_NANOSECONDS = 100 * MICROSECOND,  /* before the leader believes its own pace */
    HELPER_NANOSECONDS = 300 * MICROSECOND, /* of work that is left, to pay for one more thread */
    BATCH_NANOSECONDS = 200 * MICROSECOND,  /* so that the lock is seldom wanted by two at once */
    DOZE_NANOSECONDS = 10 * MILLISECOND,
    MAX_BATCH_BLOCKS = 1024,
    LAST_BATCHES = 4, /* for each worker, that the blocks which are left must still make up */
    HELPER_STACK_BYTES = 1 << 20,
    MAX_HOST_PROCESSORS = 8192,
    CACHE_LINE_BYTES = 64,
};
#define NO_BLOCK UINT64_MAX

typedef struct Crew Crew;

struct Worker {
    Grid grid;
    Crew *crew;
    pthread_t thread;
    bool has_thread, has_turn;
    uint64_t batch_blocks;  /* that it asks for */
    int64_t batch_began;    /* later by the time that it has waited */
    uint64_t counted_ended; /* of its blocks, in Crew.ended */

    /* Under the crew's lock. */
    _Alignas(CACHE_LINE_BYTES) Worker *next;
    uint64_t first; /* of its batch, or NO_BLOCK */
    pthread_cond_t woken;
};

struct Crew { /* NOLINT(*.Padding): what all workers keep reading has cache lines to itself */
    Worker *leader;
    Grid *launch; /* it runs no blocks: the leader watches the clock with it */
    Grid *model;  /* what a helper's grid starts as */
    int64_t began;
    uint32_t size;            /* the most workers that it may have; 0 until the first review */
    _Atomic uint64_t wanted;  /* blocks from this one on are not to run */
    _Atomic bool has_stalled; /* these two change under the lock */

    _Alignas(CACHE_LINE_BYTES) pthread_mutex_t lock;
    uint64_t dealt;
    _Atomic uint64_t ended;
    uint32_t called, hired, working, dozing; /* workers */
    pthread_mutex_t turn;                    /* it matters only once order is lost */
};

#define EACH_WORKER(worker, crew)                                                                  \
    for (Worker *worker = (crew)->leader; worker; worker = worker->next)

static _Thread_local bool is_helper;

bool cpu_is_helper_thread(void) {
    return is_helper;
}

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static Worker *lowest_worker(Crew *crew) {
    Worker *lowest = crew->leader;
    EACH_WORKER(worker, crew) {
        if (worker->first < lowest->first) lowest = worker;
    }
    return lowest;
}

static void wake_all(Crew *crew) {
    EACH_WORKER(worker, crew) pthread_cond_signal(&worker->woken);
}

/* With the lock, as the two above. The wait is short, so that the leader keeps its watch. */
static void doze(Worker *worker) {
    Crew *crew = worker->crew;
    struct timespec deadline = clock_deadline(DOZE_NANOSECONDS);
    crew->dozing++;
    pthread_cond_timedwait(&worker->woken, &crew->lock, &deadline);
    crew->dozing--;
    pthread_mutex_unlock(&crew->lock);
    crew_watch(&worker->grid);
    pthread_mutex_lock(&crew->lock);
}

static void want_only(Crew *crew, uint64_t blocks) {
    pthread_mutex_lock(&crew->lock);
    crew->wanted = least(crew->wanted, blocks);
    wake_all(crew);
    pthread_mutex_unlock(&crew->lock);
}

static void stop_if_unwanted(Grid *grid) {
    if (!grid->stopped && grid->blocks_started > grid->worker->crew->wanted)
        grid->stopped = grid->is_cut_short = true;
}

void crew_watch(Grid *grid) {
    Worker *worker = grid->worker;
    Crew *crew = worker->crew;
    if (worker == crew->leader && !crew->launch->stopped && grid_is_due(crew->launch)) {
        crew->launch->blocks_ended = crew->ended + grid->blocks_ended - worker->counted_ended;
        grid_watch_clock(crew->launch);
        if (crew->launch->stopped) want_only(crew, 0);
    }
    stop_if_unwanted(grid);
}

bool crew_begin_turn(Grid *grid) {
    if (!grid->has_company) return true;
    Worker *worker = grid->worker;
    Crew *crew = worker->crew;
    if (!worker->has_turn) {
        int64_t since = clock_nanoseconds(CLOCK_MONOTONIC);
        pthread_mutex_lock(&crew->lock);
        while (!grid->stopped && !crew->has_stalled && lowest_worker(crew) != worker) doze(worker);
        pthread_mutex_unlock(&crew->lock);
        worker->batch_began += clock_nanoseconds(CLOCK_MONOTONIC) - since;
        worker->has_turn = true;
        stop_if_unwanted(grid);
    }
    if (!grid->stopped) pthread_mutex_lock(&crew->turn);
    return !grid->stopped;
}

void crew_end_turn(Grid *grid) {
    if (grid->has_company) pthread_mutex_unlock(&grid->worker->crew->turn);
}

/* A block that has failed may be the one that it waits for. */
bool crew_sets_aside(Grid *grid, const Block *block) {
    Crew *crew = grid->worker->crew;
    if (!crew->has_stalled && !stall_detect(grid, block)) return false;
    crew->has_stalled = true;
    if (crew->wanted < grid->block_count) want_only(crew, 0);
    sums_flush(grid);
    return true;
}

/* With the lock. Its next batch starts at `first`. */
static void move_on(Worker *worker, uint64_t first) {
    Crew *crew = worker->crew;
    crew->ended += worker->grid.blocks_ended - worker->counted_ended;
    worker->counted_ended = worker->grid.blocks_ended;
    worker->first = first;
    worker->has_turn = false;
    if (crew->dozing) pthread_cond_signal(&lowest_worker(crew)->woken);
}

static void fit_batch_to_pace(Worker *worker) {
    int64_t now = clock_nanoseconds(CLOCK_MONOTONIC), taken = now - worker->batch_began;
    if (taken < BATCH_NANOSECONDS && worker->batch_blocks < MAX_BATCH_BLOCKS)
        worker->batch_blocks *= 2;
    else if (taken > 4 * BATCH_NANOSECONDS && worker->batch_blocks > 1)
        worker->batch_blocks /= 2;
    worker->batch_began = now;
}

bool crew_take_batch(Grid *grid) {
    if (!grid->has_company) return false;
    Worker *worker = grid->worker;
    Crew *crew = worker->crew;
    fit_batch_to_pace(worker);
    pthread_mutex_lock(&crew->lock);
    uint64_t first = crew->dealt, left = crew->wanted > first ? crew->wanted - first : 0;
    uint64_t fair = left ? 1 + left / LAST_BATCHES / crew->called : 0;
    uint64_t blocks = least(worker->batch_blocks, fair);
    crew->dealt += blocks;
    move_on(worker, blocks ? first : NO_BLOCK);
    pthread_mutex_unlock(&crew->lock);
    if (!blocks) return false;
    grid->blocks_started = first;
    grid->batch_end = first + blocks;
    grid->next_block = dim3_coordinates(first, grid->values->grid);
    return true;
}

static bool has_failed(const Grid *grid) {
    return grid->stopped && !grid->is_cut_short;
}

static void leave(Worker *worker) {
    Crew *crew = worker->crew;
    pthread_mutex_lock(&crew->lock);
    move_on(worker, NO_BLOCK);
    if (!--crew->working) pthread_cond_signal(&crew->leader->woken);
    pthread_mutex_unlock(&crew->lock);
}

static void work(Worker *worker) {
    Grid *grid = &worker->grid;
    grid_run_blocks(grid);
    sums_flush(grid);
    if (has_failed(grid))
        want_only(worker->crew, worker->crew->has_stalled ? 0 : grid->blocks_started - 1);
}

static void enlist(Worker *worker, Crew *crew, const Grid *model, Error *error) {
    *worker = (Worker){
        .crew = crew, .batch_blocks = 1, .first = NO_BLOCK, .woken = PTHREAD_COND_INITIALIZER};
    worker->grid = *model;
    worker->grid.worker = worker;
    worker->grid.error = error;
    memset(&worker->grid.allocations, 0, sizeof worker->grid.allocations);
}

typedef struct {
    Worker worker;
    Error error;
} Helper;

/* NULL if the crew has all that were called, or the host has no room for another. */
static Worker *hire(Crew *crew) {
    pthread_mutex_lock(&crew->lock);
    bool is_needed = crew->hired < crew->called && crew->dealt < crew->wanted;
    Helper *helper = is_needed ? aligned_alloc(_Alignof(Helper), sizeof *helper) : NULL;
    if (helper) {
        enlist(&helper->worker, crew, crew->model, &helper->error);
        helper->worker.grid.first_multiprocessor = crew->hired++;
        helper->worker.next = crew->leader->next;
        crew->leader->next = &helper->worker;
        crew->working++;
    }
    pthread_mutex_unlock(&crew->lock);
    return helper ? &helper->worker : NULL;
}

static void start_helper(Crew *crew);

/* Each starts two more, so that a large crew is soon at work. */
static void *help(void *argument) {
    Worker *worker = argument;
    is_helper = true;
    fesetenv(FE_DFL_ENV);
    start_helper(worker->crew);
    start_helper(worker->crew);
    if (grid_prepare(&worker->grid))
        work(worker);
    else
        worker->grid.stopped = false; /* the others will do without it */
    leave(worker);
    return NULL;
}

/* A helper takes no signal but for its own faults, so that the program's handlers never run there.
 */
static bool start_thread(Worker *worker) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t index = 0; index < COUNT_OF(faults); index++) sigdelset(&blocked, faults[index]);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return false;
    pthread_attr_setstacksize(&attributes, HELPER_STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool has_started = !pthread_create(&worker->thread, &attributes, help, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

static void start_helper(Crew *crew) {
    Worker *worker = hire(crew);
    if (!worker) return;
    worker->has_thread = start_thread(worker);
    if (!worker->has_thread) leave(worker);
}

static uint32_t host_processors(void) {
    cpu_set_t sets[MAX_HOST_PROCESSORS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) ? 1 : (uint32_t)CPU_COUNT_S(sizeof sets, sets);
}

/* Each worker needs a multiprocessor of its own, and room for the stacks of a block. */
static uint32_t greatest_size(const Grid *grid) {
    uint32_t asked = grid->machine->options.threads;
    uint64_t stacks = (uint64_t)grid->program->routines.items->local_bytes * grid->block_threads;
    uint64_t room = stacks ? CPU_MAX_THREAD_STATE_BYTES / stacks : UINT64_MAX;
    return (uint32_t)least(least(asked ? asked : host_processors(), CPU_MULTIPROCESSORS), room);
}

/* The leader has had all the blocks for its batch, and gives back those that it has not started. */
static void prepare_for_company(Crew *crew) {
    Grid *grid = &crew->leader->grid;
    crew->dealt = grid->batch_end = grid->blocks_started;
    crew->size = greatest_size(grid);
    *crew->model = *crew->launch;
    crew->model->batch_end = 0;
    crew->model->multiprocessor_step = grid->multiprocessor_step = crew->size;
    crew->model->has_company = grid->has_company = true;
}

/* The helpers that the rest of the launch would pay for, at the leader's pace so far. */
static uint64_t helpers_worth_having(const Crew *crew) {
    const Grid *grid = &crew->leader->grid;
    double taken = (double)(clock_nanoseconds(CLOCK_MONOTONIC) - crew->began);
    double left = (double)(grid->block_count - grid->blocks_started);
    double worth = taken * left / (double)(grid->blocks_ended + 1) / HELPER_NANOSECONDS;
    return taken < ALONE_NANOSECONDS ? 0 : (uint64_t)(worth < left ? worth : left);
}

void crew_review(Grid *grid) {
    Crew *crew = grid->worker->crew;
    grid->next_review = grid->work + grid->work / 4;
    uint64_t workers = 1 + helpers_worth_having(crew);
    if (workers <= crew->called || grid->stopped) return;
    if (!crew->size && greatest_size(grid) > 1) prepare_for_company(crew);
    if (workers >= crew->size) grid->next_review = UINT64_MAX;
    if (!crew->size) return;
    pthread_mutex_lock(&crew->lock);
    crew->called = (uint32_t)least(workers, crew->size);
    pthread_mutex_unlock(&crew->lock);
    start_helper(crew);
}

static void await_helpers(Crew *crew) {
    leave(crew->leader);
    pthread_mutex_lock(&crew->lock);
    while (crew->working) doze(crew->leader);
    pthread_mutex_unlock(&crew->lock);
    EACH_WORKER(worker, crew) {
        if (worker->has_thread) pthread_join(worker->thread, NULL);
    }
}

/* The lowest block that failed gives its error. If the launch was cut short, the lowest that was
 * running gives its line. */
static void settle(Crew *crew) {
    Grid *launch = crew->launch;
    const Grid *lowest = NULL;
    launch->threads_used = 0;
    EACH_WORKER(worker, crew) {
        const Grid *grid = &worker->grid;
        launch->work += grid->work;
        launch->threads_used += grid->running != NULL;
        bool was_running = grid->is_cut_short && grid->running && grid->running->block->live;
        bool counts = launch->stopped ? was_running : has_failed(grid);
        if (counts && (!lowest || grid->blocks_started < lowest->blocks_started)) lowest = grid;
    }
    if (!lowest) return;
    if (launch->stopped)
        grid_name_line(lowest, launch->error);
    else
        *launch->error = *lowest->error;
    launch->stopped = true;
}

static void disband(Crew *crew) {
    for (Worker *worker = crew->leader, *next; worker; worker = next) {
        next = worker->next;
        grid_free(&worker->grid);
        pthread_cond_destroy(&worker->woken);
        if (worker != crew->leader) free(worker);
    }
    pthread_mutex_destroy(&crew->lock);
    pthread_mutex_destroy(&crew->turn);
}

void crew_run(Grid *launch) {
    Error error;
    Worker leader;
    Grid model;
    Crew crew = {.leader = &leader,
                 .launch = launch,
                 .model = &model,
                 .began = clock_nanoseconds(CLOCK_MONOTONIC),
                 .wanted = launch->block_count,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .called = 1,
                 .hired = 1,
                 .working = 1,
                 .turn = PTHREAD_MUTEX_INITIALIZER};
    enlist(&leader, &crew, launch, &error);
    leader.first = 0;
    leader.grid.next_review = FIRST_REVIEW_WORK;
    if (grid_prepare(&leader.grid)) work(&leader);
    if (crew.size) await_helpers(&crew);
    settle(&crew);
    disband(&crew);
}
