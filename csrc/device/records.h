/* The ledger as JSON, one object a line. Messages and pictures are made from these plain records,
 * whether they reach Python through the extension or through a pipe from a whole program. */
#ifndef DEVICE_RECORDS_H
#define DEVICE_RECORDS_H

#include "device/ledger.h"

/* Each appends `, "key": value`. A NULL string is null, and so is a number that is not `known`. */
void records_string(Text *json, const char *key, const char *value);
void records_slice(Text *json, const char *key, const char *start, size_t length);
void records_number(Text *json, const char *key, bool known, int64_t value);
void records_triple(Text *json, const char *key, bool known, Dim3 value);

/* The remembered events from number `first` on. */
void records_history(Text *json, const Ledger *ledger, uint64_t first);

/* Live buffers and the freed holes among them, in no order. */
void records_memory_map(Text *json, const Ledger *ledger);

#endif
