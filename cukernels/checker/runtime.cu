// What checked code calls. csrc/rewrite/ copies the functions that a kernel needs into its module,
// so nothing here may be a variable: all state hangs off the calling thread's CheckThread.
//
// A `place` numbers the user's source lines within the kernel, from 1.
#include "compound.cuh"
#include "print.cuh"
#include "textures.cuh"

#define ENTRY extern "C" OUTLINE

using namespace pycumem;

// Gives 0 for an access that must be skipped. `address` is in the space that the access names.
ENTRY uint32_t __pycumem_access(CheckThread *thread, uint64_t address, uint64_t origin,
                                uint64_t access, uint32_t place) {
    return judge<false>(thread, address, origin, CheckAccess{access}, place);
}

// The same in a twin that has taints.
ENTRY uint32_t __pycumem_carry(CheckThread *thread, uint64_t address, uint64_t origin,
                               uint64_t access, uint32_t place) {
    return judge<true>(thread, address, origin, CheckAccess{access}, place);
}

ENTRY void __pycumem_tile(CheckThread *, uint64_t share, uint32_t valid, uint64_t facts,
                          uint8_t *fragment) {
    CheckTile tile = {facts};
    move_tile(generic_address(share, tile.space), valid, tile, fragment);
}

// Judges the source of an asynchronous copy, which is aligned for its whole size but reads only
// `size` bytes. The verdict says which of those it carries along unwritten.
ENTRY uint32_t __pycumem_source(CheckThread *thread, uint64_t address, uint64_t origin,
                                uint64_t facts, uint32_t size, uint32_t place) {
    CheckAccess access = {facts};
    if (size < access.size && address % access.size == 0) access.size = size;
    access.needed = (1u << access.size) - 1;
    Target target = aim(thread, address, origin);
    uint32_t carried = target.cells && !fault_in(launch_of(thread), target, access)
                           ? carried_bytes(target, access)
                           : 0;
    access.needed &= ~carried;
    uint32_t verdict = __pycumem_access(thread, address, origin, access.bits(), place);
    return verdict ? verdict | carried << CHECK_VERDICT_CARRIED_SHIFT : 0;
}

// Judges where such a copy writes, given the verdict on its source.
ENTRY uint32_t __pycumem_target(CheckThread *thread, uint64_t address, uint64_t origin,
                                uint64_t facts, uint32_t source, uint32_t place) {
    uint32_t verdict = __pycumem_access(thread, address, origin, facts, place);
    uint32_t carried = source >> CHECK_VERDICT_CARRIED_SHIFT;
    if (verdict && carried)
        mark_carried(shared_cells(launch_of(thread)) - shared_base() / 4,
                     generic_address(address, CHECK_SHARED), carried);
    return verdict;
}

// A thread cannot go on without its barrier, and would wait for ever at one that holds junk.
ENTRY uint32_t __pycumem_mbarrier(CheckThread *thread, uint64_t address, uint64_t origin,
                                  uint64_t facts, uint32_t place) {
    CheckAccess access = {facts};
    Target target = aim(thread, generic_address(address, access.space), origin);
    bool is_usable = !fault_in(launch_of(thread), target, access) &&
                     !(access.needed & ~written_from(target.cells, target.detail.address));
    uint32_t verdict = __pycumem_access(thread, address, origin, facts, place);
    if (!is_usable) end_thread(thread);
    return verdict;
}

// Gives 0 for an instruction on a texture or a surface that must be skipped.
ENTRY uint32_t __pycumem_texture(CheckThread *thread, uint64_t handle, uint32_t x, uint32_t y,
                                 uint32_t z, uint64_t fetch, uint64_t access, uint32_t place) {
    return judge_visit({thread, nullptr, {x, y, z}, {fetch}, {access}, place}, handle);
}

ENTRY uint64_t __pycumem_blend(CheckThread *, uint64_t old, uint64_t brought, uint32_t map,
                               uint32_t kept) {
    return blend(old, brought, map, kept);
}

// A value with this taint is computed with.
ENTRY void __pycumem_use(CheckThread *thread, uint64_t taint, uint32_t place) {
    use_taint(thread, taint, place);
}

ENTRY void __pycumem_clear(CheckThread *, uint64_t taints, uint32_t bytes) {
    clear_words(taints, taints + bytes);
}

// Judges an access to an extent that the rewrite knows.
ENTRY uint32_t __pycumem_extent(CheckThread *thread, uint64_t address, uint64_t begin,
                                uint64_t size, uint32_t space, uint64_t access, uint32_t place) {
    uint32_t bytes = CheckAccess{access}.size;
    bool is_inside = holds(begin, size, address, bytes);
    if (is_inside && !(address & (bytes - 1))) return CHECK_VERDICT_VALID;
    CheckDetail detail = {address, begin, size, CHECK_NO_ORIGIN, access, 0, space};
    record(thread, is_inside ? CHECK_MISALIGNED : CHECK_OUTSIDE, place, CHECK_ID_EXTENT, &detail);
    count_fault(thread);
    return 0;
}

ENTRY uint64_t __pycumem_origin(CheckThread *thread, uint64_t pointer, uint64_t source) {
    return look_up(thread, pointer, source);
}

// `origin` is an object, and `pointer` is about to be stored.
ENTRY void __pycumem_stored(CheckThread *thread, uint64_t pointer, uint64_t origin) {
    note_stored(launch_of(thread), pointer, global<const CheckObject>(origin));
}

// A pointer is about to be stored in a word on the stack, and later is loaded from there.
ENTRY void __pycumem_keep(CheckThread *thread, uint64_t word, uint64_t pointer, uint64_t origin) {
    uint32_t plane = origins_plane(thread, word);
    if (!plane) return;
    *(uint64_t *)(word + plane) = origin;
    *(uint64_t *)(word + 2 * plane) = pointer;
}

ENTRY uint64_t __pycumem_recall(CheckThread *thread, uint64_t word, uint64_t pointer) {
    uint32_t plane = origins_plane(thread, word);
    bool is_noted = plane && *(const uint64_t *)(word + 2 * plane) == pointer;
    return is_noted ? *(const uint64_t *)(word + plane) : (uint64_t)CHECK_NO_ORIGIN;
}

// The stand-ins for the system's functions take its arguments, then those that the rewrite adds
// to every call.
ENTRY void *__pycumem_malloc(uint64_t size, CheckThread *thread, uint32_t place) {
    const CheckLaunch *launch = launch_of(thread);
    CheckHeap *heap = global<CheckHeap>(launch->heap);
    note_demand(thread, heap, heap_cost(size));
    void *block = malloc(max(size, (uint64_t)CHECK_GRANULE));
    thread->heap_denied = block ? 0 : heap_cost(size);
    thread->passed[0] = block
                            ? enter_block(heap, (uint64_t)block, size, launch->first_place + place)
                            : (uint64_t)CHECK_FROM_FULL_HEAP;
    if (!block) record_plain(thread, CHECK_HEAP_FULL, place, size, CHECK_HEAP);
    return block;
}

ENTRY void __pycumem_free(uint64_t pointer, CheckThread *thread, uint32_t place) {
    if (!pointer) {
        thread->heap_slack += thread->heap_denied;
        thread->heap_denied = 0;
        return;
    }
    const CheckLaunch *launch = launch_of(thread);
    uint64_t origin = thread->passed[0];
    if (origin >> CHECK_TAG_SHIFT != CHECK_TAG_BLOCK) origin = find(thread, pointer);
    bool is_start = origin >> CHECK_TAG_SHIFT == CHECK_TAG_BLOCK && block_begin(origin) == pointer;
    const CheckHeap *heap = global<CheckHeap>(launch->heap);
    if (is_start && retire_block(heap, origin, launch->first_place + place)) {
        thread->heap_slack += heap_cost(CheckGranule{granule_at(heap, pointer)}.size);
        __threadfence(); // our cells must not land on those of the block's next owner
        return free((void *)pointer);
    }
    Target target = aim(thread, pointer, origin);
    record(thread, is_start ? CHECK_DOUBLE_FREE : CHECK_BAD_FREE, place, target.id, &target.detail);
    count_fault(thread);
}

ENTRY int __pycumem_vprintf(const char *format, const char *arguments, CheckThread *thread,
                            uint32_t place) {
    return print(thread, format, arguments, place);
}

// Records a fault that the thread cannot go on from.
ENTRY void __pycumem_stop(CheckThread *thread, uint32_t fault, uint64_t address, uint32_t place) {
    record_plain(thread, fault, place, address, CHECK_GENERIC);
    end_thread(thread);
}

ENTRY void __pycumem___assertfail(uint64_t expression, uint64_t, uint32_t, uint64_t, uint64_t,
                                  CheckThread *thread, uint32_t place) {
    __pycumem_stop(thread, CHECK_ASSERTION, expression, place);
}

// Where the stack's size is not known beforehand, this comes at the start of each function, with
// what it adds to the depth, and before each alloca. A GPU runs out of stack, the CPU out of depth.
ENTRY void __pycumem_descend(CheckThread *thread, uint32_t levels, uint64_t bytes, uint32_t place) {
    const CheckLaunch *launch = launch_of(thread);
    volatile char here = 0;
    uint64_t used = llabs((int64_t)((uint64_t)thread - (uint64_t)&here));
    thread->depth += levels;
    uint64_t depth = launch->counts_bytes ? max(bytes, thread->depth + bytes) : thread->depth;
    if (depth > launch->max_depth) __pycumem_stop(thread, CHECK_STACK_FULL, depth, place);
    if (max(bytes, used + bytes) > launch->stack_bytes)
        __pycumem_stop(thread, CHECK_STACK_FULL, bytes ? used + bytes : depth, place);
}

// A loop has waited long for other threads. If any has been ended, the wait may be for ever.
ENTRY void __pycumem_waiting(CheckThread *thread, uint32_t) {
    if (fresh(global<CheckReport>(launch_of(thread)->header.report)->summary.ended))
        end_thread(thread);
}
