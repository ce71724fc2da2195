/* Counting the sectors and the bank conflicts of one request. */
#include "observe/traffic.h"

/* How many different values the addresses have, once divided by `unit`. */
static uint32_t count_different(const Request *request, uint32_t unit) {
    Address seen[WARP_SIZE], highest = 0;
    uint32_t count = 0;
    EACH_BIT(lane, request->lanes) {
        Address start = request->addresses[lane] & -(Address)unit;
        uint32_t match = start > highest ? 0 : count;
        while (match && seen[match - 1] != start) match--;
        if (!match) seen[count++] = start;
        if (start > highest) highest = start;
    }
    return count;
}

/* A bank gives one word in each pass. Lanes that name the same word share it, unless they update
 * it. A wider access takes whole runs of banks, so its first word stands for it. */
static uint32_t count_passes(const Request *request, Lanes lanes) {
    Lanes in_bank[BANKS] = {0};
    uint32_t passes = 0;
    EACH_BIT(lane, lanes) {
        Address word = request->addresses[lane] / BANK_BYTES;
        Lanes *rivals = &in_bank[word % BANKS];
        bool is_served = false;
        if (request->kind != REQUEST_ATOMIC)
            EACH_BIT(rival, *rivals) is_served |= request->addresses[rival] / BANK_BYTES == word;
        if (!is_served) *rivals |= 1u << lane;
        uint32_t queue = (uint32_t)__builtin_popcount(*rivals);
        if (queue > passes) passes = queue;
    }
    return passes;
}

/* Whether each lane names what the one at `distance` does, or else that one is idle. */
static bool is_paired(const Request *request, unsigned distance) {
    EACH_BIT(lane, request->lanes)
        if (request->lanes >> (lane ^ distance) & 1 &&
            request->addresses[lane] != request->addresses[lane ^ distance])
            return false;
    return true;
}

uint32_t traffic_group(const Request *request) {
    if (request->size <= BANK_BYTES) return WARP_SIZE;
    bool shares = request->kind == REQUEST_READ && !request->is_tile &&
                  (is_paired(request, 1) || is_paired(request, 2));
    return BANKS * BANK_BYTES / request->size << shares;
}

Traffic traffic_of(const Request *request) {
    Traffic traffic = {0};
    if (!request->is_shared) {
        uint32_t bytes = count_different(request, request->size) * request->size;
        return (Traffic){count_different(request, SECTOR_BYTES),
                         (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES};
    }
    uint32_t group = traffic_group(request);
    for (uint32_t first = 0; first < WARP_SIZE; first += group) {
        Lanes lanes = request->lanes & ALL_LANES >> (WARP_SIZE - group) << first;
        traffic.transactions += count_passes(request, lanes);
        traffic.ideal += lanes != 0;
    }
    return traffic;
}
