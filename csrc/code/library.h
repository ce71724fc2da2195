/* A library is what users call a module: kernels and variables by name. It starts as one program,
 * and gains another for each template that is asked for. Any thread may use it. */
#ifndef CODE_LIBRARY_H
#define CODE_LIBRARY_H

#include "code/nvrtc.h"

typedef struct Library Library;

/* What a name refers to: either `entry` or `variable`. It lasts as long as the library. */
typedef struct {
    Program *program;
    Entry *entry;
    Variable *variable;
} LibraryItem;

/* `log` receives the compiler's messages, here and in library_find. */
Library *library_compile(const CompileRequest *request, Text *log, Error *error);
/* Any other source that the PTX names is read from its file. */
Library *library_from_ptx(const char *ptx, const ProgramSource *sources, size_t source_count,
                          Error *error);
Library *library_catalog(Error *error);
void library_free(Library *library); /* takes NULL */

/* Looks up "kernel", "ns::kernel", "reduce<float>", "overload(int*)" or a mangled name. If there is
 * no such thing, the error is an ERROR_VALUE that says what there is. */
bool library_find(Library *library, const char *name, LibraryItem *item, Text *log, Error *error);

/* Appends the names of the kernels and variables, each followed by a newline. */
void library_names(Library *library, Text *names);

/* The program that holds the library's variables. */
Program *library_first_program(Library *library);

#endif
