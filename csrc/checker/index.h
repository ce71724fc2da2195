/* The index by which a twin finds an address in the table with a load or two: see CheckIndex. */
#ifndef CHECKER_INDEX_H
#define CHECKER_INDEX_H

#include "checker/table.h"

typedef struct {
    const Table *table;
    DeviceBlock on_device;
    CheckIndex made;  /* its `buckets` is 0 if there are none */
    uint64_t updates; /* of the table, when it was made */
    bool was_empty;
} Index;

/* Brings it up to date with the table, which must be so itself. */
bool index_update(Index *index, CheckIndex *made, Error *error);

#endif
