/* One launch of a kernel, as data. core/launch.h validates, records and runs it. */
#ifndef DEVICE_LAUNCH_H
#define DEVICE_LAUNCH_H

#include "device/footprint.h"
#include "device/module.h"

/* Where a pointer argument came from. Without an allocation it is a raw pointer, or no pointer. */
typedef struct {
    Span span; /* a view's bounds; the allocation may have been freed */
    size_t element_size;
} LaunchBuffer;

/* What a kernel's code can do to a buffer that it is given, or to a variable that it names. */
typedef struct {
    const Allocation *allocation;
    bool reads, writes;
} LaunchUse;
typedef VEC(LaunchUse) LaunchUses;

/* Where the value of an argument came from, as far as a whole program's text shows. */
typedef enum {
    PROVENANCE_UNKNOWN,
    PROVENANCE_ALLOCATOR,  /* through nothing but copies */
    PROVENANCE_ARITHMETIC, /* at least on some path */
} Provenance;

/* How a launch's source spells an argument. checker/boundary.h says what for. */
typedef struct {
    Provenance provenance;
    const char *name; /* if the argument is a mere name, or else NULL */
} LaunchSpelling;

typedef struct {
    const LaunchSpelling *items;
    size_t count;
} LaunchSpellings;

typedef struct {
    Kernel *kernel;
    LaunchShape shape;
    uint8_t *arguments;    /* the kernel's `parameter_bytes` of them */
    LaunchBuffer *buffers; /* one for each parameter, or NULL if all pointers are raw */
    Site site;
    size_t stack_bytes;   /* the stack that a whole program has given its threads; 0 from Python */
    Address grid_barrier; /* the counter of the grid's sync(), or 0 */
    LaunchSpellings spellings; /* of the first arguments, or of none */
    LaunchUses *uses;     /* NULL, or where the checker is to list them, each allocation once */
    Footprint *footprint; /* NULL, or where it is to add the bytes that the kernel reaches */
} Launch;

/* Adds to `launch->uses`, if they are wanted. */
bool launch_add_use(const Launch *launch, LaunchUse use, Error *error);

/* A way to run a launch. */
typedef bool LaunchRunner(const Launch *launch, void *context, Error *error);

/* Runs the kernel as it was written. `seconds` is NULL, or a double to hold its time. */
bool launch_plain(const Launch *launch, void *seconds, Error *error);

#endif
