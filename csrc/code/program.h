/* A program is one PTX text with all that is known of its kernels. It belongs to no device:
 * core/module.h loads it on one. */
#ifndef CODE_PROGRAM_H
#define CODE_PROGRAM_H

#include "code/ctype.h"
#include "code/source.h"
#include "ptx/ptx.h"

typedef struct {
    const char *name; /* as line information gives it */
    const char *text;
} ProgramSource;

typedef struct {
    const char *name;       /* from the source, or NULL */
    CType type;             /* no spelling if only the PTX is known */
    const PtxVariable *ptx; /* its width, and its offset among the arguments */
} Parameter;

/* Whose kernel it is. All but the first are compiled and launched by another library. */
typedef enum { DIALECT_OWN, DIALECT_CUDA, DIALECT_NUMBA, DIALECT_TRITON } Dialect;

typedef struct Program Program;

/* A kernel of a program, on no device yet: PTX's .entry. */
typedef struct {
    Program *program;
    size_t index; /* in the program's `entries` */
    const PtxFunction *function;
    CSymbol symbol; /* `symbol.name` is what users call it */
    PTX_LIST(Parameter) parameters;
    bool is_typed;          /* the parameters have C types */
    SourceSlice definition; /* its text in one of the sources; empty if that was not found */
} Entry;

/* A variable in global or constant memory: the user's, or one that the compiler made. */
typedef struct {
    const PtxVariable *ptx;
    CSymbol symbol;
    bool is_users; /* the user's, at namespace scope: not a string, table or static local */
    CType type;    /* no spelling until a library has asked the compiler */
} Variable;

struct Program {
    Arena arena;
    PtxModule *ptx;
    Dialect dialect;
    PTX_LIST(ProgramSource) sources;
    PTX_LIST(Entry) entries;
    PTX_LIST(Variable) variables; /* those in global and constant memory */
    Program *parent; /* of a template's instantiation: the program whose variables it shares */
    _Atomic size_t references;
    _Atomic bool abandoned; /* nothing can launch it again, so devices may unload it */
};

/* Copies its arguments. The caller holds the one reference. */
Program *program_new(const char *ptx, const ProgramSource *sources, size_t source_count,
                     Error *error);
Program *program_retain(Program *program);
void program_release(Program *program); /* takes NULL */

/* By PTX name; NULL if there is none. */
Entry *program_entry(const Program *program, const char *name);

/* Gives the parameters the types in `list`, "(float*, int)", unless their number is wrong. */
bool program_set_types(Entry *entry, const char *list, Error *error);

/* For a kernel that was not written in C: its name, and those of its first `count` parameters, of
 * which any may be NULL. */
bool program_set_names(Entry *entry, const char *name, const char *const *parameters, size_t count,
                       Error *error);

/* The source whose text `place` points into, or NULL. */
const ProgramSource *program_source_around(const Program *program, const char *place);

/* The text of a line of one of the program's sources; empty if it is not known. */
SourceSlice program_source_line(const Program *program, const char *file, uint32_t line);

#endif
