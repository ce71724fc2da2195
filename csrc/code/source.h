/* A light reading of CUDA C, for what PTX does not keep: parameter names and a kernel's text. */
#ifndef CODE_SOURCE_H
#define CODE_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A piece of a longer text, which need not end with a NUL. */
typedef struct {
    const char *start;
    size_t length;
} SourceSlice;

/* The definition of a __global__ function. */
typedef struct {
    SourceSlice name;
    SourceSlice text;       /* from `template` or `__global__` to the closing brace */
    const char *parameters; /* at the opening parenthesis */
    uint32_t line;          /* where `text` starts */
    bool is_template;
} SourceKernel;

typedef struct {
    const char *at;
    uint32_t line;
} SourceCursor;

/* The next word, literal or single character, past comments and preprocessor lines. It is empty at
 * the end. */
SourceSlice source_next_token(SourceCursor *cursor);
SourceSlice source_peek(SourceCursor cursor);
/* Passes the next token if it is one of `words`, which spaces part. */
bool source_take(SourceCursor *cursor, const char *words);
/* After an opening bracket: passes its closing one. */
void source_skip_group(SourceCursor *cursor, char opener, char closer);

bool source_is_among(SourceSlice token, const char *words);
bool source_is_same(SourceSlice a, SourceSlice b);
bool source_is_name(SourceSlice token);

/* Finds the next definition of a __global__ function. Start the cursor at {text, 1}. */
bool source_next_kernel(SourceCursor *cursor, SourceKernel *kernel);

/* Stores the names of the first `capacity` parameters, empty where there is none. Returns how many
 * parameters there are. */
size_t source_parameter_names(const SourceKernel *kernel, SourceSlice *names, size_t capacity);

/* Line `line` of `text` without the blanks around it; empty if there is no such line. */
SourceSlice source_line(const char *text, uint32_t line);

#endif
