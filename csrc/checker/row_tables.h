/* Proofs about pointers that a kernel loads from a table, as in `rows[y][x]`. Looking each one up
 * costs many times the access itself. But if nothing in the launch can write to the table, the host
 * can read it beforehand, and hold every row to how far the kernel reaches from it. */
#ifndef CHECKER_ROW_TABLES_H
#define CHECKER_ROW_TABLES_H

#include "checker/checked_launch.h"

/* Adds to `proofs`, which has those of all accesses that have a root. */
bool row_tables_prove(const CheckedLaunch *run, const Reach *answers, uint8_t *proofs,
                      Error *error);

#endif
