/* Loading a program on a device, entering its variables in the ledger, and unloading it. */
#include "core/module.h"

#include <stdio.h>

#include "checker/checker.h"
#include "core/examine.h"
#include "core/memory.h"
#include "messages/kernel_name.h"
#include "ptx/effects.h"
#include "ptx/independence.h"

enum { QUOTED_BYTES = 32 };

/* A string literal goes by its own first words. */
static const char *name_of(const Variable *variable, char quoted[QUOTED_BYTES]) {
    const PtxVariable *ptx = variable->ptx;
    if (!ptx_is_string_literal(ptx))
        return strchr(variable->symbol.name, '(') ? variable->symbol.base_name
                                                  : variable->symbol.name;
    const uint8_t *text = ptx->initial.items;
    size_t length = 0, most = QUOTED_BYTES - sizeof "\"...\"";
    while (length < ptx->initial.count && length < most && text[length] >= ' ' &&
           text[length] <= '~')
        length++;
    snprintf(quoted, QUOTED_BYTES, "\"%.*s%s\"", (int)length, length ? (const char *)text : "",
             length + 1 < ptx->size ? "..." : "");
    return quoted;
}

static bool is_pointed_to(const PtxModule *ptx, const PtxVariable *target) {
    VEC_EACH(variable, &ptx->variables)
        VEC_EACH(relocation, &(*variable)->relocations)
            if (relocation->variable == target) return true;
    return false;
}

/* Checked code reaches a variable by its address, wherever that is. So a whole program's
 * __managed__ one gets pages of its own, where the host's use of it can be watched. */
static Allocation *move_to_host(Device *device, MemoryRequest request, Error *error) {
    Address home = request.address;
    request.address = 0;
    request.is_managed = true;
    Allocation *moved = memory_allocate(device, &request, (Site){0}, error);
    void *host = moved ? (void *)(uintptr_t)moved->range.start : NULL;
    return moved && DEVICE_CALL(device, error, read, host, home, request.size) ? moved : NULL;
}

/* A device may drop a variable that no kernel uses and that is not visible. */
static bool add_variable(Module *module, const Variable *variable, Allocation **slot,
                         Error *error) {
    Device *device = module->device;
    const PtxVariable *ptx = variable->ptx;
    char quoted[QUOTED_BYTES];
    MemoryRequest request = {
        .kind = ptx_is_read_only(ptx) ? ALLOCATION_CONSTANT : ALLOCATION_VARIABLE,
        .name = name_of(variable, quoted),
        .size = ptx->size,
        .element = {.size = ptx->type == PTX_B8 ? 0 : ptx_type_size(ptx->type)}};
    if (!DEVICE_CALL(device, error, variable, module->handle, ptx->name, &request.address))
        return error->status == STATUS_NOT_FOUND;
    if (ptx->is_managed && ptx->size && device->whole_program && device->checker &&
        !is_pointed_to(module->program->ptx, ptx))
        return (*slot = move_to_host(device, request, error));
    return (*slot = memory_allocate(device, &request, (Site){0}, error));
}

/* A module may be launched on another device than the one that it was compiled for. */
static bool explain_refusal(const Module *module, Error *error) {
    const Device *device = module->device;
    int target = module->program->ptx->target, own = 10 * device->info.major + device->info.minor;
    if (!device->info.is_gpu || target <= own) return false;
    return error_append(error,
                        "\nThis code is for sm_%d, and %s has compute capability %d.%d: compile it "
                        "with this device, or with -arch=sm_%d.",
                        target, device->name, device->info.major, device->info.minor, own);
}

static bool load(Module *module, Error *error) {
    Device *device = module->device;
    const Program *program = module->program;
    module->kernels = calloc(program->entries.count + 1, sizeof *module->kernels);
    module->variables = calloc(program->variables.count + 1, sizeof(Allocation *));
    if (!module->kernels || !module->variables) return error_no_memory(error);
    if (device->checker ? !checker_load(device->checker, module, error)
                        : !DEVICE_CALL(device, error, load, program->ptx->text, &module->handle))
        return explain_refusal(module, error);
    for (size_t i = 0; i < program->variables.count; i++)
        if (!add_variable(module, &program->variables.items[i], &module->variables[i], error))
            return false;
    return true;
}

void module_unload(Module *module) {
    Device *device = module->device;
    Error ignored;
    size_t at = device->modules.count - 1;
    while (device->modules.items[at] != module) at--;
    VEC_REMOVE(&device->modules, at);
    examine_unload(module);
    for (size_t i = 0; module->kernels && i < module->program->entries.count; i++)
        ptxas_free(&module->kernels[i].assembly);
    if (device->checker) checker_unload(device->checker, module);
    for (size_t i = 0; module->variables && i < module->program->variables.count; i++)
        if (module->variables[i]) memory_discard(device, module->variables[i], (Site){0}, &ignored);
    if (module->handle) device->backend->ops->unload(device->backend, module->handle);
    program_release(module->program);
    free(module->kernels);
    free(module->variables);
    free(module);
}

/* A kernel of an abandoned program may still be running. */
static bool unload_abandoned(Device *device, Error *error) {
    for (size_t i = device->modules.count; i-- > 0;) {
        if (!device->modules.items[i]->program->abandoned) continue;
        if (!device_synchronize(device, 0, error)) return false;
        module_unload(device->modules.items[i]);
    }
    return true;
}

Module *module_get(Device *device, Program *program, Error *error) {
    if (!device_ready(device, error)) return NULL;
    for (size_t i = device->modules.count; i-- > 0;)
        if (device->modules.items[i]->program == program) return device->modules.items[i];
    Module *parent = NULL;
    if (!unload_abandoned(device, error) ||
        (program->parent && !(parent = module_get(device, program->parent, error))))
        return NULL;
    Module *module = calloc(1, sizeof *module);
    if (!module || !VEC_PUSH(&device->modules, module)) {
        free(module);
        error_no_memory(error);
        return NULL;
    }
    *module = (Module){.device = device, .program = program_retain(program), .parent = parent};
    if (load(module, error)) return module;
    module_unload(module);
    return NULL;
}

static bool is_reached(const PtxModule *ptx, const bool *reached, const char *name) {
    const PtxFunction *function = ptx_function(ptx, name);
    return function && reached[function->index];
}

static bool reaches_host(const PtxStatement *statement) {
    PtxEffect effect =
        statement->kind == PTX_INSTRUCTION ? ptx_effect(statement) : PTX_EFFECT_UNKNOWN;
    PtxAccess access;
    if (effect == PTX_EFFECT_FENCE) return ptx_scope(statement) == PTX_SCOPE_SYSTEM;
    return (effect == PTX_EFFECT_STORE || effect == PTX_EFFECT_ATOMIC) &&
           ptx_scope(statement) == PTX_SCOPE_SYSTEM && ptx_access(statement, &access) &&
           (access.space == PTX_GLOBAL || access.space == PTX_GENERIC);
}

static bool publishes(const PtxModule *ptx, const bool *reached) {
    VEC_EACH(function, &ptx->functions) {
        if (!reached[(*function)->index]) continue;
        VEC_EACH(statement, &(*function)->body)
            if (reaches_host(statement)) return true;
    }
    return false;
}

static const char *short_name(Device *device, const Entry *entry) {
    Text name = {0};
    kernel_name_shorten(&name, &entry->symbol);
    const char *kept = name.failed ? NULL : ledger_intern(&device->ledger, text_string(&name));
    text_free(&name);
    return kept;
}

static bool prepare_kernel(Module *module, const Entry *entry, Kernel *kernel, Error *error) {
    Device *device = module->device;
    const PtxModule *ptx = module->program->ptx;
    if (!DEVICE_CALL(device, error, kernel, module->handle, entry->function->name, &kernel->plain))
        return false;
    bool *reached = calloc(ptx->functions.count, sizeof *reached);
    kernel->name = short_name(device, entry);
    bool prepared = reached && kernel->name && ptx_mark_reachable(ptx, entry->function, reached);
    if (prepared) {
        kernel->plain.prints = is_reached(ptx, reached, "vprintf");
        kernel->plain.is_independent =
            !device->info.is_gpu && ptx_blocks_are_independent(ptx, reached);
        kernel->uses_heap = is_reached(ptx, reached, "malloc") || is_reached(ptx, reached, "free");
        kernel->publishes = publishes(ptx, reached);
        kernel->module = module;
        kernel->entry = entry;
    }
    free(reached);
    return prepared || error_no_memory(error);
}

Kernel *module_kernel(Device *device, const Entry *entry, Error *error) {
    Module *module = module_get(device, entry->program, error);
    if (!module) return NULL;
    Kernel *kernel = &module->kernels[entry->index];
    return kernel->entry || prepare_kernel(module, entry, kernel, error) ? kernel : NULL;
}

Allocation *module_variable(Device *device, Program *program, const Variable *variable,
                            Error *error) {
    Module *module = module_get(device, program, error);
    if (!module) return NULL;
    Allocation *allocation = module->variables[variable - program->variables.items];
    if (!allocation)
        error_set(error, ERROR_VALUE, "the device dropped '%s', since no kernel uses it",
                  variable->symbol.name);
    else if (variable->type.value.size)
        allocation->element.size = variable->type.value.size;
    return allocation;
}
