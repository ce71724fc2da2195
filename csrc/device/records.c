/* Writing the history and the memory map as JSON. */
#include "device/records.h"

#include <inttypes.h>

void records_string(Text *json, const char *key, const char *value) {
    text_format(json, ", \"%s\": ", key);
    text_json(json, value);
}

void records_slice(Text *json, const char *key, const char *start, size_t length) {
    Text value = {0};
    text_append(&value, start, length);
    records_string(json, key, text_string(&value));
    json->failed |= value.failed;
    text_free(&value);
}

void records_number(Text *json, const char *key, bool known, int64_t value) {
    if (known)
        text_format(json, ", \"%s\": %" PRId64, key, value);
    else
        records_string(json, key, NULL);
}

void records_triple(Text *json, const char *key, bool known, Dim3 value) {
    if (known)
        text_format(json, ", \"%s\": [%u, %u, %u]", key, value.x, value.y, value.z);
    else
        records_string(json, key, NULL);
}

static void write_site(Text *json, Site site) {
    records_string(json, "file", site.file);
    records_number(json, "line", site.file, site.line);
}

static void write_event(Text *json, const Event *event, uint64_t index) {
    static const char *const kinds[][2] = {
        [EVENT_ALLOC] = {"alloc"},
        [EVENT_FREE] = {"free"},
        [EVENT_MEMSET] = {"memset"},
        [EVENT_FILL] = {"fill"},
        [EVENT_UPLOAD] = {"copy", "host-to-device"},
        [EVENT_DOWNLOAD] = {"copy", "device-to-host"},
        [EVENT_COPY] = {"copy", "device-to-device"},
        [EVENT_LAUNCH] = {"launch"},
    };
    bool launch = event->kind == EVENT_LAUNCH;
    text_format(json, "{\"index\": %" PRIu64, index);
    records_string(json, "kind", kinds[event->kind][0]);
    records_string(json, "direction", kinds[event->kind][1]);
    records_string(json, "buffer", launch || !event->buffers[0] ? NULL : event->buffers[0]->name);
    records_string(json, "kernel", event->kernel);
    write_site(json, event->site);
    records_number(json, "address", !launch, (int64_t)event->address);
    records_number(json, "nbytes", !launch, (int64_t)event->size);
    records_triple(json, "grid", launch, event->shape.grid);
    records_triple(json, "block", launch, event->shape.block);
    text_add(json, ", \"buffers\": [");
    for (size_t i = 0; i < EVENT_MAX_BUFFERS && event->buffers[i]; i++) {
        if (i) text_add(json, ", ");
        text_json(json, event->buffers[i]->name);
    }
    text_add(json, "]}\n");
}

void records_history(Text *json, const Ledger *ledger, uint64_t first) {
    uint64_t oldest = ledger->event_count - ledger->events.count;
    for (uint64_t i = first > oldest ? first : oldest; i < ledger->event_count; i++)
        write_event(json, ledger_event(ledger, i), i);
}

static void write_region(Text *json, const Allocation *allocation, const Range *range) {
    static const char *const kinds[] = {[ALLOCATION_DEVICE] = "device",
                                        [ALLOCATION_HOST] = "host",
                                        [ALLOCATION_FOREIGN] = "foreign"};
    text_format(json, "{\"freed\": %s", allocation->freed ? "true" : "false");
    records_string(json, "name", allocation->name);
    records_string(json, "kind", kinds[allocation->kind]);
    records_number(json, "address", true, (int64_t)range->start);
    records_number(json, "nbytes", true, (int64_t)(range->end - range->start));
    records_string(json, "dtype", allocation->element.dtype);
    write_site(json, allocation->freed ? allocation->freed_at : allocation->allocated_at);
    text_add(json, "}\n");
}

void records_memory_map(Text *json, const Ledger *ledger) {
    for (const Allocation *live = ledger->oldest; live; live = live->newer)
        if (!allocation_is_variable(live) && allocation_size(live))
            write_region(json, live, &live->range);
    for (const Remains *hole = ledger->oldest_remains; hole; hole = hole->newer)
        write_region(json, hole->allocation, &hole->range);
}
