// Judging an instruction that goes through a texture or a surface: see rewrite/texture_layout.h.
#pragma once

#include "access.cuh"
#include "rewrite/texture_layout.h"

namespace pycumem {

// Null for a handle that the host does not know.
INLINE CheckTexture *find_texture(const CheckLaunch *launch, uint64_t handle, bool is_surface) {
#pragma unroll 1
    for (uint32_t number = handle;; number++) {
        CheckTexture *slot =
            global<CheckTexture>(launch->textures) + (number & launch->texture_mask);
        if (!slot->handle) return nullptr;
        if (slot->handle == handle && slot->is_surface == is_surface) return slot;
    }
}

// One instruction of one thread.
struct Visit {
    CheckThread *thread;
    CheckTexture *texture;
    uint32_t at[3]; // x, y, and z or the layer: floats or integers
    CheckFetch fetch;
    CheckAccess access;
    uint32_t place;
};

INLINE CheckDetail detail_at(const Visit &visit, uint64_t address) {
    const CheckTexture *texture = visit.texture;
    return {address, texture->begin, texture->size, CHECK_NO_ORIGIN, visit.access.bits(),
            0,       CHECK_GLOBAL};
}

INLINE void record_visit(const Visit &visit, uint32_t fault, CheckDetail detail) {
    uint32_t number = visit.texture - global<CheckTexture>(launch_of(visit.thread)->textures);
    record(visit.thread, fault, visit.place, CHECK_ID_TEXTURE + number, &detail);
}

// Gives the verdict for an invalid instruction.
INLINE uint32_t refuse(const Visit &visit, uint32_t fault, CheckDetail detail) {
    record_visit(visit, fault, detail);
    count_fault(visit.thread);
    return 0;
}

INLINE uint64_t texel_address(const CheckTexture *texture, int64_t x_bytes, int64_t y, int64_t z) {
    return texture->start + (z * texture->sides[1] + y) * texture->pitch + x_bytes;
}

// A texel counts as written if any of it is, since a program may leave a channel unused.
INLINE bool is_blank(const Visit &visit, uint64_t address) {
    uint64_t cells = visit.texture->cells;
    return cells && visit.access.needed &&
           !is_any_written(cells, address, address + visit.access.size);
}

// An access that is wider than a texel is aligned within its row, but the row need not be.
INLINE void mark_bytes(uint64_t cells, uint64_t address, uint32_t size) {
    if (address & (size - 1))
        mark_range(cells, address, size);
    else
        mark_written(cells, address, size);
}

INLINE void leave_texel_tracks(const Visit &visit, uint64_t address) {
    const CheckTracks &tracks = visit.texture->tracks;
    bool writes = visit.access.mode != CHECK_READ;
    if (!tracks.flags || !(writes || visit.access.needed)) return;
    *global<uint8_t>(tracks.flags + address / CHECK_PATCH_BYTES) = 1;
    *global<uint8_t>(tracks.flags + (address + visit.access.size - 1) / CHECK_PATCH_BYTES) = 1;
    mark_bytes(tracks.cells[writes], address, visit.access.size);
}

INLINE int clamp_to(int value, int last) {
    return max(0, min(value, last));
}

// A surface's x counts bytes, and the whole access must lie within the row.
INLINE uint32_t judge_surface(const Visit &visit) {
    const CheckTexture *surface = visit.texture;
    int size = visit.access.size, x = visit.at[0], y = visit.at[1], z = visit.at[2];
    int last_x = (int)surface->pitch - size, last_y = surface->sides[1] - 1,
        last_z = surface->sides[2] - 1;
    bool is_inside = x >= 0 && x <= last_x && y == clamp_to(y, last_y) && z == clamp_to(z, last_z);
    bool is_misaligned = x & (size - 1);
    if (is_misaligned || (!is_inside && visit.fetch.edge == CHECK_SURFACE_TRAP)) {
        CheckDetail detail = detail_at(visit, texel_address(surface, x, y, z));
        detail.block_place = x;
        detail.size = CHECK_SURFACE_ROW(y, z);
        return refuse(visit, is_misaligned ? CHECK_MISALIGNED : CHECK_OUTSIDE, detail);
    }
    if (!is_inside && (visit.fetch.edge != CHECK_SURFACE_CLAMP || last_x < 0))
        return CHECK_VERDICT_VALID;
    if (z < 0 && visit.fetch.geometry & CHECK_LAYERED) z = last_z; // a layer has no sign
    uint64_t address = texel_address(surface, clamp_to(x, last_x) & -size, clamp_to(y, last_y),
                                     clamp_to(z, last_z));
    if (is_blank(visit, address)) record_visit(visit, CHECK_UNWRITTEN, detail_at(visit, address));
    if (surface->cells && visit.access.mode != CHECK_READ)
        mark_bytes(surface->cells, address, size);
    leave_texel_tracks(visit, address);
    return CHECK_VERDICT_VALID;
}

// Coordinates beyond this have too few bits to say which texel they mean.
constexpr float MAX_COORDINATE = 1 << 22;

// The texel at `shift` above or below a coordinate, or -1 for none: the border, or one that cannot
// be told. A device rounds a normalized coordinate in its own way. So with no shift the two are the
// texels that it may take, and with one they stay closer to the coordinate than it would.
INLINE int index_on(const Visit &visit, uint32_t axis, bool is_higher, float shift) {
    const CheckTexture *texture = visit.texture;
    int side = texture->sides[axis], index = visit.at[axis];
    if (axis == 2 && visit.fetch.geometry & CHECK_LAYERED)
        return (uint32_t)index < side ? index : -1;
    if (axis >= (visit.fetch.geometry & CHECK_AXES)) return 0;
    if (visit.fetch.has_whole_coordinates) return (uint32_t)index < side ? index : -1;
    uint32_t edge = texture->edges[axis];
    bool clamps = edge == CHECK_CLAMP;
    float at = __int_as_float(index) * (texture->is_normalized ? side : 1);
    if (clamps && fabsf(at) > side + 1) return at < 0 ? 0 : side - 1;
    float doubt = texture->is_normalized ? 1.0f / 64 + (fabsf(at) + side) / (1 << 20) : 0;
    if (!(fabsf(at) < MAX_COORDINATE) || doubt > 0.25f) return -1;
    shift = fabsf(shift - doubt);
    index = __float2int_rd(is_higher ? at + shift : at - shift);
    if ((uint32_t)index < side) return index;
    if (edge == CHECK_BORDER) return -1;
    if (clamps) return clamp_to(index, side - 1);
    int period = edge == CHECK_MIRROR ? 2 * side : side;
    index = (index % period + period) % period;
    return index < side ? index : period - 1 - index;
}

// `corner` has a bit for each axis. 0 if there is no such texel.
OUTLINE uint64_t texel_near(const Visit &visit, uint32_t corner, float shift = 0) {
    const CheckTexture *texture = visit.texture;
    if (visit.fetch.is_vague || !texture->geometry || visit.fetch.geometry != texture->geometry ||
        visit.fetch.has_whole_coordinates != texture->is_buffer)
        return 0;
    int x = index_on(visit, 0, corner & 1, shift), y = index_on(visit, 1, corner & 2, shift),
        z = index_on(visit, 2, corner & 4, shift);
    return (x | y | z) < 0 ? 0 : texel_address(texture, (int64_t)x * texture->texel_bytes, y, z);
}

INLINE bool is_beyond(const Visit &visit, uint64_t address) {
    return address && !holds(visit.texture->begin, visit.texture->size, address, visit.access.size);
}

// A texel that the fetch is sure to take from beyond the allocation, or 0. Only 1D and 2D textures
// can overhang. A filter takes all within half a texel, but for those whose weight rounds to 0.
INLINE uint64_t texel_beyond(const Visit &visit) {
    bool filters = visit.texture->filters;
    uint64_t address = 0;
#pragma unroll 1
    for (uint32_t corner = 0; corner < 4; corner++) {
        address = texel_near(visit, corner, filters ? 0.5f - 1.0f / 256 : 0);
        if (is_beyond(visit, address) == filters) return filters ? address : 0;
    }
    return filters ? 0 : address;
}

// Whatever the filter, the nearest texel has a part in the result.
INLINE uint32_t judge_fetch(const Visit &visit) {
    const CheckTexture *texture = visit.texture;
    if (uint64_t beyond = texture->overhangs ? texel_beyond(visit) : 0)
        return refuse(visit, CHECK_OUTSIDE, detail_at(visit, beyond));
    uint64_t address = texel_near(visit, 7);
    if (!address || is_beyond(visit, address)) return CHECK_VERDICT_VALID;
    if (texture->tracks.flags && address == texel_near(visit, 0))
        leave_texel_tracks(visit, address);
#pragma unroll 1
    for (uint32_t corner = 0; corner < (texture->is_normalized ? 8 : 1); corner++) {
        uint64_t candidate = texel_near(visit, corner);
        if (!candidate || is_beyond(visit, candidate) || !is_blank(visit, candidate))
            return CHECK_VERDICT_VALID;
    }
    record_visit(visit, CHECK_UNWRITTEN, detail_at(visit, address));
    return CHECK_VERDICT_VALID;
}

INLINE uint32_t judge_visit(Visit visit, uint64_t handle) {
    CheckTexture *texture = visit.texture =
        find_texture(launch_of(visit.thread), handle, visit.fetch.is_surface);
    if (!texture) {
        CheckDetail detail = {handle, 0, 0, CHECK_NO_ORIGIN, visit.access.bits(), 0, CHECK_GLOBAL};
        record(visit.thread, handle ? CHECK_WILD : CHECK_NULL, visit.place, CHECK_ID_NOTHING,
               &detail);
        count_fault(visit.thread);
        return 0;
    }
    if (!visit.fetch.is_surface)
        visit.access.size = visit.access.element_size = texture->texel_bytes;
    if (texture->is_destroyed ||
        ((texture->is_freed || texture->is_stray) && visit.fetch.geometry)) {
        uint64_t texel = visit.fetch.is_surface ? 0 : texel_near(visit, 7);
        uint32_t fault = texture->is_destroyed || texture->is_freed ? CHECK_FREED : CHECK_WILD;
        return refuse(visit, fault, detail_at(visit, texel ? texel : texture->start));
    }
    if (!visit.fetch.geometry) return CHECK_VERDICT_VALID;
    uint32_t &is_used = texture->is_used[visit.access.mode != CHECK_READ];
    if (!is_used) is_used = 1;
    if (texture->may_open) {
        // Each time, which also brings this multiprocessor's cache up to date.
        texture->open = handle;
        return CHECK_VERDICT_VALID;
    }
    return visit.fetch.is_surface ? judge_surface(visit) : judge_fetch(visit);
}

} // namespace pycumem
