/* Finding arrays by address, and writing them as pycumem/_memory.py reads them. */
#include "core/arrays_reached.h"

#include <inttypes.h>

#include "checker/for_replay.h"
#include "device/records.h"

/* What an argument points into, if it is a pointer to a buffer of ours. */
static Allocation *buffer_of_argument(const Launch *launch, size_t index, Address *pointer) {
    const PtxVariable *parameter = launch->kernel->entry->parameters.items[index].ptx;
    if (parameter->size != sizeof *pointer) return NULL;
    memcpy(pointer, launch->arguments + parameter->offset, sizeof *pointer);
    if (launch->buffers && launch->buffers[index].span.allocation)
        return launch->buffers[index].span.allocation;
    return ledger_find(&launch->kernel->module->device->ledger, *pointer);
}

static bool holds(const Allocation *allocation, Address address) {
    return allocation && !allocation->freed &&
           address - allocation->range.start < allocation_size(allocation);
}

/* Another library's arrays may overlap, so the arguments say which one is meant. */
const Allocation *reached_allocation(const Launch *launch, Address address, SubjectUse *use,
                                     const char *aliases[2]) {
    const Ledger *ledger = &launch->kernel->module->device->ledger;
    const Allocation *found = ledger_find(ledger, address);
    Address first_pointer = 0, pointer;
    for (size_t i = 0; i < use->entry->parameters.count; i++) {
        const Parameter *parameter = &use->entry->parameters.items[i];
        const Allocation *allocation = buffer_of_argument(launch, i, &pointer);
        if (!holds(allocation, address) || pointer > address) continue;
        if (use->parameter && pointer == first_pointer && parameter->name && use->parameter->name) {
            aliases[0] = use->parameter->name;
            aliases[1] = parameter->name;
        } else if (pointer >= first_pointer) {
            found = allocation;
            first_pointer = pointer;
            use->parameter = parameter;
            aliases[0] = NULL;
        }
    }
    for (const Allocation *live = ledger->newest; live && !found; live = live->older)
        if (holds(live, address)) found = live;
    return found;
}

static size_t shared_size(const SharedVariable *shared, LaunchShape shape) {
    return shared->variable->linkage == PTX_EXTERN ? shape.shared_bytes : shared->variable->size;
}

bool reached_shared(const SharedVariable *shared, LaunchShape shape, SubjectUse use, Arena *arena,
                    Subject *subject) {
    CSymbol symbol;
    if (!ctype_symbol(arena, shared->variable->name, &symbol)) return false;
    *subject = subject_of_shared(symbol.base_name, shared->offset, shared_size(shared, shape),
                                 shared->variable->linkage == PTX_EXTERN, use);
    return true;
}

static void write_fields(Text *json, const SizedType *element) {
    text_add(json, ", \"fields\": [");
    for (size_t i = 0; i < element->field_count; i++) {
        const SizedField *field = &element->fields[i];
        text_format(json, "%s[\"%.*s\", %zu, %zu, ", i ? ", " : "", (int)field->name.length,
                    field->name.start, field->offset, field->size);
        text_json(json, field->dtype);
        text_add(json, "]");
    }
    text_add(json, "]");
}

void reached_write(Text *json, const Subject *subject, const char *dtype, bool is_shared) {
    const Strides *strides = &subject->type.rows.strides;
    Indexes shape = rows_shape(&subject->type.rows, subject_length(subject));
    text_format(json, "{\"start\": %" PRIu64 ", \"nbytes\": %zu, \"itemsize\": %zu", subject->start,
                subject->size, subject_step(subject));
    records_string(json, "name", subject->name);
    records_string(json, "space", is_shared ? "shared" : "global");
    records_string(json, "dtype", dtype ? dtype : subject->type.element.dtype);
    write_fields(json, &subject->type.element);
    text_add(json, ", \"shape\": [");
    for (size_t i = 0; i < shape.count; i++)
        text_format(json, "%s%" PRId64, i ? ", " : "", shape.values[i]);
    text_add(json, "], \"strides\": [");
    for (size_t i = 0; i < strides->count; i++)
        text_format(json, "%s%" PRId64, i ? ", " : "", strides->steps[i]);
    text_add(json, "]}");
}

/* A replay's own heap and an overrun have no bounds that mean anything to the user. */
static Subject unknown_subject(const Launch *launch, bool is_shared, Address address) {
    enum { STRETCH = 1 << 20 };
    Subject subject = {"heap", .type.element.size = 1};
    if (is_shared) return (Subject){"shared memory", address, 1, subject.type};
    Device *device = launch->kernel->module->device;
    if (checker_locate_heap(device->checker, address, &subject.start, &subject.size))
        return subject;
    if (device->backend->ops->locate(device->backend, address, &subject.start, &subject.size))
        return (Subject){"unnamed memory", subject.start, subject.size, subject.type};
    if (address - CPU_REPLAY_WINDOW < CPU_REPLAY_WINDOW_BYTES)
        return (Subject){"heap", address - address % STRETCH, STRETCH, subject.type};
    return (Subject){"unnamed memory", address, 1, subject.type};
}

void reached_describe(Text *json, const Launch *launch, const ObservedLaunch *observed,
                      bool is_shared, Address address, uint32_t access_size, Range *range) {
    SubjectUse use = {launch->kernel->entry, .element_size = access_size};
    const char *aliases[2], *dtype = NULL;
    const Allocation *allocation =
        is_shared ? NULL : reached_allocation(launch, address, &use, aliases);
    Subject subject = allocation ? subject_of_allocation(allocation, use)
                                 : unknown_subject(launch, is_shared, address);
    if (allocation && allocation->element.size == 1 && subject.type.element.field_count &&
        subject.type.element.fields->size == 1) /* bytes that a kernel takes as uchar4, say */
        subject.type = (ArrayType){.element.size = 1};
    if (allocation && subject_step(&subject) == allocation->element.size)
        dtype = allocation->element.dtype;
    Arena arena = {0};
    VEC_EACH(shared, &observed->shared) {
        if (!is_shared || address - shared->offset >= shared_size(shared, launch->shape)) continue;
        json->failed |= !reached_shared(shared, launch->shape, use, &arena, &subject);
        break;
    }
    reached_write(json, &subject, dtype, is_shared);
    *range = (Range){.start = subject.start, .end = subject.start + subject.size};
    arena_free(&arena);
}
