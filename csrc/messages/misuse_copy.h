/* The words for a bad end of a copy or a memset. Each is misuse.c's for the cause of that name. */
#ifndef MESSAGES_MISUSE_COPY_H
#define MESSAGES_MISUSE_COPY_H

#include "messages/draft.h"
#include "messages/misuse_facts.h"

void say_end_overruns(Draft *draft, const Misuse *misuse);
void say_end_freed(Draft *draft, const Misuse *misuse);
void say_end_null(Draft *draft, const Misuse *misuse);
void say_end_placeholder(Draft *draft, const Misuse *misuse);
void say_end_swapped(Draft *draft, const Misuse *misuse);
void say_end_outside(Draft *draft, const Misuse *misuse);
void say_end_wrapped(Draft *draft, const Misuse *misuse);
void say_end_stranger(Draft *draft, const Misuse *misuse);
void say_host_end_overruns(Draft *draft, const Misuse *misuse);
void say_host_end_freed(Draft *draft, const Misuse *misuse);

#endif
