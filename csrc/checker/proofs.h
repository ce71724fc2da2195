/* What is proven of a launch's accesses before it runs: how far each can reach (reach/reach.h),
 * held against the objects that the launch has been bound to. */
#ifndef CHECKER_PROOFS_H
#define CHECKER_PROOFS_H

#include "checker/checked_launch.h"
#include "checker/room.h"

/* Sets `*proofs` to CheckProofs for each of the twin's questions, which last until its next launch;
 * or to NULL if they are not worth their time. */
bool proofs_find(const CheckedLaunch *run, Twin *general, const uint8_t **proofs, Error *error);

#endif
