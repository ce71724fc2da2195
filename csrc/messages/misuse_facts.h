/* How a whole program's host code has misused the runtime or its memory. */
#ifndef MESSAGES_MISUSE_FACTS_H
#define MESSAGES_MISUSE_FACTS_H

#include "code/source.h"
#include "device/finding.h"

/* "It" is the finding's buffer. */
typedef enum {
    MISUSE_REFUSED_CALL, /* any other failure: see `reason` */

    MISUSE_SECOND_FREE,
    MISUSE_FREE_AFTER_RESET,
    MISUSE_FREE_OF_STRANGER, /* the address is in no buffer */
    MISUSE_FREE_OF_UNOWNED,  /* it is a variable, or registered memory */
    MISUSE_FREE_INSIDE,
    MISUSE_WRONG_FREE, /* cudaFree for cudaFreeHost, or the reverse */
    MISUSE_HOST_FREE,  /* by free or delete */
    MISUSE_LEAK,

    MISUSE_HOST_ACCESS_TO_FREED,
    MISUSE_HOST_ACCESS_TO_DEVICE,
    MISUSE_RESULT_ON_DEVICE, /* as in cudaMalloc(&d_rows[i], ...) */

    /* One end of a copy or a memset, which the finding's `access` tells: */
    MISUSE_END_OVERRUNS,
    MISUSE_END_FREED,
    MISUSE_END_NULL,
    MISUSE_END_PLACEHOLDER, /* is the host's stand-in for the variable `other` */
    MISUSE_END_SWAPPED,     /* is on the host, while the other end, `other`, is on the device */
    MISUSE_END_OUTSIDE,     /* lies a little before it or after it */
    MISUSE_END_WRAPPED,     /* is its element `index` + 2^32 */
    MISUSE_END_STRANGER,    /* is none of these, nor device memory */

    /* Likewise, where "it" is a block of ordinary host memory, which seldom has a name: */
    MISUSE_HOST_END_OVERRUNS,
    MISUSE_HOST_END_FREED,
} MisuseCause;

typedef struct {
    MisuseCause cause;
    Finding finding;  /* but for its kind, which follows from the cause */
    SourceSlice line; /* the text at the finding's site */

    const char *call;                     /* NULL outside any */
    const char *code_name, *code_meaning; /* of what the call returned, if it failed */
    const char *reason, *advice;          /* sentences; the advice may be empty */

    Site allocated_at, freed_at;
    bool is_pinned, is_managed, is_array;
    bool wants_pinned; /* the call is cudaFreeHost */

    const char *other;
    int64_t index;
    bool is_pitched, is_symbol; /* of a copy */
} Misuse;

#endif
