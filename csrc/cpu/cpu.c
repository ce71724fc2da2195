/* The backend's operations. Each is over when it returns. */
#include "cpu/cpu.h"

#include <inttypes.h>

#include "cpu/machine.h"
#include "cpu/module.h"

enum { DEFAULT_STACK_BYTES = 1024, DEFAULT_PRINTF_BYTES = 1 << 20, MAX_REGISTERS = 255 };

typedef struct {
    Backend backend;
    Machine machine;
    CpuModule *modules;
    size_t printf_bytes; /* only remembered: the executor's output needs no buffer */
} Cpu;

static Memory *memory_of(Backend *self) {
    return &((Cpu *)self)->machine.memory;
}

static bool cpu_allocate(Backend *self, size_t size, Address *address, Error *error) {
    return memory_obtain(memory_of(self), size, address, error);
}

static bool cpu_release(Backend *self, Address address, Error *error) {
    return memory_release(memory_of(self), address, error);
}

static bool cpu_map(Backend *self, void *host, size_t size, Error *error) {
    return memory_map(memory_of(self), host, size, error);
}

static void cpu_unmap(Backend *self, void *host, size_t size) {
    memory_unmap(memory_of(self), host, size);
}

static bool cpu_locate(Backend *self, Address address, Address *start, size_t *size) {
    return memory_locate(memory_of(self), address, start, size);
}

static void *cpu_host_view(Backend *self, Address address, size_t size) {
    return memory_view(memory_of(self), address, size);
}

static bool cpu_memory_info(Backend *self, size_t *free_bytes, size_t *total_bytes, Error *error) {
    (void)error;
    *free_bytes = CPU_MEMORY_BYTES - memory_of(self)->used_bytes;
    *total_bytes = CPU_MEMORY_BYTES;
    return true;
}

static char *view(Backend *self, Address address, size_t size, Error *error) {
    char *host = memory_view(memory_of(self), address, size);
    if (!host)
        error_cuda(error, STATUS_INVALID_VALUE,
                   "the %zu bytes at %#" PRIx64 " are not inside one allocation", size, address);
    return host;
}

static bool cpu_write(Backend *self, Address target, const void *source, size_t size,
                      Error *error) {
    char *host = view(self, target, size, error);
    if (host) memmove(host, source, size);
    return host != NULL;
}

static bool cpu_read(Backend *self, void *target, Address source, size_t size, Error *error) {
    const char *host = view(self, source, size, error);
    if (host) memmove(target, host, size);
    return host != NULL;
}

static bool cpu_copy(Backend *self, Address target, Address source, size_t size, Error *error) {
    const char *host = view(self, source, size, error);
    return host && cpu_write(self, target, host, size, error);
}

static bool cpu_fill(Backend *self, Address target, uint32_t value, size_t width, size_t size,
                     Error *error) {
    char *host = view(self, target, size, error);
    if (!host) return false;
    if (width == 1) {
        memset(host, (uint8_t)value, size);
        return true;
    }
    uint32_t word = width == 2 ? (uint16_t)value * 0x10001u : value;
    for (size_t index = 0; index < size / 4; index++) memcpy(host + 4 * index, &word, 4);
    memcpy(host + size / 4 * 4, &word, size % 4);
    return true;
}

static bool cpu_load(Backend *self, const char *ptx, void **handle, Error *error) {
    Cpu *cpu = (Cpu *)self;
    CpuModule *module = module_load(memory_of(self), ptx, error);
    if (!module) return false;
    if (cpu->machine.options.is_scheduled) module->interpose = schedule_interpose;
    module->next = cpu->modules;
    if (module->next) module->next->previous = module;
    *handle = cpu->modules = module;
    return true;
}

static void cpu_unload(Backend *self, void *handle) {
    CpuModule *module = handle;
    if (module->next) module->next->previous = module->previous;
    *(module->previous ? &module->previous->next : &((Cpu *)self)->modules) = module->next;
    module_drop(memory_of(self), module);
}

/* The threads in a block of this shape, with an absent side as 1, and at most one too many. */
static uint32_t thread_count(const uint32_t sides[3]) {
    uint64_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        count *= sides[axis] ? sides[axis] : 1;
        if (count > CPU_MAX_BLOCK_THREADS) return CPU_MAX_BLOCK_THREADS + 1;
    }
    return (uint32_t)count;
}

static uint32_t max_threads(const PtxFunction *kernel) {
    const uint32_t *bound =
        kernel->required_threads[0] ? kernel->required_threads : kernel->max_threads;
    uint32_t count = thread_count(bound);
    return bound[0] && count < CPU_MAX_BLOCK_THREADS ? count : CPU_MAX_BLOCK_THREADS;
}

static bool cpu_kernel(Backend *self, void *module, const char *name, BackendKernel *kernel,
                       Error *error) {
    (void)self;
    DecodedKernel *program = module_program(module, name, error);
    if (!program) return false;
    const Routine *entry = program->routines.items;
    uint32_t registers = (uint32_t)(entry->register_bytes / row_bytes(ROW_32)) + 1;
    kernel->handle = program;
    kernel->max_threads = max_threads(entry->function);
    kernel->registers = registers < MAX_REGISTERS ? registers : MAX_REGISTERS;
    kernel->static_shared_bytes = program->static_shared_bytes;
    kernel->local_bytes = entry->local_bytes;
    return true;
}

static bool cpu_variable(Backend *self, void *handle, const char *name, Address *address,
                         Error *error) {
    (void)self;
    const CpuModule *module = handle;
    const PtxVariable *variable = ptx_variable(module->ptx, name);
    if (!variable || !module_holds(variable))
        return error_cuda(error, STATUS_NOT_FOUND, "the module has no variable '%s'", name);
    *address = module_address(module, variable, true);
    return true;
}

static bool check_block(const PtxFunction *kernel, Dim3 block, Error *error) {
    const uint32_t sides[3] = {block.x, block.y, block.z}, *required = kernel->required_threads;
    if (thread_count(sides) > max_threads(kernel))
        return error_cuda(error, STATUS_INVALID_VALUE,
                          "this kernel takes at most %u threads in a block", max_threads(kernel));
    for (int axis = 0; required[0] && axis < 3; axis++)
        if (sides[axis] != (required[axis] ? required[axis] : 1))
            return error_cuda(error, STATUS_INVALID_VALUE,
                              "the block must have the shape that the kernel's .reqntid gives");
    return true;
}

static bool check_launch(const DecodedKernel *program, const BackendLaunch *launch, Error *error) {
    const PtxFunction *kernel = program->routines.items->function;
    Dim3 grid = launch->shape.grid, block = launch->shape.block;
    if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z)
        return error_cuda(error, STATUS_INVALID_VALUE, "a launch needs at least one thread");
    if (!grid_fits(program, launch->shape, error)) return false;
    if (launch->argument_bytes < kernel->parameter_bytes)
        return error_cuda(error, STATUS_INVALID_VALUE, "the kernel takes %zu bytes of arguments",
                          kernel->parameter_bytes);
    return check_block(kernel, block, error);
}

static bool cpu_launch(Backend *self, const BackendLaunch *launch, Error *error) {
    Machine *machine = &((Cpu *)self)->machine;
    const DecodedKernel *program = launch->kernel->handle;
    bool ran = check_launch(program, launch, error) &&
               (!program->uses_heap || heap_open(&machine->heap, &machine->memory, error)) &&
               grid_run(machine, program, launch, NULL, error);
    self->threads_used = machine->threads_used;
    return ran;
}

static bool cpu_synchronize(Backend *self, uintptr_t stream, Error *error) {
    (void)self, (void)stream, (void)error;
    return true;
}

static bool cpu_limit(Backend *self, Limit limit, bool set, size_t *value, Error *error) {
    Cpu *cpu = (Cpu *)self;
    Machine *machine = &cpu->machine;
    if (limit == LIMIT_HEAP) {
        if (set && !heap_resize(&machine->heap, *value, error)) return false;
        *value = machine->heap.size;
    } else if (limit == LIMIT_STACK) {
        if (set && *value > CPU_MAX_LOCAL_BYTES)
            return error_cuda(error, STATUS_INVALID_VALUE,
                              "a thread's stack is limited to %d bytes", CPU_MAX_LOCAL_BYTES);
        if (set) machine->stack_bytes = round_up(*value, 16);
        *value = machine->stack_bytes;
    } else {
        if (set) cpu->printf_bytes = *value;
        *value = cpu->printf_bytes;
    }
    return true;
}

static void cpu_close(Backend *self) {
    Cpu *cpu = (Cpu *)self;
    for (CpuModule *module = cpu->modules, *next; module; module = next) {
        next = module->next;
        module_drop(memory_of(self), module);
    }
    heap_close(&cpu->machine.heap);
    memory_close(memory_of(self));
    free(cpu);
}

static const BackendOps cpu_ops = {
    .close = cpu_close,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .map = cpu_map,
    .unmap = cpu_unmap,
    .locate = cpu_locate,
    .host_view = cpu_host_view,
    .memory_info = cpu_memory_info,
    .write = cpu_write,
    .read = cpu_read,
    .copy = cpu_copy,
    .fill = cpu_fill,
    .load = cpu_load,
    .unload = cpu_unload,
    .kernel = cpu_kernel,
    .variable = cpu_variable,
    .launch = cpu_launch,
    .synchronize = cpu_synchronize,
    .limit = cpu_limit,
};

static const DeviceInfo cpu_info = {
    .model = "PTX executor",
    .major = 8,
    .minor = 0,
    .multiprocessors = CPU_MULTIPROCESSORS,
    .threads_per_multiprocessor = CPU_THREADS_PER_MULTIPROCESSOR,
    .max_shared_bytes = CPU_MAX_SHARED_BYTES,
    .cache_bytes = 32 << 20,
};

Backend *cpu_open(const BackendOptions *options, Error *error) {
    Cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu) {
        error_no_memory(error);
        return NULL;
    }
    if (!memory_open(&cpu->machine.memory, CPU_GLOBAL_WINDOW, error)) {
        free(cpu);
        return NULL;
    }
    cpu->backend = (Backend){.ops = &cpu_ops, .info = cpu_info};
    cpu->machine.options = *options;
    cpu->machine.heap.size = HEAP_DEFAULT_BYTES;
    cpu->machine.stack_bytes = DEFAULT_STACK_BYTES;
    cpu->printf_bytes = DEFAULT_PRINTF_BYTES;
    return &cpu->backend;
}
