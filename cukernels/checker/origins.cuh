// From an address to its origin, and from an origin to the memory that it may reach.
#pragma once

#include "heap.cuh"

// All of a checked kernel's shared memory: static arrays, the dynamic one, then their cells.
extern __shared__ __align__(16) char __pycumem_shared[];

namespace pycumem {

// The memory that an access should stay in.
struct Target {
    CheckDetail detail;
    uint64_t cells; // as in CheckBounds
    uint32_t id;
    bool is_freed, holds_structs, is_boundary, is_view;
    uint16_t number_size, struct_size; // as in CheckObject
    uint32_t taints;                   // in a frame, the distance of its plane of taints; or 0
};

INLINE uint64_t shared_base() {
    return (uint64_t)__pycumem_shared;
}

// The cells of this block's shared memory. A block that leaves them no room has a multiprocessor
// to itself, unless its launch is cooperative.
INLINE uint64_t shared_cells(const CheckLaunch *launch) {
    if (!launch->spill) return shared_base() + launch->header.shared_cells;
    uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, multiprocessor;
    asm("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
    uint32_t slot = launch->spill_count ? multiprocessor % launch->spill_count : block;
    return launch->spill + slot * launch->header.shared_cell_bytes;
}

INLINE uint64_t generic_address(uint64_t address, uint32_t space) {
    if (space == CHECK_LOCAL) return (uint64_t)__cvta_local_to_generic(0) + address;
    if (space != CHECK_SHARED) return address;
    return shared_base() + (address - __cvta_generic_to_shared(__pycumem_shared));
}

INLINE const CheckObject *launch_objects(const CheckLaunch *launch) {
    return (const CheckObject *)(launch + 1);
}

INLINE const CheckObject *object_with(const CheckLaunch *launch, uint32_t id) {
    if (id < launch->object_count) return launch_objects(launch) + id;
    return global<const CheckObject>(launch->table) + (id - launch->object_count);
}

INLINE uint32_t id_of(const CheckLaunch *launch, const CheckObject *object) {
    uint64_t bytes = (uint64_t)object - (uint64_t)launch_objects(launch);
    if (bytes < launch->object_count * sizeof *object) return (uint32_t)bytes / sizeof *object;
    return launch->object_count + (uint32_t)((uint64_t)object - launch->table) / sizeof *object;
}

INLINE uint64_t find_object(const CheckObject *objects, uint32_t count, uint64_t address) {
    if (!count) return CHECK_NO_ORIGIN;
#pragma unroll 1
    for (uint32_t half; (half = count / 2); count -= half)
        if (objects[half].bounds.begin <= address) objects += half;
    return address - objects->bounds.begin < objects->size ? (uint64_t)objects : CHECK_NO_ORIGIN;
}

// Whether any of these bytes, which lie between a view's ends, is one that it skips.
OUTLINE bool skips(const CheckView *view, uint64_t offset, uint32_t size) {
#pragma unroll 1
    for (uint64_t end = offset + size; offset < end;) {
        int64_t room = check_view_room(view, offset);
        if (room <= 0) return true;
        offset += room;
    }
    return false;
}

INLINE bool has_element_at(const CheckObject *object, uint64_t address) {
    uint64_t offset = address - object->bounds.begin;
    return offset < object->size && !object->is_freed &&
           !(object->view && skips(global<const CheckView>(object->view), offset, 1));
}

// Other libraries' arrays are not in the table, since they may overlap. The largest one wins.
INLINE uint64_t find_among_arguments(const CheckLaunch *launch, uint64_t address) {
    const CheckObject *object = launch_objects(launch), *found = nullptr;
#pragma unroll 1
    for (uint32_t left = launch->object_count; left; left--, object++)
        if (has_element_at(object, address) && (!found || object->size > found->size))
            found = object;
    return (uint64_t)found;
}

// Whether a pointer into `found` may as well be one into another array that reaches elsewhere.
INLINE bool is_ambiguous(const CheckLaunch *launch, const CheckObject *found, uint64_t pointer) {
    const CheckObject *other = launch_objects(launch);
    if ((uint64_t)(found - other) >= launch->object_count) return false;
#pragma unroll 1
    for (uint32_t left = launch->object_count; left; left--, other++) {
        if (!has_element_at(other, pointer)) continue;
        uint64_t before = other->bounds.begin - found->bounds.begin;
        bool is_same = !before && other->size == found->size && !other->view == !found->view;
        if (!is_same && (found->view || before > found->size - other->size)) return true;
    }
    return false;
}

// The origin of whatever holds the byte at `address`.
OUTLINE uint64_t find(const CheckThread *thread, uint64_t address) {
    const CheckLaunch *launch = launch_of(thread);
    if (__isShared((void *)address))
        return find_object(launch_objects(launch), launch->shared_count,
                           address - shared_base() + CHECK_SHARED_BASE);
    uint64_t origin =
        find_object(global<const CheckObject>(launch->table), launch->table_count, address);
    if (origin && !global<const CheckObject>(origin)->is_freed) return origin;
#pragma unroll 1
    for (const CheckExtent *extent = thread->extents; extent; extent = extent->next)
        if (address - extent->begin < extent->size)
            return CHECK_TAGGED(CHECK_TAG_EXTENT, (uint64_t)extent);
    const CheckHeap *heap = global<const CheckHeap>(launch->heap);
    if (launch->heap && heap_covers(heap, address)) return find_block(heap, address);
    uint64_t foreign = find_among_arguments(launch, address);
    return foreign ? foreign : origin;
}

INLINE bool is_object(uint64_t origin) {
    return (int64_t)origin >= CHECK_FIRST_OBJECT;
}

INLINE bool is_unsure(uint64_t origin) {
    return origin < CHECK_FIRST_OBJECT || origin >> CHECK_TAG_SHIFT == CHECK_TAG_UNSURE;
}

INLINE uint64_t &reach_slot(const CheckLaunch *launch, uint64_t origin) {
    return global<CheckReport>(launch->header.report)->reaches[CHECK_REACH_SLOT(origin)];
}

INLINE bool is_noted(const CheckLaunch *launch, uint64_t key) {
    return fresh(reach_slot(launch, key)) == key;
}

INLINE void note(const CheckLaunch *launch, uint64_t key) {
    if (is_noted(launch, key)) return;
    open_report(launch)->summary.has_reaches = 1;
    reach_slot(launch, key) = key;
}

// The keys under which a launch notes that it has stored a pointer to just past the end of its
// object, or to anywhere else outside it.
INLINE uint64_t end_key(uint64_t pointer) {
    return CHECK_TAGGED(CHECK_TAG_EXTENT, pointer << 4 >> 4);
}

INLINE uint64_t stray_key(uint64_t pointer) {
    return CHECK_TAGGED(CHECK_TAG_UNSURE, pointer << 4 >> 4);
}

INLINE bool is_dead_block(const CheckLaunch *launch, uint64_t origin) {
    if (origin >> CHECK_TAG_SHIFT != CHECK_TAG_BLOCK) return false;
    const CheckHeap *heap = global<const CheckHeap>(launch->heap);
    return CheckGranule{fresh(granule_at(heap, block_begin(origin)))}.state != CHECK_LIVE;
}

// The origin of a pointer of which only the value is known, and that it was loaded from `source`.
INLINE uint64_t look_up(const CheckThread *thread, uint64_t pointer, uint64_t source) {
    if (pointer < CHECK_NEAR_NULL) return pointer ? CHECK_NO_ORIGIN : CHECK_FROM_NULL;
    const CheckLaunch *launch = launch_of(thread);
    if (is_noted(launch, stray_key(pointer))) return CHECK_NO_ORIGIN;
    uint64_t here = find(thread, pointer);
    if (!here && launch->trusts_unknown && !__isShared((void *)pointer)) return CHECK_NO_ORIGIN;
    if (is_object(here) && is_ambiguous(launch, global<const CheckObject>(here), pointer))
        return CHECK_NO_ORIGIN;
    if (is_object(here) && pointer > global<const CheckBounds>(here)->begin) return here;
    uint64_t before = find(thread, pointer - 1);
    if (!before || before == here) return here;
    if (!here) return before;
    if (is_dead_block(launch, before)) return here;
    if (!is_object(here) || !is_object(before)) return CHECK_NO_ORIGIN;
    uint64_t key = (source / 8 & (((uint64_t)1 << CHECK_SOURCE_BITS) - 1)) + 1;
    uint64_t origin = CHECK_TAGGED(CHECK_TAG_BOUNDARY, key << CHECK_KEY_SHIFT) |
                      id_of(launch, global<const CheckObject>(here));
    bool is_start =
        is_noted(launch, origin) || in_turn((Word *)&reach_slot(launch, origin)) == origin;
    return is_start && !is_noted(launch, end_key(pointer)) ? here : origin;
}

INLINE void aim_at_object(const CheckLaunch *launch, const CheckObject *object, Target &target) {
    target.id = id_of(launch, object);
    target.detail.begin = object->bounds.begin;
    target.detail.size = object->size;
    target.detail.space = object->space;
    target.cells = object->bounds.cells;
    target.is_freed = object->is_freed;
    target.holds_structs = object->holds_structs;
    target.is_view = object->view;
    target.number_size = object->number_size;
    target.struct_size = object->struct_size;
    if (object->space != CHECK_SHARED) return;
    target.detail.begin += shared_base() - CHECK_SHARED_BASE;
    target.cells = shared_cells(launch) - shared_base() / 4;
}

INLINE void note_stored(const CheckLaunch *launch, uint64_t pointer, const CheckObject *object) {
    Target target;
    aim_at_object(launch, object, target);
    uint64_t offset = pointer - target.detail.begin;
    if (offset >= object->size)
        note(launch, offset == object->size ? end_key(pointer) : stray_key(pointer));
}

// An extent that is no longer listed belonged to a function that has returned.
INLINE void aim_at_extent(const CheckThread *thread, const CheckExtent *extent, Target &target) {
    const CheckExtent *listed = thread->extents;
#pragma unroll 1
    while (listed && listed != extent) listed = listed->next;
    target.id = CHECK_ID_EXTENT;
    target.is_freed = !listed;
    target.detail.space = listed ? listed->space : CHECK_LOCAL;
    target.detail.begin = listed ? listed->begin : target.detail.address;
    target.detail.size = listed ? listed->size : 0;
    target.taints = listed ? 8 * listed->taints : 0;
}

// The distance from a word on the stack to the note of its origin, or 0 if its frame keeps none.
INLINE uint32_t origins_plane(const CheckThread *thread, uint64_t word) {
#pragma unroll 1
    for (const CheckExtent *extent = thread->extents; extent; extent = extent->next)
        if (word - extent->begin < extent->size) return word % 8 ? 0 : 8 * extent->origins;
    return 0;
}

INLINE void aim_at_block(const CheckHeap *heap, uint64_t origin, Target &target) {
    uint64_t address = target.detail.address;
    CheckGranule granule = {fresh(granule_at(heap, block_begin(origin)))};
    bool is_known = describes(granule, origin);
    target.id = CHECK_ID_BLOCK;
    target.is_freed = !is_known || granule.state != CHECK_LIVE;
    target.detail.space = CHECK_HEAP;
    target.detail.begin = block_begin(origin);
    target.detail.size = is_known ? granule.size : 0;
    target.detail.block_place = is_known ? granule.place : 0;
    target.cells = (uint64_t)heap_cell(heap, address) - address / 4;
}

// The host does not know the heap's blocks. For an argument that points into the heap, it leaves
// the pointer as the start of an empty object.
INLINE uint64_t find_for(const CheckThread *thread, uint64_t address, uint64_t origin) {
    bool is_argument = check_is_from_argument(origin);
    uint64_t pointer =
        is_argument ? launch_objects(launch_of(thread))[origin - CHECK_FROM_ARGUMENT].bounds.begin
                    : 0;
    uint64_t found = find(thread, address);
    if (!pointer) return found;
    uint64_t own = find(thread, pointer);
    return own >> CHECK_TAG_SHIFT == CHECK_TAG_BLOCK ? own : found;
}

// Leaves CHECK_ID_NOTHING if the origin is unsure and nothing lies at the address.
INLINE Target aim(const CheckThread *thread, uint64_t address, uint64_t origin) {
    const CheckLaunch *launch = launch_of(thread);
    Target target = {{address}, 0, CHECK_ID_NOTHING};
    uint64_t found = is_unsure(origin) ? find_for(thread, address, origin) : origin;
    uint64_t rest = found & (((uint64_t)1 << CHECK_TAG_SHIFT) - 1);
    if (!found)
        target.detail.origin = origin;
    else if (is_object(found))
        aim_at_object(launch, global<const CheckObject>(found), target);
    else if (found >> CHECK_TAG_SHIFT == CHECK_TAG_EXTENT)
        aim_at_extent(thread, (const CheckExtent *)rest, target);
    else if (found >> CHECK_TAG_SHIFT == CHECK_TAG_BLOCK)
        aim_at_block(global<const CheckHeap>(launch->heap), found, target);
    else
        aim_at_object(launch, object_with(launch, found % CHECK_MAX_OBJECTS), target);
    target.is_boundary = origin >> CHECK_TAG_SHIFT == CHECK_TAG_BOUNDARY ||
                         (is_object(origin) && global<const CheckObject>(origin)->is_boundary);
    return target;
}

} // namespace pycumem
