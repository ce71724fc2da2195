/* Which twin runs a launch: the leanest that rests on nothing but what is proven of it. All give
 * the same results and findings, so the choice is only one of time, and making a twin takes time
 * too. */
#ifndef CHECKER_LEAN_H
#define CHECKER_LEAN_H

#include "checker/checked_launch.h"

/* Sets `run->twin` to one that is loaded. The launch has been bound for the general one. */
bool lean_choose(CheckedLaunch *run, Twin *general, Error *error);
/* After the launch: counts its time toward making a better twin. */
void lean_note_end(const CheckedLaunch *run, Twin *general);

#endif
