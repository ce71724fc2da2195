// Telling the host: faults are merged into a fixed table of records, however many threads go wrong.
#pragma once

#include "rewrite/layout.h"

#define INLINE __device__ __forceinline__
#define OUTLINE __device__ __noinline__

namespace pycumem {

using Word = unsigned long long;

// Other multiprocessors write most of what the runtime reads, so no cached copy will do.
template <typename T> INLINE T fresh(const T &value) {
    return *(const volatile T *)&value;
}

// The same, where the order of blocks would show in a finding. On the CPU device an atomic whose
// result is used waits until all lower blocks have ended: see csrc/cpu/crew.h.
template <typename T> INLINE T in_turn(T *value) {
    return atomicOr(value, 0);
}

template <typename T> INLINE T *global(uint64_t address) {
    return (T *)address;
}

INLINE void raise_to(uint64_t &highest, uint64_t value) {
    if (fresh(highest) < value) atomicMax((Word *)&highest, value);
}

INLINE uint64_t add_to(uint64_t &total, uint64_t value) {
    return atomicAdd((Word *)&total, value);
}

INLINE const CheckLaunch *launch_of(const CheckThread *thread) {
    return global<const CheckLaunch>((uint64_t)thread->launch);
}

// The report, for a caller that is about to change it.
INLINE CheckReport *open_report(const CheckLaunch *launch) {
    CheckReport *report = global<CheckReport>(launch->header.report);
    uint32_t &has_news = report->summary.has_news;
    if (!fresh(has_news) && !atomicExch(&has_news, 1) && launch->attention)
        *(volatile uint32_t *)launch->attention = 1;
    return report;
}

INLINE uint32_t thread_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

INLINE uint32_t block_threads() {
    return blockDim.x * blockDim.y * blockDim.z;
}

INLINE uint64_t thread_in_grid() {
    uint64_t block = (uint64_t)(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return min(min(block, CHECK_LAST_THREAD) * block_threads() + thread_in_block(),
               CHECK_LAST_THREAD);
}

// Barriers and warp-wide operations do not wait for a thread that has exited.
INLINE void end_thread(const CheckThread *thread) {
    atomicAdd(&open_report(launch_of(thread))->summary.ended, 1);
    asm volatile("exit;");
}

INLINE void count_fault(CheckThread *thread) {
    if (++thread->faults >= CHECK_MAX_FAULTS) end_thread(thread);
}

// Null if the table is too full. What may turn out to be no fault gets only the first quarter.
INLINE CheckRecord *claim_record(CheckReport *report, CheckKey key) {
    uint32_t room = key.fault == CHECK_BEHIND ? CHECK_BEHIND_RECORDS : CHECK_RECORDS / 2;
    uint32_t slot = key.bits() * 0x9e3779b97f4a7c15u >> 40;
#pragma unroll 1
    for (uint32_t probe = 0; probe < CHECK_RECORDS; probe++, slot++) {
        CheckRecord *record = &report->records[slot % CHECK_RECORDS];
        uint64_t owner = fresh(record->key);
        if (!owner) owner = in_turn((Word *)&record->key);
        if (!owner && fresh(report->summary.used) >= room) break;
        if (!owner) owner = atomicCAS((Word *)&record->key, 0, key.bits());
        if (!owner) report->order[atomicAdd(&report->summary.used, 1)] = slot % CHECK_RECORDS;
        if (!owner || owner == key.bits()) return record;
    }
    if (key.fault != CHECK_BEHIND) report->summary.lost = 1;
    return nullptr;
}

// The lowest thread raises `first_rank` exactly once, at its first fault, and then wins every word.
INLINE void publish(CheckRecord *record, uint64_t rank, const CheckDetail *detail) {
    if (fresh(record->first_rank) >= rank || atomicMax((Word *)&record->first_rank, rank) >= rank)
        return;
    const uint8_t *bytes = (const uint8_t *)detail;
#pragma unroll 1
    for (uint32_t i = 0; i < CHECK_DETAIL_WORDS; i++, bytes += 3)
        atomicMax((Word *)&record->detail[i],
                  rank << CHECK_RANK_SHIFT | bytes[2] << 16 | bytes[1] << 8 | bytes[0]);
}

INLINE uint32_t variant_of(uint64_t origin) {
    return origin < CHECK_FIRST_OBJECT ? origin : 1 + CHECK_REACH_SLOT(origin);
}

OUTLINE void record(const CheckThread *thread, uint32_t fault, uint32_t place, uint32_t id,
                    const CheckDetail *detail) {
    CheckKey key = {0};
    key.fault = fault;
    key.place = place;
    key.id = id;
    key.variant = variant_of(detail->origin);
    CheckRecord *record = claim_record(open_report(launch_of(thread)), key);
    if (!record) return;
    uint64_t offset = detail->address - detail->begin + CHECK_SIGN, self = thread_in_grid();
    add_to(record->count, 1);
    raise_to(record->last_thread, self);
    raise_to(record->not_lowest, ~offset);
    raise_to(record->highest, offset + CheckAccess{detail->access}.size);
    publish(record, CHECK_RANK(self), detail);
}

// For a fault that concerns no object.
INLINE void record_plain(const CheckThread *thread, uint32_t fault, uint32_t place,
                         uint64_t address, uint32_t space) {
    CheckDetail detail = {address};
    detail.space = space;
    record(thread, fault, place, CHECK_ID_NOTHING, &detail);
}

} // namespace pycumem
