/* Looks names up in a program's sources, and works out the arithmetic of arrays' extents. */
#include "code/constant.h"

#include <stdio.h>

#include "base/vec.h"

enum { BUDGET = 300, MAX_VALUE = INT32_MAX };

SourceQuery constant_query(const Entry *entry) {
    return (SourceQuery){.entry = entry, .budget = BUDGET};
}

bool constant_spend(SourceQuery *query, int cost) {
    query->budget -= cost;
    return query->budget >= 0;
}

/* After "<" or ",": the text up to the next "," or ">" of the same list. */
static SourceSlice list_item(const char *start) {
    const char *end = start;
    for (int depth = 0; *end && (depth || (*end != ',' && *end != '>')); end++)
        depth += (*end == '<' || *end == '(') - (*end == '>' || *end == ')');
    return (SourceSlice){start, (size_t)(end - start)};
}

/* "int N = 4" declares N. */
static bool declares(SourceSlice parameter, SourceSlice name) {
    SourceCursor cursor = {parameter.start, 1};
    SourceSlice last = {0};
    for (SourceSlice token; (token = source_next_token(&cursor)).length; last = token)
        if (token.start >= parameter.start + parameter.length || *token.start == '=') break;
    return source_is_same(last, name);
}

/* Walks the definition's parameters beside the arguments in the kernel's name. */
static SourceSlice template_argument(const Entry *entry, SourceSlice name) {
    SourceCursor cursor = {entry->definition.start, 1};
    const char *arguments = strchr(entry->symbol.name, '<');
    if (!arguments || !entry->definition.length || !source_take(&cursor, "template") ||
        !source_take(&cursor, "<"))
        return (SourceSlice){0};
    for (const char *parameters = cursor.at - 1;;) {
        SourceSlice parameter = list_item(parameters + 1), argument = list_item(arguments + 1);
        if (declares(parameter, name)) return argument;
        parameters = parameter.start + parameter.length;
        arguments = argument.start + argument.length;
        if (*parameters != ',' || *arguments != ',') return (SourceSlice){0};
    }
}

static SourceSlice macro_body(const Program *program, SourceSlice name) {
    SourceSlice found = {0};
    VEC_EACH(source, &program->sources) {
        for (const char *at = source->text; (at = strstr(at, "#define"));) {
            SourceCursor cursor = {at += strlen("#define"), 1};
            if (!source_is_same(source_next_token(&cursor), name) || *cursor.at == '(') continue;
            SourceSlice body = source_line(cursor.at, 1);
            if (found.length && !source_is_same(found, body)) return (SourceSlice){0};
            found = body;
        }
    }
    return found;
}

/* Whether `name` is in what follows any `keyword`, up to the first of `ends`. */
static bool stands_after(const char *text, const char *keyword, const char *ends,
                         SourceSlice name) {
    for (const char *at = text; (at = strstr(at, keyword));) {
        SourceCursor cursor = {at += strlen(keyword), 1};
        const char *end = at + strcspn(at, ends);
        for (SourceSlice token; (token = source_next_token(&cursor)).length && token.start < end;)
            if (source_is_same(token, name)) return true;
    }
    return false;
}

static bool may_vary(const Program *program, SourceSlice name) {
    VEC_EACH(source, &program->sources)
        if (stands_after(source->text, "template", "({", name) ||
            stands_after(source->text, "ifndef", "\n", name) ||
            stands_after(source->text, "ifdef", "\n", name) ||
            stands_after(source->text, "defined", "\n", name))
            return true;
    return false;
}

bool constant_replace(SourceQuery *query, SourceSlice name, char text[CONSTANT_REPLACEMENT_BYTES]) {
    if (!constant_spend(query, 1)) return false;
    SourceSlice found = template_argument(query->entry, name);
    bool is_own = found.length && query->is_inside_kernel;
    if (query->is_strict && !is_own && may_vary(query->entry->program, name)) {
        query->budget -= BUDGET; /* so that the rest of the query fails too */
        return false;
    }
    if (!found.length) found = macro_body(query->entry->program, name);
    if (!found.length || found.length >= CONSTANT_REPLACEMENT_BYTES) return false;
    snprintf(text, CONSTANT_REPLACEMENT_BYTES, "%.*s", (int)found.length, found.start);
    return true;
}

/* From each "name = value" in a statement that has const, constexpr or enum. */
static bool declared_value(SourceQuery *query, SourceSlice name, int64_t *value) {
    bool is_found = false;
    VEC_EACH(source, &query->entry->program->sources) {
        SourceCursor cursor = {source->text, 1};
        bool is_constant = false;
        for (SourceSlice token; (token = source_next_token(&cursor)).length;) {
            if (source_is_among(token, "const constexpr enum")) is_constant = true;
            if (source_is_among(token, "; ) }")) is_constant = false;
            if (!is_constant || !source_is_same(token, name)) continue;
            if (query->is_strict && source_is_among(source_peek(cursor), ", }"))
                return false; /* perhaps an enumerator, which counts on from the one before */
            if (!source_take(&cursor, "=")) continue;
            int64_t this_one;
            if (!constant_evaluate(query, &cursor, &this_one)) return false;
            if (is_found && this_one != *value) return false;
            *value = this_one;
            is_found = true;
        }
    }
    return is_found;
}

static bool read_operand(SourceQuery *query, SourceCursor *cursor, int64_t *value);

static bool value_of_name(SourceQuery *query, SourceSlice name, int64_t *value) {
    char text[CONSTANT_REPLACEMENT_BYTES];
    if (constant_replace(query, name, text)) {
        SourceCursor cursor = {text, 1};
        /* Without its parentheses, a sum comes apart among the operators around the macro. */
        bool is_read = query->is_strict ? read_operand(query, &cursor, value)
                                        : constant_evaluate(query, &cursor, value);
        return is_read && !source_peek(cursor).length;
    }
    if (query->budget > 0 && declared_value(query, name, value)) return true;
    if (!*query->guessed)
        snprintf(query->guessed, sizeof query->guessed, "%.*s", (int)name.length, name.start);
    *value = query->guess;
    return query->guess && source_is_among(name, query->guessed);
}

/* operand := number | name | "(" expression ")" */
static bool read_operand(SourceQuery *query, SourceCursor *cursor, int64_t *value) {
    if (source_take(cursor, "("))
        return constant_evaluate(query, cursor, value) && source_take(cursor, ")");
    SourceSlice token = source_next_token(cursor);
    if (source_is_name(token)) return value_of_name(query, token, value);
    if (*token.start < '0' || *token.start > '9') return false;
    *value = strtoll(token.start, NULL, 0);
    return *value <= MAX_VALUE;
}

/* Values stay between 0 and MAX_VALUE, so nothing here overflows. */
static bool apply(char sign, int64_t *value, int64_t right) {
    if ((sign == '/' && !right) || (sign == '<' && right >= 32)) return false;
    switch (sign) {
    case '<': *value <<= right; break;
    case '+': *value += right; break;
    case '-': *value -= right; break;
    case '*': *value *= right; break;
    default: *value /= right;
    }
    return *value >= 0 && *value <= MAX_VALUE;
}

static const char *const signs[] = {"<", "+ -", "* /"}; /* the loosest first; "<" is doubled */

static bool read_level(SourceQuery *query, SourceCursor *cursor, size_t level, int64_t *value) {
    if (level == COUNT_OF(signs)) return read_operand(query, cursor, value);
    if (!read_level(query, cursor, level + 1, value)) return false;
    while (source_take(cursor, signs[level])) {
        char sign = cursor->at[-1];
        int64_t right;
        if (sign == '<' && !source_take(cursor, "<")) return false;
        if (!read_level(query, cursor, level + 1, &right) || !apply(sign, value, right))
            return false;
    }
    return true;
}

bool constant_evaluate(SourceQuery *query, SourceCursor *cursor, int64_t *value) {
    return constant_spend(query, 1) && read_level(query, cursor, 0, value);
}
