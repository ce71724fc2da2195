/* What the checker knows about a kernel's fault, as plain facts. checker/describe.c gathers them,
 * and fault.c words them. Strings are borrowed; NULL and 0 mean "does not apply". */
#ifndef MESSAGES_FAULT_FACTS_H
#define MESSAGES_FAULT_FACTS_H

#include "messages/texture_facts.h"
#include "messages/writers.h"
#include "ptx/ptx.h"
#include "rewrite/layout.h"

typedef enum {
    MEMORY_OF_NOTHING, /* the address is in nothing, and its pointer came from nothing */
    MEMORY_OF_BUFFER,  /* anything in the ledger, a module's variables among it */
    MEMORY_OF_HEAP_BLOCK,
    MEMORY_OF_ARRAY, /* shared or local, a parameter, or another library's allocation */
} MemoryOwner;

/* The argument that a pointer came from. */
typedef struct {
    size_t number; /* from 1 */
    const char *name;
    bool is_struct; /* the pointer is only a part of it */
    Address value;
} PointerArgument;

/* What lies at the address of an overrun, or of a use after a free. */
typedef struct {
    const char *name;
    bool is_same_buffer, is_other_buffer; /* neither, for a shared array */
    size_t offset;
} Landing;

/* A device heap that has refused requests. */
typedef struct {
    size_t size, shortfall;
    uint64_t requests, largest;
    bool sizes_vary, is_this_launch;
} FullHeap;

/* All the faults of one kind, at one line, in one buffer, in one launch. */
typedef struct {
    Finding finding; /* all of its fields but the words and `source` */
    SourceSlice line;
    CheckAccess access;
    const PtxStatement *instruction; /* that made the access */
    CheckFault cause;
    bool whole_program;
    bool has_ended_threads, has_unrecorded_faults;

    LaunchFacts launch;
    uint64_t first_thread, last_thread; /* counted across the grid */
    Address address;                    /* of the first thread's first fault */
    Address lowest, highest;            /* the first byte that any touched, and past the last */

    MemoryOwner owner;
    CheckSpace space; /* of the memory, where `access.space` is the instruction's */
    Subject subject;
    Address begin, end; /* what the pointer was allowed to reach: the subject, or a view of it */
    PointerArgument argument;
    bool was_sized_in_bytes; /* by a malloc, which takes no type */
    bool was_pointer_loaded; /* from memory */
    Site address_taken_at;   /* of another library's array that has no better name */

    /* Each of the rest is for some causes only. */
    bool is_host_address;
    bool is_between; /* the overrun is in bytes that a strided view skips */
    IndexParts index;
    Landing landing;
    uint64_t dynamic_bytes_needed; /* by all of the launch's overruns of dynamic shared memory */
    Site freed_at;
    Writers writers;
    FullHeap heap;
    TextureFacts texture;
    const char *assertion; /* its text; NULL for a trap */
    bool lacks_grid;       /* the trap is a grid's sync(), in a launch that is not cooperative */
    uint64_t stack_needed, stack_limit; /* in bytes, by the plain kernel's frames */
} FaultFacts;

#endif
