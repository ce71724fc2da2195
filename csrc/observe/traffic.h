/* What one request of a warp costs a GPU: sectors of global memory, or passes through the banks of
 * shared memory. docs/profiles.md gives the rules, and says how they were measured. */
#ifndef OBSERVE_TRAFFIC_H
#define OBSERVE_TRAFFIC_H

#include "cpu/lanes.h"

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4 };

typedef enum { REQUEST_READ, REQUEST_WRITE, REQUEST_ATOMIC } RequestKind;

/* Each lane's address is a multiple of `size`, which is a power of two up to 16. */
typedef struct {
    bool is_shared;
    bool is_tile; /* its lanes name the rows of a matrix */
    RequestKind kind;
    uint32_t size;
    Lanes lanes;
    Address addresses[WARP_SIZE];
} Request;

typedef struct {
    uint8_t transactions, ideal; /* at most one for each lane */
} Traffic;

Traffic traffic_of(const Request *request);

/* How many neighbouring lanes can share a pass through the banks. */
uint32_t traffic_group(const Request *request);

#endif
