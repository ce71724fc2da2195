/* The top level of a module: its directives, variables and functions. */
#include "ptx/parser.h"

static PtxLinkage linkage(Parser *parser) {
    if (lexer_accept(parser, ".visible")) return PTX_VISIBLE;
    if (lexer_accept(parser, ".extern")) return PTX_EXTERN;
    if (lexer_accept(parser, ".weak")) return PTX_WEAK;
    if (lexer_accept(parser, ".common")) return PTX_COMMON;
    return PTX_INTERNAL;
}

/* extents := N ["," N ["," N]] */
static void extents(Parser *parser, uint32_t sizes[3]) {
    sizes[0] = lexer_count(parser, "a number of threads");
    for (int i = 1; i < 3; i++)
        sizes[i] = lexer_accept(parser, ",") ? lexer_count(parser, "a number of threads") : 1;
}

/* tuning := (".maxntid" extents | ".reqntid" extents | ".maxnreg" N
 *           | ".pragma" ... ";" | other)* */
static void tuning(Parser *parser, PtxFunction *function) {
    while (!lexer_at(parser, "{") && !lexer_at(parser, ";")) {
        if (lexer_accept(parser, ".maxntid")) {
            extents(parser, function->max_threads);
        } else if (lexer_accept(parser, ".reqntid")) {
            extents(parser, function->required_threads);
        } else if (lexer_accept(parser, ".maxnreg")) {
            lexer_count(parser, "a number of registers");
        } else if (lexer_accept(parser, ".pragma")) {
            do lexer_expect_kind(parser, TOKEN_STRING, "a string");
            while (lexer_accept(parser, ","));
            lexer_expect(parser, ";");
        } else {
            lexer_expect_kind(parser, TOKEN_DOTTED, "'{' or ';'");
            while (parser->token.kind == TOKEN_INTEGER || lexer_at(parser, ",")) lexer_next(parser);
        }
    }
}

/* header := (".entry" | ".func" parameters) name parameters tuning */
static PtxFunction header(Parser *parser, PtxSpan start) {
    PtxFunction function = {.is_kernel = lexer_at(parser, ".entry")};
    lexer_next(parser);
    if (!function.is_kernel) function.results = declaration_parameters(parser);
    Token name = lexer_expect_kind(parser, TOKEN_WORD, "a function's name");
    function.name = parser_spelling(parser, name);
    PtxSpan list = parser->token.span;
    if (!lexer_at(parser, "("))
        list = (PtxSpan){name.span.start + name.span.length, 0, name.span.line};
    function.parameters = declaration_parameters(parser);
    function.parameter_list = lexer_span_from(parser, list);
    VEC_EACH(parameter, &function.parameters)
        function.parameter_bytes = (*parameter)->offset + (*parameter)->size;
    tuning(parser, &function);
    function.header = lexer_span_from(parser, start);
    function.is_defined = lexer_at(parser, "{");
    return function;
}

/* The one record of this function. A definition replaces what its prototype said. */
static PtxFunction *record_of(Parser *parser, const PtxFunction *parsed) {
    PtxFunction *function = ptx_function(parser->module, parsed->name);
    if (!function) {
        function = parser_copy(parser, parsed, 0, 1, sizeof *parsed);
        function->index = (uint32_t)parser->functions.count;
        PARSER_PUSH(parser, functions, function);
        parser_need(parser, map_put(&parser->module->function_names, function->name,
                                    strlen(function->name), function));
    } else if (parsed->is_defined) {
        if (function->is_defined)
            parser_fail(parser, parsed->header, "'%s' is defined twice", parsed->name);
        PtxFunction prototype = *function;
        *function = *parsed;
        function->index = prototype.index;
        function->address_taken = prototype.address_taken;
    }
    return function;
}

static void definition(Parser *parser, PtxFunction *function) {
    parser->function = function;
    scope_open(parser);
    VEC_EACH(result, &function->results) declaration_adopt(parser, *result);
    VEC_EACH(parameter, &function->parameters) declaration_adopt(parser, *parameter);
    body_parse(parser);
    scope_close(parser);
    PARSER_COMMIT(parser, function->variables, variables, 0);
    PARSER_COMMIT(parser, function->registers, registers, 0);
    parser->function = NULL;
}

/* function := header (";" | body) */
static void function_item(Parser *parser, PtxItem *item, PtxLinkage stated) {
    PtxFunction parsed = header(parser, item->span);
    parsed.linkage = stated;
    item->function = record_of(parser, &parsed);
    if (parsed.is_defined)
        definition(parser, item->function);
    else
        lexer_expect(parser, ";");
}

/* A path is a C string: compilers write its bytes outside ASCII as octal escapes. */
static const char *unescape(Parser *parser, PtxSpan quoted) {
    char *path = parser_new(parser, quoted.length), *out = path;
    for (const char *at = quoted.start + 1, *end = quoted.start + quoted.length - 1; at < end;) {
        int byte = 0, digits = 0;
        if (*at == '\\')
            for (at++; digits < 3 && *at >= '0' && *at <= '7'; digits++)
                byte = byte * 8 + *at++ - '0';
        *out++ = (char)(digits ? byte : *at++);
    }
    return path;
}

/* file := ".file" N string ["," time "," size] */
static void file_directive(Parser *parser) {
    SourceFile file = {.index = lexer_count(parser, "a file number")};
    file.path = unescape(parser, lexer_expect_kind(parser, TOKEN_STRING, "a path").span);
    while (lexer_accept(parser, ",")) lexer_expect_kind(parser, TOKEN_INTEGER, "a number");
    PARSER_PUSH(parser, files, file);
}

/* version := ".version" major "." minor */
static void version_directive(Parser *parser) {
    Token number = lexer_expect_kind(parser, TOKEN_DOUBLE, "a version such as 8.0");
    double version;
    memcpy(&version, &number.value, sizeof version);
    if (!(version >= 1 && version < 100)) parser_fail(parser, number.span, "no such PTX version");
    parser->module->version = (int)(version * 10 + 0.5);
}

/* target := ".target" word ("," word)* */
static void target_directive(Parser *parser) {
    do {
        const char *word = lexer_expect_kind(parser, TOKEN_WORD, "a target").span.start;
        parser->module->is_debug |= !strncmp(word, "debug", strlen("debug"));
        if (!strncmp(word, "sm_", 3))
            parser->module->target = (int)(strtol(word + 3, NULL, 10) % 1000);
    } while (lexer_accept(parser, ","));
}

static PtxFunction *declared_function(Parser *parser) {
    Token name = lexer_expect_kind(parser, TOKEN_WORD, "a function's name");
    PtxFunction *function = ptx_function(parser->module, parser_spelling(parser, name));
    if (!function || function->is_kernel)
        parser_fail(parser, name.span, "expected a device function declared earlier");
    return function;
}

/* alias := ".alias" name "," name ";" */
static void alias_directive(Parser *parser) {
    PtxFunction *alias = declared_function(parser);
    if (alias->is_defined) parser_fail(parser, parser->previous.span, "an alias can have no body");
    lexer_expect(parser, ",");
    alias->same_as = declared_function(parser);
    parser->has_aliases = true;
    lexer_expect(parser, ";");
}

/* directive := version | target | ".address_size" 64 | file | ".section" ... "}"
 *            | alias | ".pragma" ... ";" */
static const char *directive(Parser *parser) {
    Token token = lexer_expect_kind(parser, TOKEN_DOTTED, "a directive, variable or function");
    const char *name = parser_spelling(parser, token);
    if (!strcmp(name, "version")) {
        version_directive(parser);
    } else if (!strcmp(name, "target")) {
        target_directive(parser);
    } else if (!strcmp(name, "address_size")) {
        if (lexer_count(parser, "an address size") != 64)
            parser_fail(parser, parser->previous.span, "only 64-bit addresses are supported");
    } else if (!strcmp(name, "file")) {
        file_directive(parser);
    } else if (!strcmp(name, "alias")) {
        alias_directive(parser);
    } else if (!strcmp(name, "section")) {
        lexer_skip_past(parser, "}");
    } else if (!strcmp(name, "pragma")) {
        lexer_skip_past(parser, ";");
    } else {
        parser_fail(parser, token.span, "unknown directive '.%.60s'", name);
    }
    return name;
}

/* item := [linkage] (function | declaration) | directive */
static PtxItem item(Parser *parser) {
    PtxItem result = {.span = parser->token.span};
    PtxLinkage stated = linkage(parser);
    if (lexer_at(parser, ".entry") || lexer_at(parser, ".func"))
        function_item(parser, &result, stated);
    else if (stated != PTX_INTERNAL || declaration_starts(parser))
        result.variables = declaration_parse(parser, result.span, stated);
    else
        result.directive = directive(parser);
    result.span = lexer_span_from(parser, result.span);
    return result;
}

static int compare_files(const void *left, const void *right) {
    const SourceFile *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

/* .file directives usually come after the functions that refer to them. */
static void name_locations(Parser *parser) {
    if (!parser->files.count) return;
    qsort(parser->files.items, parser->files.count, sizeof(SourceFile), compare_files);
    VEC_EACH(location, &parser->locations) {
        SourceFile key = {.index = (*location)->file_index};
        const SourceFile *file =
            bsearch(&key, parser->files.items, parser->files.count, sizeof key, compare_files);
        if (file) (*location)->file = file->path;
    }
}

/* module := version item* */
static void module(Parser *parser) {
    lexer_next(parser);
    if (!lexer_at(parser, ".version"))
        parser_fail(parser, parser->token.span, "PTX starts with .version; is this CUDA C?");
    while (parser->token.kind != TOKEN_END) {
        if (lexer_accept(parser, ";")) continue;
        PtxItem next = item(parser);
        PARSER_PUSH(parser, items, next);
    }
    name_locations(parser);
    if (parser->has_aliases) scope_resolve_aliases(parser);
    PARSER_COMMIT(parser, parser->module->items, items, 0);
    PARSER_COMMIT(parser, parser->module->functions, functions, 0);
    PARSER_COMMIT(parser, parser->module->variables, globals, 0);
}

static bool try_module(Parser *parser) {
    if (setjmp(parser->escape)) return false;
    module(parser);
    return true;
}

static void free_parser(Parser *parser) {
    map_free(&parser->names);
    map_free(&parser->ranges);
    map_free(&parser->latest_locations);
    VEC_FREE(&parser->items);
    VEC_FREE(&parser->functions);
    VEC_FREE(&parser->globals);
    VEC_FREE(&parser->variables);
    VEC_FREE(&parser->registers);
    VEC_FREE(&parser->declared);
    VEC_FREE(&parser->statements);
    VEC_FREE(&parser->modifiers);
    VEC_FREE(&parser->operands);
    VEC_FREE(&parser->initial);
    VEC_FREE(&parser->relocations);
    VEC_FREE(&parser->locations);
    VEC_FREE(&parser->files);
}

PtxModule *ptx_parse(const char *text, Error *error) {
    size_t length = strnlen(text, (size_t)PTX_MAX_TEXT_BYTES + 1);
    if (length > PTX_MAX_TEXT_BYTES) {
        error_set(error, ERROR_COMPILE, "PTX text is limited to %d MiB", PTX_MAX_TEXT_BYTES >> 20);
        return NULL;
    }
    PtxModule *result = calloc(1, sizeof *result);
    if (!result || !(result->text = arena_string(&result->arena, text, length))) {
        free(result);
        error_no_memory(error);
        return NULL;
    }
    Parser parser = {.module = result, .error = error, .cursor = result->text, .line = 1};
    bool parsed = try_module(&parser);
    free_parser(&parser);
    if (parsed) return result;
    ptx_free(result);
    return NULL;
}

void ptx_free(PtxModule *module) {
    if (!module) return;
    map_free(&module->function_names);
    map_free(&module->variable_names);
    arena_free(&module->arena);
    free(module);
}
