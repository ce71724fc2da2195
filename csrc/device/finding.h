/* A finding is the user's memory bug, as data. */
#ifndef DEVICE_FINDING_H
#define DEVICE_FINDING_H

#include "code/program.h"
#include "device/ledger.h"

typedef enum {
    FINDING_OUT_OF_BOUNDS,
    FINDING_USE_AFTER_FREE,
    FINDING_INVALID_FREE,
    FINDING_LEAK,
    FINDING_UNINITIALIZED_READ,
    FINDING_UNWRITTEN_COPY,
    FINDING_NULL_POINTER,
    FINDING_WILD_POINTER,
    FINDING_MISALIGNED,
    FINDING_ASSERTION,
    FINDING_API_ERROR,
    FINDING_DATA_RACE,
    FINDING_BARRIER_MISUSE,
    FINDING_MISSING_SYNC,
} FindingKind;

/* The mistake behind a finding, where its hint has told it. With the fields after
 * Finding.cause, it lets pycumem/_folding.py tell which findings follow from one mistake. */
typedef enum {
    CAUSE_UNKNOWN,
    CAUSE_SPARE_THREADS, /* that no guard stops */
    CAUSE_GRID_INDEX,    /* used in a shared array */
    CAUSE_TOO_SMALL,     /* the buffer, and not the index, is wrong */
    CAUSE_FULL_HEAP,
    CAUSE_HOST_POINTER,
    CAUSE_NO_WRITER, /* nothing has tried to write the buffer */
} FindingCause;

/* The lines of the block-wide barriers on either side of an access; 0 where there is none. */
typedef struct {
    uint32_t before, after;
} BarrierLines;

/* The second party to a race, a misused barrier or a missing wait. */
typedef struct {
    Site site;
    const char *source, *access;
    bool has_thread;
    Dim3 block, thread;
    BarrierLines barriers;
} OtherHalf;

/* For the picture of a misused barrier: this thread's values, then the other's. */
typedef struct {
    const char *kind;     /* one word */
    uint32_t operands[2]; /* masks, or counts of threads with 0 for all */
    uint32_t lanes[2];
} MisuseSketch;

/* Strings are borrowed for the length of finding_report. NULL and 0 mean "does not apply". */
typedef struct {
    FindingKind kind;

    /* The words, which messages/draft.h writes. `message` stands by itself. The next two hold the
     * same for a reader who is shown `site` and `source` anyway, and so leave those out. */
    const char *message;
    const char *headline; /* what happened, in one line */
    const char *details;  /* what else is known, a line for each fact */
    const char *hint;     /* what to do about it */

    const char *kernel;
    Dialect dialect;    /* that its advice is to be in */
    Site site;          /* the user's line: in the kernel if there is one, else of the call */
    const char *source; /* the text of that line */
    const char *space, *access;
    size_t size;    /* of one access, or of the bytes concerned */
    uint64_t count; /* of accesses */
    bool has_thread;
    Dim3 block, thread;

    const char *buffer;
    size_t buffer_size, element_size;
    Rows rows;
    bool has_offset;
    int64_t offset; /* in bytes from the buffer's start */
    Address address;
    const char *landed_in, *origin;
    size_t run_size; /* of the bytes concerned, how many follow `offset` without a break */
    /* Of an overrun at both ends: an offset before the start, and one past the end. */
    int64_t ends[2];
    size_t heap_size; /* one that would have been enough */

    FindingCause cause;
    bool was_skipped;        /* its access was not carried out, though its kind is no invalid one */
    size_t argument;         /* that the pointer came from, counted from 1 */
    const char *writer;      /* the kernel that left the bytes unwritten */
    const char *copied_from; /* the buffer from which they came */

    OtherHalf other;
    BarrierLines barriers; /* of a race, for its picture */
    const char *cure; /* likewise: one word for what its hint proposes; see also missing_wait.c */
    MisuseSketch misuse;
} Finding;

/* Findings wait here, as JSON, one a line, until the device's owner takes them. */
typedef struct {
    Text json;
    uint64_t invalid_count; /* of those ever reported that would fault or corrupt, unchecked */
    /* If set, it sees each finding first, and false drops that one. */
    bool (*screen)(void *context, const Finding *finding);
    void *screen_context;
} Findings;

/* Adds it to `json`, unless the screen drops it or a comment asks for it to be ignored. */
void finding_report(Findings *findings, const Finding *finding);

/* Whether it would fault or corrupt memory, unchecked. */
bool finding_is_invalid(const Finding *finding);

/* Whether the source of either half has a comment with "pycumem: ignore" and its kind. */
bool finding_is_ignored(const Finding *finding);

/* Fills in the fields that describe `allocation` and the place of `address` in it. */
void finding_place(Finding *finding, const Allocation *allocation, Address address);

#endif
