/* Opening and closing an App's device, and turning each call's outcome into a code and a report. */
#include "cudart/runtime/lifecycle.h"

#include <inttypes.h>

#include "cudart/runtime/capture.h"
#include "cudart/runtime/device.h"
#include "cudart/runtime/graph_memory.h"
#include "cudart/runtime/handle.h"
#include "cudart/runtime/host_access.h"
#include "cudart/runtime/imports.h"
#include "cudart/runtime/kernel.h"
#include "cudart/runtime/memory.h"
#include "cudart/runtime/pool.h"
#include "cudart/runtime/report.h"
#include "cudart/runtime/stream.h"

static void tell_running_line(App *app) {
    Text place = {0};
    text_format(&place, "%s:%u", app->error.file, app->error.line);
    if (!place.failed) report_text(app, "running", place.data);
    text_free(&place);
}

static bool stop(App *app) {
    if (app->error.kind == ERROR_INTERRUPTED && app->error.line) tell_running_line(app);
    if (app->error.kind != ERROR_INTERRUPTED)
        report_text(app, app->error.kind == ERROR_COMPILE ? "build-error" : "unsupported",
                    app->error.message);
    app->stopped = true;
    return false;
}

bool app_open(App *app, const AppOptions *options) {
    app->options = *options;
    app->options.device.fresh = app->options.device.whole_program = true;
    if (device_check_name(options->device.name, &app->error) &&
        lines_load(&app->lines, options->lines_path, &app->error))
        return true;
    return stop(app);
}

static bool open_device(App *app) {
    Device *device = device_open(&app->options.device, &app->error);
    if (!device) return stop(app);
    if (!app->device) report_text(app, "device", device->name);
    device_free(app->before_reset);
    app->before_reset = app->device;
    app->device = device;
    app->events_told = 0;
    app_reset_limits(app);
    Imports imports = imports_read(&app->lines);
    app->has_own_defaults = imports.uses_per_thread && !imports.uses_legacy;
    app->may_not_block = imports.chooses_stream_flags;
    return app_share_managed_again(app) || stop(app);
}

bool app_begin(App *app, const char *call, const Callers *callers) {
    app->call = call;
    app->callers = callers ? *callers : (Callers){0};
    app->site = lines_site(&app->callers);
    app->misuse = (Misuse){0};
    app->hint[0] = '\0';
    app->is_answer = false;
    return !callers || (app->device && app->device->backend) || open_device(app);
}

static void report_failure(App *app, RuntimeCode code) {
    Misuse *misuse = &app->misuse;
    misuse->code_name = app_code_name(code);
    misuse->code_meaning = app_code_meaning(code);
    misuse->reason = app->error.message;
    misuse->advice = app->hint;
    misuse->finding.count = 1;
    report_misuse(app, app->site);
}

/* A launch that would never end fails as it does on a GPU with a watchdog. Its finding says why. */
static void end_deadlock(App *app) {
    app->error.kind = ERROR_CUDA;
    app->error.status = STATUS_LAUNCH_TIMEOUT;
    app->error.sticky = app->fault_told = true;
    report_text(app, "fault", app->error.message);
    device_failed(app->device, &app->error);
}

/* Every call fails after a fault, and only the first of them is news. */
static RuntimeCode note_failure(App *app) {
    if (app->error.kind == ERROR_TIME_LIMIT) end_deadlock(app);
    if (app->error.kind != ERROR_CUDA) {
        stop(app);
        return CODE_NOT_SUPPORTED;
    }
    RuntimeCode code = (RuntimeCode)app->error.status;
    if (app->is_answer || (app->error.sticky && app->fault_told)) return code;
    app->fault_told |= app->error.sticky;
    if (app->device->checked)
        report_failure(app, code);
    else if (app->error.sticky)
        report_text(app, "fault", app->error.message);
    return code;
}

RuntimeCode app_end(App *app, bool succeeded) {
    RuntimeCode code = succeeded || app->stopped ? CODE_SUCCESS : note_failure(app);
    if (app->call && !guard_settle(&app->guards))
        host_access_stop(app, "the system would not protect its pages");
    if (app->device) report_news(app);
    app->call = app->kernel = NULL;
    app->callers.count = 0;
    app->records.failed |= app->sequence.failed || app->pending.failed || app->footprint.failed;
    if (!text_check(&app->records, &app->error) || !text_check(&app->printed, &app->error)) {
        text_truncate(&app->records, 0);
        stop(app);
    }
    return code;
}

static void destroy_objects(App *app) {
    capture_abandon(app, NULL);
    handle_destroy_all(app);
    VEC_FREE(&app->captures);
    VEC_FREE(&app->graph_memory);
}

static void close_device(App *app) {
    report_news(app);
    if (!app->map_told) report_map(app);
    host_access_catch_up(app);
    destroy_objects(app);
    stream_free_defaults(app);
    pending_free(&app->pending);
    sequence_free(&app->sequence);
    for (Allocation *live = app->device->ledger.oldest; live; live = live->newer) {
        guard_remove(&app->guards, live);
        pool_remove(app, live);
    }
    app_forget_kernels(app);
    device_close(app->device, app->site);
}

bool app_reset(App *app) {
    if (!app_wait(app) || !app_save_managed(app)) return false;
    for (const Allocation *live = app->device->ledger.oldest; live; live = live->newer)
        if (!allocation_is_variable(live)) report_use(app, live, USE_FREED);
    close_device(app);
    return true;
}

/* NVIDIA's runtime drops what kernels have printed since the last wait. */
static void finish_device(App *app) {
    if (!app_begin(app, "exit", &(Callers){0})) return;
    Device *device = app->device;
    if (!device_synchronize(device, 0, &app->error)) note_failure(app);
    if (device->output.length) report_text(app, "unprinted", device->output.data);
    destroy_objects(app);
    if (device->checked) app_report_leaks(app);
    close_device(app);
    app->options.keep_history = false; /* the frees of closing are not the program's */
    app_end(app, true);
}

/* A device that no call has needed is opened even so, for the report to name it. */
void app_finish(App *app) {
    if (!app->device || app->device->backend) finish_device(app);
    text_format(&app->records, "{\"section\": \"end\", \"launches\": %" PRIu64 "}\n",
                app->launches);
}

void app_free(App *app) {
    device_free(app->device);
    device_free(app->before_reset);
    app_free_kernels(app);
    app_free_memory(app);
    VEC_FREE(&app->handles);
    VEC_FREE(&app->first_writes);
    VEC_FREE(&app->functions);
    VEC_FREE(&app->footprint.touches);
    text_free(&app->printed);
    text_free(&app->records);
    arena_free(&app->arena);
    lines_free(&app->lines);
    *app = (App){0};
}

void app_explain_fault(App *app, Address address, bool in_library) {
    if (!app->device->checked) return;
    app_report_host_access(app, address, in_library);
    report_news(app);
}
