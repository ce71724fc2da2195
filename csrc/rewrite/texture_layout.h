/* The part of layout.h that is about textures and surfaces.
 *
 * Before each such instruction a twin looks its handle up in a hash table, which the host makes for
 * the launch. A fetch goes straight ahead if the first slot that it tries is open to its handle.
 * Anything else asks the device runtime, which opens a slot once it has noted that the launch uses
 * that texture, if no fetch through it can go wrong. The sampling itself is left to the device.
 */
#ifndef REWRITE_TEXTURE_LAYOUT_H
#define REWRITE_TEXTURE_LAYOUT_H

#include "rewrite/layout.h"

/* In a record, a slot's id is this plus its number. The ids of CheckObjects stay far below. */
enum { CHECK_ID_TEXTURE = CHECK_MAX_OBJECTS / 4 * 3, CHECK_MAX_TEXTURE_SLOTS = 1 << 21 };

/* The same numbers as in base/texture.h and ptx/textures.h, which are not for the device. */
enum { CHECK_AXES = 3, CHECK_LAYERED = 4 };
enum { CHECK_WRAP, CHECK_CLAMP, CHECK_MIRROR, CHECK_BORDER };
enum { CHECK_SURFACE_TRAP, CHECK_SURFACE_CLAMP, CHECK_SURFACE_ZERO };

/* What the rewrite knows about one instruction, besides its CheckAccess. */
CHECK_WORD(
    CheckFetch, struct {
        uint64_t geometry : 4; /* 0 for a query, which reaches no texel */
        uint64_t edge : 2;     /* of a surface */
        uint64_t is_surface : 1;
        uint64_t has_whole_coordinates : 1;
        uint64_t is_vague : 1; /* it may not take the texel at its coordinates */
    });

/* A slot of the table: one texture or surface. */
typedef struct {
    uint64_t open;   /* the handle; or, while closed, a number that belongs in another slot */
    uint64_t handle; /* 0 in an empty slot */
    uint64_t start, pitch;
    uint64_t begin, size, cells; /* of the allocation that holds its texels, as in CheckObject */
    CheckTracks tracks;
    uint64_t padding;  /* to 128 bytes */
    uint32_t sides[3]; /* the last counts layers too */
    uint8_t edges[3], texel_bytes;
    uint8_t geometry; /* 0 if the runtime cannot tell which texel a fetch takes */
    uint8_t is_surface, is_normalized, is_buffer, filters;
    uint8_t is_destroyed, is_freed, is_stray;
    uint8_t overhangs;   /* it ends after its allocation */
    uint8_t may_open;    /* no fetch through it can go wrong, or leaves tracks */
    uint32_t is_used[2]; /* the runtime sets these: to read, and to write */
} CheckTexture;

/* The record of a surface access that is outside or misaligned has its coordinates in its detail:
 * x as `block_place`, and these two as `size`. */
#define CHECK_SURFACE_ROW(y, z) ((uint64_t)(uint32_t)(z) << 32 | (uint32_t)(y))

#endif
