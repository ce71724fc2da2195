/* Appending to a Text: bytes, formatted values and JSON strings. */
#include "base/text.h"

#include <stdio.h>

#include "base/vec.h"

static bool make_room(Text *text, size_t length) {
    size_t needed = text->length + length + 1;
    if (!text->failed && needed > text->capacity)
        text->failed = !vec_grow(&text->data, &text->capacity, needed, 1);
    return !text->failed;
}

void text_append(Text *text, const char *start, size_t length) {
    if (!make_room(text, length)) return;
    if (length) memcpy(text->data + text->length, start, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_vformat(Text *text, const char *format, va_list arguments) {
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(small, sizeof small, format, arguments);
    if (length >= 0 && (size_t)length < sizeof small) {
        text_append(text, small, (size_t)length);
    } else if (length > 0 && make_room(text, (size_t)length)) {
        vsnprintf(text->data + text->length, (size_t)length + 1, format, again);
        text->length += (size_t)length;
    }
    va_end(again);
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

static bool needs_escape(char c) {
    return (unsigned char)c < ' ' || c == '"' || c == '\\';
}

void text_json(Text *text, const char *string) {
    if (!string) {
        text_add(text, "null");
        return;
    }
    text_add(text, "\"");
    while (*string) {
        size_t plain = 0;
        while (!needs_escape(string[plain])) plain++;
        text_append(text, string, plain);
        string += plain;
        if (*string) text_format(text, "\\u%04x", (unsigned)*string++);
    }
    text_add(text, "\"");
}

const char *text_string(const Text *text) {
    return text->length ? text->data : "";
}

bool text_check(const Text *text, Error *error) {
    if (text->failed) return error_no_memory(error);
    return true;
}

void text_truncate(Text *text, size_t length) {
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
    text->failed = false;
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}
