/* The allocator follows the CUDA driver's, as measured. Small allocations are packed at 512-byte
 * steps into 2 MiB blocks, lowest hole first. A block lives while anything in it does: until then
 * freed bytes keep their values and can be reached, and afterwards it comes back cleared. */
#include "cpu/memory.h"

#include <inttypes.h>
#include <sys/mman.h>

enum { SMALL_STEP = 512 };

bool memory_open(Memory *memory, Address window, Error *error) {
    *memory = (Memory){window, .small.boundary = BACKEND_BLOCK_BYTES};
    memory->pages = calloc(MEMORY_PAGES, sizeof(Region *));
    if (!memory->pages) return error_no_memory(error);
    for (size_t zone = 0; zone < ZONE_COUNT; zone++) {
        if (extents_add(&memory->zones[zone], window + zone * MEMORY_ZONE_BYTES, MEMORY_ZONE_BYTES))
            continue;
        memory_close(memory);
        return error_no_memory(error);
    }
    return true;
}

void memory_close(Memory *memory) {
    for (size_t page = 0; memory->used_bytes && page < MEMORY_PAGES; page++)
        if (memory->pages[page]) memory_unreserve(memory, memory->pages[page]);
    for (size_t zone = 0; zone < ZONE_COUNT; zone++) extents_free(&memory->zones[zone]);
    extents_free(&memory->small);
    VEC_FREE(&memory->mapped);
    free(memory->pages);
}

static Region **page_of(const Memory *memory, Address address) {
    return &memory->pages[(address - memory->window) / MEMORY_PAGE_BYTES];
}

/* The table owns the regions in it. */
static void set_pages(Memory *memory, Address start, size_t size, Region *value) {
    *page_of(memory, start) = value;
    for (size_t offset = MEMORY_PAGE_BYTES; offset < size; offset += MEMORY_PAGE_BYTES)
        *page_of(memory, start + offset) = value;
}

static bool out_of_memory(const Memory *memory, size_t size, Error *error) {
    return error_cuda(error, STATUS_OUT_OF_MEMORY,
                      "cannot allocate %zu bytes: the CPU device's memory is limited to %zu GiB, "
                      "of which %zu bytes are free",
                      size, CPU_MEMORY_BYTES >> 30, CPU_MEMORY_BYTES - memory->used_bytes);
}

static bool back_with_host_memory(Region *region, size_t size, Error *error) {
    region->size = size;
    region->host = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region->host != MAP_FAILED) return true;
    return error_cuda(error, STATUS_OUT_OF_MEMORY,
                      "the host has no room for %zu more bytes of CPU device memory", size);
}

Region *memory_reserve(Memory *memory, Zone zone, size_t size, Error *error) {
    Extents *addresses = &memory->zones[zone];
    if (size > CPU_MEMORY_BYTES - memory->used_bytes || !extents_have_room(addresses, size)) {
        out_of_memory(memory, size, error);
        return NULL;
    }
    Region *region = calloc(1, sizeof *region);
    Extent *extent = region ? extents_take(addresses, size, MEMORY_PAGE_BYTES) : NULL;
    if (!extent) {
        free(region);
        error_no_memory(error);
        return NULL;
    }
    region->start = extent->start;
    /* As on a GPU, the rest of a large allocation's last page can be reached. */
    size_t reachable = zone == ZONE_LARGE ? extent->size : size;
    if (reachable > CPU_MEMORY_BYTES - memory->used_bytes) reachable = size;
    if (!back_with_host_memory(region, reachable, error)) {
        extents_give_back(addresses, extent);
        free(region);
        return NULL;
    }
    set_pages(memory, region->start, region->size, region);
    memory->used_bytes += region->size;
    return region;
}

void memory_unreserve(Memory *memory, Region *region) {
    Extents *addresses = &memory->zones[(region->start - memory->window) / MEMORY_ZONE_BYTES];
    extents_give_back(addresses, extents_find(addresses, region->start));
    set_pages(memory, region->start, region->size, NULL);
    memory->used_bytes -= region->size;
    munmap(region->host, region->size);
    free(region);
}

static void drop_if_whole_block(Memory *memory, Extent *hole) {
    if (hole->size < BACKEND_BLOCK_BYTES) return;
    memory_unreserve(memory, *page_of(memory, hole->start));
    extents_remove(&memory->small, hole);
}

static bool allocate_small(Memory *memory, size_t size, Address *address, Error *error) {
    Region *block = NULL;
    if (!extents_have_room(&memory->small, size)) {
        if (!(block = memory_reserve(memory, ZONE_SMALL, BACKEND_BLOCK_BYTES, error))) return false;
        if (!extents_add(&memory->small, block->start, block->size)) {
            memory_unreserve(memory, block);
            return error_no_memory(error);
        }
    }
    Extent *extent = extents_take(&memory->small, size, SMALL_STEP);
    if (!extent) {
        if (block) drop_if_whole_block(memory, extents_find(&memory->small, block->start));
        return error_no_memory(error);
    }
    *address = extent->start;
    return true;
}

bool memory_obtain(Memory *memory, size_t size, Address *address, Error *error) {
    if (size < BACKEND_BLOCK_BYTES) return allocate_small(memory, size, address, error);
    Region *region = memory_reserve(memory, ZONE_LARGE, size, error);
    if (region) *address = region->start;
    return region != NULL;
}

/* What `memory_obtain` made around `address`, or NULL. */
static Extent *allocation_at(const Memory *memory, Address address) {
    bool small = memory_in_zone(memory, address, ZONE_SMALL);
    Extent *extent = extents_find(small ? &memory->small : &memory->zones[ZONE_LARGE], address);
    return extent && address - extent->start < extent->requested ? extent : NULL;
}

bool memory_release(Memory *memory, Address address, Error *error) {
    Extent *extent = allocation_at(memory, address);
    if (!extent || extent->start != address)
        return error_cuda(error, STATUS_INVALID_VALUE, "no allocation starts at %#" PRIx64,
                          address);
    if (memory_in_zone(memory, address, ZONE_SMALL))
        drop_if_whole_block(memory, extents_give_back(&memory->small, extent));
    else
        memory_unreserve(memory, *page_of(memory, address));
    return true;
}

static size_t mappings_up_to(const Memory *memory, Address address) {
    size_t low = 0;
    for (size_t high = memory->mapped.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (memory->mapped.items[middle].own.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Address end_of(const Region *region) {
    return region->start + region->size;
}

/* After a mapping has come or gone at `index`. */
static void update_furthest(Memory *memory, size_t index) {
    for (Mapping *all = memory->mapped.items; index < memory->mapped.count; index++) {
        bool covered = index && end_of(&all[index - 1].furthest) > end_of(&all[index].own);
        Region furthest = covered ? all[index - 1].furthest : all[index].own;
        if (!memcmp(&furthest, &all[index].furthest, sizeof furthest)) return;
        all[index].furthest = furthest;
    }
}

bool memory_map_region(Memory *memory, Region region, Error *error) {
    size_t index = mappings_up_to(memory, region.start);
    if (!VEC_INSERT(&memory->mapped, index, (Mapping){.own = region}))
        return error_no_memory(error);
    update_furthest(memory, index);
    return true;
}

bool memory_map(Memory *memory, void *host, size_t size, Error *error) {
    return memory_map_region(memory, (Region){(uintptr_t)host, size, .host = host}, error);
}

void memory_mapped_around(const Memory *memory, Address address, const Region **below,
                          const Region **above) {
    size_t count = mappings_up_to(memory, address);
    *below = count ? &memory->mapped.items[count - 1].own : NULL;
    *above = count < memory->mapped.count ? &memory->mapped.items[count].own : NULL;
}

void memory_unmap(Memory *memory, void *host, size_t size) {
    for (size_t index = mappings_up_to(memory, (uintptr_t)host); index-- > 0;) {
        const Region *region = &memory->mapped.items[index].own;
        if (region->host != host || region->size != size) continue;
        VEC_REMOVE(&memory->mapped, index);
        update_furthest(memory, index);
        return;
    }
}

const Region *memory_mapped_region(const Memory *memory, Address address) {
    size_t count = mappings_up_to(memory, address);
    const Region *region = count ? &memory->mapped.items[count - 1].furthest : NULL;
    return region && address < end_of(region) ? region : NULL;
}

bool memory_locate(const Memory *memory, Address address, Address *start, size_t *size) {
    if (memory_in_zone(memory, address, ZONE_SMALL) ||
        memory_in_zone(memory, address, ZONE_LARGE)) {
        const Extent *extent = allocation_at(memory, address);
        if (!extent) return false;
        *start = extent->start;
        *size = extent->requested;
        return true;
    }
    const Region *region = memory_region(memory, address);
    if (!region) return false;
    *start = region->start;
    *size = region->size;
    return true;
}

char *memory_view(const Memory *memory, Address address, size_t size) {
    Address start;
    size_t length;
    if (!memory_locate(memory, address, &start, &length) || size > length - (address - start))
        return NULL;
    const Region *region = memory_region(memory, address);
    return region->host + (address - region->start);
}
