/* Blocks are known from the stand-in's own record of them, or else from AddressSanitizer's. */
#include "cudart/runtime/host_bounds.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "cudart/runtime/host_blocks.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/report.h"

enum { SCAN_BYTES = 1 << 24, MAX_SCANS = 1 << 12, MAX_NAME_BYTES = 128 };

// NOLINTBEGIN(bugprone-reserved-identifier): AddressSanitizer's, and null without it
__attribute__((weak)) void *__asan_region_is_poisoned(uintptr_t start, size_t size);
__attribute__((weak)) const char *__asan_locate_address(uintptr_t address, char *name, size_t room,
                                                        uintptr_t *start, size_t *size);
__attribute__((weak)) size_t __asan_get_free_stack(uintptr_t address, void **trace, size_t room,
                                                   int *thread);
// NOLINTEND(bugprone-reserved-identifier)

/* A part at a time, since the size may be a wild one. */
static bool is_poisoned(Span span) {
    for (size_t done = 0; done < span.size && done / SCAN_BYTES < MAX_SCANS; done += SCAN_BYTES) {
        size_t left = span.size - done;
        if (__asan_region_is_poisoned(span.start + done, left < SCAN_BYTES ? left : SCAN_BYTES))
            return true;
    }
    return false;
}

/* It knows the arrays of the code that it has built, too, and gives their names. */
static HostBlock ask_sanitizer(Span span, char *name) {
    HostBlock block = {0};
    if (!is_poisoned(span)) return block;
    const char *where =
        __asan_locate_address(span.start, name, MAX_NAME_BYTES, &block.start, &block.size);
    if (span.start - block.start > block.size) return (HostBlock){0};
    void *frame;
    int thread;
    block.is_freed =
        !strcmp(where, "heap") && __asan_get_free_stack(block.start, &frame, 1, &thread);
    return block;
}

/* A program that has a malloc or a free of its own leaves the record incomplete. */
static bool sees_every_block(void) {
    void *(*volatile allocate)(size_t) = malloc;
    void (*volatile release)(void *) = free;
    void *probe = allocate(1);
    uintptr_t start = (uintptr_t)probe;
    bool saw_it_come = !host_blocks_find(start).is_freed && host_blocks_find(start).start;
    release(probe);
    return saw_it_come && host_blocks_find(start).is_freed;
}

/* The heap that follows the program holds nothing but blocks. Elsewhere, freed memory may have gone
 * back to the system, and have been mapped again for something else. */
static bool is_still_free(Address address) {
    return (address > getauxval(AT_ENTRY) && address < (uintptr_t)sbrk(0)) ||
           !app_host_can_read(address);
}

static bool is_harmed(HostBlock block, Span span) {
    return block.start && (block.is_freed || span.size > block.start + block.size - span.start);
}

static HostBlock ask_record(Span span) {
    HostBlock block = host_blocks_find(span.start);
    bool is_sure = is_harmed(block, span) && (!block.is_freed || is_still_free(span.start)) &&
                   sees_every_block();
    return is_sure ? block : (HostBlock){0};
}

static void report(App *app, Span span, bool is_target, HostBlock block, const char *name,
                   bool is_pitched) {
    app->misuse =
        (Misuse){.cause = block.is_freed ? MISUSE_HOST_END_FREED : MISUSE_HOST_END_OVERRUNS,
                 .is_pitched = is_pitched,
                 .finding = {.space = "host",
                             .access = is_target ? "write" : "read",
                             .size = span.size,
                             .count = 1,
                             .buffer = *name ? name : NULL,
                             .buffer_size = block.size,
                             .has_offset = true,
                             .offset = (int64_t)(span.start - block.start),
                             .address = span.start}};
    report_misuse(app, app->site);
    app->misuse = (Misuse){0};
}

/* How many of `count` pieces fit in `room`, if each has `size` bytes and they are `pitch` apart. */
static size_t pieces_in(size_t room, size_t size, size_t pitch, size_t count) {
    if (room < size) return 0;
    return pitch && (room - size) / pitch < count ? (room - size) / pitch + 1 : count;
}

/* The whole layers that fit; or else the first one's whole rows; or else a part of its first. */
static Extent3 cut(Extent3 extent, PitchedSpan end, size_t room) {
    size_t rows = pieces_in(room, extent.width, end.row_pitch, extent.height);
    if (!rows) return (Extent3){room, 1, 1};
    if (rows < extent.height) return (Extent3){extent.width, rows, 1};
    size_t layer = (rows - 1) * end.row_pitch + extent.width;
    return (Extent3){extent.width, rows, pieces_in(room, layer, end.layer_pitch, extent.depth)};
}

void app_fit_host_end(App *app, PitchedSpan end, bool is_target, Extent3 *extent) {
    if (!app->device->checked) return;
    char name[MAX_NAME_BYTES] = "";
    Span span = end.span;
    HostBlock block = __asan_locate_address ? ask_sanitizer(span, name) : ask_record(span);
    if (!is_harmed(block, span)) return;
    report(app, span, is_target, block, name, extent->height > 1 || extent->depth > 1);
    *extent = cut(*extent, end, block.is_freed ? 0 : block.start + block.size - span.start);
}

void app_fit_registration(App *app, const void *start, size_t *size) {
    Extent3 extent = {*size, 1, 1};
    if (*size && !ledger_find(&app->device->ledger, (uintptr_t)start))
        app_fit_host_end(app, (PitchedSpan){.span = {NULL, (uintptr_t)start, *size}}, false,
                         &extent);
    if (extent.width) *size = extent.width;
}
