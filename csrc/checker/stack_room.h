/* The stack of a kernel that recurses or calls alloca.
 *
 * A twin's frames are larger than its kernel's, so its launch gets a larger stack, and it keeps
 * count of what the kernel itself would have used. In a whole program it counts bytes, by the
 * frames that ptxas gives the kernel, against the program's own limit. From Python, without ptxas
 * and in code that is not optimised it only counts calls, against a limit that is generous. */
#ifndef CHECKER_STACK_ROOM_H
#define CHECKER_STACK_ROOM_H

#include "device/launch.h"
#include "rewrite/rewrite.h"

/* The bytes that a GPU would give each thread of the plain kernel. All 0 if calls are counted. */
typedef struct {
    size_t limit, kernel_frame;
} StackRoom;
StackRoom stack_room_of(const Launch *launch);

/* The CheckFrameSizer for a Launch. */
uint32_t stack_size_frame(const void *launch, const PtxFunction *function);

typedef struct {
    uint32_t growth; /* how many times larger its frames are than the kernel's, at most */
    size_t reserve;  /* what it needs besides */
} TwinStack;
TwinStack stack_of_twin(const Launch *launch, const CheckedPtx *code, const BackendKernel *twin);

/* Raises the device's limit from `limit` to what the twin needs, and tells the twin its bounds. */
bool stack_raise(Device *device, StackRoom room, size_t limit, TwinStack twin, CheckLaunch *staged,
                 Error *error);

/* For a thread that was ended at this depth. If only the twin ran out, there is a gap. */
bool stack_has_overflowed(const Launch *launch, StackRoom room, uint64_t depth);

#endif
