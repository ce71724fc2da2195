/* Blanks: memory that another library has allocated and left unwritten, as torch.empty does.
 *
 * That library writes with kernels of its own, and may lend the memory to code that nobody sees.
 * So a blank is filled with a marker. Before its unwritten bytes are held against anyone, they are
 * compared with that, and if one has changed the whole blank counts as written. This needs no word
 * from the writer, and stays true even if the memory has gone to a new owner meanwhile.
 *
 * A blank is a Shadow. An array that lies in one shares it, for as long as a call takes.
 */
#ifndef CHECKER_BLANKS_H
#define CHECKER_BLANKS_H

#include "checker/scan.h"

typedef struct {
    Scanner *scanner;
    RangeSet all;
} Blanks;

/* Marks the memory, and ends any blank that lay there. */
bool blanks_add(Blanks *blanks, Address start, size_t size, Error *error);
/* Ends those that have a byte between these addresses. */
void blanks_remove(Blanks *blanks, Address from, Address to);

/* The one that holds all of the range, or NULL. */
Shadow *blanks_around(const Blanks *blanks, Range range);

/* If the array lies in a blank, looks whether anything has written it unseen. */
bool blanks_review(Blanks *blanks, Allocation *array, Error *error);

#endif
