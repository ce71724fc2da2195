/* A refusal is laid out as a finding is: the place and the reason, and then the line itself. */
#include "cudart/runtime/refusal.h"

#include <stdio.h>

enum { MAX_QUOTED_BYTES = 200 };

bool app_refuse_at(App *app, Site site) {
    if (!site.file) return false;
    SourceSlice source = lines_source(&app->lines, site);
    int quoted = source.length < MAX_QUOTED_BYTES ? (int)source.length : MAX_QUOTED_BYTES;
    if (quoted) error_append(&app->error, "\n%6u | %.*s", site.line, quoted, source.start);
    return error_prefix(&app->error, "%s:%u: ", site.file, site.line);
}

bool app_refuse(App *app, const char *format, ...) {
    char reason[sizeof app->error.message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    error_set(&app->error, ERROR_UNSUPPORTED, "%s", reason);
    return app_refuse_at(app, app->site);
}
