/* Filling in an Error. Its message has a fixed size, so failing never needs memory. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void write_at(Error *error, size_t offset, const char *format, va_list arguments) {
    vsnprintf(error->message + offset, sizeof error->message - offset, format, arguments);
}

static void classify(Error *error, ErrorKind kind, Status status) {
    error->kind = kind;
    error->status = status;
    error->sticky = status_is_sticky(status);
    error->line = 0;
}

bool error_set(Error *error, ErrorKind kind, const char *format, ...) {
    classify(error, kind, STATUS_SUCCESS);
    va_list arguments;
    va_start(arguments, format);
    write_at(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool error_cuda(Error *error, Status status, const char *format, ...) {
    classify(error, ERROR_CUDA, status);
    va_list arguments;
    va_start(arguments, format);
    write_at(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(Error *error, const char *format, ...) {
    char rest[sizeof error->message];
    memcpy(rest, error->message, sizeof rest);
    va_list arguments;
    va_start(arguments, format);
    write_at(error, 0, format, arguments);
    va_end(arguments);
    return error_append(error, "%s", rest);
}

bool error_append(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_at(error, strlen(error->message), format, arguments);
    va_end(arguments);
    return false;
}
