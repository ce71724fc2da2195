/* Global memory: which device addresses are valid, where the host keeps their bytes, and the
 * allocator behind cudaMalloc. */
#ifndef CPU_MEMORY_H
#define CPU_MEMORY_H

#include "base/extents.h"
#include "base/vec.h"
#include "cpu/model.h"

/* Each use has addresses of its own, so that none moves another's. */
typedef enum { ZONE_SMALL, ZONE_LARGE, ZONE_VARIABLES, ZONE_CONSTANTS, ZONE_HEAP, ZONE_COUNT } Zone;

#define MEMORY_ZONE_BYTES (2 * CPU_MEMORY_BYTES)
#define MEMORY_PAGE_BYTES BACKEND_BLOCK_BYTES
#define MEMORY_PAGES (ZONE_COUNT * MEMORY_ZONE_BYTES / MEMORY_PAGE_BYTES)

/* Valid addresses whose bytes lie together on the host. */
typedef struct {
    Address start;
    size_t size;
    char *host;
    bool *fetched; /* in a mirror, for each of its pages; else NULL */
} Region;

/* Host memory that kernels may reach. Mappings may overlap, and are ordered by their starts. */
typedef struct {
    Region own;
    Region furthest; /* of this and the earlier ones, that which ends last */
} Mapping;

typedef struct {
    Address window; /* where its zones start */
    Region **pages; /* the region that starts in or covers each page of the global window */
    Extents zones[ZONE_COUNT];
    Extents small; /* the allocations and holes inside the blocks of ZONE_SMALL */
    size_t used_bytes;
    VEC(Mapping) mapped;
} Memory;

bool memory_open(Memory *memory, Address window, Error *error);
void memory_close(Memory *memory);

/* A cleared region of exactly `size` bytes (not 0), which the host commits as it is touched. */
Region *memory_reserve(Memory *memory, Zone zone, size_t size, Error *error);
void memory_unreserve(Memory *memory, Region *region);

/* These work as the backend's operations of the same names; the first is its `allocate`. */
bool memory_obtain(Memory *memory, size_t size, Address *address, Error *error);
bool memory_release(Memory *memory, Address address, Error *error);
bool memory_map(Memory *memory, void *host, size_t size, Error *error);
void memory_unmap(Memory *memory, void *host, size_t size);
bool memory_locate(const Memory *memory, Address address, Address *start, size_t *size);

/* Maps a region whose addresses need not be the host's. */
bool memory_map_region(Memory *memory, Region region, Error *error);
/* The mappings that start nearest to `address`: at or below it, and above. NULL for none. */
void memory_mapped_around(const Memory *memory, Address address, const Region **below,
                          const Region **above);

/* The host's pointer to a range that lies inside one allocation, else NULL. */
char *memory_view(const Memory *memory, Address address, size_t size);

/* Of the mapped ranges around `address`, the one that reaches furthest, or NULL. */
const Region *memory_mapped_region(const Memory *memory, Address address);

static inline bool memory_in_zone(const Memory *memory, Address address, Zone zone) {
    return (address - memory->window) / MEMORY_ZONE_BYTES == zone;
}

/* The region around `address`, or NULL. Kernels may touch all of it, allocated or not. */
static inline const Region *memory_region(const Memory *memory, Address address) {
    uint64_t page = (address - memory->window) / MEMORY_PAGE_BYTES;
    if (page >= MEMORY_PAGES) return memory_mapped_region(memory, address);
    const Region *region = memory->pages[page];
    return region && address - region->start < region->size ? region : NULL;
}

#endif
