/* Loading a module: laying out its variables and giving them their initial values. */
#include "cpu/module.h"

#include <sys/mman.h>

/* A GPU keeps module variables in larger pages, so a short overrun does not fault. */
enum { VARIABLE_PAGE_BYTES = 64 << 10 };

typedef struct {
    CpuModule *module;
    uint64_t global_bytes, constant_bytes, managed_bytes;
} Layout;

bool module_holds(const PtxVariable *variable) {
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) &&
           variable->linkage != PTX_EXTERN;
}

static uint64_t *offset_of(const CpuModule *module, const PtxVariable *variable) {
    const PtxFunction *owner = variable->function;
    return &(owner ? module->inner_offsets[owner->index] : module->offsets)[variable->index];
}

static bool is_on_host(const CpuModule *module, const PtxVariable *variable) {
    return variable->is_managed && !module_is_replayed(module);
}

static const Region *region_of(const CpuModule *module, const PtxVariable *variable) {
    if (variable->space == PTX_CONST) return module->constants;
    return is_on_host(module, variable) ? &module->managed : module->globals;
}

/* Where the replayed device has a global variable, or 0. */
static Address placed_address(const CpuModule *module, const PtxVariable *variable) {
    if (!module_is_replayed(module) || variable->function || variable->space != PTX_GLOBAL)
        return 0;
    return module->placement.variables[variable->index];
}

Address module_function_address(const CpuModule *module, const PtxFunction *function) {
    if (module->placement.functions) return module->placement.functions[function->index];
    return CODE_START + (Address)function->index * CODE_STEP;
}

Address module_address(const CpuModule *module, const PtxVariable *variable, bool generic) {
    if (placed_address(module, variable)) return placed_address(module, variable);
    uint64_t offset = *offset_of(module, variable);
    if (variable->space == PTX_CONST && !generic) return offset;
    return region_of(module, variable)->start + offset;
}

Address module_constant_window(const CpuModule *module) {
    return module->constants ? module->constants->start : 0;
}

static void place(Layout *layout, const PtxVariable *variable) {
    uint64_t *end = variable->space == PTX_CONST           ? &layout->constant_bytes
                    : is_on_host(layout->module, variable) ? &layout->managed_bytes
                                                           : &layout->global_bytes;
    if (*end > CPU_MEMORY_BYTES) return; /* refused anyway, and the sum must not wrap */
    uint64_t offset = round_up(*end, variable->alignment);
    *offset_of(layout->module, variable) = offset;
    *end = offset + (variable->size ? variable->size : 1);
}

static uint64_t relocated_value(const CpuModule *module, const PtxRelocation *relocation) {
    Address target = 0;
    if (relocation->function)
        target = module_function_address(module, relocation->function);
    else if (module_holds(relocation->variable))
        target = module_address(module, relocation->variable, relocation->generic);
    return (target + (uint64_t)relocation->addend) >> relocation->shift;
}

static void initialise(Layout *layout, const PtxVariable *variable) {
    const CpuModule *module = layout->module;
    char *host = region_of(module, variable)->host + *offset_of(module, variable);
    if (variable->initial.count) memcpy(host, variable->initial.items, variable->initial.count);
    VEC_EACH(relocation, &variable->relocations) {
        uint64_t value = relocated_value(module, relocation);
        memcpy(host + relocation->offset, &value, relocation->size);
    }
}

static void visit_variables(Layout *layout, void (*visit)(Layout *, const PtxVariable *)) {
    const PtxModule *ptx = layout->module->ptx;
    VEC_EACH(variable, &ptx->variables)
        if (module_holds(*variable) && !placed_address(layout->module, *variable))
            visit(layout, *variable);
    VEC_EACH(function, &ptx->functions)
        VEC_EACH(variable, &(*function)->variables)
            if (module_holds(*variable)) visit(layout, *variable);
}

static bool make_tables(CpuModule *module) {
    const PtxModule *ptx = module->ptx;
    Arena *arena = &module->arena;
    module->offsets = arena_alloc(arena, ptx->variables.count + 1, sizeof(uint64_t));
    module->inner_offsets = arena_alloc(arena, ptx->functions.count + 1, sizeof(uint64_t *));
    module->programs = arena_alloc(arena, ptx->functions.count + 1, sizeof(DecodedKernel *));
    if (!module->offsets || !module->inner_offsets || !module->programs) return false;
    VEC_EACH(function, &ptx->functions) {
        uint64_t *offsets = arena_alloc(arena, (*function)->variables.count + 1, sizeof(uint64_t));
        if (!(module->inner_offsets[(*function)->index] = offsets)) return false;
    }
    return true;
}

static bool reserve(Memory *memory, Zone zone, uint64_t size, Region **region, Error *error) {
    if (!size) return true;
    *region = memory_reserve(memory, zone, round_up(size, VARIABLE_PAGE_BYTES), error);
    return *region != NULL;
}

static bool map_managed(Memory *memory, uint64_t size, Region *region, Error *error) {
    if (!size) return true;
    bool fits = size <= CPU_MEMORY_BYTES;
    size = round_up(size, VARIABLE_PAGE_BYTES);
    void *host = fits ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                      : MAP_FAILED;
    if (host == MAP_FAILED)
        return error_cuda(error, STATUS_OUT_OF_MEMORY,
                          "the host has no room for the module's managed variables");
    *region = (Region){(uintptr_t)host, size, .host = host};
    return memory_map(memory, host, size, error);
}

static bool make_variables(Memory *memory, CpuModule *module, Error *error) {
    Layout layout = {.module = module};
    visit_variables(&layout, place);
    if (layout.constant_bytes > CPU_CONSTANT_BYTES)
        return error_set(error, ERROR_COMPILE,
                         "the module's constant variables take more than the limit of %d bytes",
                         CPU_CONSTANT_BYTES);
    if (!reserve(memory, ZONE_VARIABLES, layout.global_bytes, &module->globals, error) ||
        !reserve(memory, ZONE_CONSTANTS, layout.constant_bytes, &module->constants, error) ||
        !map_managed(memory, layout.managed_bytes, &module->managed, error))
        return false;
    visit_variables(&layout, initialise);
    return true;
}

CpuModule *module_borrow(Memory *memory, const PtxModule *ptx, const Placement *placement,
                         Error *error) {
    CpuModule *module = calloc(1, sizeof *module);
    if (!module) {
        error_no_memory(error);
        return NULL;
    }
    module->ptx = ptx;
    module->placement = *placement;
    if (!make_tables(module))
        error_no_memory(error);
    else if (make_variables(memory, module, error))
        return module;
    module_drop(memory, module);
    return NULL;
}

CpuModule *module_load(Memory *memory, const char *text, Error *error) {
    PtxModule *ptx = ptx_parse(text, error);
    if (!ptx) return NULL;
    CpuModule *module = module_borrow(memory, ptx, &(Placement){0}, error);
    if (module)
        module->parsed = ptx;
    else
        ptx_free(ptx);
    return module;
}

void module_drop(Memory *memory, CpuModule *module) {
    for (size_t index = 0; module->programs && index < module->ptx->functions.count; index++)
        program_free(module->programs[index]);
    if (module->globals) memory_unreserve(memory, module->globals);
    if (module->constants) memory_unreserve(memory, module->constants);
    if (module->managed.size) {
        memory_unmap(memory, module->managed.host, module->managed.size);
        munmap(module->managed.host, module->managed.size);
    }
    ptx_free(module->parsed);
    arena_free(&module->arena);
    free(module);
}

DecodedKernel *module_program(CpuModule *module, const char *name, Error *error) {
    const PtxFunction *kernel = ptx_function(module->ptx, name);
    if (!kernel || !kernel->is_kernel || !kernel->is_defined) {
        error_cuda(error, STATUS_NOT_FOUND, "the module has no kernel '%s'", name);
        return NULL;
    }
    DecodedKernel **program = &module->programs[kernel->index];
    if (*program) return *program;
    *program = program_decode(module, kernel, error);
    if (*program && module->interpose && !module->interpose(*program)) {
        program_free(*program);
        *program = NULL;
        error_no_memory(error);
    }
    return *program;
}
