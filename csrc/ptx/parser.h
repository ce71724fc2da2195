/* The parser's own state, shared by the files of this folder. A failure jumps back to ptx_parse,
 * which frees everything here, so no parsing function checks a result or cleans up. */
#ifndef PTX_PARSER_H
#define PTX_PARSER_H

#include <setjmp.h>

#include "base/vec.h"
#include "ptx/ptx.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,   /* add  %r1  $L__BB0_2 */
    TOKEN_DOTTED, /* .reg  .f32  .L2::128B */
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_DOUBLE,
    TOKEN_STRING,
    TOKEN_PUNCTUATION,
} TokenKind;

typedef struct {
    TokenKind kind;
    PtxSpan span;
    uint64_t value; /* the bits of a number */
} Token;

/* A name in scope. Bindings form a stack; one hides the older binding of the same name. */
typedef struct Binding {
    const char *name;
    Map *names;
    struct Binding *hidden, *below;
    uint32_t depth;
    PtxVariable *variable; /* NULL for a label */
    uint32_t statement;
} Binding;

typedef struct {
    uint32_t index;
    const char *path;
} SourceFile;

typedef struct {
    PtxModule *module;
    Error *error;
    jmp_buf escape;

    const char *cursor;
    uint32_t line;
    Token token, previous;
    int nesting;

    Map names, ranges; /* of Bindings; `ranges` has "%r" for %r<N> */
    Binding *bindings;
    uint32_t depth;

    PtxFunction *function;
    const PtxLocation *location;
    Map latest_locations; /* by file index, line and column */
    size_t initial_bytes, numbered_variables;
    bool has_aliases;

    /* Lists under construction, moved into the arena once complete. */
    VEC(PtxItem) items;
    VEC(PtxFunction *) functions;
    VEC(PtxVariable *) globals, variables, registers, declared;
    VEC(PtxStatement) statements;
    VEC(const char *) modifiers;
    VEC(PtxOperand) operands;
    VEC(uint8_t) initial;
    VEC(PtxRelocation) relocations;
    VEC(PtxLocation *) locations;
    VEC(SourceFile) files;
} Parser;

#define PARSER_PUSH(parser, list, ...) parser_need(parser, VEC_PUSH(&(parser)->list, __VA_ARGS__))

/* Moves the items of a list under construction, from index `from` on, to a list in the tree. */
#define PARSER_COMMIT(parser, target, list, from)                                                  \
    ((target).count = (parser)->list.count - (from), (parser)->list.count = (from),                \
     (target).items = parser_copy(parser, (parser)->list.items, from, (target).count,              \
                                  VEC_ITEM_SIZE(&(parser)->list)))

/* lexer.c */
Token lexer_next(Parser *parser);     /* consumes the current token and returns it */
TokenKind lexer_peek(Parser *parser); /* at the token after the current one */
bool lexer_at(const Parser *parser, const char *spelling);
bool lexer_accept(Parser *parser, const char *spelling);
void lexer_expect(Parser *parser, const char *spelling);
void lexer_skip_past(Parser *parser, const char *spelling);
Token lexer_expect_kind(Parser *parser, TokenKind kind, const char *what);
uint32_t lexer_count(Parser *parser, const char *what);
PtxSpan lexer_span_from(const Parser *parser, PtxSpan first); /* up to the last token consumed */

/* parser.c */
_Noreturn void parser_fail(Parser *parser, PtxSpan where, const char *format, ...) PRINTF_LIKE(3);
void parser_need(Parser *parser, bool allocated); /* fails for lack of memory if it is false */
void *parser_new(Parser *parser, size_t size);
void *parser_copy(Parser *parser, const void *items, size_t from, size_t count, size_t size);
const char *parser_spelling(Parser *parser, Token token); /* without a leading dot */
void parser_nest(Parser *parser); /* its caller takes one off `nesting` again */

/* scope.c */
void scope_open(Parser *parser);
void scope_close(Parser *parser);
void scope_declare(Parser *parser, PtxVariable *variable, PtxSpan name);
void scope_resolve(Parser *parser, PtxOperand *operand); /* by its span; labels come later */
void scope_resolve_labels(Parser *parser);
void scope_resolve_aliases(Parser *parser); /* once the whole module is read */

/* expression.c */
int64_t expression_integer(Parser *parser);
PtxOperand expression_number(Parser *parser);

/* operand.c */
PtxOperand operand_parse(Parser *parser, bool in_call);

/* declaration.c */
bool declaration_starts(const Parser *parser);
PtxVariables declaration_parse(Parser *parser, PtxSpan start, PtxLinkage linkage);
PtxVariables declaration_parameters(Parser *parser);
void declaration_adopt(Parser *parser, PtxVariable *variable); /* into the current scope */

/* body.c */
void body_parse(Parser *parser);

#endif
