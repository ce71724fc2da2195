/* A checked launch: tell the device what each pointer may reach, run the twin, read its report. */
#include "base/shape.h"
#include "checker/bind.h"
#include "checker/faults.h"
#include "checker/lean.h"
#include "checker/output.h"
#include "checker/structs.h"
#include "checker/trace.h"

enum {
    OUTPUT_BYTES = 16 << 20,
    SPILL_SLOTS_PER_MULTIPROCESSOR = 2, /* their numbers may have gaps */
};

static bool is_guest(const CheckedLaunch *run) {
    return run->launch->kernel->entry->program->dialect != DIALECT_OWN;
}

static bool prepare_shared(CheckedLaunch *run, LaunchShape *shape, Error *error) {
    Checker *checker = run->checker;
    CheckLaunch *staged = staging_launch(&run->checker->staging);
    SharedLayout layout = twin_shared_layout(run->twin, shape->shared_bytes);
    staged->header.dynamic_bytes = shape->shared_bytes;
    staged->header.shared_cells = layout.cells;
    staged->header.shared_cell_bytes = layout.cell_bytes;
    staged->shared_count = run->twin->code.shared_count;
    bool spills = run->twin->spills;
    shape->shared_bytes = spills ? layout.used : layout.cells + layout.cell_bytes;
    if (!spills) return true;
    if (!shape->is_cooperative)
        staged->spill_count =
            checker->device->info.multiprocessors * SPILL_SLOTS_PER_MULTIPROCESSOR;
    size_t slots = shape->is_cooperative ? dim3_volume(shape->grid) : staged->spill_count;
    if (!pool_reserve(&checker->pool, &checker->spill, slots * layout.cell_bytes, error))
        return false;
    staged->spill = checker->spill.address;
    return true;
}

/* The report, and the other places that the twin writes to. */
static bool prepare_outputs(CheckedLaunch *run, Error *error) {
    Checker *checker = run->checker;
    CheckLaunch *staged = staging_launch(&run->checker->staging);
    if (run->twin->code.prints &&
        !pool_reserve(&checker->pool, &checker->output, OUTPUT_BYTES, error))
        return false;
    if (run->trace && !pool_reserve(&checker->pool, &run->traced,
                                    TRACE_MAX_ACCESSES * sizeof(CheckTraced), error))
        return false;
    if (!checker->is_report_clean &&
        !DEVICE_CALL(checker->device, error, fill, checker->report.address, 0, 4,
                     sizeof(CheckReport)))
        return false;
    if (checker->attention) *checker->attention = 0;
    staged->header.report = checker->report.address;
    staged->attention = (uintptr_t)checker->attention;
    staged->output = checker->output.address;
    staged->output_bytes = (uint32_t)checker->output.size;
    staged->trace = run->traced.address;
    staged->trace_capacity = TRACE_MAX_ACCESSES;
    return true;
}

static bool prepare_lookups(CheckedLaunch *run, Error *error) {
    Checker *checker = run->checker;
    CheckLaunch *staged = staging_launch(&run->checker->staging);
    if (!texture_table_prepare(&checker->textures, run->launch, run->twin, staged, error))
        return false;
    if (run->needs_table && !table_update(&checker->table, run->trace, error)) return false;
    if (run->launch->kernel->uses_heap && !heap_prepare(&checker->heap, error)) return false;
    if (run->twin->code.uses_index && !index_update(&checker->index, &staged->index, error))
        return false;
    staged->header.launch = checker->staging.on_device.address;
    staged->header.functions = run->twin->functions;
    staged->object_count = (uint32_t)checker->staging.bindings.count;
    staged->table = checker->table.on_device.address;
    staged->table_count = run->needs_table ? (uint32_t)checker->table.objects.count : 0;
    staged->heap = checker->heap.books.address;
    staged->trusts_unknown = is_guest(run) && checker->device->info.is_gpu;
    staged->first_place = run->twin->first_place;
    return true;
}

/* Raises the stack's limit for one launch, and leaves the user's in `*limit`. */
static bool prepare_stack(CheckedLaunch *run, size_t *limit, Error *error) {
    Device *device = run->checker->device;
    CheckLaunch *staged = staging_launch(&run->checker->staging);
    if (!run->twin->code.has_unbounded_stack) return true;
    if (!DEVICE_CALL(device, error, limit, LIMIT_STACK, false, limit)) return false;
    run->stack = stack_room_of(run->launch);
    return stack_raise(device, run->stack, *limit, run->twin->stack, staged, error);
}

/* The twin takes the kernel's arguments, the header, and the bounds of its first objects. */
static bool stage_arguments(CheckedLaunch *run, Error *error) {
    Checker *checker = run->checker;
    const CheckedPtx *code = &run->twin->code;
    CheckHeader header = staging_launch(&run->checker->staging)->header;
    size_t own = run->launch->kernel->entry->function->parameter_bytes,
           at = code->header_offset + sizeof header;
    if (!VEC_RESERVE(&checker->staging.arguments, at + code->bounds_count * sizeof(CheckBounds)))
        return error_no_memory(error);
    uint8_t *bytes = checker->staging.arguments.items;
    memset(bytes, 0, code->header_offset);
    if (own) memcpy(bytes, run->launch->arguments, own);
    for (uint32_t i = 0; i < code->bounds_count; i++, at += sizeof(CheckBounds)) {
        const CheckObject *object =
            staging_objects(&run->checker->staging) + code->shared_count + i;
        CheckBounds bounds = object->bounds;
        if (boundary_alone_closes(object) && !run->trace) bounds.end = bounds.begin + object->size;
        header.watched |= (uint32_t)(bounds.cells != 0) << i;
        header.watched |= (uint32_t)object->is_boundary << (CHECK_MAX_BOUNDS + i);
        memcpy(bytes + at, &bounds, sizeof bounds);
    }
    memcpy(bytes + code->header_offset, &header, sizeof header);
    checker->staging.arguments.count = at;
    return true;
}

/* A launch that repeats the last finds everything in place, unless that one could change it. */
static bool upload(CheckedLaunch *run, Error *error) {
    Checker *checker = run->checker;
    size_t bytes = checker->staging.staged.count;
    if (checker->staging.uploaded.count == bytes &&
        !memcmp(checker->staging.uploaded.items, checker->staging.staged.items, bytes))
        return true;
    checker->staging.uploaded.count = 0;
    if (!DEVICE_CALL(checker->device, error, write, checker->staging.on_device.address,
                     checker->staging.staged.items, bytes))
        return false;
    memcpy(checker->staging.uploaded.items, checker->staging.staged.items, bytes);
    checker->staging.uploaded.count = run->has_boundary ? 0 : bytes;
    return true;
}

static void report_unknown_memory(const CheckedLaunch *run) {
    const char *kernel = run->launch->kernel->name;
    if (is_guest(run) && (run->has_loose_bounds || run->summary.has_trusted))
        gap_report(&run->checker->device->gaps, kernel,
                   "%s used a pointer that could not be traced to one array, so an overrun "
                   "through that may have gone unseen.",
                   kernel);
}

static bool collect(CheckedLaunch *run, Error *error) {
    Checker *checker = run->checker;
    Device *device = checker->device;
    CheckSummary *summary = &run->summary;
    Address report = checker->report.address;
    if (run->launch->kernel->uses_heap && !heap_refresh(&checker->heap, error)) return false;
    bool may_have_news = !checker->attention || *checker->attention;
    if (may_have_news && !DEVICE_CALL(device, error, read, summary, report, sizeof *summary))
        return false;
    report_unknown_memory(run);
    tracks_collect(&checker->tracker, run->launch->footprint);
    if (!texture_table_collect(&checker->textures, run->launch, error)) return false;
    if (!structs_finish(run, error)) return false;
    if (run->trace && !trace_collect(run, error)) return false;
    if (summary->has_news && (!output_collect(run, error) || !faults_report(run, error)))
        return false;
    if (summary->used || summary->has_reaches) return true;
    if (summary->has_news && !DEVICE_CALL(device, error, fill, report, 0, 4, sizeof *summary))
        return false;
    checker->is_report_clean = true;
    return true;
}

/* A launch that was stopped has still found and printed something. */
static bool execute(CheckedLaunch *run, LaunchShape shape, Error *error) {
    Checker *checker = run->checker;
    BackendKernel kernel = run->twin->kernel;
    kernel.is_independent = run->launch->kernel->plain.is_independent && !run->trace;
    BackendLaunch request = {&kernel, shape, checker->staging.arguments.items,
                             checker->staging.arguments.count, NULL};
    checker->is_report_clean = false;
    if (DEVICE_CALL(checker->device, error, launch, &request))
        return tracks_enqueue(&checker->tracker, error) &&
               device_synchronize(checker->device, 0, error) && collect(run, error);
    Error ignored;
    if (error->kind == ERROR_TIME_LIMIT || error->kind == ERROR_INTERRUPTED) collect(run, &ignored);
    return false;
}

static bool run_checked(Checker *checker, const Launch *launch, Trace *trace, Error *error) {
    Twin *general = twin_for(&checker->twins, launch, error);
    CheckedLaunch run = {checker, launch, general, .trace = trace};
    LaunchShape shape = launch->shape;
    size_t stack_limit = 0;
    bool ran = run.twin && DEVICE_CALL(checker->device, error, synchronize, 0) &&
               bind_objects(&run, error) && lean_choose(&run, general, error) &&
               prepare_shared(&run, &shape, error) && prepare_outputs(&run, error) &&
               prepare_lookups(&run, error) && prepare_stack(&run, &stack_limit, error) &&
               stage_arguments(&run, error) && upload(&run, error) && execute(&run, shape, error);
    if (ran) bind_note_writes(&run);
    if (ran) lean_note_end(&run, general);
    Error ignored;
    if (stack_limit) device_limit(checker->device, LIMIT_STACK, true, &stack_limit, &ignored);
    pool_release(&checker->pool, &run.traced);
    return ran;
}

bool checker_launch(Checker *checker, const Launch *launch, Error *error) {
    return run_checked(checker, launch, NULL, error);
}

bool checker_trace(const Launch *launch, void *trace, Error *error) {
    return run_checked(launch->kernel->module->device->checker, launch, trace, error);
}
