/* Naming, allocating and freeing a program's buffers, and what it can get wrong about them. */
#include "cudart/runtime/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/memory.h"
#include "cudart/runtime/host_access.h"
#include "cudart/runtime/pool.h"
#include "cudart/runtime/refusal.h"
#include "cudart/runtime/report.h"

enum { PITCH_STEP = 512, MALLOC_HEADER_BYTES = 16 };

/* While the holder of a name is live, later buffers of that name are "name#2", "name#3"... */
typedef struct BufferName {
    Allocation *holder;
    size_t namesakes;
    bool has_reused; /* a buffer of this name has been given a freed one's address */
    struct BufferName *older;
} BufferName;

static BufferName *find_name(App *app, const Text *name) {
    BufferName *entry = map_get(&app->names, name->data, name->length);
    if (entry) return entry;
    char *key = arena_string(&app->arena, name->data, name->length);
    entry = arena_alloc(&app->arena, 1, sizeof *entry);
    if (!key || !entry || !map_put(&app->names, key, name->length, entry)) return NULL;
    entry->older = app->newest_name;
    return app->newest_name = entry;
}

static Allocation *allocate_named(App *app, MemoryRequest request) {
    Text name = {0};
    lines_buffer_name(&app->callers, &name);
    BufferName *entry = name.length ? find_name(app, &name) : NULL;
    bool taken = entry && entry->holder && !entry->holder->freed;
    if (taken) text_format(&name, "#%zu", ++entry->namesakes + 1);
    request.name = name.length ? name.data : NULL;
    Allocation *allocation = memory_allocate(app->device, &request, app->site, &app->error);
    text_free(&name);
    report_use(app, allocation, USE_ALLOCATED);
    if (allocation && entry && !entry->has_reused)
        entry->has_reused = report_reuse(app, allocation);
    if (allocation && entry && !taken) {
        allocation_release(entry->holder);
        entry->holder = allocation_retain(allocation);
        entry->namesakes = 0;
    }
    return allocation && host_access_watch(app, allocation) ? allocation : NULL;
}

/* As in cudaMalloc(&d_rows[i], ...), which crashes an unchecked program. */
static bool check_on_host(App *app, void **pointer) {
    const Allocation *holder = ledger_find(&app->device->ledger, (uintptr_t)pointer);
    if (!holder || allocation_is_on_host(holder) || !app->device->checked) return true;
    return app_blame(app, MISUSE_RESULT_ON_DEVICE, holder, (uintptr_t)pointer);
}

bool app_allocate(App *app, MemoryType type, size_t size, void **pointer) {
    if (!app_require(app, pointer) || !device_ready(app->device, &app->error) ||
        !check_on_host(app, pointer))
        return false;
    *pointer = NULL;
    if (!size) return true;
    if (size > PTRDIFF_MAX) {
        app_fail(app, CODE_OUT_OF_MEMORY, "its size is negative: %td", (ptrdiff_t)size);
        return app_hint(app, "If an int overflowed, work the size out in size_t.");
    }
    MemoryRequest request = {.kind = type == MEMORY_DEVICE ? ALLOCATION_DEVICE : ALLOCATION_HOST,
                             .size = size,
                             .is_managed = type == MEMORY_MANAGED};
    Allocation *allocation = allocate_named(app, request);
    if (!allocation && request.is_managed && app->device->backend->hides_mapped)
        app_hint(app, "On this GPU pycumem pins managed memory, and WSL2 allows little of that. "
                      "Use a smaller input, or --device cpu.");
    if (!allocation) return false;
    *pointer = (void *)(uintptr_t)allocation->range.start;
    return true;
}

bool app_allocate_rows(App *app, size_t width, size_t rows, void **pointer, size_t *pitch) {
    if (!app_require(app, pitch)) return false;
    size_t size, steps = width / PITCH_STEP + (width % PITCH_STEP != 0);
    if (__builtin_mul_overflow(steps, PITCH_STEP, pitch) ||
        __builtin_mul_overflow(*pitch, rows, &size))
        return app_fail(app, CODE_OUT_OF_MEMORY, "%zu rows of %zu bytes are too many", rows, width);
    return app_allocate(app, MEMORY_DEVICE, size, pointer);
}

/* The kernel reads the address as a path, and says so if it cannot. */
bool app_host_can_read(Address address) {
    return syscall(SYS_faccessat, -1, address, F_OK) == 0 || errno != EFAULT;
}

const Allocation *app_find_freed(const App *app, Address address) {
    const Allocation *freed = ledger_find_freed(&app->device->ledger, address);
    if (!freed && app->before_reset) freed = ledger_find_freed(&app->before_reset->ledger, address);
    return freed && !app_host_can_read(address) ? freed : NULL;
}

static MemoryType type_of(const Allocation *allocation) {
    if (!allocation) return MEMORY_ORDINARY;
    if (!allocation_is_on_host(allocation)) return MEMORY_DEVICE;
    return allocation->managed ? MEMORY_MANAGED : MEMORY_PINNED;
}

MemoryType app_memory_type(const App *app, const void *pointer) {
    return type_of(ledger_find(&app->device->ledger, (uintptr_t)pointer));
}

static bool refuse_stranger(App *app, Address address) {
    unsigned level;
    const Array *array =
        textures_decode(&app->device->textures, (void *)(uintptr_t)address, &level);
    if (array) return app_blame(app, MISUSE_WRONG_FREE, array->texels, array->texels->range.start);
    const Allocation *freed = app_find_freed(app, address);
    if (!freed) return app_blame(app, MISUSE_FREE_OF_STRANGER, NULL, address);
    bool by_reset = ledger_find_freed(&app->device->ledger, address) != freed;
    return app_blame(app, by_reset ? MISUSE_FREE_AFTER_RESET : MISUSE_SECOND_FREE, freed, address);
}

static bool may_release(App *app, const Allocation *allocation, Address address, bool pinned) {
    if (!allocation_is_owned(allocation))
        return app_blame(app, MISUSE_FREE_OF_UNOWNED, allocation, address);
    if (address != allocation->range.start)
        return app_blame(app, MISUSE_FREE_INSIDE, allocation, address);
    if (pinned != (type_of(allocation) == MEMORY_PINNED))
        return app_blame(app, MISUSE_WRONG_FREE, allocation, address);
    return true;
}

/* Holds the addresses of freed host memory for a while, so that a late use of them is caught. */
static void quarantine(App *app, Range range) {
    HostPages *slot = &app->quarantine[app->quarantined++ % APP_QUARANTINE];
    if (slot->size) munmap(slot->start, slot->size);
    size_t size = range.end - range.start;
    void *start = mmap((void *)(uintptr_t)range.start, size, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *slot = (HostPages){start, start == MAP_FAILED ? 0 : size};
}

bool app_release(App *app, void *pointer, bool pinned) {
    Address address = (uintptr_t)pointer;
    Allocation *allocation = ledger_find(&app->device->ledger, address);
    app->misuse.wants_pinned = pinned;
    if (!allocation) return refuse_stranger(app, address);
    if (!may_release(app, allocation, address, pinned)) return false;
    report_use(app, allocation, USE_FREED);
    pool_remove(app, allocation);
    Range range = allocation->range;
    bool on_host = allocation->kind == ALLOCATION_HOST;
    guard_remove(&app->guards, allocation);
    if (!memory_free(app->device, allocation, app->site, &app->error)) return false;
    if (on_host && app->device->checked) quarantine(app, range);
    return true;
}

bool app_register(App *app, void *pointer, size_t size) {
    Address start = (uintptr_t)pointer;
    if (!size || size > PTRDIFF_MAX || !app_host_can_read(start) ||
        !app_host_can_read(start + size - 1))
        return app_fail(app, CODE_INVALID_VALUE, "the host has no %zu bytes at %p", size, pointer);
    const Range *next = ranges_from(&app->device->ledger.live, start);
    if (next && next->start < start + size)
        return app_fail(app, CODE_ALREADY_REGISTERED, "the range overlaps %s, which is pinned",
                        ((const Allocation *)next)->name);
    return allocate_named(app,
                          (MemoryRequest){.kind = ALLOCATION_HOST, .address = start, .size = size});
}

bool app_unregister(App *app, void *pointer) {
    Allocation *allocation = ledger_find(&app->device->ledger, (uintptr_t)pointer);
    if (!allocation || !allocation->registered || allocation->range.start != (uintptr_t)pointer)
        return app_fail(app, CODE_NOT_REGISTERED, "cudaHostRegister was not given %p", pointer);
    report_use(app, allocation, USE_FREED);
    guard_remove(&app->guards, allocation);
    return app_wait(app) && memory_free(app->device, allocation, app->site, &app->error);
}

bool app_check_reachable(App *app, const Allocation *allocation) {
    if (!allocation || !allocation->registered || !app->device->backend->hides_mapped) return true;
    return app_refuse(app,
                      "kernels on this GPU reach memory from cudaHostRegister only at a second "
                      "address, as under WSL2, and pycumem cannot follow that. Allocate it with "
                      "cudaHostAlloc, or use --device cpu.");
}

bool app_mapped_pointer(App *app, void *host, void **mapped) {
    if (!app_require(app, mapped)) return false;
    MemoryType type = app_memory_type(app, host);
    if (type != MEMORY_PINNED && type != MEMORY_MANAGED) {
        app_fail(app, CODE_INVALID_VALUE, "%p is not pinned host memory", host);
        return app_hint(app, "Allocate it with cudaHostAlloc, or call cudaHostRegister first.");
    }
    *mapped = host;
    return app_check_reachable(app, ledger_find(&app->device->ledger, (uintptr_t)host));
}

/* The buffers that one line allocated under one name. */
typedef struct {
    const Allocation *first;
    size_t count, bytes;
} Leak;

static bool is_same_leak(const Allocation *a, const Allocation *b) {
    Site site = a->allocated_at, other = b->allocated_at;
    size_t length = strcspn(a->name, "#");
    bool unnamed = !strncmp(a->name, "buffer", 6) && !strncmp(b->name, "buffer", 6);
    return site.line == other.line && (!site.file || !strcmp(site.file, other.file)) &&
           (unnamed || (length == strcspn(b->name, "#") && !strncmp(a->name, b->name, length)));
}

static void report_leak(App *app, const Leak *leak) {
    app->misuse = (Misuse){.finding = {.size = leak->bytes, .count = leak->count}};
    app_blame(app, MISUSE_LEAK, leak->first, leak->first->range.start);
    report_misuse(app, leak->first->allocated_at);
}

void app_report_leaks(App *app) {
    VEC(Leak) leaks = {0};
    for (const Allocation *live = app->device->ledger.oldest; live; live = live->newer) {
        if (!allocation_is_owned(live)) continue;
        size_t at = 0;
        while (at < leaks.count && !is_same_leak(leaks.items[at].first, live)) at++;
        if (at == leaks.count && !VEC_PUSH(&leaks, (Leak){.first = live})) {
            app->records.failed = true;
            break;
        }
        leaks.items[at].count++;
        leaks.items[at].bytes += allocation_size(live);
    }
    VEC_EACH(leak, &leaks) report_leak(app, leak);
    VEC_FREE(&leaks);
}

/* The C library's free looks just before the block that it is given. */
static bool blame_host_free(App *app, Address address) {
    const Allocation *next = ledger_find(&app->device->ledger, address + MALLOC_HEADER_BYTES);
    if (!next || next->range.start <= address) return false;
    app_blame(app, MISUSE_HOST_FREE, next, next->range.start);
    return true;
}

static bool blame_host_access(App *app, Address address) {
    const Allocation *touched = ledger_find(&app->device->ledger, address);
    if (!touched) touched = app_find_freed(app, address);
    if (!touched) return false;
    bool was_hosts = touched->freed && allocation_is_on_host(touched);
    app_blame(app, was_hosts ? MISUSE_HOST_ACCESS_TO_FREED : MISUSE_HOST_ACCESS_TO_DEVICE, touched,
              address);
    return true;
}

/* The finding has no line: the table knows only calls, so the crash's own record gives that. */
void app_report_host_access(App *app, Address address, bool in_library) {
    app->misuse = (Misuse){.finding.count = 1};
    if ((in_library && blame_host_free(app, address)) || blame_host_access(app, address))
        report_misuse(app, (Site){0});
}

void app_free_memory(App *app) {
    for (BufferName *name = app->newest_name; name; name = name->older)
        allocation_release(name->holder);
    map_free(&app->names);
    for (size_t i = 0; i < APP_QUARANTINE; i++)
        if (app->quarantine[i].size) munmap(app->quarantine[i].start, app->quarantine[i].size);
}
