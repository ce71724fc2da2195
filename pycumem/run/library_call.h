/* A program's call of one of NVIDIA's libraries, as its wrapper describes it to the stand-in.
 * wrappers.py writes the wrappers, and csrc/cudart/libraries.c takes the calls. */
#ifndef PYCUMEM_LIBRARY_CALL_H
#define PYCUMEM_LIBRARY_CALL_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    FUNCTION_COMPUTES,        /* puts work on a stream */
    FUNCTION_CREATES,         /* a handle, descriptor, plan or generator: an "object" */
    FUNCTION_CREATES_ON_HOST, /* an object whose work needs no device */
    FUNCTION_SETS_UP,         /* its first object keeps the streams and pointers that it is given */
    FUNCTION_SETS_MODE,       /* (object, mode), where the mode is 0 to begin with */
    FUNCTION_GETS_MODE,       /* (object, &mode), or it returns the mode */
    FUNCTION_SIZES,           /* says what a later call will need, or what needs no library */
    FUNCTION_ASKS,            /* what only the library itself can say of an object */
    FUNCTION_DESCRIBES,       /* the library, or a status, and needs no device */
    FUNCTION_DESTROYS,
} FunctionKind;

typedef enum {
    ARGUMENT_PLAIN,
    ARGUMENT_OBJECT,
    ARGUMENT_CONST_OBJECT, /* nothing is written through the pointers that it keeps */
    ARGUMENT_NEW_OBJECT,   /* the place for one */
    ARGUMENT_STREAM,       /* or a struct that starts with one */
    ARGUMENT_STREAM_PLACE,
    ARGUMENT_ANSWER,     /* the place for a size, or for a count of algorithms */
    ARGUMENT_ALGORITHMS, /* the place for those */
    ARGUMENT_VERSION,    /* the place for the library's */
    ARGUMENT_ALLOCATOR,  /* the program's functions, for the library to allocate with */
    ARGUMENT_ATTRIBUTE,  /* which one is set */
    ARGUMENT_COUNT,      /* of the entries in each table */
    ARGUMENT_BYTES,      /* the same, in bytes */

    /* Pointers to data. How far the data reaches is not known. */
    ARGUMENT_INPUT,   /* its first element is read */
    ARGUMENT_OUTPUT,  /* its first element is written, and the rest may be */
    ARGUMENT_UPDATE,  /* its first element is read or written, and any may be written */
    ARGUMENT_RESULT,  /* an output that the call may wait for */
    ARGUMENT_SCRATCH, /* any of it may be written, or none */
    ARGUMENT_TABLE,   /* pointers, or structs with some, that may point to scratch */
} ArgumentRole;

typedef struct {
    const char *name;
    ArgumentRole role;
    void *place;              /* where the wrapper holds its value */
    size_t size, target_size; /* the second is of what it points to; 0 if that is not known */
} LibraryArgument;

typedef struct {
    const char *name;           /* "cuBLAS" */
    const char *const *files;   /* "libcublas.so.13" and any others, then NULL */
    const char *const *folders; /* where they may be, if the loader finds none; then NULL */
    size_t version;             /* by its header */
} Library;

typedef struct {
    const Library *library;
    const char *name, *symbol; /* "cublasSgemm", "cublasSgemm_v2" */
    FunctionKind kind;
    bool may_wait; /* for its stream if it computes, and otherwise for the device */
    const LibraryArgument *arguments; /* and after them, the place for what it returns */
    size_t argument_count;
    /* Calls the library's own `function` with the arguments, and keeps its result. */
    void (*invoke)(void *function, void *closure);
    void *closure;
} LibraryCall;

#ifdef __cplusplus
#include <type_traits>

extern "C" bool pycumem_call_library(const LibraryCall *call);
extern "C" void *pycumem_npp_allocate(const char *name, long row_bytes, long rows, int *step);
extern "C" int pycumem_refuse(const char *name, const char *what);

namespace pycumem {

template <class T, class = void> struct TargetSize : std::integral_constant<size_t, 0> {};
template <class T>
struct TargetSize<T *, typename std::enable_if<std::is_object<T>::value && sizeof(T) != 0>::type>
    : std::integral_constant<size_t, sizeof(T)> {};

template <class T> LibraryArgument argument(const char *name, ArgumentRole role, const T &value) {
    return {name, role, const_cast<T *>(&value), sizeof value, TargetSize<T>::value};
}

template <class Invoke> bool forward(LibraryCall call, Invoke invoke) {
    call.invoke = [](void *function, void *closure) { (*(Invoke *)closure)(function); };
    call.closure = &invoke;
    return pycumem_call_library(&call);
}

} // namespace pycumem
#endif

#endif
