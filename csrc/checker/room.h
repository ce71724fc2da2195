/* The memory around the anchor of an access, and whether the access's reach fits into it. */
#ifndef CHECKER_ROOM_H
#define CHECKER_ROOM_H

#include "checker/boundary.h"

typedef struct {
    int64_t before, after; /* the bytes on either side */
    uint64_t alignment;    /* each power of two up to 16 that divides this divides its address */
} Room;
#define NO_ROOM ((Room){-1, -1, 1})

/* Only among a launch's own proofs: no thread comes to the access, so anything holds of it. */
enum { PROVEN_IDLE = 1 << 7 };

/* An object leaves no room if it is freed, or skips bytes, or is nothing. */
static inline Room room_in_object(const CheckObject *object, Address anchor) {
    bool is_open = object->bounds.end || boundary_alone_closes(object);
    uint64_t before = anchor - object->bounds.begin;
    if (!is_open || before > object->size) return NO_ROOM;
    return (Room){(int64_t)before, (int64_t)(object->size - before), anchor};
}

static inline bool room_aligns(Room room, Reach reach, uint32_t size) {
    return ((uint64_t)reach.step | room.alignment) % size == 0;
}

/* CheckProofs of the place of an access. */
static inline uint8_t room_judge(Room room, Reach reach, uint32_t size) {
    if (reach.low > reach.high) return PROVEN_IDLE | PROVEN_INSIDE | PROVEN_ALIGNED;
    bool is_inside = reach.low >= -room.before && reach.high <= room.after - size;
    return (is_inside ? PROVEN_INSIDE : 0) | (room_aligns(room, reach, size) ? PROVEN_ALIGNED : 0);
}

#endif
