/* Findings as JSON. pycumem/findings.py reads them. */
#include "device/finding.h"

#include <inttypes.h>

#include "device/records.h"

static const struct {
    const char *name;
    bool invalid;
} kinds[] = {
    [FINDING_OUT_OF_BOUNDS] = {"out-of-bounds", true},
    [FINDING_USE_AFTER_FREE] = {"use-after-free", true},
    [FINDING_INVALID_FREE] = {"invalid-free", true},
    [FINDING_LEAK] = {"leak", false},
    [FINDING_UNINITIALIZED_READ] = {"uninitialized-read", false},
    [FINDING_UNWRITTEN_COPY] = {"unwritten-copy", false},
    [FINDING_NULL_POINTER] = {"null-pointer", true},
    [FINDING_WILD_POINTER] = {"wild-pointer", true},
    [FINDING_MISALIGNED] = {"misaligned", true},
    [FINDING_ASSERTION] = {"assertion", true},
    [FINDING_API_ERROR] = {"api-error", false},
    [FINDING_DATA_RACE] = {"data-race", false},
    [FINDING_BARRIER_MISUSE] = {"barrier-misuse", false},
    [FINDING_MISSING_SYNC] = {"missing-sync", false},
};

static void write_size(Text *json, const char *key, uint64_t value) {
    if (value) text_format(json, ", \"%s\": %" PRIu64, key, value);
}

static void write_indexes(Text *json, const char *key, Indexes indexes) {
    text_format(json, ", \"%s\": [", key);
    for (size_t i = 0; i < indexes.count; i++)
        text_format(json, "%s%" PRId64, i ? ", " : "", indexes.values[i]);
    text_add(json, "]");
}

/* A leak or a free concerns no one element. */
static void write_element(Text *json, const Finding *finding) {
    size_t step = finding->element_size;
    if (!step || !finding->has_offset) return;
    write_indexes(json, "shape", rows_shape(&finding->rows, finding->buffer_size / step));
    if (finding->kind != FINDING_LEAK && finding->kind != FINDING_INVALID_FREE)
        write_indexes(json, "index", rows_indexes(&finding->rows, finding->offset, step));
}

static void write_cause(Text *json, const Finding *finding) {
    static const char *const causes[] = {
        [CAUSE_SPARE_THREADS] = "spare threads", [CAUSE_GRID_INDEX] = "grid index",
        [CAUSE_TOO_SMALL] = "too small",         [CAUSE_FULL_HEAP] = "full heap",
        [CAUSE_HOST_POINTER] = "host pointer",   [CAUSE_NO_WRITER] = "no writer"};
    records_string(json, "_cause", causes[finding->cause]);
    write_size(json, "_argument", finding->argument);
    records_string(json, "_writer", finding->writer);
    records_string(json, "_copied_from", finding->copied_from);
}

static void write_other_half(Text *json, const Finding *finding) {
    const OtherHalf *other = &finding->other;
    records_string(json, "other_file", other->site.file);
    records_number(json, "other_line", other->site.line, other->site.line);
    records_string(json, "other_source", other->source);
    records_string(json, "other_access", other->access);
    records_triple(json, "other_block", other->has_thread, other->block);
    records_triple(json, "other_thread", other->has_thread, other->thread);
    if (!finding->cure) return;
    records_string(json, "_cure", finding->cure);
    text_format(json, ", \"_barriers\": [%u, %u, %u, %u]", finding->barriers.before,
                finding->barriers.after, other->barriers.before, other->barriers.after);
}

static void write_misuse(Text *json, const MisuseSketch *misuse) {
    records_string(json, "_misuse", misuse->kind);
    text_format(json, ", \"_operands\": [%u, %u], \"_lanes\": [%u, %u]", misuse->operands[0],
                misuse->operands[1], misuse->lanes[0], misuse->lanes[1]);
}

bool finding_is_invalid(const Finding *finding) {
    return kinds[finding->kind].invalid;
}

/* The request stands in a comment, and may list kinds: "// pycumem: ignore leak, misaligned". */
static bool line_ignores(const char *line, const char *kind) {
    static const char request[] = "pycumem: ignore ";
    const char *at = line ? strstr(line, request) : NULL;
    if (!at) return false;
    size_t before = (size_t)(at - line);
    if (!memmem(line, before, "//", 2) && !memmem(line, before, "/*", 2) &&
        !memchr(line, '#', before))
        return false;
    for (at += strlen(request);; at++) {
        at += strspn(at, " ");
        size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz-");
        if (length == strlen(kind) && !strncmp(at, kind, length)) return true;
        at += length;
        if (*at != ',') return false;
    }
}

bool finding_is_ignored(const Finding *finding) {
    const char *kind = kinds[finding->kind].name;
    return line_ignores(finding->source, kind) || line_ignores(finding->other.source, kind);
}

void finding_report(Findings *findings, const Finding *finding) {
    Text *json = &findings->json;
    findings->invalid_count += finding_is_invalid(finding);
    if (findings->screen && !findings->screen(findings->screen_context, finding)) return;
    if (finding_is_ignored(finding)) return;
    text_format(json, "{\"kind\": \"%s\"", kinds[finding->kind].name);
    records_string(json, "message", finding->message);
    records_string(json, "_headline", finding->headline);
    records_string(json, "_details", finding->details);
    records_string(json, "hint", finding->hint);
    records_string(json, "kernel", finding->kernel);
    records_string(json, "file", finding->site.file);
    records_number(json, "line", finding->site.line, finding->site.line);
    records_string(json, "source", finding->source);
    records_string(json, "space", finding->space);
    records_string(json, "access", finding->access);
    write_size(json, "size", finding->size);
    write_size(json, "count", finding->count);
    records_triple(json, "block", finding->has_thread, finding->block);
    records_triple(json, "thread", finding->has_thread, finding->thread);
    records_string(json, "buffer", finding->buffer);
    write_size(json, "buffer_size", finding->buffer_size);
    write_size(json, "element_size", finding->element_size);
    records_number(json, "offset", finding->has_offset, finding->offset);
    write_size(json, "address", finding->address);
    records_string(json, "landed_in", finding->landed_in);
    records_string(json, "origin", finding->origin);
    write_size(json, "run_size", finding->run_size);
    write_size(json, "heap_size", finding->heap_size);
    write_element(json, finding);
    write_cause(json, finding);
    if (finding->ends[0] != finding->ends[1])
        text_format(json, ", \"_ends\": [%" PRId64 ", %" PRId64 "]", finding->ends[0],
                    finding->ends[1]);
    if (finding->other.site.line || finding->other.has_thread) write_other_half(json, finding);
    if (finding->misuse.kind) write_misuse(json, &finding->misuse);
    text_add(json, "}\n");
}

void finding_place(Finding *finding, const Allocation *allocation, Address address) {
    finding->buffer = allocation->name;
    finding->buffer_size = allocation_size(allocation);
    finding->element_size = allocation->element.size;
    finding->rows = allocation->element.rows;
    finding->has_offset = true;
    finding->offset = (int64_t)(address - allocation->range.start);
    finding->address = address;
}
