/* Quiet reads. A read of shared memory waits in a list until a write comes near it, or else is
 * dropped unchecked at the next barrier. That is the fate of nearly all of them. */
#include "observe/detector.h"

enum { MAX_QUIET_READS = 8192 };

static void drop_quiet_reads(Detector *detector) {
    detector->quiet_reads.count = 0;
    detector->quiet_parts = 0;
}

static void check_quiet_reads(Detector *detector) {
    VEC_EACH(read, &detector->quiet_reads) updates_add(detector, read, NULL);
    drop_quiet_reads(detector);
}

static bool has_quiet_reads(const Detector *detector, const DetectedBlock *block) {
    return detector->quiet_reads.count && detector->quiet_reads.items->block == block;
}

void quiet_drop(Detector *detector, const DetectedBlock *block) {
    if (has_quiet_reads(detector, block)) drop_quiet_reads(detector);
}

static uint64_t parts_of(const Detector *detector, const WarpAccess *access) {
    unsigned first = access->lowest >> detector->part_shift;
    unsigned last = (access->highest + access->site->size - 1) >> detector->part_shift;
    return UINT64_MAX << first & UINT64_MAX >> (SHARED_PARTS - 1 - last);
}

/* True if the access can wait. If it cannot, neither can the reads that it comes near. */
static bool keep_quiet(Detector *detector, const WarpAccess *access) {
    DetectedBlock *block = access->block;
    uint64_t parts = parts_of(detector, access);
    if (access->site->writes) {
        block->written_parts |= parts;
        if (parts & detector->quiet_parts && has_quiet_reads(detector, block))
            check_quiet_reads(detector);
        return false;
    }
    if (parts & block->written_parts) return false;
    if (!has_quiet_reads(detector, block) || detector->quiet_reads.count == MAX_QUIET_READS)
        check_quiet_reads(detector);
    detector->quiet_parts |= parts;
    watcher_has_memory(detector->watcher, VEC_PUSH(&detector->quiet_reads, *access));
    return true;
}

void quiet_submit(Detector *detector, WarpAccess *access, const AccessEvent *event) {
    access->time = order_now(&access->block->order->warps[access->warp]);
    if (!access->is_shared || !keep_quiet(detector, access)) updates_add(detector, access, event);
}
