/* The records are JSON lines: a header that names a "section", then any lines that are in it. */
#include "cudart/runtime/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "device/records.h"
#include "messages/misuse.h"

static void begin_section(App *app, const char *section) {
    text_format(&app->records, "{\"section\": \"%s\"", section);
}

void report_text(App *app, const char *section, const char *text) {
    begin_section(app, section);
    records_string(&app->records, "text", text);
    text_add(&app->records, "}\n");
}

void report_map(App *app) {
    if (!app->options.keep_history) return;
    report_text(app, "map", NULL);
    records_memory_map(&app->records, &app->device->ledger);
    app->map_told = true;
}

static void tell_callers(App *app) {
    text_add(&app->records, ", \"callers\": [");
    VEC_EACH(caller, &app->callers) {
        text_add(&app->records, caller == app->callers.items ? "[" : ", [");
        text_json(&app->records, (*caller)->site.file);
        text_format(&app->records, ", %u]", (*caller)->site.line);
    }
    text_add(&app->records, "]");
}

/* The pictures show memory as it was at the first invalid access, or else at the first finding. */
void report_findings_at(App *app, const uintptr_t *frames, size_t count) {
    Findings *findings = &app->device->findings;
    if (!findings->json.length) return;
    begin_section(app, "findings");
    records_string(&app->records, "kernel", app->kernel);
    tell_callers(app);
    for (size_t i = 0; i < count; i++)
        text_format(&app->records, "%s%" PRIuPTR "%s", i ? ", " : ", \"frames\": [", frames[i],
                    i + 1 == count ? "]" : "");
    text_format(&app->records, "}\n%s", findings->json.data);
    app->records.failed |= findings->json.failed;
    text_truncate(&findings->json, 0);
    if (!app->map_told || (findings->invalid_count && !app->invalid_map_told)) report_map(app);
    app->invalid_map_told |= findings->invalid_count > 0;
}

static void take_lines(App *app, const char *section, Text *lines) {
    if (lines->length) {
        report_text(app, section, NULL);
        text_add(&app->records, lines->data);
    }
    app->records.failed |= lines->failed;
    text_truncate(lines, 0);
}

void report_news(App *app) {
    const Ledger *ledger = &app->device->ledger;
    report_findings_at(app, NULL, 0);
    take_lines(app, "gaps", &app->device->gaps.json);
    take_lines(app, "profiles", &app->device->profiles);
    if (!app->options.keep_history || app->events_told == ledger->event_count) return;
    report_text(app, "history", NULL);
    records_history(&app->records, ledger, app->events_told);
    app->events_told = ledger->event_count;
}

void report_note(App *app, const char *format, ...) {
    char note[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    report_text(app, "note", note);
}

void report_misuse(App *app, Site site) {
    Misuse *misuse = &app->misuse;
    Error error;
    misuse->call = app->call;
    misuse->finding.site = site;
    misuse->line = lines_source(&app->lines, site);
    app->records.failed |= !misuse_report(&app->device->findings, misuse, &error);
}

static void tell_site(App *app, const char *key, Site site) {
    text_format(&app->records, ", \"%s\": [", key);
    text_json(&app->records, site.file);
    text_format(&app->records, ", %u]", site.line);
}

/* The freed buffer that lay where this one starts, or NULL. */
static const Leftover *predecessor(const Allocation *allocation) {
    const Leftover *first = allocation->leftovers.items;
    return allocation->leftovers.count && !first->offset ? first : NULL;
}

static void tell_buffer(App *app, const Allocation *allocation) {
    const Leftover *before = predecessor(allocation);
    records_number(&app->records, "address", true, (int64_t)allocation->range.start);
    records_number(&app->records, "nbytes", true, (int64_t)allocation_size(allocation));
    records_string(&app->records, "buffer", allocation->name);
    records_string(&app->records, "before", before ? before->name : NULL);
    if (before) tell_site(app, "before_freed_at", before->freed_at);
    tell_site(app, "at", app->site);
    text_add(&app->records, "}\n");
}

void report_use(App *app, const Allocation *allocation, BufferUse use) {
    static const char *const names[] = {
        [USE_ALLOCATED] = "allocated", [USE_FREED] = "freed",     [USE_READ] = "read",
        [USE_WRITTEN] = "written",     [USE_UPDATED] = "updated", [USE_PASSED] = "passed"};
    if (!app->options.tells_uses || !allocation) return;
    begin_section(app, "use");
    records_string(&app->records, "use", names[use]);
    records_string(&app->records, "call", app->call);
    records_string(&app->records, "kernel", app->kernel);
    tell_buffer(app, allocation);
}

bool report_reuse(App *app, const Allocation *allocation) {
    if (!predecessor(allocation)) return false;
    begin_section(app, "reuse");
    tell_buffer(app, allocation);
    return true;
}
