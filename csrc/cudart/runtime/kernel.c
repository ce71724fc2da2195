/* The symbols that a program has registered: its kernels and variables. */
#include "cudart/runtime/kernel.h"

#include "base/shape.h"
#include "code/grid_workspace.h"
#include "code/paths.h"
#include "core/module.h"
#include "cudart/runtime/nested.h"
#include "device/assembly.h"

enum { NO_CARVEOUT = -1, BLOCK_THAT_ALWAYS_FITS = 256 };

typedef struct AppSymbol {
    const void *host;
    const char *name; /* in the PTX */
    SymbolKind kind;
    AppProgram *owner;
    bool has_shared_limit;
    uint32_t shared_limit;
    int carveout;
    Allocation *managed; /* of a managed variable, once the host has been given its address */
    struct AppSymbol *next;
} AppSymbol;

struct AppProgram {
    SourceSlice ptx;
    Program *program;
    AppSymbol *symbols;
    bool shares_managed; /* the host has asked for its managed variables */
    AppProgram *next;
};

#define EACH_SYMBOL(symbol, program)                                                               \
    for (AppSymbol *symbol = (program)->symbols; symbol; symbol = symbol->next)

AppProgram *app_add_program(App *app, const char *ptx, size_t length) {
    AppProgram *program = arena_alloc(&app->arena, 1, sizeof *program);
    if (!program) {
        error_no_memory(&app->error);
        return NULL;
    }
    program->ptx = (SourceSlice){ptx, length};
    program->next = app->programs;
    return app->programs = program;
}

bool app_add_symbol(App *app, AppProgram *program, SymbolKind kind, const void *host,
                    const char *name) {
    AppSymbol model = {
        host, name, kind, program, .carveout = NO_CARVEOUT, .next = program->symbols};
    AppSymbol *symbol = arena_copy(&app->arena, &model, 1, sizeof model);
    if (!symbol || !map_put(&app->symbols, (const char *)&symbol->host, sizeof host, symbol))
        return error_no_memory(&app->error);
    program->symbols = symbol;
    return true;
}

static AppSymbol *find_symbol(const App *app, const void *host, SymbolKind kind) {
    AppSymbol *symbol = map_get(&app->symbols, (const char *)&host, sizeof host);
    return symbol && symbol->kind == kind ? symbol : NULL;
}

static Program *parsed(App *app, AppProgram *owner) {
    if (owner->program) return owner->program;
    if (!owner->ptx.start) {
        error_set(&app->error, ERROR_UNSUPPORTED,
                  "%s needs device code that nvcc itself compiled. Clean the project, and build "
                  "all of it with pycumem-nvcc.",
                  app->call);
        return NULL;
    }
    const Lines *lines = &app->lines;
    Text ptx = {0};
    text_append(&ptx, owner->ptx.start, owner->ptx.length);
    if (text_check(&ptx, &app->error) && nested_disarm(&ptx, &app->error) &&
        grid_workspace_declare(&ptx, &app->error) &&
        (!lines->folder || paths_drop_folder(&ptx, lines->folder, NULL, &app->error)))
        owner->program =
            program_new(text_string(&ptx), lines->sources.items, lines->sources.count, &app->error);
    text_free(&ptx);
    return owner->program;
}

static Allocation *load_variable(App *app, const AppSymbol *symbol) {
    Program *program = parsed(app, symbol->owner);
    if (!program) return NULL;
    VEC_EACH(variable, &program->variables)
        if (!strcmp(variable->ptx->name, symbol->name))
            return module_variable(app->device, program, variable, &app->error);
    app_fail(app, CODE_INVALID_SYMBOL, "the device code has no variable %s", symbol->name);
    return NULL;
}

/* Both devices keep a managed variable where the host can reach it at the same address. */
bool app_share_managed(App *app, AppProgram *program) {
    program->shares_managed = true;
    EACH_SYMBOL(symbol, program) {
        if (symbol->kind != SYMBOL_MANAGED || symbol->managed) continue;
        if (!(symbol->managed = load_variable(app, symbol))) {
            if (app->error.kind == ERROR_CUDA) app->error.kind = ERROR_UNSUPPORTED;
            return error_prefix(&app->error, "cannot set up the __managed__ variables: ");
        }
        symbol->managed->managed = true;
        *(void **)symbol->host = (void *)(uintptr_t)symbol->managed->range.start;
    }
    return true;
}

bool app_share_managed_again(App *app) {
    for (AppProgram *program = app->programs; program; program = program->next)
        if (program->shares_managed && !app_share_managed(app, program)) return false;
    return true;
}

bool app_save_managed(App *app) {
    for (AppProgram *program = app->programs; program; program = program->next)
        EACH_SYMBOL(symbol, program) {
            if (!symbol->managed) continue;
            void **pointer = (void **)symbol->host;
            void *copy = arena_copy(&app->arena, *pointer, allocation_size(symbol->managed), 1);
            if (!copy) return error_no_memory(&app->error);
            *pointer = copy;
        }
    return true;
}

Allocation *app_variable(App *app, const void *host) {
    const AppSymbol *symbol = find_symbol(app, host, SYMBOL_VARIABLE);
    if (symbol) return load_variable(app, symbol);
    Allocation *allocation = ledger_find(&app->device->ledger, (uintptr_t)host);
    if (allocation && allocation->managed && allocation_is_variable(allocation)) return allocation;
    app_fail(app, CODE_INVALID_SYMBOL, "its symbol is no __device__ or __constant__ variable.");
    app_hint(app, "Pass the variable itself: not its name in quotes, not its address, and not a "
                  "pointer from cudaMalloc.");
    return NULL;
}

const char *app_variable_name(const App *app, const void *host) {
    const AppSymbol *symbol = find_symbol(app, host, SYMBOL_VARIABLE);
    return symbol ? symbol->name : NULL;
}

Kernel *app_kernel(App *app, const void *host, uint32_t *shared_limit) {
    const AppSymbol *symbol = find_symbol(app, host, SYMBOL_KERNEL);
    Program *program = symbol ? parsed(app, symbol->owner) : NULL;
    if (symbol && !program) return NULL;
    const Entry *entry = program ? program_entry(program, symbol->name) : NULL;
    if (!entry) {
        app_fail(app, CODE_INVALID_HANDLE, "%p is not a __global__ function", host);
        return NULL;
    }
    Kernel *kernel = module_kernel(app->device, entry, &app->error);
    if (kernel && shared_limit)
        *shared_limit = symbol->has_shared_limit
                            ? symbol->shared_limit
                            : CUDA_SHARED_WITHOUT_OPT_IN - kernel->plain.static_shared_bytes;
    return kernel;
}

bool app_allow_shared(App *app, const void *host, int bytes) {
    const Kernel *kernel = app_kernel(app, host, NULL);
    if (!kernel) return false;
    uint32_t most = app->device->info.max_shared_bytes - kernel->plain.static_shared_bytes;
    if ((uint32_t)bytes > most)
        return app_fail(app, CODE_INVALID_VALUE,
                        "%s can have %u bytes of dynamic shared memory on this device, not %d",
                        kernel->name, most, bytes);
    AppSymbol *symbol = find_symbol(app, host, SYMBOL_KERNEL);
    symbol->has_shared_limit = true;
    symbol->shared_limit = (uint32_t)bytes;
    return true;
}

int app_carveout(const App *app, const void *host) {
    return find_symbol(app, host, SYMBOL_KERNEL)->carveout;
}

bool app_prefer_carveout(App *app, const void *host, int percent) {
    if (!app_kernel(app, host, NULL)) return false;
    if (percent < NO_CARVEOUT || percent > 100)
        return app_fail(app, CODE_INVALID_VALUE,
                        "the carveout is a percentage, or -1 for the default, and not %d", percent);
    find_symbol(app, host, SYMBOL_KERNEL)->carveout = percent;
    return true;
}

/* Launch bounds make ptxas keep to the registers that they leave. The driver raises the stack's
 * limit for a kernel with a larger frame, and leaves it so. */
void app_fit_launch(App *app, Launch *launch) {
    Kernel *kernel = launch->kernel;
    size_t *stack_bytes = &app->limits[LIMIT_STACK];
    if (dim3_volume(launch->shape.block) > BLOCK_THAT_ALWAYS_FITS &&
        !kernel->entry->function->max_threads[0])
        assembly_count_registers(kernel);
    if (*stack_bytes < kernel->plain.local_bytes) *stack_bytes = kernel->plain.local_bytes;
    launch->stack_bytes = *stack_bytes;
}

void app_forget_kernels(App *app) {
    for (AppProgram *program = app->programs; program; program = program->next)
        EACH_SYMBOL(symbol, program) {
            symbol->has_shared_limit = false;
            symbol->carveout = NO_CARVEOUT;
            symbol->managed = NULL;
        }
}

void app_free_kernels(App *app) {
    for (AppProgram *program = app->programs; program; program = program->next)
        program_release(program->program);
    map_free(&app->symbols);
}
