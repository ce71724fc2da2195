/* The places where a kernel reaches memory. A site is one instruction on behalf of one of the
 * user's lines, since a header's function that was not inlined serves many. */
#ifndef OBSERVE_SITES_H
#define OBSERVE_SITES_H

#include "observe/libraries.h"
#include "observe/order.h"
#include "rewrite/rewrite.h"

enum { SITE_BITS = 16 };

/* A stretch of a block's run, by the lines of the block-wide barriers at its ends; 0 for none. */
typedef struct {
    uint32_t before, after;
} Stretch;

typedef struct AccessSite {
    uint32_t number; /* from 1 */
    const PtxStatement *statement;
    const PtxLocation *line; /* or NULL */
    uint64_t line_key;       /* the same for all sites of one line */
    struct AccessSite *next; /* of the same instruction */

    bool writes, is_atomic, is_cas;
    bool is_strong, is_volatile, acquires, releases;
    bool is_copy;          /* it goes on while its thread does: see copies.c */
    bool is_mbarrier;      /* its order comes as events of its own */
    bool is_tile;          /* the whole warp makes it as one */
    bool observes;         /* it is strong, and what it reads is used */
    bool may_be_discarded; /* a load that the compiler may have put ahead of its condition */
    Author author;
    Scope scope; /* if it is strong */
    uint32_t size, element_size;
    uint32_t used_bytes;     /* one bit for each */
    const CheckUse *subword; /* if it may be meant for only a part of its word */
    /* Two sites of one class conflict with the same accesses, so either can stand for the other. */
    uint32_t class;

    /* What the replay has shown, for judging its races and choosing their hints. */
    bool has_carried_order; /* it has written after a fence */
    bool collides;          /* two threads have written one word here */
    Address first_buffer;
    bool reaches_several; /* buffers in global memory */
    const Stretch *first_stretch;
    struct {
        uint64_t stretch, turn;
        uint32_t warp;
    } entered; /* who came to it first in the latest stretch, and when */
} AccessSite;

typedef struct {
    Watcher *watcher;
    /* Triton's compiler has dealt the work to the threads. Where there are more of them than
     * elements, several have one element: all load it, all may put it in shared memory, and only
     * one stores the result. And it keeps each warp's lanes in step, which its user could not ask
     * for. */
    bool is_tritons;
    NumberMap uses[USE_OF_POINTER + 1]; /* from a statement to its CheckUse of each kind */
    Arena arena;
    VEC(AccessSite *) all; /* by number, less 1 */
    AccessSite **by_instruction;
} Sites;

/* It stops the watcher when the host is out of memory. */
void sites_open(Sites *sites, const CheckUse *uses, size_t instruction_count);
void sites_free(Sites *sites);

/* NULL if there is none. */
static inline const CheckUse *sites_use(const Sites *sites, CheckUseKind kind,
                                        const PtxStatement *statement) {
    return (const CheckUse *)(uintptr_t)number_map_get(&sites->uses[kind], (uintptr_t)statement);
}

/* NULL after a stop. */
AccessSite *sites_add(Sites *sites, const AccessEvent *event);

static inline AccessSite *sites_find(Sites *sites, const AccessEvent *event) {
    for (AccessSite *site = sites->by_instruction[event->at.instruction]; site; site = site->next)
        if (site->line == event->at.line) return site;
    return sites_add(sites, event);
}

/* Whether `a` comes earlier in the text of the kernel, with functions counted where they are
 * inlined. */
bool sites_in_order(const AccessSite *a, const AccessSite *b);

/* Of an access or a fence. */
Scope sites_scope(const PtxStatement *statement);
bool sites_acquires(const PtxStatement *statement);
bool sites_releases(const PtxStatement *statement);

static inline uint64_t line_key(const PtxLocation *line) {
    return line ? (uint64_t)line->file_index << 32 | line->line : 0;
}

#endif
