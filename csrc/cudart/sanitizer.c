/* The sanitizer's interface is named weakly, so it is null in a program without it. */
#include "cudart/sanitizer.h"

#include "base/text.h"
#include "cudart/channel.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the sanitizer's
__attribute__((weak)) void __asan_set_error_report_callback(void (*callback)(const char *));

/* The report may be about the call in progress, so the App is left alone. */
static void send_report(const char *report) {
    Text record = {0};
    text_add(&record, "{\"section\": \"sanitizer\", \"text\": ");
    text_json(&record, report);
    text_add(&record, "}\n");
    if (!record.failed) channel_send_urgently(record.data, record.length);
    text_free(&record);
}

void sanitizer_listen(void) {
    if (__asan_set_error_report_callback) __asan_set_error_report_callback(send_report);
}
