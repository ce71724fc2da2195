/* Asynchronous copies to shared memory, and the barriers in shared memory that can wait for them.
 */
#ifndef PTX_ASYNC_H
#define PTX_ASYNC_H

#include "ptx/ptx.h"

/* cp.async writes `size` bytes. Those that it does not read from its source are zeros. */
typedef struct {
    const PtxOperand *to, *from; /* addresses, in shared and in global memory */
    uint32_t size;
    /* With neither of these it reads them all. */
    const PtxOperand *read_size; /* a 32-bit number */
    const PtxOperand *ignores;   /* a predicate: it reads none */
} PtxCopy;

/* An mbarrier counts arrivals. Each time that it has as many as it expects, a phase is over. */
enum { PTX_MBARRIER_BYTES = 8 };

typedef enum {
    MBARRIER_INIT,
    MBARRIER_INVALIDATE,
    MBARRIER_ARRIVE,
    MBARRIER_DROP,          /* arrives, and is not expected in later phases */
    MBARRIER_AWAIT_COPIES,  /* the phase is to last until the thread's copies are done */
    MBARRIER_COPIES_ARRIVE, /* their being done counts as one of the arrivals that it expects */
    MBARRIER_TEST,          /* whether the phase of an earlier arrival is over, */
    MBARRIER_TEST_PARITY,   /* or the last of that parity */
} PtxMbarrierStep;

typedef struct {
    PtxMbarrierStep step;
    PtxSpace space;
    const PtxOperand *address;
    const PtxOperand *result, *input; /* either may be NULL */
} PtxMbarrier;

/* Each is false for another instruction, for the forms of sm_90, and for what is malformed. */
bool ptx_copy(const PtxStatement *statement, PtxCopy *copy);
bool ptx_mbarrier(const PtxStatement *statement, PtxMbarrier *barrier);

#endif
