/* Another library's array may be a view that skips bytes, such as some columns of a matrix. Those
 * bytes are outside it, as are the ones before and after. rewrite/layout.h has the test. */
#ifndef CHECKER_VIEWS_H
#define CHECKER_VIEWS_H

#include "checker/shadow.h"

/* False if the allocation skips nothing, or if its axes interleave so that it is hard to tell. */
bool views_describe(const Allocation *allocation, CheckView *view);

/* Whether the byte at `address` belongs to an element. */
bool views_hold(const Allocation *allocation, Address address);

/* Marks the skipped bytes as written, in the host's copy of the allocation's cells. */
void views_excuse(const Allocation *allocation, Cells *cells);

#endif
