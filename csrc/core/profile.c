/* The budget of a profile, and its rows as JSON. */
#include "core/profile.h"

#include <inttypes.h>

#include "core/arrays_reached.h"
#include "core/replay.h"
#include "device/records.h"
#include "observe/costs.h"

/* Some seconds of the executor's work. The CPU device needs none, since the launch itself takes
 * about as long as its replay. */
#define GPU_BUDGET ((uint64_t)1 << 30)

static void write_sample(Text *json, const Launch *launch, const Costs *costs, const CostRow *row) {
    const Request *sample = &row->sample;
    text_format(json,
                ", \"sample\": {\"size\": %u, \"group\": %u, \"transactions\": %u, \"ideal\": %u, "
                "\"warp\": %u",
                sample->size, traffic_group(sample), row->sample_traffic.transactions,
                row->sample_traffic.ideal, row->sample_warp);
    records_triple(json, "block", true, dim3_coordinates(row->sample_block, launch->shape.grid));
    text_add(json, ", \"addresses\": {");
    EACH_BIT(lane, sample->lanes)
        text_format(json, "%s\"%u\": %" PRIu64, lane == first_lane(sample->lanes) ? "" : ", ", lane,
                    sample->addresses[lane]);
    text_add(json, "}, \"array\": ");
    reached_describe(json, launch, &costs->launch, sample->is_shared,
                     sample->addresses[first_lane(sample->lanes)], sample->size, &(Range){0});
    text_add(json, "}");
}

/* The bytes of all buffers that the row reached, or 0 if that is not known. */
static size_t bytes_in_reach(const Launch *launch, const CostRow *row) {
    size_t total = 0;
    for (size_t i = 0; i < COST_MAX_BUFFERS; i++) {
        if (!row->buffers[i]) return total;
        SubjectUse use = {.entry = launch->kernel->entry};
        const char *aliases[2];
        const Allocation *allocation = reached_allocation(launch, row->buffers[i], &use, aliases);
        if (!allocation) return 0;
        total += allocation_size(allocation);
    }
    return 0;
}

static void write_row(Text *json, const Launch *launch, const Costs *costs, const CostRow *row) {
    static const char *const kinds[] = {
        [REQUEST_READ] = "read", [REQUEST_WRITE] = "write", [REQUEST_ATOMIC] = "atomic"};
    text_format(json,
                "{\"requests\": %" PRIu64 ", \"lanes\": %" PRIu64 ", \"bytes\": %" PRIu64
                ", \"transactions\": %" PRIu64 ", \"ideal\": %" PRIu64 ", \"in_reach\": %zu",
                row->requests, row->lanes, row->bytes, row->transactions, row->ideal,
                bytes_in_reach(launch, row));
    records_string(json, "space", row->sample.is_shared ? "shared" : "global");
    records_string(json, "access", kinds[row->sample.kind]);
    replay_write_line(json, launch, row->line);
    write_sample(json, launch, costs, row);
    text_add(json, "}");
}

static void write_costs(Text *json, const Launch *launch, const Costs *costs) {
    text_format(json, ", \"blocks\": %" PRIu64 ", \"uncounted\": %u, \"rows\": [", costs->blocks,
                costs->uncounted);
    const char *comma = "";
    VEC_EACH(row, &costs->rows) {
        if (!(*row)->requests) continue;
        text_add(json, comma);
        write_row(json, launch, costs, *row);
        comma = ", ";
    }
    text_add(json, "]");
}

static void write_definition(Text *json, const Entry *entry) {
    const char *start = entry->definition.start;
    const ProgramSource *source = program_source_around(entry->program, start);
    if (!source) return;
    uint32_t line = 1;
    for (const char *at = source->text; at < start; at++) line += *at == '\n';
    text_format(json, ", \"definition\": {\"line\": %u", line);
    records_string(json, "file", source->name);
    records_slice(json, "text", start, entry->definition.length);
    text_add(json, "}");
}

bool profile_launch(const Launch *launch, bool shares_budget, Text *json, Error *error) {
    Kernel *kernel = launch->kernel;
    uint64_t spent = shares_budget ? kernel->profiled_work : 0;
    uint64_t budget = kernel->module->device->info.is_gpu ? GPU_BUDGET : UINT64_MAX;
    Costs costs = {0};
    Replay replay;
    ReplayOutcome outcome = {.end = spent < budget ? REPLAY_FAILED : REPLAY_OVER_BUDGET};
    if (spent < budget && replay_prepare(launch, &replay, error)) {
        replay.request.budget = (ReplayBudget){budget - spent, budget};
        outcome = costs_run(&costs, replay.replayer, replay.module, replay.request, error);
    }
    bool may_run = replay_allows_launch(outcome, error);
    if (may_run) {
        replay_write_outcome(json, launch, outcome, error);
        write_costs(json, launch, &costs);
        if (!spent) write_definition(json, kernel->entry);
        text_add(json, "}\n");
    }
    if (shares_budget) kernel->profiled_work += outcome.work + 1;
    costs_free(&costs);
    return may_run && text_check(json, error);
}
