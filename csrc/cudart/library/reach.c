/* A library's arguments do not say how far its data reaches, so it may reach the buffer's end. */
#include "cudart/library/reach.h"

#include "core/memory.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/report.h"

enum { TABLE_BATCH = 512 }; /* words that are fetched at once */

static Allocation *buffer_at(const App *app, Address address) {
    return ledger_find(&app->device->ledger, address);
}

static bool is_pointer(ArgumentRole role) {
    return role >= ARGUMENT_INPUT;
}

static size_t table_entries(const LibraryCall *call) {
    const LibraryArgument *count = argument_with(call, ARGUMENT_COUNT);
    const LibraryArgument *bytes = argument_with(call, ARGUMENT_BYTES);
    if (count) return argument_value(count);
    return bytes ? argument_value(bytes) / sizeof(Address) : SIZE_MAX;
}

/* False at the end of the host's memory. */
static bool read_host_word(Address table, size_t index, Address *entry) {
    Address place = table + index * sizeof *entry;
    if (!app_host_can_read(place) || !app_host_can_read(place + sizeof *entry - 1)) return false;
    memcpy(entry, (const void *)(uintptr_t)place, sizeof *entry);
    return true;
}

/* An attribute's value is given by its address, and may be any number of pointers. A value that is
 * none still takes the place of one that was. */
static bool keep_attribute(App *app, const LibraryCall *call, const LibraryArgument *value,
                           Object *object) {
    const LibraryArgument *attribute = argument_with(call, ARGUMENT_ATTRIBUTE);
    if (!attribute) return true;
    Setting setting = {value->name, argument_value(attribute) << 32, ARGUMENT_SCRATCH, 0};
    for (size_t i = 0, entries = table_entries(call); i < entries; i++, setting.attribute++) {
        if (!read_host_word(argument_value(value), i, &setting.value)) break;
        if (!object_set(object, setting)) return error_no_memory(&app->error);
    }
    return true;
}

bool reach_keep(App *app, const LibraryCall *call, Object *object) {
    EACH_ARGUMENT(argument, call) {
        Setting setting = {argument->name, 0, argument->role, argument_value(argument)};
        if (argument->role == ARGUMENT_TABLE) {
            if (!keep_attribute(app, call, argument, object)) return false;
        } else if (is_pointer(argument->role) && !object_set(object, setting)) {
            return error_no_memory(&app->error);
        }
    }
    return true;
}

static bool add(App *app, Reaches *reaches, Reach reach) {
    return !buffer_at(app, reach.address) || VEC_PUSH(&reaches->pointers, reach) ||
           error_no_memory(&app->error);
}

/* A call that waits may only be an analysis, which leaves its operands' values alone. */
static bool add_kept(App *app, Reaches *reaches, const LibraryCall *call,
                     const LibraryArgument *argument) {
    const Object *object = object_find(argument_value(argument));
    if (!object) return true;
    VEC_EACH(setting, &object->settings) {
        Reach reach = {.address = setting->value, .role = setting->role};
        bool is_const = argument->role == ARGUMENT_CONST_OBJECT || reach.role == ARGUMENT_INPUT;
        bool is_sure = !call->may_wait && reach.role != ARGUMENT_SCRATCH;
        if (!is_pointer(reach.role) || (is_const && !is_sure)) continue;
        reach.role = is_const ? ARGUMENT_INPUT : is_sure ? ARGUMENT_OUTPUT : ARGUMENT_SCRATCH;
        if (!add(app, reaches, reach)) return false;
    }
    return true;
}

static size_t words_in_entry(const Reach *table) {
    return table->element_size > sizeof(Address) ? table->element_size / sizeof(Address) : 1;
}

static size_t words_in(const Reach *table) {
    return table->entries == SIZE_MAX ? SIZE_MAX : table->entries * words_in_entry(table);
}

/* Takes the buffer that a table's next word points into, or NULL. `misses` starts at 0. */
static bool has_ended(const Reach *table, const Allocation *buffer, size_t *misses) {
    *misses = buffer ? 0 : *misses + 1;
    return table->entries == SIZE_MAX && *misses >= words_in_entry(table);
}

/* A table in ordinary memory is read during the call, and need not outlast it. */
static bool add_host_table(App *app, Reaches *reaches, const Reach *table) {
    Reach reach = {.role = ARGUMENT_SCRATCH};
    for (size_t i = 0, misses = 0; i < words_in(table); i++) {
        if (!read_host_word(table->address, i, &reach.address) ||
            has_ended(table, buffer_at(app, reach.address), &misses))
            break;
        if (!add(app, reaches, reach)) return false;
    }
    return true;
}

/* An output with no type may be a table too, as cuBLASLt's are in one of its modes. */
static bool add_pointer(App *app, Reaches *reaches, const LibraryCall *call,
                        const LibraryArgument *argument) {
    Reach reach = {argument_value(argument), argument->role, argument->target_size, 0};
    const Allocation *buffer = buffer_at(app, reach.address);
    if (reach.role == ARGUMENT_TABLE) reach.entries = table_entries(call);
    if (reach.role == ARGUMENT_OUTPUT && !argument->target_size) reach.entries = SIZE_MAX;
    if (reach.role == ARGUMENT_RESULT && buffer && allocation_is_on_host(buffer))
        reaches->answers_host = true;
    if (buffer || !reach.address || reach.role == ARGUMENT_INPUT) return add(app, reaches, reach);
    if (reach.role == ARGUMENT_TABLE) return add_host_table(app, reaches, &reach);
    reaches->answers_host = true;
    return true;
}

bool reach_gather(App *app, const LibraryCall *call, Reaches *reaches) {
    EACH_ARGUMENT(argument, call) {
        bool is_object =
            argument->role == ARGUMENT_OBJECT || argument->role == ARGUMENT_CONST_OBJECT;
        if (is_object && !add_kept(app, reaches, call, argument)) return false;
        if (is_pointer(argument->role) && !add_pointer(app, reaches, call, argument)) return false;
    }
    return true;
}

static Span rest_of(Allocation *buffer, Address address) {
    return (Span){buffer, address, buffer->range.end - address};
}

static bool may_write(const Reach *reach) {
    return reach->role != ARGUMENT_INPUT && reach->role != ARGUMENT_TABLE;
}

/* An update counts as a read, which clashes only with what a write would. The library may also use
 * the host's memory from threads of its own, so nothing must stop those. */
void reach_begin(App *app, const Reaches *reaches) {
    VEC_EACH(reach, &reaches->pointers) {
        Allocation *buffer = buffer_at(app, reach->address);
        if (!buffer) continue;
        Span span = rest_of(buffer, reach->address);
        guard_open(&app->guards, span, may_write(reach));
        if (reach->role == ARGUMENT_SCRATCH) continue;
        if (reach->element_size < span.size)
            span.size = reach->element_size ? reach->element_size : 1;
        bool writes = reach->role == ARGUMENT_OUTPUT || reach->role == ARGUMENT_RESULT;
        footprint_add(&app->footprint, span, writes ? TOUCH_WRITES : TOUCH_READS);
    }
}

/* Entries often point into one buffer, one after another. `marked` is what the last has covered. */
static bool mark_entry(App *app, Allocation *buffer, Address entry, Span *marked) {
    if (buffer == marked->allocation && entry >= marked->start) return true;
    if (buffer != marked->allocation) report_use(app, buffer, USE_PASSED);
    *marked = rest_of(buffer, entry);
    return memory_export(app->device, *marked, &app->error);
}

static bool mark_entries(App *app, const Reach *reach, Span table) {
    Address batch[TABLE_BATCH];
    Span marked = {0};
    size_t held = table.size / sizeof *batch,
           count = words_in(reach) < held ? words_in(reach) : held;
    for (size_t i = 0, misses = 0; i < count; i++) {
        size_t left = count - i < TABLE_BATCH ? count - i : TABLE_BATCH;
        Span part = {table.allocation, table.start + i * sizeof *batch, left * sizeof *batch};
        if (i % TABLE_BATCH == 0 && !memory_peek(app->device, batch, part, &app->error))
            return false;
        Allocation *buffer = buffer_at(app, batch[i % TABLE_BATCH]);
        if (has_ended(reach, buffer, &misses)) break;
        if (buffer && !mark_entry(app, buffer, batch[i % TABLE_BATCH], &marked)) return false;
    }
    return true;
}

bool reach_end(App *app, const Reaches *reaches) {
    VEC_EACH(reach, &reaches->pointers) {
        Allocation *buffer = buffer_at(app, reach->address);
        if (!buffer || !app->device->checked) continue;
        Span rest = rest_of(buffer, reach->address);
        report_use(app, buffer, may_write(reach) ? USE_PASSED : USE_READ);
        if (may_write(reach) && !memory_export(app->device, rest, &app->error)) return false;
        if (!mark_entries(app, reach, rest)) return false;
    }
    return true;
}
