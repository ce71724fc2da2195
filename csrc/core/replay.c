/* A device as its replayer sees it: its memory, and the places of its modules' variables and
 * functions. And what the end of a replay means for its launch. */
#include "core/replay.h"

#include "checker/for_replay.h"
#include "device/records.h"

/* It hangs off Module.replayed. */
typedef struct {
    CpuModule *module;
    Address *variables, *functions;
} ReplayedModule;

/* The backend knows the memory of other libraries, whether or not that has been wrapped. */
static bool locate(void *context, Address address, Address *start, size_t *size) {
    Device *device = context;
    const Allocation *allocation = ledger_find(&device->ledger, address);
    if (allocation) {
        *start = allocation->range.start;
        *size = allocation_size(allocation);
        return true;
    }
    if (checker_locate_heap(device->checker, address, start, size)) return true;
    return device->backend->ops->locate(device->backend, address, start, size);
}

static bool read_memory(void *context, void *target, Address source, size_t size, Error *error) {
    Device *device = context;
    Address start;
    size_t length;
    if (checker_locate_heap(device->checker, source, &start, &length))
        return checker_read_heap(device->checker, target, source, size, error);
    return DEVICE_CALL(device, error, read, target, source, size);
}

bool replay_open(Device *device, const BackendOptions *options, Error *error) {
    device->replayer = replayer_open(options, &(MemorySource){locate, read_memory, device}, error);
    return device->replayer != NULL;
}

void replay_close(Device *device) {
    if (device->replayer) replayer_close(device->replayer);
    device->replayer = NULL;
}

static bool takes_function_address(const PtxModule *ptx) {
    VEC_EACH(function, &ptx->functions)
        if ((*function)->address_taken && !(*function)->is_kernel) return true;
    return false;
}

static bool load(const Module *module, ReplayedModule *replayed, Error *error) {
    const Program *program = module->program;
    replayed->variables = calloc(program->ptx->variables.count + 1, sizeof(Address));
    if (!replayed->variables) return error_no_memory(error);
    for (size_t i = 0; i < program->variables.count; i++)
        if (module->variables[i])
            replayed->variables[program->variables.items[i].ptx->index] =
                module->variables[i]->range.start;
    if (takes_function_address(program->ptx)) {
        replayed->functions = calloc(program->ptx->functions.count, sizeof(Address));
        if (!replayed->functions) return error_no_memory(error);
        if (!checker_function_addresses(module, replayed->functions, error)) return false;
    }
    Placement placement = {replayed->variables, replayed->functions};
    replayed->module = replayer_load(module->device->replayer, program->ptx, &placement, error);
    return replayed->module != NULL;
}

void replay_unload(Module *module) {
    ReplayedModule *replayed = module->replayed;
    if (!replayed) return;
    if (replayed->module) replayer_unload(module->device->replayer, replayed->module);
    free(replayed->variables);
    free(replayed->functions);
    free(replayed);
    module->replayed = NULL;
}

static const ReplayedModule *replayed_module(Module *module, Error *error) {
    if (module->replayed) return module->replayed;
    module->replayed = calloc(1, sizeof(ReplayedModule));
    if (!module->replayed)
        error_no_memory(error);
    else if (!load(module, module->replayed, error))
        replay_unload(module);
    return module->replayed;
}

bool replay_prepare(const Launch *launch, Replay *replay, Error *error) {
    const Kernel *kernel = launch->kernel;
    Device *device = kernel->module->device;
    if (!DEVICE_CALL(device, error, synchronize, 0)) return false;
    const ReplayedModule *replayed = replayed_module(kernel->module, error);
    if (!replayed) return false;
    *replay = (Replay){device->replayer,
                       replayed->module,
                       {.kernel = kernel->entry->function,
                        .shape = launch->shape,
                        .arguments = launch->arguments}};
    ReplayRequest *request = &replay->request;
    if (!DEVICE_CALL(device, error, limit, LIMIT_STACK, false, &request->stack_bytes)) return false;
    return !kernel->uses_heap ||
           DEVICE_CALL(device, error, limit, LIMIT_HEAP, false, &request->heap_bytes);
}

/* After a skipped access a deadlock may be the replay's own. */
bool replay_allows_launch(ReplayOutcome outcome, const Error *error) {
    if (outcome.end == REPLAY_DEADLOCKED) return outcome.has_skipped;
    return outcome.end != REPLAY_FAILED ||
           (error->kind != ERROR_HOST_MEMORY && error->kind != ERROR_INTERRUPTED && !error->sticky);
}

void replay_write_outcome(Text *json, const Launch *launch, ReplayOutcome outcome,
                          const Error *error) {
    static const char *const ends[] = {
        [REPLAY_WHOLE] = "whole",   [REPLAY_OVER_BUDGET] = "full", [REPLAY_STOPPED] = "full",
        [REPLAY_FAULTED] = "fault", [REPLAY_DEADLOCKED] = "fault", [REPLAY_FAILED] = "failed"};
    bool is_late = outcome.end == REPLAY_FAILED && error->kind == ERROR_TIME_LIMIT;
    text_format(json, "{\"has_skipped\": %d, \"is_debug\": %d", outcome.has_skipped,
                launch->kernel->entry->program->ptx->is_debug);
    records_string(json, "end", is_late ? "timeout" : ends[outcome.end]);
    records_string(json, "error", outcome.end == REPLAY_FAILED ? error->message : NULL);
    records_string(json, "kernel", launch->kernel->name);
    records_triple(json, "grid", true, launch->shape.grid);
    records_triple(json, "block", true, launch->shape.block);
}

void replay_write_line(Text *json, const Launch *launch, const PtxLocation *line) {
    const Program *program = launch->kernel->entry->program;
    SourceSlice source =
        line ? program_source_line(program, line->file, line->line) : (SourceSlice){"", 0};
    records_string(json, "file", line ? line->file : "");
    records_number(json, "line", true, line ? line->line : 0);
    records_slice(json, "source", source.start, source.length);
}
