/* The words for a missing wait. */
#ifndef MESSAGES_MISSING_WAIT_H
#define MESSAGES_MISSING_WAIT_H

#include "messages/wait_facts.h"

bool missing_wait_report(Findings *findings, const MissingWait *facts, Error *error);

#endif
