/* What is known of a race or a misused barrier, before it is put into words. */
#ifndef MESSAGES_RACE_FACTS_H
#define MESSAGES_RACE_FACTS_H

#include "device/subject.h"

typedef enum {
    RACE_PLAIN,
    /* These are reported only by a strict device. */
    RACE_SAME_VALUE, /* two writes that store the same bytes */
    RACE_VOLATILE,   /* two volatile accesses, which PTX allows, with nothing else to order them */
} RaceKind;

/* The smallest group that holds both threads. */
typedef enum { REACH_WARP, REACH_BLOCK, REACH_GRID } RaceReach;

typedef enum {
    CURE_BARRIER,
    CURE_SYNCWARP,
    CURE_WAIT, /* for an asynchronous copy */
    CURE_ATOMIC,
    CURE_ATOMIC_RESULT, /* in place of a plain read before the atomic */
    CURE_WIDER_SCOPE,
    CURE_SAME_SIZE,
    CURE_FENCE, /* before a flag is raised */
    CURE_READER_FENCE,
    CURE_SECOND_BUFFER,
    CURE_SECOND_LAUNCH,
    CURE_GRID_SYNC,
    CURE_BLOCK_INDEX,
    CURE_OWN_ELEMENT,
} RaceCure;

/* The finding's `other` half is the one that a thread comes to first. */
typedef struct {
    Finding finding;
    LaunchShape shape;
    SourceSlice line, other_line;
    Site statement; /* a line that makes both accesses, itself or by a function that it inlines */
    RaceKind kind;
    RaceReach reach;
    RaceCure cure;
    bool lacks_wait;    /* the copy of CURE_WAIT was seen to be under way */
    bool has_mbarriers; /* in the launch */
    bool has_subject;   /* not for a heap block of an earlier launch, or memory that is not ours */
    Subject subject;
    Address address;
    bool may_be_overrun;    /* one of its instructions has reached other buffers too */
    const char *aliases[2]; /* the names of two parameters that both point into the buffer */
} RaceFacts;

typedef enum {
    MISUSE_DIFFERENT_BARRIERS,
    MISUSE_ODD_COUNT,
    MISUSE_COUNTS_DISAGREE,
    MISUSE_DEADLOCK, /* at a barrier */
    MISUSE_MASK_LACKS_CALLER,
    MISUSE_MASKS_DISAGREE,
    MISUSE_LANE_NEVER_COMES,
    MISUSE_ABSENT_SOURCE,
    MISUSE_PART_OF_WARP,   /* works on a tile; its operand is the lanes that are there */
    MISUSE_ENDLESS_PHASE,  /* of an mbarrier; the arrivals that it takes, and those that it lacks */
    MISUSE_TILES_DISAGREE, /* its operand is a lane that names another tile */
    MISUSE_BROKEN_MBARRIER,
    MISUSE_BLOCK_NEVER_COMES, /* to a grid's sync(); its operand counts those, from 1 */
} BarrierMisuse;

typedef struct {
    Finding finding;
    LaunchShape shape;
    SourceSlice line, other_line;
    BarrierMisuse kind;
    uint32_t operand, other_operand; /* each one's mask, or its count of threads with 0 for all */
    Site use;                        /* where an absent lane's value was used */
} BarrierFacts;

#endif
