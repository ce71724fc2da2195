/* Writes each sentence twice: into the message, and into the headline or the details. */
#include "messages/draft.h"

#include "messages/dialect.h"

enum { MAX_QUOTED_BYTES = 400, DELETE = 0x7f };

static const char *keep(Draft *draft, const char *start, size_t length) {
    const char *kept = arena_string(&draft->arena, start, length);
    draft->message.failed |= !kept;
    return kept ? kept : "";
}

static const char *format_list(Draft *draft, const char *format, va_list arguments) {
    Text text = {0};
    text_vformat(&text, format, arguments);
    draft->message.failed |= text.failed;
    const char *kept = keep(draft, text_string(&text), text.length);
    text_free(&text);
    return kept;
}

const char *draft_format(Draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *formatted = format_list(draft, format, arguments);
    va_end(arguments);
    return formatted;
}

const char *draft_phrase(const Draft *draft, Phrase phrase) {
    return phrase_in(phrase, draft->finding.dialect, draft->whole_program);
}

static void add_printable(Text *text, const char *words) {
    for (const char *at = words; *at; at++) {
        unsigned char code = (unsigned char)*at;
        if ((code < ' ' && code != '\t') || code == DELETE)
            text_format(text, "\\x%02x", code);
        else
            text_append(text, at, 1);
    }
}

static void say(Draft *draft, const char *in_message, const char *in_part) {
    add_printable(&draft->message, in_message);
    add_printable(draft->details.data ? &draft->details : &draft->headline, in_part);
}

static void start_detail(Draft *draft) {
    text_add(&draft->message, "\n");
    text_add(&draft->details, draft->details.data ? "\n" : "");
}

void draft_say(Draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *words = format_list(draft, format, arguments);
    va_end(arguments);
    say(draft, words, words);
}

void draft_detail(Draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *words = format_list(draft, format, arguments);
    va_end(arguments);
    start_detail(draft);
    say(draft, words, words);
}

void draft_lines(Draft *draft, const char *lines) {
    for (const char *line = lines;; line++) {
        size_t length = strcspn(line, "\n");
        draft_say(draft, "%.*s", (int)length, line);
        line += length;
        if (!*line) return;
        start_detail(draft);
    }
}

void draft_site(Draft *draft, Site site) {
    if (!site.file) return;
    const char *own = draft->finding.site.file;
    const char *whole = draft_format(draft, " at %s:%u", site.file, site.line);
    bool is_own = own && !strcmp(own, site.file);
    say(draft, whole, is_own ? draft_format(draft, " at line %u", site.line) : whole);
}

void draft_event(Draft *draft, const char *event, Site site) {
    if (!site.file) return;
    draft_detail(draft, "%s", event);
    draft_site(draft, site);
    draft_say(draft, ".");
}

void draft_quote(Draft *draft, SourceSlice line) {
    Site site = draft->finding.site;
    if (!site.line) return;
    text_add(&draft->message, "\n");
    say(draft, draft_format(draft, "%s:%u", site.file ? site.file : "line", site.line), "");
    if (!line.length || line.length > MAX_QUOTED_BYTES) return;
    draft->finding.source = keep(draft, line.start, line.length);
    say(draft, draft_format(draft, ": %s", draft->finding.source), "");
}

void draft_other_half(Draft *draft, SourceSlice line) {
    OtherHalf *other = &draft->finding.other;
    if (!other->site.line) return draft_say(draft, " elsewhere.");
    draft_site(draft, other->site);
    if (!line.length || line.length > MAX_QUOTED_BYTES) return draft_say(draft, ".");
    other->source = keep(draft, line.start, line.length);
    draft_say(draft, ": %s", other->source);
}

void draft_hint(Draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_printable(&draft->hint, format_list(draft, format, arguments));
    va_end(arguments);
}

bool draft_report(Draft *draft, Findings *findings, Error *error) {
    Text *texts[] = {&draft->message, &draft->headline, &draft->details, &draft->hint};
    bool is_complete = true;
    dialect_translate(&draft->hint, draft->finding.dialect);
    for (size_t i = 0; i < COUNT_OF(texts); i++) is_complete &= text_check(texts[i], error);
    draft->finding.message = text_string(&draft->message);
    draft->finding.headline = text_string(&draft->headline);
    draft->finding.details = text_string(&draft->details);
    draft->finding.hint = draft->hint.data;
    if (is_complete) finding_report(findings, &draft->finding);
    for (size_t i = 0; i < COUNT_OF(texts); i++) text_free(texts[i]);
    arena_free(&draft->arena);
    return is_complete;
}
