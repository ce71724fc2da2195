/* Watching the host's own use of pinned and managed memory, by protecting its pages.
 *
 * A page that a pending task reads cannot be written, and one that it writes cannot be touched.
 * Managed memory that the host has never written cannot be written either, so that its first write
 * is seen. Changes gather, and take effect at guard_settle. host_access.h deals with the faults.
 */
#ifndef CUDART_RUNTIME_GUARD_H
#define CUDART_RUNTIME_GUARD_H

#include "device/ledger.h"

/* It hangs off Allocation.guard, and covers the pages that are wholly the allocation's. */
typedef struct Guard Guard;

/* Zeroed, it is empty. A process has one. */
typedef struct {
    RangeSet all;
    Guard *unsettled; /* a list */
    size_t count;
    bool is_off; /* the faults could not be caught, so nothing is protected */
} Guards;

/* False if the host is out of memory. An allocation with no page of its own gets no guard. */
bool guard_add(Guards *guards, Allocation *allocation, bool is_unwritten);
void guard_remove(Guards *guards, Allocation *allocation);
void guard_turn_off(Guards *guards);

/* The allocation whose guard holds any of these bytes, or NULL. Any thread may ask at any time. */
Allocation *guard_find(const Guards *guards, Address start, size_t size);

/* The rest do nothing for an allocation with no guard, or for bytes outside it. */
bool guard_covers(Span span); /* all of its bytes */

void guard_claim(Guards *guards, Span span, bool writes); /* for a pending task */
bool guard_has_claim(Span span, bool writes);             /* its pages have one as strong already */
void guard_drop_claims(Guards *guards, Allocation *allocation);
void guard_give_up(Guards *guards, Span span); /* its pages heed no claims any more */

/* The host writes these bytes. Gives the stretch around them that now counts as written, which is
 * empty if it did before. */
Span guard_note_write(Guards *guards, Span span);

/* At once, and until the next guard_settle: lets these bytes be read, or written too. False if they
 * could be already. */
bool guard_open(Guards *guards, Span span, bool writes);
/* An address at which a copy can reach them until then. */
Address guard_way_in(Guards *guards, Span span, bool writes);
bool guard_allows(Span span, bool writes);     /* its first byte, at present */
bool guard_is_claimed(Span span, bool writes); /* likewise: a claim on its page forbids that */

uint64_t guard_changes(void); /* how often any protection has changed */

/* While it is held, no page of the allocation is closed: a system call is using them. */
void guard_hold(Guards *guards, Allocation *allocation, bool holds);

/* The first only opens pages, so it undoes no guard_open. The second gives false if the system
 * refused. */
void guard_relax(Guards *guards);
bool guard_settle(Guards *guards);

#endif
