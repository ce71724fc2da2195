/* The executor that replays: a Machine whose global memory mirrors another device's. */
#include "cpu/replayer.h"

#include "cpu/module.h"
#include "cpu/observed.h"

struct Replayer {
    Machine machine;
    MemorySource source;
};

Replayer *replayer_open(const BackendOptions *options, const MemorySource *source, Error *error) {
    Replayer *replayer = calloc(1, sizeof *replayer);
    if (!replayer) {
        error_no_memory(error);
        return NULL;
    }
    if (!memory_open(&replayer->machine.memory, CPU_REPLAY_WINDOW, error)) {
        free(replayer);
        return NULL;
    }
    replayer->machine.options = (BackendOptions){.timeout = options->timeout,
                                                 .interrupted = options->interrupted,
                                                 .progress = options->progress,
                                                 .textures = options->textures,
                                                 .context = options->context};
    replayer->source = *source;
    return replayer;
}

void replayer_close(Replayer *replayer) {
    memory_close(&replayer->machine.memory);
    free(replayer);
}

CpuModule *replayer_load(Replayer *replayer, const PtxModule *ptx, const Placement *placement,
                         Error *error) {
    CpuModule *module = module_borrow(&replayer->machine.memory, ptx, placement, error);
    if (module) module->interpose = observed_interpose;
    return module;
}

void replayer_unload(Replayer *replayer, CpuModule *module) {
    module_drop(&replayer->machine.memory, module);
}

Address replayer_constant(const CpuModule *module, const PtxVariable *variable) {
    return module_address(module, variable, true);
}

/* Constant memory has addresses of its own, so it is copied and not mirrored. */
static bool copy_constants(const Replayer *replayer, const CpuModule *module, Error *error) {
    const MemorySource *source = &replayer->source;
    VEC_EACH(each, &module->ptx->variables) {
        const PtxVariable *variable = *each;
        Address theirs = module->placement.variables[variable->index];
        if (variable->space != PTX_CONST || !theirs || !variable->size) continue;
        char *ours = module->constants->host + module_address(module, variable, false);
        if (!source->read(source->context, ours, theirs, variable->size, error)) return false;
    }
    return true;
}

static void drop_heap(Machine *machine) {
    if (machine->heap.region) memory_unreserve(&machine->memory, machine->heap.region);
    heap_close(&machine->heap);
    machine->heap = (Heap){0};
}

static ReplayEnd end_of_stopped(const Observation *observation, const Error *error) {
    if (observation->end != REPLAY_WHOLE) return observation->end;
    return error->kind == ERROR_CUDA ? REPLAY_FAULTED : REPLAY_FAILED;
}

ReplayOutcome replayer_run(Replayer *replayer, CpuModule *module, const ReplayRequest *request,
                           Error *error) {
    Machine *machine = &replayer->machine;
    const DecodedKernel *program = module_program(module, request->kernel->name, error);
    if (!program || !copy_constants(replayer, module, error))
        return (ReplayOutcome){.end = REPLAY_FAILED};
    if (!grid_fits(program, request->shape, error)) return (ReplayOutcome){.end = REPLAY_FAILED};
    machine->clock = machine->launches = 0;
    machine->stack_bytes = request->stack_bytes;
    machine->heap.size = request->heap_bytes;
    if (program->uses_heap && !heap_open(&machine->heap, &machine->memory, error))
        return (ReplayOutcome){.end = REPLAY_FAILED};

    Observation observation = {request, .mirror = {&machine->memory, &replayer->source}};
    BackendLaunch launch = {.shape = request->shape, .arguments = request->arguments};
    bool is_whole = grid_run(machine, program, &launch, &observation, error);
    mirror_clear(&observation.mirror);
    number_map_free(&observation.row_labels);
    number_map_free(&observation.stack_labels);
    drop_heap(machine);
    return (ReplayOutcome){is_whole ? REPLAY_WHOLE : end_of_stopped(&observation, error),
                           observation.work, observation.work_at_first_fault != 0};
}
