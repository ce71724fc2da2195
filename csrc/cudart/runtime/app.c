/* What every operation needs: waiting for the device, and refusing a call. */
#include "cudart/runtime/app.h"

#include <stdio.h>

bool app_drain(App *app) {
    bool waited = device_synchronize(app->device, 0, &app->error);
    Text *output = &app->device->output;
    text_append(&app->printed, text_string(output), output->length);
    app->printed.failed |= output->failed;
    text_truncate(output, 0);
    return waited;
}

bool app_wait_for(App *app, const Ticks *clock) {
    Sequence *sequence = &app->sequence;
    sequence_join(sequence, &sequence->host, clock);
    sequence->host_wait = (WaitFacts){.call = app->call, .site = app->site, .tick = sequence->now};
    pending_retire(&app->pending, &sequence->host, &app->guards);
    app->waits++;
    return app_drain(app);
}

bool app_wait(App *app) {
    return app_wait_for(app, &app->sequence.latest);
}

bool app_fail(App *app, RuntimeCode code, const char *format, ...) {
    char message[sizeof app->error.message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return error_cuda(&app->error, (Status)code, "%s", message);
}

bool app_answer(App *app, RuntimeCode code) {
    app->is_answer = true;
    return app_fail(app, code, "%s", app_code_meaning(code));
}

bool app_hint(App *app, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(app->hint, sizeof app->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool app_blame(App *app, MisuseCause cause, const Allocation *allocation, Address address) {
    Misuse *misuse = &app->misuse;
    misuse->cause = cause;
    misuse->finding.address = address;
    if (allocation) {
        misuse->finding.space = allocation->kind == ALLOCATION_CONSTANT ? "constant" : "global";
        finding_place(&misuse->finding, allocation, address);
        misuse->allocated_at = allocation->allocated_at;
        misuse->freed_at = allocation->freed_at;
        misuse->is_array = textures_array(&app->device->textures, allocation->id);
        misuse->is_managed = allocation->managed;
        misuse->is_pinned = allocation->kind == ALLOCATION_HOST && !allocation->managed;
    }
    return app_fail(app, CODE_INVALID_VALUE, "%s", app_code_meaning(CODE_INVALID_VALUE));
}

bool app_require(App *app, const void *pointer) {
    if (pointer) return true;
    app_fail(app, CODE_INVALID_VALUE, "the place for its result is null");
    return app_hint(app, "Pass the address of a variable, with &.");
}

bool app_check_flags(App *app, unsigned flags, unsigned known) {
    return !(flags & ~known) ||
           app_fail(app, CODE_INVALID_VALUE, "%#x holds an unknown flag", flags);
}
