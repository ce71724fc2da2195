/* The statements of a function. */
#include <stddef.h>

#include "ptx/effects.h"
#include "ptx/parser.h"

/* A location's file index, line and column, side by side, are its key in `latest_locations`. */
enum { PLACE_BYTES = 3 * sizeof(uint32_t) };
_Static_assert(offsetof(PtxLocation, column) - offsetof(PtxLocation, file_index) == 8, "adjacent");

/* place := file line column */
static PtxLocation *place(Parser *parser) {
    PtxLocation *location = parser_new(parser, sizeof *location);
    location->file_index = lexer_count(parser, "a file number");
    location->line = lexer_count(parser, "a line number");
    location->column = lexer_count(parser, "a column number");
    PARSER_PUSH(parser, locations, location);
    return location;
}

static const char *key_of(const PtxLocation *location) {
    return (const char *)location + offsetof(PtxLocation, file_index);
}

/* loc := ".loc" place ["," "function_name" label ["+" N] "," "inlined_at" place]
 * The caller's own `inlined_at` is on the latest .loc that gave the caller's place. */
static void location_directive(Parser *parser) {
    PtxLocation *location = place(parser);
    if (lexer_accept(parser, ",")) {
        lexer_expect(parser, "function_name");
        lexer_skip_past(parser, ",");
        lexer_expect(parser, "inlined_at");
        const PtxLocation *caller = place(parser);
        const PtxLocation *known = map_get(&parser->latest_locations, key_of(caller), PLACE_BYTES);
        location->inlined_at = known ? known : caller;
    }
    parser_need(parser,
                map_put(&parser->latest_locations, key_of(location), PLACE_BYTES, location));
    parser->location = location;
}

/* To a load or a store, a[2] is the element at that address; to others it is the address. */
static PtxOperand bracketed(Parser *parser, const PtxStatement *statement, PtxOperand operand) {
    bool is_indexed = operand.kind == PTX_VARIABLE && parser->previous.span.start[0] == ']';
    if (!is_indexed || !ptx_takes_address(statement->opcode)) return operand;
    PtxOperand *base = parser_copy(parser, &operand, 0, 1, sizeof operand);
    base->value = 0;
    return (PtxOperand){PTX_ADDRESS, .span = operand.span, .value = operand.value,
                        .parts = {base, 1}};
}

/* operands := [operand ("," operand)*] ";" */
static void operands(Parser *parser, PtxStatement *statement) {
    bool is_call = statement->opcode == PTX_OP_CALL;
    if (!lexer_at(parser, ";")) {
        do {
            PtxOperand operand = bracketed(parser, statement, operand_parse(parser, is_call));
            PARSER_PUSH(parser, operands, operand);
        } while (lexer_accept(parser, ","));
    }
    lexer_expect(parser, ";");
    PARSER_COMMIT(parser, statement->operands, operands, 0);
}

/* directive := loc | (".branchtargets" | ".calltargets") operands | ".other" ... ";" */
static void directive(Parser *parser, PtxStatement *statement) {
    statement->kind = PTX_DIRECTIVE;
    statement->name = parser_spelling(parser, lexer_next(parser));
    if (!strcmp(statement->name, "loc")) {
        location_directive(parser);
    } else if (!strcmp(statement->name, "branchtargets") ||
               !strcmp(statement->name, "calltargets")) {
        operands(parser, statement);
    } else {
        lexer_skip_past(parser, ";");
    }
}

/* label := word ":"
 * instruction := ["@" ["!"] predicate] word modifier* operands */
static void label_or_instruction(Parser *parser, PtxStatement *statement) {
    if (lexer_accept(parser, "@")) {
        PtxOperand guard = operand_parse(parser, false);
        statement->guard = parser_copy(parser, &guard, 0, 1, sizeof guard);
    }
    statement->name = parser_spelling(parser, lexer_expect_kind(parser, TOKEN_WORD, "a statement"));
    if (!statement->guard && lexer_accept(parser, ":")) {
        statement->kind = PTX_LABEL_HERE;
        return;
    }
    statement->kind = PTX_INSTRUCTION;
    statement->opcode = ptx_opcode_named(statement->name);
    while (parser->token.kind == TOKEN_DOTTED) {
        const char *modifier = parser_spelling(parser, lexer_next(parser));
        PARSER_PUSH(parser, modifiers, modifier);
    }
    PARSER_COMMIT(parser, statement->modifiers, modifiers, 0);
    operands(parser, statement);
}

/* statement := "{" | "}" | declaration | directive | label | instruction */
static PtxStatement statement(Parser *parser) {
    PtxStatement result = {.span = parser->token.span, .name = ""};
    if (lexer_accept(parser, "{")) {
        result.kind = PTX_OPEN_BLOCK;
        scope_open(parser);
    } else if (lexer_accept(parser, "}")) {
        result.kind = PTX_CLOSE_BLOCK;
        scope_close(parser);
    } else if (lexer_accept(parser, ".extern") || declaration_starts(parser)) {
        bool is_extern = parser->token.span.start != result.span.start;
        result.kind = PTX_DECLARATION;
        result.declared =
            declaration_parse(parser, result.span, is_extern ? PTX_EXTERN : PTX_INTERNAL);
    } else if (parser->token.kind == TOKEN_DOTTED) {
        directive(parser, &result);
    } else {
        label_or_instruction(parser, &result);
    }
    result.span = lexer_span_from(parser, result.span);
    result.location = parser->location;
    return result;
}

/* body := "{" statement* "}" */
void body_parse(Parser *parser) {
    lexer_expect(parser, "{");
    scope_open(parser);
    parser->location = NULL;
    for (uint32_t depth = parser->depth; parser->depth > depth || !lexer_accept(parser, "}");) {
        if (lexer_accept(parser, ";")) continue;
        PtxStatement next = statement(parser);
        PARSER_PUSH(parser, statements, next);
    }
    scope_close(parser);
    scope_resolve_labels(parser);
    PARSER_COMMIT(parser, parser->function->body, statements, 0);
    map_free(&parser->latest_locations);
}
