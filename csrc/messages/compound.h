/* What there is to add when a fault is in a tile, an asynchronous copy or an mbarrier. */
#ifndef MESSAGES_COMPOUND_H
#define MESSAGES_COMPOUND_H

#include "messages/draft.h"
#include "messages/fault_facts.h"

/* Comes after the fault's usual words, and may replace their hint. */
void compound_explain(Draft *draft, const FaultFacts *facts);

#endif
