/* A missing wait in a whole program: two uses of the same bytes that nothing puts in order. */
#ifndef MESSAGES_WAIT_FACTS_H
#define MESSAGES_WAIT_FACTS_H

#include "code/source.h"
#include "device/finding.h"
#include "device/footprint.h"

/* A queue is a line of tasks that follow one another. */
typedef enum {
    QUEUE_NONE, /* the host itself */
    QUEUE_LEGACY,
    QUEUE_PER_THREAD,
    QUEUE_BLOCKING,
    QUEUE_NON_BLOCKING,
} QueueKind;

typedef struct {
    QueueKind kind;
    Site created_at;
} QueueFacts;

/* A wait that was made, and so may have been meant to prevent it. */
typedef struct {
    const char *call; /* NULL if there has been none */
    Site site;
    uint64_t tick; /* of the last task before it */
    bool is_for_event, was_recorded;
    Site recorded_at;
} WaitFacts;

typedef enum { PARTY_USER, PARTY_ALLOCATOR, PARTY_FREER, PARTY_FUNCTION } PartyKind;

/* One of the two uses. */
typedef struct {
    const char *call, *kernel; /* both NULL for the host's own code */
    Site site;
    QueueFacts queue;
    bool is_in_graph;
    bool publishes; /* a kernel whose strong writes are flags for the host */
    PartyKind kind;
} Party;

typedef struct {
    const Allocation *allocation;
    Address start, end; /* the first run of bytes that both use */
    const Party *later_party, *earlier_party;
    TouchKind later_kind, earlier_kind;
    bool is_within_graph; /* both belong to one launch of a graph */
    SourceSlice line, other_line;
    WaitFacts wait; /* the later party's last, if it came after the earlier use */
} MissingWait;

#endif
