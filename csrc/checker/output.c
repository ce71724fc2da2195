/* Formats what a checked kernel printed. cukernels/checker/print.cuh gives the records' layout. */
#include "checker/output.h"

#include <inttypes.h>

#include "base/format.h"

typedef struct {
    const char *at, *end;
} Reader;

static bool next_argument(void *context, size_t offset, size_t size, void *value) {
    Reader *reader = context;
    (void)offset;
    if (size > (size_t)(reader->end - reader->at)) return false;
    memcpy(value, reader->at, size);
    reader->at += size;
    return true;
}

static bool next_string(void *context, uint64_t address, size_t limit, Text *text) {
    Reader *reader = context;
    const char *end = memchr(reader->at, 0, (size_t)(reader->end - reader->at));
    (void)address;
    (void)limit;
    if (!end) return false;
    text_append(text, reader->at, (size_t)(end - reader->at));
    reader->at = end + 1;
    return true;
}

static void print_records(Text *output, const char *records, size_t bytes) {
    for (uint32_t size; bytes > sizeof size; records += size, bytes -= size) {
        memcpy(&size, records, sizeof size);
        if (size <= sizeof size || size > bytes) return;
        const char *format = records + sizeof size, *end = memchr(format, 0, size - sizeof size);
        if (!end) continue;
        Reader reader = {end + 1, records + size};
        format_printf(output, format, &(FormatSource){next_argument, next_string, &reader});
    }
}

bool output_collect(const CheckedLaunch *run, Error *error) {
    Device *device = run->checker->device;
    DeviceBlock block = run->checker->output;
    size_t bytes = run->summary.output_bytes < block.size ? run->summary.output_bytes : block.size;
    if (!bytes) return true;
    char *records = malloc(bytes);
    bool was_read = records ? DEVICE_CALL(device, error, read, records, block.address, bytes)
                            : error_no_memory(error);
    if (was_read) print_records(&device->output, records, bytes);
    free(records);
    if (run->summary.output_lost)
        text_format(&device->output,
                    "[pycumem: %" PRIu64
                    " more calls of printf did not fit in the %zu MiB that one launch may print]\n",
                    run->summary.output_lost, block.size >> 20);
    return was_read && text_check(&device->output, error);
}
