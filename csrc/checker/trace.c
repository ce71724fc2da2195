/* Turns the device's entries into a trace, which names buffers and lines. */
#include "checker/trace.h"

#include "checker/bind.h"
#include "device/records.h"

/* How the accesses with one id are listed. */
typedef struct {
    bool is_listed;
    uint32_t buffer;
    Address start;
} Listing;

static Listing list_buffer(const CheckedLaunch *run, uint32_t id, uint32_t number) {
    const CheckHeap *heap = &run->checker->heap.state;
    Binding binding = bind_id(run, id);
    const Allocation *allocation = binding.span.allocation;
    Span whole = allocation ? allocation_span(binding.span.allocation) : binding.span;
    if (id == CHECK_ID_BLOCK)
        whole = (Span){NULL, ~heap->not_lowest, heap->highest - ~heap->not_lowest};
    size_t element = allocation && allocation->element.size > 1 ? allocation->element.size
                                                                : binding.element_size;
    Text *json = &run->trace->buffers;
    text_format(json, "{\"size\": %zu, \"element_size\": %zu", whole.size, element ? element : 1);
    records_string(json, "name",
                   allocation             ? allocation->name
                   : id == CHECK_ID_BLOCK ? "heap"
                                          : "foreign");
    text_add(json, ", \"rows\": [");
    const Rows *rows = allocation ? &allocation->element.rows : &(Rows){0};
    for (size_t i = 0; i < rows->count; i++)
        text_format(json, "%s%zu", i ? ", " : "", rows->extents[i]);
    text_add(json, "]}\n");
    return (Listing){true, number, whole.start};
}

static void convert(const CheckedLaunch *run, const CheckTraced *entries, size_t count,
                    Listing *listings, size_t ids) {
    const CheckedPtx *code = &run->twin->code;
    uint32_t buffers = 0;
    for (const CheckTraced *entry = entries; entry < entries + count; entry++) {
        Listing *listing = &listings[entry->id < ids ? entry->id : ids];
        CheckAccess access = {entry->access};
        if (!listing->is_listed) *listing = list_buffer(run, entry->id, buffers++);
        run->trace->accesses.items[run->trace->accesses.count++] = (TracedAccess){
            entry->thread,
            entry->address,
            (int64_t)(entry->address - listing->start),
            listing->buffer,
            entry->place < code->places.count ? code->places.items[entry->place].line : 0,
            access.site,
            access.size,
            access.mode,
            entry->is_valid,
            0};
    }
}

bool trace_collect(const CheckedLaunch *run, Error *error) {
    Trace *trace = run->trace;
    trace->is_complete = run->summary.traced <= TRACE_MAX_ACCESSES;
    size_t count = trace->is_complete ? run->summary.traced : TRACE_MAX_ACCESSES;
    size_t ids = run->checker->staging.bindings.count + run->checker->table.objects.count;
    if (!count) return true;
    CheckTraced *entries = malloc(count * sizeof *entries);
    Listing *listings = calloc(ids + 1, sizeof *listings);
    bool was_read = entries && listings && VEC_RESERVE(&trace->accesses, count)
                        ? DEVICE_CALL(run->checker->device, error, read, entries,
                                      run->traced.address, count * sizeof *entries)
                        : error_no_memory(error);
    if (was_read) convert(run, entries, count, listings, ids);
    free(entries);
    free(listings);
    return was_read && text_check(&trace->buffers, error);
}

void checker_free_trace(Trace *trace) {
    VEC_FREE(&trace->accesses);
    text_free(&trace->buffers);
}
