/* Opening the heap's books, and reading them for leaks. */
#include "checker/heap.h"

#include "base/numbers.h"
#include "messages/heap_leak.h"
#include "messages/phrases.h"

enum { HEAD_BYTES = 64, SPAN_MARGIN = 1 << 20 };
_Static_assert(sizeof(CheckHeap) <= HEAD_BYTES, "the granules follow the CheckHeap");

static size_t granule_bytes(uint64_t span) {
    return span / CHECK_GRANULE * sizeof(CheckGranule);
}

/* The heap's size is settled by the first launch that uses it. */
static bool open_books(HeapBooks *heap, Error *error) {
    DeviceBlock books = {0};
    if (!DEVICE_CALL(heap->device, error, limit, LIMIT_HEAP, false, &heap->size)) return false;
    uint64_t span = round_up(heap->size, SPAN_MARGIN) + SPAN_MARGIN;
    if (!pool_reserve(heap->pool, &books, HEAD_BYTES + granule_bytes(span) + span / 4, error))
        return false;
    Address granules = books.address + HEAD_BYTES;
    heap->state = (CheckHeap){span, granules, .cells = granules + granule_bytes(span)};
    if (DEVICE_CALL(heap->device, error, fill, granules, 0, 4, granule_bytes(span)) &&
        DEVICE_CALL(heap->device, error, write, books.address, &heap->state, sizeof heap->state)) {
        heap->books = books;
        return true;
    }
    pool_release(heap->pool, &books);
    return false;
}

bool heap_prepare(HeapBooks *heap, Error *error) {
    DeviceBlock books = heap->books;
    if (!books.size) return open_books(heap, error);
    return DEVICE_CALL(heap->device, error, fill, books.address + offsetof(CheckHeap, demand), 0, 4,
                       sizeof(uint64_t));
}

bool heap_refresh(HeapBooks *heap, Error *error) {
    CheckHeap *state = &heap->state;
    if (!DEVICE_CALL(heap->device, error, read, state, heap->books.address, sizeof *state))
        return false;
    if (!state->anchor || state->highest - ~state->not_lowest <= state->span) return true;
    return error_set(error, ERROR_UNSUPPORTED,
                     "the checker does not support a device heap that is not in one piece: use %s",
                     phrase_for(PHRASE_UNCHECKED, heap->device->whole_program));
}

bool heap_holds(const HeapBooks *heap, Address address) {
    return address >= ~heap->state.not_lowest && address < heap->state.highest;
}

static const char *keep_line(Ledger *ledger, SourceSlice line) {
    char *copy = strndup(line.start, line.length);
    const char *kept = copy ? ledger_intern(ledger, copy) : NULL;
    free(copy);
    return kept;
}

/* A block outlives its launch, and perhaps its module. Places beyond the limit are unknown. */
bool heap_add_places(HeapBooks *heap, const Kernel *kernel, const CheckedPtx *code, Error *error) {
    Ledger *ledger = &heap->device->ledger;
    if (heap->places.count + code->places.count > CHECK_MAX_PLACES)
        return error_set(error, ERROR_UNSUPPORTED,
                         "kernels that use the heap are limited to %d lines on one device: %s.",
                         CHECK_MAX_PLACES,
                         phrase_for(PHRASE_NEW_DEVICE, heap->device->whole_program));
    VEC_EACH(place, &code->places) {
        HeapPlace kept = {{place->file ? ledger_intern(ledger, place->file) : NULL, place->line},
                          kernel->name,
                          keep_line(ledger, program_source_line(kernel->entry->program, place->file,
                                                                place->line))};
        if ((place->file && !kept.site.file) || !kept.source || !VEC_PUSH(&heap->places, kept))
            return error_no_memory(error);
    }
    return true;
}

Site heap_site(const HeapBooks *heap, uint32_t place) {
    return place < heap->places.count ? heap->places.items[place].site : (Site){0};
}

typedef struct {
    uint64_t blocks, bytes;
} Leak;

static void report_leak(HeapBooks *heap, const HeapPlace *place, Leak leak) {
    Finding facts = {
        FINDING_LEAK,    .kernel = place->kernel, .site = place->site, .source = place->source,
        .space = "heap", .size = leak.bytes,      .count = leak.blocks};
    Error ignored;
    heap_leak_report(&heap->device->findings, facts, &ignored);
}

static bool count_leaks(HeapBooks *heap, Leak *leaks) {
    size_t bytes = granule_bytes(heap->state.span);
    CheckGranule *granules = malloc(bytes);
    Error ignored;
    bool was_read = granules && DEVICE_CALL(heap->device, &ignored, read, granules,
                                            heap->state.granules, bytes);
    for (size_t i = 0; was_read && i < bytes / sizeof *granules; i++) {
        if (granules[i].state != CHECK_LIVE || granules[i].place >= heap->places.count) continue;
        leaks[granules[i].place].blocks++;
        leaks[granules[i].place].bytes += granules[i].size;
    }
    free(granules);
    return was_read;
}

static bool is_same_line(Site a, Site b) {
    return a.file == b.file && a.line == b.line;
}

/* Kernels that share an allocating function share its finding. */
void heap_report_leaks(HeapBooks *heap) {
    Error ignored;
    if (!heap->state.anchor) return;
    Leak *leaks = calloc(heap->places.count, sizeof *leaks);
    bool is_counted = leaks && !heap->device->lost.kind &&
                      DEVICE_CALL(heap->device, &ignored, synchronize, 0) &&
                      count_leaks(heap, leaks);
    if (!is_counted)
        gap_report(&heap->device->gaps, NULL,
                   "The device heap could not be read to look for leaks.");
    for (size_t i = 0; is_counted && i < heap->places.count; i++) {
        const HeapPlace *place = &heap->places.items[i];
        for (size_t j = i + 1; leaks[i].blocks && place->site.file && j < heap->places.count; j++) {
            if (!is_same_line(place->site, heap->places.items[j].site)) continue;
            leaks[i] = (Leak){leaks[i].blocks + leaks[j].blocks, leaks[i].bytes + leaks[j].bytes};
            leaks[j].blocks = 0;
        }
        if (leaks[i].blocks) report_leak(heap, place, leaks[i]);
    }
    free(leaks);
}
