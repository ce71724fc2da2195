/* Declarations of variables, registers and parameters, with their initialisers. */
#include <stdio.h>

#include "ptx/parser.h"

enum { MAX_DIMENSIONS = 8 };

/* strides[d] is the bytes that one level-d initialiser covers; the last level is one scalar. */
typedef struct {
    size_t strides[MAX_DIMENSIONS + 2];
    int levels;
    bool open_ended; /* name[] */
} Shape;

static bool accept_space(Parser *parser, PtxSpace *space) {
    static const char *const spellings[] = {
        [PTX_REG] = ".reg",     [PTX_GLOBAL] = ".global", [PTX_SHARED] = ".shared",
        [PTX_LOCAL] = ".local", [PTX_CONST] = ".const",   [PTX_PARAM] = ".param"};
    for (PtxSpace candidate = 0; candidate < COUNT_OF(spellings); candidate++) {
        if (!spellings[candidate] || !lexer_accept(parser, spellings[candidate])) continue;
        *space = candidate;
        return true;
    }
    return false;
}

bool declaration_starts(const Parser *parser) {
    return lexer_at(parser, ".reg") || lexer_at(parser, ".param") || lexer_at(parser, ".local") ||
           lexer_at(parser, ".shared") || lexer_at(parser, ".global") || lexer_at(parser, ".const");
}

static uint32_t alignment(Parser *parser) {
    uint32_t bytes = lexer_count(parser, "an alignment");
    if (!bytes || (bytes & (bytes - 1)))
        parser_fail(parser, parser->previous.span, "an alignment must be a power of two");
    return bytes;
}

/* attribute := anything in balanced parentheses, such as "(" ".managed" ")" */
static void attribute(Parser *parser, PtxVariable *variable) {
    lexer_expect(parser, "(");
    for (int open = 1; open; lexer_next(parser)) {
        if (parser->token.kind == TOKEN_END) lexer_expect(parser, ")");
        variable->is_managed |= lexer_at(parser, ".managed");
        open += lexer_at(parser, "(") - lexer_at(parser, ")");
    }
}

/* qualifier := ".align" N | ".v2" | ".v4" | ".ptr" [space] [".align" N]
 *            | ".attribute" attribute | type */
static void qualifier(Parser *parser, PtxVariable *variable) {
    Token token = lexer_next(parser);
    const char *word = parser_spelling(parser, token);
    if (!strcmp(word, "align")) {
        variable->alignment = alignment(parser);
    } else if (!strcmp(word, "v2") || !strcmp(word, "v4")) {
        variable->vector = (uint32_t)(word[1] - '0');
    } else if (!strcmp(word, "ptr")) {
        PtxSpace pointee;
        variable->is_pointer = true;
        accept_space(parser, &pointee);
        if (lexer_accept(parser, ".align")) alignment(parser);
    } else if (!strcmp(word, "attribute")) {
        attribute(parser, variable);
    } else if (!(variable->type = ptx_type_named(word))) {
        parser_fail(parser, token.span, "'.%.60s' is not a type", word);
    }
}

/* head := space qualifier* */
static PtxVariable head(Parser *parser) {
    PtxVariable common = {.vector = 1, .span = parser->token.span};
    if (!accept_space(parser, &common.space))
        parser_fail(parser, common.span, "expected a state space, such as .param");
    while (parser->token.kind == TOKEN_DOTTED) qualifier(parser, &common);
    if (!common.type) parser_fail(parser, parser->token.span, "expected a type");
    common.size = ptx_type_size(common.type) * common.vector;
    if (common.alignment < common.size) common.alignment = (uint32_t)common.size;
    return common;
}

/* dimensions := ("[" [expression] "]")* */
static Shape dimensions(Parser *parser, PtxVariable *variable) {
    Shape shape = {0};
    uint64_t extents[MAX_DIMENSIONS + 1];
    while (lexer_accept(parser, "[")) {
        if (shape.levels == MAX_DIMENSIONS)
            parser_fail(parser, parser->previous.span, "arrays are limited to %d dimensions",
                        MAX_DIMENSIONS);
        bool open = !shape.levels && lexer_at(parser, "]");
        shape.open_ended |= open;
        extents[shape.levels++] = open ? 0 : (uint64_t)expression_integer(parser);
        lexer_expect(parser, "]");
        variable->is_array = true;
    }
    if (variable->vector > 1) extents[shape.levels++] = variable->vector;
    shape.strides[shape.levels] = ptx_type_size(variable->type);
    for (int d = shape.levels - 1; d >= 0; d--)
        if (__builtin_mul_overflow(shape.strides[d + 1], extents[d], &shape.strides[d]) ||
            shape.strides[d] > PTX_MAX_VARIABLE_BYTES)
            parser_fail(parser, parser->previous.span, "a variable is limited to 1 TiB");
    variable->size = shape.strides[0];
    return shape;
}

/* declarator := name ("<" N ">" | dimensions) */
static PtxVariable *declarator(Parser *parser, const PtxVariable *common, Shape *shape) {
    PtxVariable *variable = parser_copy(parser, common, 0, 1, sizeof *common);
    Token name = lexer_expect_kind(parser, TOKEN_WORD, "a name");
    variable->name = parser_spelling(parser, name);
    if (lexer_accept(parser, "<")) {
        variable->range = lexer_count(parser, "a number of registers");
        lexer_expect(parser, ">");
    }
    *shape = dimensions(parser, variable);
    if (variable->is_array && (variable->space == PTX_REG || variable->range))
        parser_fail(parser, name.span, "neither a register nor a name with <N> can be an array");
    return variable;
}

static void store_bytes(Parser *parser, size_t offset, uint64_t bits, size_t size) {
    size_t end = offset + size, known = parser->initial.count;
    if (end > known) {
        if (end - known > PTX_MAX_INITIAL_BYTES - parser->initial_bytes)
            parser_fail(parser, parser->previous.span, "initialisers are limited to %d MiB",
                        PTX_MAX_INITIAL_BYTES >> 20);
        parser->initial_bytes += end - known;
        parser_need(parser, VEC_RESERVE(&parser->initial, end));
        memset(parser->initial.items + known, 0, end - known);
        parser->initial.count = end;
    }
    memcpy(parser->initial.items + offset, &bits, size < sizeof bits ? size : sizeof bits);
}

/* The bits of a literal as a value of `type`. */
static uint64_t literal_bits(const PtxOperand *literal, PtxType type) {
    union {
        uint64_t bits;
        float single;
        double twice;
    } in = {(uint64_t)literal->value}, out = {0};
    if (type == PTX_F32 && literal->kind != PTX_FLOAT)
        out.single = literal->kind == PTX_DOUBLE ? (float)in.twice : (float)literal->value;
    else if (type == PTX_F64 && literal->kind != PTX_DOUBLE)
        out.twice = literal->kind == PTX_FLOAT ? (double)in.single : (double)literal->value;
    else
        out = in;
    return out.bits;
}

/* symbol := (name | "generic" "(" name ")") [("+" | "-") expression] */
static void symbol(Parser *parser, PtxRelocation relocation) {
    relocation.generic = lexer_accept(parser, "generic");
    if (relocation.generic) lexer_expect(parser, "(");
    PtxOperand target = operand_parse(parser, false);
    if (relocation.generic) lexer_expect(parser, ")");
    if (target.kind == PTX_VARIABLE)
        relocation.variable = target.variable;
    else if (target.kind == PTX_FUNCTION)
        relocation.function = target.function;
    else
        parser_fail(parser, target.span, "expected a variable or function declared earlier");
    bool more = lexer_at(parser, "+") || lexer_at(parser, "-");
    relocation.addend = more ? expression_integer(parser) : target.value;
    PARSER_PUSH(parser, relocations, relocation);
}

/* scalar := number | symbol | mask "(" (symbol | expression) ")", where a mask picks one byte */
static void scalar(Parser *parser, PtxType type, size_t offset) {
    size_t size = ptx_type_size(type);
    PtxRelocation relocation = {.offset = offset, .size = (uint8_t)(size < 8 ? size : 8)};
    uint64_t bits = 0;
    if (parser->token.kind == TOKEN_WORD) {
        symbol(parser, relocation);
    } else {
        PtxOperand literal = expression_number(parser);
        bits = literal_bits(&literal, type);
    }
    if (bits && lexer_accept(parser, "(")) {
        relocation.shift = (uint8_t)__builtin_ctzll(bits);
        relocation.size = 1;
        bool named = parser->token.kind == TOKEN_WORD;
        if (named) symbol(parser, relocation);
        bits = named ? 0 : ((uint64_t)expression_integer(parser) & bits) >> relocation.shift;
        lexer_expect(parser, ")");
    }
    store_bytes(parser, offset, bits, size);
}

/* initializer := scalar | "{" [initializer ("," initializer)*] "}". Returns the offset after it. */
static size_t initializer(Parser *parser, PtxType type, const Shape *shape, int level,
                          size_t offset) {
    if (level == shape->levels || !lexer_accept(parser, "{")) {
        scalar(parser, type, offset);
        return offset + ptx_type_size(type);
    }
    bool open = !level && shape->open_ended;
    size_t at = offset, end = open ? PTX_MAX_VARIABLE_BYTES : offset + shape->strides[level];
    for (bool first = true; !lexer_accept(parser, "}"); first = false) {
        if (!first) lexer_expect(parser, ",");
        PtxSpan start = parser->token.span;
        at = initializer(parser, type, shape, level + 1, at);
        if (at > end) parser_fail(parser, start, "too many initial values");
    }
    return open ? at : end;
}

static void initial_value(Parser *parser, PtxVariable *variable, const Shape *shape) {
    PtxSpan start = parser->token.span;
    if (ptx_type_is_opaque(variable->type)) { /* { name = value, ... } describes a texture */
        lexer_skip_past(parser, "}");
        return;
    }
    size_t end = initializer(parser, variable->type, shape, 0, 0);
    if (shape->open_ended) variable->size = end;
    if (end > variable->size) parser_fail(parser, start, "too many initial values");
    PARSER_COMMIT(parser, variable->initial, initial, 0);
    PARSER_COMMIT(parser, variable->relocations, relocations, 0);
}

static void adopt_registers(Parser *parser, PtxVariable *variable) {
    uint64_t count = (uint64_t)(variable->range ? variable->range : 1) * variable->vector;
    if (parser->registers.count + count > PTX_MAX_REGISTERS)
        parser_fail(parser, variable->span, "a function is limited to %d virtual registers",
                    PTX_MAX_REGISTERS);
    variable->first_register = (uint32_t)parser->registers.count;
    while (count--) PARSER_PUSH(parser, registers, variable);
}

void declaration_adopt(Parser *parser, PtxVariable *variable) {
    variable->function = parser->function;
    if (variable->space == PTX_REG) {
        adopt_registers(parser, variable);
    } else {
        variable->index = (uint32_t)parser->variables.count;
        PARSER_PUSH(parser, variables, variable);
    }
    if (strcmp(variable->name, "_") != 0) scope_declare(parser, variable, variable->span);
}

/* A variable declared .extern and then defined is one variable. */
static PtxVariable *adopt_global(Parser *parser, PtxVariable *variable) {
    if (variable->space == PTX_REG || variable->space == PTX_PARAM)
        parser_fail(parser, variable->span, ".reg and .param belong inside a function");
    PtxVariable *earlier = ptx_variable(parser->module, variable->name);
    if (earlier) {
        if (earlier->linkage != PTX_EXTERN && variable->linkage != PTX_EXTERN)
            parser_fail(parser, variable->span, "'%s' is declared twice", variable->name);
        variable->index = earlier->index;
        if (variable->linkage == PTX_EXTERN) return variable;
        *earlier = *variable;
        return earlier;
    }
    variable->index = (uint32_t)parser->globals.count;
    PARSER_PUSH(parser, globals, variable);
    parser_need(parser, map_put(&parser->module->variable_names, variable->name,
                                strlen(variable->name), variable));
    return variable;
}

static PtxVariable *declare(Parser *parser, PtxVariable *variable) {
    if (parser->function)
        declaration_adopt(parser, variable);
    else
        variable = adopt_global(parser, variable);
    PARSER_PUSH(parser, declared, variable);
    return variable;
}

/* Outside .reg, v<3> is short for three variables: v0, v1 and v2. */
static void declare_numbered(Parser *parser, const PtxVariable *pattern) {
    size_t room = strlen(pattern->name) + sizeof "65535";
    if (room > 256) parser_fail(parser, pattern->span, "this name is too long to take <N>");
    if ((parser->numbered_variables += pattern->range) > PTX_MAX_NUMBERED_VARIABLES)
        parser_fail(parser, pattern->span, "outside .reg, <N> is limited to %d variables in all",
                    PTX_MAX_NUMBERED_VARIABLES);
    for (uint32_t number = 0; number < pattern->range; number++) {
        PtxVariable *variable = parser_copy(parser, pattern, 0, 1, sizeof *pattern);
        char *name = parser_new(parser, room);
        snprintf(name, room, "%s%u", pattern->name, number);
        variable->name = name;
        variable->range = 0;
        declare(parser, variable);
    }
}

/* declaration := head declarator ["=" initializer] ("," declarator ["=" initializer])* ";" */
PtxVariables declaration_parse(Parser *parser, PtxSpan start, PtxLinkage linkage) {
    PtxVariable common = head(parser);
    common.linkage = linkage;
    do {
        Shape shape;
        PtxVariable *variable = declarator(parser, &common, &shape);
        if (variable->range && variable->space != PTX_REG) {
            declare_numbered(parser, variable);
        } else {
            variable = declare(parser, variable);
            if (lexer_accept(parser, "=")) initial_value(parser, variable, &shape);
        }
    } while (lexer_accept(parser, ","));
    lexer_expect(parser, ";");
    PtxVariables variables;
    PARSER_COMMIT(parser, variables, declared, 0);
    VEC_EACH(variable, &variables) (*variable)->span = lexer_span_from(parser, start);
    return variables;
}

/* parameters := ["(" [head declarator ("," head declarator)*] ")"] */
PtxVariables declaration_parameters(Parser *parser) {
    PtxVariables parameters = {0};
    if (!lexer_accept(parser, "(")) return parameters;
    for (size_t offset = 0; !lexer_accept(parser, ")");) {
        if (parser->declared.count) lexer_expect(parser, ",");
        Shape shape;
        PtxVariable common = head(parser);
        if (common.space != PTX_PARAM && common.space != PTX_REG)
            parser_fail(parser, common.span, "a parameter is .param or .reg");
        PtxVariable *parameter = declarator(parser, &common, &shape);
        parameter->span = lexer_span_from(parser, common.span);
        if (parameter->range && common.space != PTX_REG)
            parser_fail(parser, parameter->span, "a parameter cannot take <N>");
        parameter->offset = (offset + common.alignment - 1) & ~(size_t)(common.alignment - 1);
        offset = parameter->offset + parameter->size;
        PARSER_PUSH(parser, declared, parameter);
    }
    PARSER_COMMIT(parser, parameters, declared, 0);
    return parameters;
}
