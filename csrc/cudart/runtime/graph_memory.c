/* The two tasks, and the life of their memory. */
#include "cudart/runtime/graph_memory.h"

#include "core/memory.h"
#include "cudart/runtime/memory.h"

GraphMemory *graph_memory_at(const App *app, const void *pointer) {
    VEC_EACH(memory, &app->graph_memory)
        if (memory->allocation->range.start == (uintptr_t)pointer) return memory;
    return NULL;
}

static GraphMemory *memory_of(const App *app, const void *work) {
    return graph_memory_at(app, *(const void *const *)work);
}

bool graph_memory_create(App *app, size_t size, void **pointer) {
    if (!size) return app_fail(app, CODE_INVALID_VALUE, "a graph cannot allocate 0 bytes.");
    if (!VEC_RESERVE(&app->graph_memory, app->graph_memory.count + 1))
        return error_no_memory(&app->error);
    if (!app_allocate(app, MEMORY_DEVICE, size, pointer)) return false;
    app->graph_memory.items[app->graph_memory.count++] =
        (GraphMemory){.allocation = ledger_find(&app->device->ledger, (uintptr_t)*pointer)};
    return true;
}

void graph_memory_sweep(App *app) {
    Error ignored;
    for (size_t i = app->graph_memory.count; i-- > 0;) {
        GraphMemory memory = app->graph_memory.items[i];
        if (memory.holders || memory.is_live) continue;
        VEC_REMOVE(&app->graph_memory, i);
        memory_discard(app->device, memory.allocation, app->site, &ignored);
    }
}

static void count(App *app, const void *work, int change) {
    GraphMemory *memory = memory_of(app, work);
    memory->holders += (size_t)change;
    if (!memory->holders) graph_memory_sweep(app);
}

static bool set_live(App *app, GraphMemory *memory, bool is_live) {
    Span span = allocation_span(memory->allocation);
    if (memory->is_live == is_live) {
        app_fail(app, CODE_INVALID_VALUE,
                 is_live ? "%s is still allocated from the graph's last launch."
                         : "%s, which a graph allocates, is not allocated at present.",
                 memory->allocation->name);
        return app_hint(app, "Free it once after each launch.");
    }
    memory->is_live = is_live;
    footprint_add(&app->footprint, span, TOUCH_WRITES);
    return !app->device->checked || memory_forget(app->device, span, &app->error);
}

static bool run_allocate(App *app, const void *work) {
    return set_live(app, memory_of(app, work), true);
}

static bool run_free(App *app, const void *work) {
    return set_live(app, memory_of(app, work), false);
}

static bool check_free(App *app, const void *work) {
    GraphMemory *memory = memory_of(app, work);
    if (!memory || memory->has_free_node)
        return app_fail(app, CODE_INVALID_VALUE,
                        "a graph can free only what a graph allocates, and only once.");
    memory->has_free_node = true;
    return true;
}

const TaskType graph_allocate_type = {TASK_ALLOCATE, run_allocate, NULL, count},
               graph_free_type = {TASK_FREE, run_free, check_free, count};

bool graph_memory_free(App *app, const void *pointer) {
    bool is_freed = run_free(app, &pointer);
    graph_memory_sweep(app);
    return is_freed;
}

void graph_memory_retire(App *app, Task task) {
    if (task.type == &graph_allocate_type) memory_of(app, task.work)->is_live = false;
}

size_t graph_memory_bytes(const App *app) {
    size_t bytes = 0;
    VEC_EACH(memory, &app->graph_memory) bytes += allocation_size(memory->allocation);
    return bytes;
}
