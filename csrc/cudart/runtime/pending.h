/* The bytes that tasks have read and written, until the host has waited for those tasks. Each
 * allocation keeps sorted runs of them, apart for each queue and each kind of touch. Within one
 * queue a later task hides an earlier one, since whatever follows it follows both. */
#ifndef CUDART_RUNTIME_PENDING_H
#define CUDART_RUNTIME_PENDING_H

#include "base/number_map.h"
#include "cudart/runtime/guard.h"
#include "cudart/runtime/sequence.h"

/* A run of bytes that the task at `tick` has used. If it is guarded, its pages are protected. */
typedef struct {
    Address start, end;
    uint64_t tick : 63, is_guarded : 1;
    const Party *party;
} Claim;

typedef VEC(Claim) Claims;

/* Zeroed, it is empty. */
typedef struct {
    VEC(struct Claimed *) allocations;
    Claims scratch;
    Map parties; /* see pending_party; they lie in the arena */
    Arena arena;
    NumberMap reported; /* how often clash.c has met each mistake */
    NumberMap closings; /* by party: how often its tasks have needed pages closed */
    uint64_t retired;   /* counts the times that a wait has ended claims */
    bool failed;        /* the host ran out of memory */
} Pending;

/* Sorted touches of one allocation and one kind, none of which meet. */
typedef struct {
    const Touch *items;
    size_t count;
} Touches;

/* An earlier claim that clashes with a touch, cut to the bytes that they share. */
typedef struct {
    Claim claim; /* its tick is 0 if there is none */
    TouchKind kind, later_kind;
} Clash;

static inline bool clash_is_sure(const Clash *clash) {
    return clash->claim.tick && !((clash->kind | clash->later_kind) & TOUCH_UNSURE);
}

/* Looks among the claims that `clock` does not follow, and keeps the better of what it finds and
 * `*best`: one that is sure, and then the latest. */
void pending_find_clash(Touches touches, const Ticks *clock, Clash *best);

/* Claims them all, as `model` says. False if older claims had to be forgotten to make room. */
bool pending_add(Pending *pending, Touches touches, size_t queue, Claim model, Guards *guards);

/* The one copy of a party, which lasts until pending_free. */
const Party *pending_party(Pending *pending, const Party *party);

/* Guards the pages of just the claims that `clock` does not follow. */
void pending_guard(const Pending *pending, const Ticks *clock, Guards *guards);

/* Drops the claims that `host` follows, and those on memory that has been freed. */
void pending_retire(Pending *pending, const Ticks *host, Guards *guards);
void pending_free(Pending *pending);

#endif
