/* What every pass needs: memory that lasts as long as the rewrite, and a way to give up. */
#include "rewrite/rewriter.h"

#include <stdio.h>

void rewriter_refuse(Rewriter *rewriter, const PtxStatement *statement, const char *what) {
    if (statement)
        ptx_error(rewriter->error, ERROR_UNSUPPORTED, statement, "the checker does not support %s",
                  what);
    else
        error_set(rewriter->error, ERROR_UNSUPPORTED, "the checker does not support %s", what);
    longjmp(rewriter->escape, 1);
}

void rewriter_refuse_instruction(Rewriter *rewriter, const PtxStatement *statement) {
    char spelling[200];
    ptx_spell(statement, spelling, sizeof spelling);
    rewriter_refuse(
        rewriter, statement,
        rewriter_format(rewriter, "the instruction '%s', which may touch memory", spelling));
}

void rewriter_need(Rewriter *rewriter, bool has_memory) {
    if (has_memory) return;
    error_no_memory(rewriter->error);
    longjmp(rewriter->escape, 1);
}

void *rewriter_new(Rewriter *rewriter, size_t count, size_t size) {
    void *memory = arena_alloc(&rewriter->arena, count ? count : 1, size);
    rewriter_need(rewriter, memory);
    return memory;
}

void rewriter_link(Rewriter *rewriter, Link **list, void *item) {
    Link *link = rewriter_new(rewriter, 1, sizeof *link);
    *link = (Link){item, *list};
    *list = link;
}

void rewriter_list_use(Rewriter *rewriter, CheckUse use) {
    use.next = rewriter->result->uses;
    const CheckUse *listed = arena_copy(&rewriter->result->arena, &use, 1, sizeof use);
    rewriter_need(rewriter, listed);
    rewriter->result->uses = listed;
}

const char *rewriter_vformat(Rewriter *rewriter, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = rewriter_new(rewriter, size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

const char *rewriter_format(Rewriter *rewriter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = rewriter_vformat(rewriter, format, arguments);
    va_end(arguments);
    return text;
}
