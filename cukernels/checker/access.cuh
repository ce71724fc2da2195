// The exact judgement of one access. Checked code comes here when its own fast test fails.
#pragma once

#include "taints.cuh"

namespace pycumem {

constexpr int ADDRESS_BITS = 48;

INLINE bool holds(uint64_t begin, uint64_t size, uint64_t address, uint32_t bytes) {
    return bytes <= size && address - begin <= size - bytes;
}

// Every thread comes here at once, so nothing is stored that is there already.
INLINE void note_reached(const CheckLaunch *launch, uint64_t origin) {
    if (is_object(origin)) {
        CheckObject *object = global<CheckObject>(origin);
        if (object->is_unreached) object->is_unreached = false;
        if (!object->bounds.end && !object->is_freed && !object->view && !launch->trace &&
            object->space == CHECK_GLOBAL)
            object->bounds.end = object->bounds.begin + object->size;
    } else {
        note(launch, origin);
    }
}

// A pointer on a boundary may reach either object, and the host settles which was meant: see
// csrc/checker/boundary.h.
INLINE void cross_boundary(const CheckThread *thread, uint64_t origin, uint32_t place,
                           Target &target) {
    const CheckLaunch *launch = launch_of(thread);
    if (target.detail.address - target.detail.begin < target.detail.size)
        return note_reached(launch, origin);
    uint64_t found = find(thread, target.detail.begin - 1);
    const CheckObject *before = global<const CheckObject>(found);
    if (!is_object(found) || !holds(target.detail.begin - before->size, before->size,
                                    target.detail.address, CheckAccess{target.detail.access}.size))
        return;
    if (is_object(origin) || !is_noted(launch, end_key(target.detail.begin))) {
        target.detail.origin = origin;
        CheckDetail detail = target.detail;
        record(thread, CHECK_BEHIND, place, target.id, &detail);
    }
    aim_at_object(launch, before, target);
}

INLINE uint32_t fault_in_nothing(CheckDetail &detail) {
    void *pointer = (void *)detail.address;
    if (detail.address + CHECK_NEAR_NULL < 2 * CHECK_NEAR_NULL) return CHECK_NULL;
    if (detail.origin == CHECK_FROM_NULL || detail.origin == CHECK_FROM_FULL_HEAP)
        return CHECK_NULL;
    if (!__isShared(pointer) && !__isLocal(pointer)) return CHECK_WILD;
    detail.space = __isShared(pointer) ? CHECK_SHARED : CHECK_LOCAL;
    return CHECK_OUTSIDE;
}

INLINE bool can_reach(CheckAccess access, uint32_t space) {
    if (space == CHECK_CONSTANT && access.mode != CHECK_READ) return false;
    if (space == CHECK_LOCAL && access.mode == CHECK_ATOMIC) return false;
    if (access.space == CHECK_GENERIC_SHARED) return space == CHECK_SHARED;
    if (access.space == CHECK_GENERIC_PUBLIC)
        return space != CHECK_LOCAL && space != CHECK_CONSTANT;
    if (access.space == CHECK_GENERIC || access.space == space) return true;
    return access.space == CHECK_GLOBAL && (space == CHECK_HEAP || space == CHECK_CONSTANT);
}

// An address that no memory can have is never trusted, nor an argument that the host found wild.
INLINE bool is_trusted(const CheckLaunch *launch, const CheckDetail &detail) {
    bool is_argument = check_is_from_argument(detail.origin);
    if (!launch->trusts_unknown || is_argument || detail.address >> ADDRESS_BITS) return false;
    uint16_t &has_trusted = open_report(launch)->summary.has_trusted;
    if (!fresh(has_trusted)) has_trusted = true;
    return true;
}

// 0 for an access that may go ahead.
INLINE uint32_t fault_in(const CheckLaunch *launch, Target &target, CheckAccess access) {
    CheckDetail &detail = target.detail;
    if (target.id == CHECK_ID_NOTHING) {
        uint32_t fault = fault_in_nothing(detail);
        return fault == CHECK_WILD && is_trusted(launch, detail) ? 0 : fault;
    }
    if (target.is_freed) return CHECK_FREED;
    if (!holds(detail.begin, detail.size, detail.address, access.size)) return CHECK_OUTSIDE;
    if (target.is_view && skips(global<const CheckView>(object_with(launch, target.id)->view),
                                detail.address - detail.begin, access.size))
        return CHECK_OUTSIDE;
    if (detail.address & (access.size - 1)) return CHECK_MISALIGNED;
    return can_reach(access, detail.space) ? 0 : CHECK_WRONG_SPACE;
}

// The compiler loads a small field of a struct together with the padding behind it. So where the
// layout is unknown, an element that is partly written may be complete.
INLINE uint32_t possible_padding(CheckAccess access, uint32_t written) {
    uint32_t elements = 0, bytes = (1u << access.element_size) - 1;
#pragma unroll 1
    for (uint32_t at = 0; at < access.size; at += access.element_size)
        if (written >> at & bytes) elements |= bytes << at;
    return elements;
}

// Of a load's `missing` bytes, those that nothing excuses.
INLINE uint32_t unexcused(const Target &target, CheckAccess access, uint32_t missing) {
    bool is_untyped = target.detail.space == CHECK_SHARED || target.detail.space == CHECK_HEAP;
    if (access.is_ahead && target.detail.space == CHECK_SHARED) return 0;
    if (!target.holds_structs && !target.struct_size && !(is_untyped && access.is_struct))
        return missing;
    return missing & ~possible_padding(access, written_from(target.cells, target.detail.address));
}

// Narrows the access to the elements from its first missing byte to its last.
INLINE void record_unwritten(const CheckThread *thread, uint32_t place, const Target &target,
                             uint32_t missing) {
    CheckDetail detail = target.detail;
    CheckAccess access = {detail.access};
    uint32_t step = access.element_size, first = (__ffs(missing) - 1) & -step;
    access.size = ((31 - __clz(missing)) & -step) + step - first;
    detail.address += first;
    detail.access = access.bits();
    record(thread, CHECK_UNWRITTEN, place, target.id, &detail);
}

// Takes the deferred elements out of `missing`, and gives their part of the verdict.
INLINE uint32_t defer(CheckAccess access, uint32_t &missing) {
    uint32_t elements = 0, bytes = (1u << access.element_size) - 1;
#pragma unroll 1
    for (uint32_t element = 0; element < CHECK_MAX_ELEMENTS;
         element++, bytes <<= access.element_size) {
        if (!(access.deferred >> element & 1) || !(missing & bytes)) continue;
        elements |= 1 << element;
        missing &= ~bytes;
    }
    return elements;
}

INLINE void trace(const CheckLaunch *launch, const Target &target, uint32_t place, bool is_valid) {
    uint32_t space = target.detail.space;
    if (target.id == CHECK_ID_NOTHING || (space != CHECK_GLOBAL && space != CHECK_HEAP)) return;
    uint64_t index = add_to(open_report(launch)->summary.traced, 1);
    if (index >= launch->trace_capacity) return;
    global<CheckTraced>(launch->trace)[index] = {
        thread_in_grid(), target.detail.address, target.detail.access, place, target.id, is_valid};
}

// An atomic on a word that is meant for a byte or two of it is judged as an access to those.
INLINE void narrow_to_subword(const CheckThread *thread, uint64_t &address, CheckAccess &access) {
    CheckSubword subword = thread->subword;
    uint32_t offset = subword.address - (uint32_t)address;
    if (!subword.size || offset >= access.size || subword.size >= access.size) return;
    address += offset;
    access.size = access.element_size = subword.size;
    access.needed = subword.is_read ? (1u << subword.size) - 1 : 0;
    access.deferred = 0;
}

// Gives the deferred elements that are unwritten. One that was deferred comes again with no site,
// and what has been written since then does not count.
template <bool HasTaints>
INLINE uint32_t check_written(CheckThread *thread, const Target &target, CheckAccess access,
                              uint32_t place) {
    uint32_t missing = access.needed, deferred = 0;
    if (access.site) missing &= ~written_from(target.cells, target.detail.address);
    if (missing && access.site && access.mode == CHECK_ATOMIC && // a lower block's may come first
        in_turn(four_cells(target.cells, target.detail.address)))
        missing &= ~written_from(target.cells, target.detail.address);
    if (HasTaints && missing && access.tainted)
        missing = taint_load(thread, target, access, place, missing);
    if (missing && access.site && access.mode == CHECK_READ)
        missing = unexcused(target, access, missing);
    if (missing && access.deferred) deferred = defer(access, missing);
    if (missing) record_unwritten(thread, place, target, missing);
    return deferred;
}

// As csrc/rewrite/tracks.c does for the fast path.
INLINE void leave_tracks(const CheckLaunch *launch, const Target &target, CheckAccess access) {
    if (target.id >= CHECK_ID_EXTENT) return;
    const CheckTracks &tracks = object_with(launch, target.id)->tracks;
    uint64_t address = target.detail.address;
    uint32_t bytes = CHECK_TRACKED_BYTES(access);
    if (!tracks.flags || !bytes) return;
    *global<uint8_t>(tracks.flags + address / CHECK_PATCH_BYTES) = 1;
    atomicOr(four_cells(tracks.cells[access.mode != CHECK_READ], address),
             spread_over_cells(bytes, address) << access.is_strong * CHECK_STRONG_SHIFT);
}

template <bool HasTaints>
INLINE uint32_t judge(CheckThread *thread, uint64_t address, uint64_t origin, CheckAccess access,
                      uint32_t place) {
    if (access.is_subword) narrow_to_subword(thread, address, access);
    if (HasTaints && access.tainted && access.mode == CHECK_READ)
        clear_words((uint64_t)thread->element_taints, (uint64_t)thread->passed_taints);
    Target target = aim(thread, generic_address(address, access.space), origin);
    target.detail.access = access.bits();
    if (target.is_boundary) cross_boundary(thread, origin, place, target);
    uint32_t fault = fault_in(launch_of(thread), target, access), verdict = CHECK_VERDICT_VALID;
    if (launch_of(thread)->trace && access.site) trace(launch_of(thread), target, place, !fault);
    if (fault) {
        CheckDetail detail = target.detail;
        record(thread, fault, place, target.id, &detail);
        count_fault(thread);
        return 0;
    }
    if (launch_of(thread)->leaves_tracks && access.site)
        leave_tracks(launch_of(thread), target, access);
    if (target.cells && access.needed)
        verdict |= check_written<HasTaints>(thread, target, access, place);
    if (target.cells && access.mode != CHECK_READ)
        mark_written(target.cells, target.detail.address, access.size);
    if (!HasTaints || !thread->has_taint) return verdict;
    if (target.taints)
        move_in_frame(thread, target, access, place);
    else if (access.tainted && access.mode == CHECK_WRITE && target.id != CHECK_ID_EXTENT)
        taint_store(thread, target, access, place);
    return verdict;
}

} // namespace pycumem
