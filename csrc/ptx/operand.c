/* The operands of an instruction. */
#include "ptx/parser.h"

/* offset := [("+" | "-") expression] */
static int64_t offset(Parser *parser) {
    return lexer_at(parser, "+") || lexer_at(parser, "-") ? expression_integer(parser) : 0;
}

/* A vector register is either one component (v.x) or all of them. */
static void select_components(Parser *parser, PtxOperand *operand, const Token *suffix) {
    uint32_t count = operand->variable->vector;
    if (suffix) {
        static const char letters[] = "xyzwrgba";
        const char *letter =
            suffix->span.length == 2 ? strchr(letters, suffix->span.start[1]) : NULL;
        if (!letter || (uint32_t)(letter - letters) % 4 >= count)
            parser_fail(parser, suffix->span, "this vector has no such component");
        operand->reg += (uint32_t)(letter - letters) % 4;
        return;
    }
    PtxOperand *parts = parser_new(parser, count * sizeof *parts);
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = *operand;
        parts[i].reg += i;
    }
    operand->kind = PTX_VECTOR;
    operand->parts = (PtxOperands){parts, count};
}

/* name := word [".suffix"]. A suffix that selects no component stays part of a PTX_NAME. */
static PtxOperand name(Parser *parser) {
    PtxOperand operand = {.span = lexer_expect_kind(parser, TOKEN_WORD, "a name").span};
    if (operand.span.length == 1 && *operand.span.start == '_') {
        operand.kind = PTX_SINK;
        return operand;
    }
    scope_resolve(parser, &operand);
    bool has_suffix = parser->token.kind == TOKEN_DOTTED &&
                      parser->token.span.start == operand.span.start + operand.span.length;
    Token suffix = has_suffix ? lexer_next(parser) : (Token){0};
    operand.span = lexer_span_from(parser, operand.span);
    if (operand.kind == PTX_REGISTER && operand.variable->vector > 1) {
        select_components(parser, &operand, has_suffix ? &suffix : NULL);
    } else if (has_suffix || operand.kind == PTX_NAME) {
        operand.kind = PTX_NAME;
        operand.name = parser_spelling(parser, (Token){.kind = TOKEN_WORD, .span = operand.span});
    }
    return operand;
}

/* Reads operands up to `closer`; those from `from` on in the stack become the operand's parts. */
static void parts_until(Parser *parser, PtxOperand *operand, size_t from, const char *closer) {
    parser_nest(parser);
    while (!lexer_accept(parser, closer)) {
        if (parser->operands.count > from && !lexer_accept(parser, ","))
            lexer_expect(parser, closer);
        PtxOperand part = operand_parse(parser, false);
        PARSER_PUSH(parser, operands, part);
    }
    parser->nesting--;
    PARSER_COMMIT(parser, operand->parts, operands, from);
}

/* address := "[" (name offset | expression) ("," operand)* "]" [".unified"] */
static void address(Parser *parser, PtxOperand *operand) {
    size_t from = parser->operands.count;
    PtxOperand base = parser->token.kind == TOKEN_WORD ? name(parser) : expression_number(parser);
    operand->kind = PTX_ADDRESS;
    operand->value = offset(parser);
    PARSER_PUSH(parser, operands, base);
    parts_until(parser, operand, from, "]");
    if (lexer_accept(parser, ".unified")) operand->kind = PTX_TEXT;
}

/* variable := name ["[" expression "]"] offset | name "[" name offset "]" */
static void add_displacement(Parser *parser, PtxOperand *operand) {
    uint64_t bytes = 0;
    if (lexer_accept(parser, "[")) {
        if (parser->token.kind == TOKEN_WORD) {
            name(parser);
            offset(parser);
            lexer_expect(parser, "]");
            operand->kind = PTX_TEXT;
            return;
        }
        const PtxVariable *array = operand->variable;
        bytes = (uint64_t)expression_integer(parser) * ptx_type_size(array->type) * array->vector;
        lexer_expect(parser, "]");
    }
    operand->value = (int64_t)(bytes + (uint64_t)offset(parser));
}

static PtxOperand single(Parser *parser, bool in_call) {
    PtxSpan start = parser->token.span;
    PtxOperand operand = {0};
    if (lexer_accept(parser, "[")) {
        address(parser, &operand);
    } else if (lexer_accept(parser, "{") || (in_call && lexer_accept(parser, "("))) {
        operand.kind = *start.start == '{' ? PTX_VECTOR : PTX_GROUP;
        parts_until(parser, &operand, parser->operands.count, *start.start == '{' ? "}" : ")");
    } else if (lexer_at(parser, "!") && lexer_peek(parser) == TOKEN_WORD) {
        lexer_next(parser);
        operand = name(parser);
        operand.negated = true;
    } else if (parser->token.kind == TOKEN_WORD) {
        operand = name(parser);
        if (operand.kind == PTX_VARIABLE)
            add_displacement(parser, &operand);
        else if (operand.kind == PTX_REGISTER && offset(parser))
            operand.kind = PTX_TEXT;
    } else {
        operand = expression_number(parser);
    }
    operand.span = lexer_span_from(parser, start);
    if (operand.kind == PTX_FUNCTION && !in_call) operand.function->address_taken = true;
    return operand;
}

/* operand := single ["|" single]
 * single  := address | "{" operands "}" | "(" operands ")" | "!" name | name offset
 *          | variable | number */
PtxOperand operand_parse(Parser *parser, bool in_call) {
    PtxOperand first = single(parser, in_call);
    if (!lexer_accept(parser, "|")) return first;
    PtxOperand both[] = {first, single(parser, in_call)};
    return (PtxOperand){.kind = PTX_PAIR,
                        .span = lexer_span_from(parser, first.span),
                        .parts = {parser_copy(parser, both, 0, 2, sizeof *both), 2}};
}
