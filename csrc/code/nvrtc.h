/* CUDA C to PTX, with the NVRTC library that the caller has found. */
#ifndef CODE_NVRTC_H
#define CODE_NVRTC_H

#include "base/text.h"
#include "code/program.h"

enum { NVRTC_MAX_SOURCE_BYTES = 16 << 20 };

typedef struct {
    const char *library; /* the path of libnvrtc */
    ProgramSource source;
    PTX_LIST(const char *) options; /* the target among them */
    bool debug; /* compile with -G, which keeps accesses that the optimiser would delete */
} CompileRequest;

/* A zeroed Compilation is empty; free it whether or not compiling succeeded. */
typedef struct {
    Text ptx, log;
    Text lowered; /* the symbol of each name expression, each ending with a NUL */
} Compilation;

/* Compiles the source, instantiating `expressions`. Code that does not compile is an ERROR_COMPILE,
 * with the compiler's messages in `log`. */
bool nvrtc_compile(const CompileRequest *request, const char *const *expressions, size_t count,
                   Compilation *result, Error *error);
void nvrtc_free(Compilation *result);

/* The symbol of the expression "&NVRTC_TYPE_OF<T>" spells out T. */
#define NVRTC_TYPE_OF "__pycumem_type"

bool nvrtc_version(const char *library, int *major, int *minor, Error *error);

#endif
