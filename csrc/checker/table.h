/* The table in which the device looks up an address: a CheckObject for every allocation, live or
 * lately freed. */
#ifndef CHECKER_TABLE_H
#define CHECKER_TABLE_H

#include "checker/shadow.h"

typedef struct {
    Shadows *shadows;
    VEC(CheckObject) objects;  /* by address */
    VEC(CheckObject) fresh;    /* those that are being made again */
    DeviceBlock on_device;     /* the copy of `objects` that kernels read */
    bool is_closed;            /* its bounds send every access to the runtime, for a trace */
    VEC(Allocation *) foreign; /* other libraries' arrays may overlap, and so are kept apart */
    bool has_united;  /* table_unite_foreign has been called, so new arrays may have to share */
    uint64_t updates; /* of `on_device`, so far */
} Table;

bool table_add_foreign(Table *table, Allocation *allocation, Error *error);
void table_remove_foreign(Table *table, const Allocation *allocation);
/* Gives the array, and all that overlap it, one shadow. */
bool table_unite_foreign(Table *table, Allocation *allocation, Error *error);
/* The live allocation at `address`. Of several foreign ones, the largest. */
Allocation *table_allocation_at(const Table *table, Address address);
/* Whether a pointer into that one may as well be into another that reaches elsewhere. */
bool table_is_ambiguous(const Table *table, const Allocation *found, Address pointer);

/* Brings the device's copy up to date. */
bool table_update(Table *table, bool is_closed, Error *error);
/* After that: the object that holds an address, or NULL. The one after `last` is tried first. */
const CheckObject *table_object_at(const Table *table, Address address, const CheckObject *last);
/* Fills in all of `object` but its origin. A span with no allocation is another library's. */
bool table_describe(Table *table, Span span, bool is_closed, CheckObject *object, Error *error);
void table_free(Table *table);

#endif
