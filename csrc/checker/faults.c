/* From the device's records to one fault for each kind, line and buffer, in a fixed order. */
#include "checker/faults.h"

#include <stdio.h>

#include "checker/bind.h"
#include "checker/describe.h"
#include "code/group_scratch.h"

/* By CheckKey.fault, with a row for the highest value that its four bits can hold. */
static const FindingKind kinds[] = {
    [CHECK_OUTSIDE] = FINDING_OUT_OF_BOUNDS,    [CHECK_BEHIND] = FINDING_OUT_OF_BOUNDS,
    [CHECK_FREED] = FINDING_USE_AFTER_FREE,     [CHECK_UNWRITTEN] = FINDING_UNINITIALIZED_READ,
    [CHECK_MISALIGNED] = FINDING_MISALIGNED,    [CHECK_NULL] = FINDING_NULL_POINTER,
    [CHECK_WILD] = FINDING_WILD_POINTER,        [CHECK_WRONG_SPACE] = FINDING_WILD_POINTER,
    [CHECK_BAD_CALL] = FINDING_WILD_POINTER,    [CHECK_BAD_FREE] = FINDING_INVALID_FREE,
    [CHECK_DOUBLE_FREE] = FINDING_INVALID_FREE, [CHECK_ASSERTION] = FINDING_ASSERTION,
    [CHECK_STACK_FULL] = FINDING_OUT_OF_BOUNDS, [15] = FINDING_ASSERTION,
};

static CheckDetail detail_of(const CheckRecord *record) {
    CheckDetail detail;
    for (size_t i = 0; i < CHECK_DETAIL_WORDS; i++)
        memcpy((char *)&detail + 3 * i, &record->detail[i], 3);
    return detail;
}

/* Whether a pointer on a boundary has turned out to be the start of the later object. */
static bool has_reached(const CheckedLaunch *run, const CheckReport *report, uint64_t origin) {
    if (origin >> CHECK_TAG_SHIFT == CHECK_TAG_BOUNDARY)
        return report->reaches[CHECK_REACH_SLOT(origin)] == origin;
    uint64_t id = (origin - run->checker->staging.on_device.address - sizeof(CheckLaunch)) /
                  sizeof(CheckObject);
    return id < run->checker->staging.bindings.count &&
           !staging_objects(&run->checker->staging)[id].is_unreached;
}

/* Cooperative groups set up their barriers a bit at a time, with atomics on unwritten words. */
static bool is_in_group_scratch(const Fault *fault) {
    const Root *root = fault->binding.root;
    return root && root->kind == ROOT_SHARED && !strcmp(root->variable->name, GROUP_SCRATCH);
}

/* Of the two records of an access just before a boundary, one stands: see boundary.h. */
static bool stands(const CheckedLaunch *run, const CheckReport *report, const Fault *fault) {
    if (fault->cause == CHECK_HEAP_FULL) return false;
    if (fault->cause == CHECK_STACK_FULL)
        return stack_has_overflowed(run->launch, run->stack, fault->detail.address);
    if (fault->cause == CHECK_UNWRITTEN && is_in_group_scratch(fault)) return false;
    if (fault->id == CHECK_ID_NOTHING || fault->detail.origin < CHECK_FIRST_OBJECT) return true;
    return has_reached(run, report, fault->detail.origin) == (fault->cause == CHECK_BEHIND);
}

/* An access before a boundary has passed for one through an end pointer. */
static void note_doubt(const CheckedLaunch *run, const Fault *fault) {
    VEC_EACH(binding, &run->checker->staging.bindings)
        if (binding->value == fault->detail.begin && binding->boundary == BOUNDARY_LIKELY_END)
            return;
    const char *kernel = run->launch->kernel->name;
    char line[32] = "";
    if (fault->place.line) snprintf(line, sizeof line, " at line %u", fault->place.line);
    gap_report(&run->checker->device->gaps, kernel,
               "%s went backwards%s from a pointer that is both the end of one buffer and "
               "the start of the next. That is an overrun if the start was meant.",
               kernel, line);
}

static void identify(const CheckedLaunch *run, Fault *fault) {
    uint64_t origin = fault->detail.origin;
    bool is_argument = fault->id == CHECK_ID_NOTHING && check_is_from_argument(origin);
    fault->binding =
        bind_id(run, is_argument ? (uint32_t)(origin - CHECK_FROM_ARGUMENT) : fault->id);
    if (fault->binding.span.allocation)
        fault->subject = CHECK_MAX_OBJECTS + fault->binding.span.allocation->id;
    else if (fault->id < run->twin->code.shared_count)
        fault->subject = 1 + fault->id;
    bool is_null = fault->cause == CHECK_BAD_CALL ? !fault->detail.address
                                                  : is_argument && !fault->binding.value;
    if (is_null && fault->kind == FINDING_WILD_POINTER) fault->kind = FINDING_NULL_POINTER;
}

static Fault fault_of(const CheckedLaunch *run, const CheckRecord *record) {
    const CheckedPtx *code = &run->twin->code;
    CheckKey key = {record->key};
    Fault fault = {kinds[key.fault],
                   key.fault,
                   code->places.items[key.place < code->places.count ? key.place : 0],
                   .id = key.id,
                   .detail = detail_of(record),
                   .count = record->count,
                   .first_thread = CHECK_RANK(record->first_rank),
                   .last_thread = record->last_thread};
    fault.lowest = fault.detail.begin + (~record->not_lowest - CHECK_SIGN);
    fault.highest = fault.detail.begin + (record->highest - CHECK_SIGN);
    identify(run, &fault);
    return fault;
}

#define COMPARE(a, b)                                                                              \
    if ((a) != (b)) return (a) < (b) ? -1 : 1

static int by_finding(const Fault *a, const Fault *b) {
    COMPARE(strcmp(a->place.file ? a->place.file : "", b->place.file ? b->place.file : ""), 0);
    COMPARE(a->place.line, b->place.line);
    COMPARE(a->kind, b->kind);
    COMPARE(a->subject, b->subject);
    return 0;
}

static int by_finding_and_thread(const void *first, const void *second) {
    const Fault *a = first, *b = second;
    COMPARE(by_finding(a, b), 0);
    COMPARE(a->first_thread, b->first_thread);
    COMPARE((CheckAccess){a->detail.access}.site, (CheckAccess){b->detail.access}.site);
    COMPARE(a->cause, b->cause);
    COMPARE(a->id, b->id);
    return 0;
}

static void merge(Fault *into, const Fault *other) {
    into->count += other->count;
    if (other->last_thread > into->last_thread) into->last_thread = other->last_thread;
    if (!into->subject) return;
    if (other->lowest < into->lowest) into->lowest = other->lowest;
    if (other->highest > into->highest) into->highest = other->highest;
}

static void note_full_heap(CheckedLaunch *run, const Fault *fault) {
    HeapBooks *heap = &run->checker->heap;
    if (!run->has_full_heap) {
        heap->shortfall += heap->state.demand;
        heap->denied = 0;
        heap->denied_sizes_vary = false;
        heap->denied_size = fault->lowest;
    }
    run->has_full_heap = true;
    heap->denied += fault->count;
    heap->denied_sizes_vary |=
        fault->lowest != heap->denied_size || fault->highest != fault->lowest;
    if (fault->highest > heap->denied_size) heap->denied_size = fault->highest;
}

static bool explain_all(CheckedLaunch *run, const CheckReport *report, Fault *faults,
                        Error *error) {
    size_t count = 0;
    for (uint32_t i = 0; i < run->summary.used && i < CHECK_RECORDS; i++) {
        faults[count] = fault_of(run, &report->records[report->order[i] % CHECK_RECORDS]);
        if (faults[count].cause == CHECK_HEAP_FULL) note_full_heap(run, &faults[count]);
        const Root *root = faults[count].binding.root;
        uint64_t reach = faults[count].highest - faults[count].detail.begin;
        if (root && roots_is_dynamic_shared(root) && reach <= INT32_MAX &&
            reach > run->dynamic_reach)
            run->dynamic_reach = reach;
        bool does_stand = stands(run, report, &faults[count]);
        if (!does_stand && faults[count].cause == CHECK_BEHIND) note_doubt(run, &faults[count]);
        count += does_stand;
    }
    qsort(faults, count, sizeof *faults, by_finding_and_thread);
    for (size_t i = 0, next; i < count; i = next) {
        for (next = i + 1; next < count && !by_finding(&faults[i], &faults[next]); next++)
            merge(&faults[i], &faults[next]);
        faults[i].is_last = next == count;
        if (!describe_fault(run, &faults[i], error)) return false;
    }
    return true;
}

static bool has_record(const CheckedLaunch *run, const CheckReport *report, CheckFault cause) {
    for (uint32_t i = 0; i < run->summary.used && i < CHECK_RECORDS; i++)
        if ((CheckKey){report->records[report->order[i] % CHECK_RECORDS].key}.fault == cause)
            return true;
    return false;
}

/* The limits that this launch has met. A failed assertion would have ended its threads anyway. */
static void report_gaps(const CheckedLaunch *run, const CheckReport *report) {
    GapLog *gaps = &run->checker->device->gaps;
    const char *kernel = run->launch->kernel->name;
    if (run->summary.lost ||
        (run->summary.used >= CHECK_BEHIND_RECORDS && has_record(run, report, CHECK_BEHIND)))
        gap_report(gaps, kernel, "A launch of %s had more different faults than can be recorded.",
                   kernel);
    if (run->summary.ended && !has_record(run, report, CHECK_ASSERTION))
        gap_report(gaps, kernel,
                   "Threads of %s were ended at their faults, so the rest of their work never ran.",
                   kernel);
}

/* The objects are read back too if they can tell which boundaries were reached. */
static bool read_report(const CheckedLaunch *run, CheckReport *report, Error *error) {
    Checker *checker = run->checker;
    Staging *staging = &checker->staging;
    if (!DEVICE_CALL(checker->device, error, read, report, checker->report.address, sizeof *report))
        return false;
    if (!run->has_boundary) return true;
    return DEVICE_CALL(checker->device, error, read, staging->staged.items,
                       staging->on_device.address, staging->staged.count);
}

bool faults_report(CheckedLaunch *run, Error *error) {
    if (!run->summary.used) return true;
    CheckReport *report = malloc(sizeof *report);
    Fault *faults = calloc(run->summary.used, sizeof *faults);
    bool reported = false;
    if (report && faults)
        reported = read_report(run, report, error) && explain_all(run, report, faults, error);
    else
        error_no_memory(error);
    if (reported) report_gaps(run, report);
    free(report);
    free(faults);
    return reported;
}
