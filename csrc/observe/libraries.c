/* The excuses, each with its reason. */
#include "observe/libraries.h"

#include <string.h>

/* The library that has inlined the rest counts, since CUB and cooperative groups use libcu++. */
Author libraries_author(const PtxLocation *location) {
    const PtxLocation *users = ptx_user_location(location);
    Author author = BY_USER;
    for (; location != users; location = location->inlined_at) {
        const char *file = location->file ? location->file : "";
        if (strstr(file, "/cub/")) return BY_CUB;
        if (strstr(file, "cooperative_groups")) return BY_GROUPS;
        if (strstr(file, "/cuda/std/")) author = BY_LIBCUXX;
        if (author == BY_USER && location->line) author = BY_HEADER;
    }
    return author;
}

bool libraries_excuse(LibraryConflict conflict) {
    bool are_alike = conflict.first == conflict.second;
    if (conflict.first == BY_USER || conflict.second == BY_USER) return false;
    /* The last thread to leave a cuda::pipeline ends its barriers. One lane counts off its whole
     * warp, with no fence. */
    if (conflict.retires_barrier) return true;
    /* A tile of several warps passes values through scratch memory, where a shuffle is all that
     * parts one lane's read from another's next write. */
    if (are_alike && conflict.first == BY_GROUPS) return conflict.reach == REACH_WARP;
    /* An atomic of one or two bytes is loaded by itself, but updated as part of its word. */
    if (are_alike && conflict.first == BY_LIBCUXX && conflict.are_strong)
        return conflict.differ_in_size;
    /* Compacting in place overwrites what earlier blocks have read. They have published a count
     * that depends on it, but with no fence. */
    return conflict.has_look_back && conflict.reach == REACH_GRID;
}
