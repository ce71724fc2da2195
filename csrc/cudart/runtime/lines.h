/* Where a whole program's calls come from, in the user's own files.
 *
 * pycumem/run/lines.py writes the table when it builds the program. It is a run of fields, each
 * ending with a NUL:
 *   "folder"  path
 *   "runtime" version
 *   "target"  capability
 *   "source"  name text
 *   "import"  name                                    (a call of the runtime that the program uses)
 *   "module"  path                                    (of a library; empty for the program)
 *   "call"    return-address file line name role      (in the last module, by rising address)
 *   "argument" provenance name                        (each of the launch that the last call is)
 */
#ifndef CUDART_RUNTIME_LINES_H
#define CUDART_RUNTIME_LINES_H

#include "code/program.h"
#include "device/launch.h"

enum { LINES_MAX_CALLERS = 8 };

/* Whose buffer it is, if the call leads to an allocation. */
typedef enum {
    ROLE_KEEPS = 'k',   /* the calling function's own */
    ROLE_RETURNS = 'r', /* it is handed on to that function's caller, who has a better name */
    ROLE_MEMBER = 'm',  /* that function is a constructor */
} CallRole;

typedef struct {
    uintptr_t return_address; /* in its module's file, and in memory once that is located */
    Site site;
    const char *name; /* of the variable that takes the result; may be empty */
    CallRole role;
    size_t first_spelling, spelling_count; /* of its arguments, if it is a launch */
} CallSite;

/* The program's file, or a shared library of the user's. */
typedef struct {
    const char *path;
    size_t first_call, call_count;
    uintptr_t bias;       /* what the loader added to the addresses in its file */
    uintptr_t start, end; /* in memory; both 0 until it is located */
} LinesModule;

/* A zeroed Lines is empty. */
typedef struct {
    Text fields;
    const char *folder;  /* where it was built, which nvcc puts before each file's name */
    int runtime_version; /* of the headers: 13000 for CUDA 13.0 */
    int target;          /* the compute capability that it was built for: 80 for 8.0 */
    VEC(ProgramSource) sources;
    VEC(const char *) imports; /* only where its dynamic symbols would not tell them */
    VEC(LinesModule) modules;
    VEC(CallSite) calls;
    VEC(LaunchSpelling) spellings;
} Lines;

/* The user's part of a call stack, innermost first. */
typedef struct {
    const CallSite *items[LINES_MAX_CALLERS];
    size_t count;
} Callers;

bool lines_load(Lines *lines, const char *path, Error *error);
void lines_free(Lines *lines);

/* Finds where the modules lie that have been loaded since the last time. True if there are any. */
bool lines_locate(Lines *lines);

/* The module that holds this instruction, or NULL if it is not the user's. */
const LinesModule *lines_module(const Lines *lines, uintptr_t instruction);

Callers lines_callers(const Lines *lines); /* of this thread, now */

/* Appends what the user calls a buffer that `callers` allocate: "d_a" or "image.data", if known. */
void lines_buffer_name(const Callers *callers, Text *name);

/* How the launch that `callers` make spells its arguments. */
LaunchSpellings lines_spellings(const Lines *lines, const Callers *callers);

/* Empty if it is not known. */
SourceSlice lines_source(const Lines *lines, Site site);

static inline Site lines_site(const Callers *callers) {
    return callers->count ? callers->items[0]->site : (Site){0};
}

static inline bool lines_are_of_cuda_12(const Lines *lines) {
    return lines->runtime_version < 13000;
}

#endif
