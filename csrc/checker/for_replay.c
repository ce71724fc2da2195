/* What the checker knows that a replay needs: which loads are used, where functions are, and what
 * is in the device heap. */
#include "checker/for_replay.h"

#include "base/numbers.h"
#include "checker/parts.h"

enum { FETCH_THREADS = 256, FETCH_BYTES = 16 };

extern const char embedded_fetch_ptx[];

bool checker_uses(Checker *checker, const Launch *launch, const CheckUse **uses, Error *error) {
    const Twin *twin = twin_for(&checker->twins, launch, error);
    if (twin) *uses = twin->code.uses;
    return twin != NULL;
}

bool checker_function_addresses(const Module *module, Address *addresses, Error *error) {
    Address table;
    if (!DEVICE_CALL(module->device, error, variable, module->handle, CHECK_FUNCTION_TABLE, &table))
        return false;
    return DEVICE_CALL(module->device, error, read, addresses, table,
                       module->program->ptx->functions.count * sizeof(Address));
}

/* The books count a granule past the last block, which need not be memory. */
bool checker_locate_heap(const Checker *checker, Address address, Address *start, size_t *size) {
    const CheckHeap *state = &checker->heap.state;
    if (!heap_holds(&checker->heap, address)) return false;
    *start = ~state->not_lowest;
    *size = round_up(state->highest - CHECK_GRANULE, FETCH_BYTES) - *start;
    return address - *start < *size;
}

static bool load_kernel(Checker *checker, Error *error) {
    void *module;
    BackendKernel kernel = {0};
    if (checker->fetcher.handle) return true;
    if (!DEVICE_CALL(checker->device, error, load, embedded_fetch_ptx, &module) ||
        !DEVICE_CALL(checker->device, error, kernel, module, "fetch_heap", &kernel))
        return false;
    checker->fetcher = kernel;
    return true;
}

bool checker_read_heap(Checker *checker, void *target, Address source, size_t size, Error *error) {
    if (!load_kernel(checker, error) ||
        !pool_reserve(&checker->pool, &checker->fetched, size, error))
        return false;
    uint64_t arguments[] = {checker->fetched.address, source, size / FETCH_BYTES};
    BackendLaunch launch = {.kernel = &checker->fetcher,
                            .shape = {.grid = {1, 1, 1}, .block = {FETCH_THREADS, 1, 1}},
                            .arguments = arguments,
                            .argument_bytes = sizeof arguments};
    return DEVICE_CALL(checker->device, error, launch, &launch) &&
           DEVICE_CALL(checker->device, error, read, target, checker->fetched.address, size);
}
