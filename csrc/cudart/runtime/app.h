/* An App is a whole CUDA program's view of a device: what NVIDIA's runtime would keep for it, and
 * that runtime's rules. Its pointers are raw addresses, and a call that fails is a finding.
 *
 * One thread uses an App at a time. Each of the program's calls is app_begin (lifecycle.h), then
 * any of the operations in this folder, then app_end; after which the owner takes `printed` and
 * `records`. An operation that returns false has set `error`, in one of the ways at the end of this
 * file.
 */
#ifndef CUDART_RUNTIME_APP_H
#define CUDART_RUNTIME_APP_H

#include "core/lifetime.h"
#include "cudart/runtime/codes.h"
#include "cudart/runtime/guard.h"
#include "cudart/runtime/lines.h"
#include "cudart/runtime/pending.h"
#include "cudart/runtime/sequence.h"
#include "messages/misuse_facts.h"

enum { APP_QUARANTINE = 256, APP_LIMITS = 7 };

typedef struct {
    DeviceOptions device;
    const char *lines_path; /* of the table that lines.h describes */
    bool keep_history;      /* put history and the memory map in the records, for pictures */
    bool tells_uses;        /* put each use of each buffer there, for --history */
} AppOptions;

typedef struct {
    void *start;
    size_t size;
} HostPages;

/* A function of the program's for a stream to call, laid out as cudaHostNodeParams. */
typedef struct {
    void (*function)(void *data);
    void *data;
} HostFunction;

/* One that a thread is in. Its accesses are judged by its stream's clock, and not the host's. */
typedef struct {
    uintptr_t thread;
    Site site;
    Ticks clock;
    Party party;
} RunningFunction;

typedef struct App {
    AppOptions options;
    Lines lines;
    Arena arena;
    Device *device;       /* NULL until the first call, and closed from a reset to the next */
    Device *before_reset; /* closed, and kept for its ledger; or NULL */

    /* The call in progress. */
    const char *call, *kernel; /* `kernel` only during a launch */
    Callers callers;
    Site site;
    Error error;
    Misuse misuse; /* the facts, should the call fail */
    char hint[512];
    bool is_answer; /* its code is no finding */

    Text printed; /* device output that is due on the program's stdout */
    Text records; /* JSON lines: a header that names a "section", then the lines in it */
    bool stopped; /* pycumem cannot go on, and the records say why */
    /* What the records have had: a sticky error, a memory map, one from after an invalid access,
     * and so many of the ledger's events. */
    bool fault_told, map_told, invalid_map_told;
    uint64_t events_told;
    uint64_t launches;

    Map names; /* of struct BufferName */
    struct BufferName *newest_name;
    HostPages quarantine[APP_QUARANTINE]; /* freed host memory, kept out of reach; a ring */
    size_t quarantined;

    Map symbols; /* of struct AppSymbol, by host address */
    struct AppProgram *programs;

    VEC(struct AppHandle) handles;
    VEC(struct Stream *) default_streams; /* the legacy one, and those of threads */
    VEC(struct Capture) captures;         /* in progress */
    uint64_t captures_begun;
    VEC(struct GraphMemory) graph_memory;
    bool lacks_graph;      /* the last capture gave none */
    bool has_own_defaults; /* stream 0 is each thread's own */
    bool may_not_block;    /* the program has non-blocking streams, or may create some */
    Sequence sequence;
    Pending pending;

    /* The host's use of pinned and managed memory: see host_access.c. */
    Guards guards;
    VEC(Span) first_writes;      /* to managed memory, of which the checker has yet to hear */
    size_t steps;                /* accesses that were let through one by one */
    const char *unwatched_since; /* why the guards are off, if they are */

    /* Host functions: see host_function.h. */
    HostFunction due;
    VEC(RunningFunction) functions;
    /* Whether they could tell another thread that they have run. */
    enum { SIGNALS_UNKNOWN, SIGNALS_NEVER, SIGNALS_MAYBE } signals;

    /* The task in progress: see task.h. */
    const Queue *last_queue;
    Footprint footprint;
    bool is_in_task;
    bool blocks;    /* the program's call returns only once it has ended */
    bool publishes; /* it is a kernel whose strong writes are meant to reach the host at once */

    uint64_t arrays_made;
    unsigned device_flags;
    int cache_preference;
    size_t limits[APP_LIMITS]; /* by cudaLimit; the device keeps those of printf and the heap */
    struct {
        struct MemoryPool *newest, *standard, *current; /* each may be NULL */
    } pools;
    uint64_t waits; /* how often the host has waited */
} App;

/* Lets the device catch up, which is when its output appears. It puts nothing in order. */
bool app_drain(App *app);
/* The same as a wait of the program's: for what `clock` follows, or for everything. */
bool app_wait_for(App *app, const Ticks *clock);
bool app_wait(App *app);

/* A plain refusal, and advice on it. Both return false, so either can end a function. */
bool app_fail(App *app, RuntimeCode code, const char *format, ...) PRINTF_LIKE(3);
bool app_hint(App *app, const char *format, ...) PRINTF_LIKE(2);

/* A code that is no mistake of this call's: the answer to a question, or one that follows from an
 * earlier finding. It returns false. */
bool app_answer(App *app, RuntimeCode code);

/* A refusal that concerns `address`, in or near `allocation` unless that is NULL. The caller may
 * add further facts to `app->misuse`. It returns false. */
bool app_blame(App *app, MisuseCause cause, const Allocation *allocation, Address address);

/* True if `pointer`, where a call is to put its result, is not null. */
bool app_require(App *app, const void *pointer);

/* True if `flags` has no bit that is not among the `known`. */
bool app_check_flags(App *app, unsigned flags, unsigned known);

#endif
