/* Entering another library's arrays in the ledger for one call, and making that call. */
#include "core/guest.h"

#include <stdio.h>

#include "checker/checker.h"
#include "code/arrays.h"
#include "core/memory.h"

enum { MAX_NAME_BYTES = 200 };

bool guest_is_captured(Device *device, uintptr_t stream) {
    Backend *backend = device->backend;
    return backend && backend->info.is_gpu && backend->ops->is_captured(backend, stream);
}

static bool wait_for(Device *device, uintptr_t stream, Error *error) {
    return device_synchronize(device, stream ? stream : LEGACY_STREAM, error);
}

/* Twins and replays reach a variable by the address in the ledger, wherever that is. */
static bool move_variable(Module *module, size_t index, Address address, Error *error) {
    const Variable *variable = &module->program->variables.items[index];
    if (variable->ptx->relocations.count)
        return error_set(error, ERROR_UNSUPPORTED,
                         "its module's variable '%s' holds addresses, which differ in each copy",
                         variable->symbol.name);
    Allocation *own = module->variables[index];
    if (!own || ledger_find(&module->device->ledger, address))
        return error_set(error, ERROR_UNSUPPORTED, "its module's variable '%s' cannot be shared",
                         variable->symbol.name);
    MemoryRequest request = {own->kind, own->name, address, allocation_size(own),
                             .element = own->element};
    Allocation *moved = memory_allocate(module->device, &request, (Site){0}, error);
    if (!moved) return false;
    module->variables[index] = moved;
    return memory_discard(module->device, own, (Site){0}, error);
}

bool guest_load(Device *device, Program *program, const Address *addresses, Error *error) {
    Module *module = module_get(device, program, error);
    for (size_t i = 0; module && i < program->variables.count; i++)
        if (addresses[i] && !move_variable(module, i, addresses[i], error)) return false;
    return module;
}

static Allocation *enter(Device *device, const GuestArray *array, const char *name, Error *error) {
    MemoryRequest request = {ALLOCATION_FOREIGN, name, array->start, array->size,
                             .element = array->element};
    Allocation *allocation = memory_allocate(device, &request, array->made_at, error);
    if (!allocation || !device->checker || checker_join_blank(device->checker, allocation, error))
        return allocation;
    Error ignored;
    memory_discard(device, allocation, (Site){0}, &ignored);
    return NULL;
}

/* "prices", or "job.prices" for a pointer at `offset` in a struct. */
static void name_parameter(const Entry *entry, const Parameter *parameter, size_t offset,
                           char name[MAX_NAME_BYTES]) {
    size_t number = (size_t)(parameter - entry->parameters.items) + 1;
    if (parameter->name)
        snprintf(name, MAX_NAME_BYTES, "%s", parameter->name);
    else
        snprintf(name, MAX_NAME_BYTES, "argument%zu", number);
    if (!parameter->ptx->is_array) return;
    SourceSlice field = arrays_field_at(entry, parameter, offset);
    size_t used = strlen(name);
    if (field.length)
        snprintf(name + used, MAX_NAME_BYTES - used, ".%.*s", (int)field.length, field.start);
}

/* After the argument that points nearest to the array's start. */
static const char *name_of(const GuestLaunch *request, const GuestArray *array,
                           char name[MAX_NAME_BYTES]) {
    if (array->name) return array->name;
    const Parameter *nearest = NULL;
    size_t distance = array->size, offset = 0;
    if (array->argument) nearest = &request->entry->parameters.items[array->argument - 1];
    VEC_EACH(parameter, &request->entry->parameters) {
        for (size_t at = 0; !array->argument && at + 8 <= parameter->ptx->size; at += 8) {
            Address word;
            memcpy(&word, request->arguments + parameter->ptx->offset + at, sizeof word);
            if (word - array->start >= distance) continue;
            distance = word - array->start;
            nearest = parameter;
            offset = at;
        }
    }
    if (!nearest) return "array";
    name_parameter(request->entry, nearest, offset, name);
    return name;
}

static bool run(Device *device, const GuestLaunch *request, LaunchBuffer *buffers, Error *error) {
    Launch launch = {.kernel = module_kernel(device, request->entry, error),
                     .shape = request->shape,
                     .arguments = request->arguments,
                     .buffers = buffers,
                     .site = request->site};
    if (!launch.kernel) return false;
    bool ran = request->is_plain ? launch_unchecked(&launch, error) : launch_run(&launch, error);
    return ran && device_synchronize(device, 0, error);
}

bool guest_launch(Device *device, const GuestLaunch *request, Error *error) {
    if (!wait_for(device, request->stream, error)) return false;
    Allocation **entered = calloc(request->array_count + 1, sizeof(Allocation *));
    LaunchBuffer *buffers = calloc(request->entry->parameters.count + 1, sizeof *buffers);
    bool ran = (entered && buffers) || error_no_memory(error);
    size_t count = 0;
    while (ran && count < request->array_count) {
        const GuestArray *array = &request->arrays[count];
        char name[MAX_NAME_BYTES];
        Allocation *allocation = enter(device, array, name_of(request, array, name), error);
        ran = allocation != NULL;
        if (!ran) break;
        entered[count++] = allocation;
        if (array->argument)
            buffers[array->argument - 1] =
                (LaunchBuffer){allocation_span(allocation), array->element.size};
    }
    ran = ran && run(device, request, buffers, error);
    Error ignored;
    while (count) memory_discard(device, entered[--count], (Site){0}, &ignored);
    free(entered);
    free(buffers);
    return ran;
}

bool guest_blank(Device *device, Address start, size_t size, uintptr_t stream, Error *error) {
    if (!wait_for(device, stream, error)) return false;
    if (!device->checker) return true;
    Allocation *mapped = enter(device, &(GuestArray){"array", start, .size = size}, "array", error);
    bool done = mapped && checker_add_blank(device->checker, start, size, error);
    Error ignored;
    if (mapped) memory_discard(device, mapped, (Site){0}, &ignored);
    return done;
}

void guest_unblank(Device *device, Address address) {
    if (device->checker) checker_remove_blank(device->checker, address);
}

bool guest_download(Device *device, const GuestArray *array, uintptr_t stream, Site site,
                    Error *error) {
    Range range = {.start = array->start, .end = array->start + array->size};
    const char *name = array->name;
    if (!device->checker || !array->size || !checker_is_blank(device->checker, range, &name))
        return true;
    if (!wait_for(device, stream, error) || !device_synchronize(device, 0, error)) return false;
    Allocation *allocation = enter(device, array, name, error);
    bool done =
        allocation && checker_read(device->checker, allocation_span(allocation), site, error);
    Error ignored;
    if (allocation) memory_discard(device, allocation, (Site){0}, &ignored);
    return done;
}
