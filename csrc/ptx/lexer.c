/* Splits PTX into tokens, one ahead of the parser. */
#include <ctype.h>
#include <errno.h>
#include <locale.h>

#include "ptx/parser.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$';
}

static PtxSpan here(const Parser *parser) {
    return (PtxSpan){parser->cursor, 1, parser->line};
}

static void skip_block_comment(Parser *parser) {
    const char *end = strstr(parser->cursor + 2, "*/");
    if (!end) parser_fail(parser, here(parser), "this comment never ends");
    for (; parser->cursor < end + 2; parser->cursor++) parser->line += *parser->cursor == '\n';
}

/* What the C preprocessor leaves behind: # 12 "file" or #line 12 "file". */
static bool is_line_marker(const Parser *parser) {
    const char *at = parser->cursor;
    if (*at != '#' || (at > parser->module->text && at[-1] != '\n')) return false;
    at += 1 + strspn(at + 1, " \t");
    return is_digit(*at) || !strncmp(at, "line", strlen("line"));
}

static void skip_blanks(Parser *parser) {
    for (;;) {
        const char *at = parser->cursor;
        if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            parser->line += *parser->cursor++ == '\n';
        else if ((at[0] == '/' && at[1] == '/') || is_line_marker(parser))
            parser->cursor += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            skip_block_comment(parser);
        else
            return;
    }
}

static const char *scan_word(const char *at, bool allow_colons) {
    for (at++;; at++) {
        if (allow_colons && at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_word_character(*at))
            return at;
    }
}

static const char *scan_string(Parser *parser) {
    const char *at = parser->cursor + 1;
    for (; *at != '"'; at++) {
        if (*at == '\\') at++;
        if (!*at || *at == '\n') parser_fail(parser, here(parser), "this string never ends");
    }
    return at + 1;
}

/* The program's locale may write a decimal comma; PTX does not. */
static const char *scan_decimal_fraction(Parser *parser, Token *token) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    parser_need(parser, plain);
    char *end;
    double value = strtod_l(parser->cursor, &end, plain);
    freelocale(plain);
    token->kind = TOKEN_DOUBLE;
    memcpy(&token->value, &value, sizeof value);
    return end;
}

static const char *scan_digits(Parser *parser, Token *token, const char *digits, int base) {
    if (!isxdigit((unsigned char)*digits)) parser_fail(parser, here(parser), "malformed number");
    char *end;
    errno = 0;
    token->value = strtoull(digits, &end, base);
    if (errno) parser_fail(parser, here(parser), "this number does not fit in 64 bits");
    return end;
}

/* number := 0x hex | 0b binary | 0 octal | decimal, each with an optional U
 *         | 0f hex{8} | 0d hex{16} | decimal fraction */
static const char *scan_number(Parser *parser, Token *token) {
    const char *at = parser->cursor, *end;
    int prefix = at[0] == '0' ? at[1] | 0x20 : 0;
    char after_digits = at[strspn(at, "0123456789")];
    if (prefix == 'f' || prefix == 'd') {
        token->kind = prefix == 'f' ? TOKEN_FLOAT : TOKEN_DOUBLE;
        end = scan_digits(parser, token, at + 2, 16);
        if (end - at != (prefix == 'f' ? 10 : 18))
            parser_fail(parser, here(parser), "0f takes 8 hex digits and 0d takes 16");
    } else if (after_digits == '.' || (after_digits | 0x20) == 'e') {
        end = scan_decimal_fraction(parser, token);
    } else {
        token->kind = TOKEN_INTEGER;
        end = prefix == 'b' ? scan_digits(parser, token, at + 2, 2)
                            : scan_digits(parser, token, at, 0);
        end += *end == 'U';
    }
    if (is_word_character(*end)) parser_fail(parser, here(parser), "malformed number");
    return end;
}

static bool is_double_sign(const char *at) {
    return (at[1] == *at && strchr("<>&|", *at)) || (at[1] == '=' && strchr("<>=!", *at));
}

static const char *scan_token(Parser *parser, Token *token) {
    const char *at = parser->cursor;
    bool follows_word = at > parser->module->text && is_word_character(at[-1]);
    if (!*at) return at;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]) && !follows_word))
        return scan_number(parser, token);
    if (*at == 'W' && !strncmp(at, "WARP_SZ", 7) && !is_word_character(at[7])) {
        token->kind = TOKEN_INTEGER;
        token->value = 32;
        return at + 7;
    }
    if (is_word_character(*at) || ((*at == '%' || *at == '.') && is_word_character(at[1]))) {
        token->kind = *at == '.' ? TOKEN_DOTTED : TOKEN_WORD;
        return scan_word(at, *at == '.');
    }
    if (*at == '"') {
        token->kind = TOKEN_STRING;
        return scan_string(parser);
    }
    if (!strchr("{}[]()<>,;:@!|&^~+-*/%=?", *at))
        parser_fail(parser, here(parser), "unexpected character (byte 0x%02x)", (unsigned char)*at);
    token->kind = TOKEN_PUNCTUATION;
    return at + 1 + is_double_sign(at);
}

Token lexer_next(Parser *parser) {
    skip_blanks(parser);
    Token token = {.kind = TOKEN_END, .span = here(parser)};
    parser->cursor = scan_token(parser, &token);
    token.span.length = (uint32_t)(parser->cursor - token.span.start);
    parser->previous = parser->token;
    parser->token = token;
    return parser->previous;
}

TokenKind lexer_peek(Parser *parser) {
    const char *cursor = parser->cursor;
    uint32_t line = parser->line;
    Token token = {.kind = TOKEN_END};
    skip_blanks(parser);
    scan_token(parser, &token);
    parser->cursor = cursor;
    parser->line = line;
    return token.kind;
}

bool lexer_at(const Parser *parser, const char *spelling) {
    PtxSpan span = parser->token.span;
    return *span.start == *spelling && strlen(spelling) == span.length &&
           !memcmp(span.start, spelling, span.length);
}

bool lexer_accept(Parser *parser, const char *spelling) {
    if (!lexer_at(parser, spelling)) return false;
    lexer_next(parser);
    return true;
}

static const char *end_note(const Parser *parser) {
    return parser->token.kind == TOKEN_END ? ", but the text ends" : "";
}

void lexer_expect(Parser *parser, const char *spelling) {
    if (!lexer_accept(parser, spelling))
        parser_fail(parser, parser->token.span, "expected '%s'%s", spelling, end_note(parser));
}

void lexer_skip_past(Parser *parser, const char *spelling) {
    while (!lexer_accept(parser, spelling))
        if (lexer_next(parser).kind == TOKEN_END) lexer_expect(parser, spelling);
}

Token lexer_expect_kind(Parser *parser, TokenKind kind, const char *what) {
    if (parser->token.kind != kind)
        parser_fail(parser, parser->token.span, "expected %s%s", what, end_note(parser));
    return lexer_next(parser);
}

uint32_t lexer_count(Parser *parser, const char *what) {
    Token token = lexer_expect_kind(parser, TOKEN_INTEGER, what);
    if (token.value > UINT32_MAX) parser_fail(parser, token.span, "too large for %s", what);
    return (uint32_t)token.value;
}

PtxSpan lexer_span_from(const Parser *parser, PtxSpan first) {
    const char *end = parser->previous.span.start + parser->previous.span.length;
    return (PtxSpan){first.start, (uint32_t)(end - first.start), first.line};
}
