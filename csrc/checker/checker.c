/* Opening and closing the checker, and what comes and goes in between: allocations and modules. */
#include "checker/checker.h"

#include "checker/parts.h"
#include "device/host_pages.h"

enum { PAGE_BYTES = 64 << 10 }; /* a multiple of any host's */

static bool map_attention(Checker *checker, Error *error) {
    checker->attention = host_pages_allocate(checker->device, PAGE_BYTES, false, error);
    return checker->attention;
}

static bool wants_proofs(void) {
    const char *choice = getenv("PYCUMEM_PROOFS");
    return !choice || strcmp(choice, "off") != 0;
}

/* The first chunk of the pool is taken now, so that it does not come between the user's blocks. */
Checker *checker_open(Device *device, Error *error) {
    Checker *checker = calloc(1, sizeof *checker);
    if (!checker) {
        error_no_memory(error);
        return NULL;
    }
    *checker =
        (Checker){.device = device,
                  .pool = {.device = device},
                  .shadows = {.device = device, .pool = &checker->pool},
                  .scanner = {.shadows = &checker->shadows},
                  .blanks = {.scanner = &checker->scanner},
                  .tracker = {.shadows = &checker->shadows},
                  .table = {.shadows = &checker->shadows},
                  .index = {.table = &checker->table},
                  .textures = {.tracker = &checker->tracker},
                  .heap = {.device = device, .pool = &checker->pool},
                  .twins = {.device = device, .heap = &checker->heap, .proves = wants_proofs()}};
    if (pool_reserve(&checker->pool, &checker->report, sizeof(CheckReport), error) &&
        (!device->info.is_gpu || map_attention(checker, error)))
        return checker;
    checker_close(checker);
    return NULL;
}

void checker_report_leaks(Checker *checker) {
    heap_report_leaks(&checker->heap);
}

/* Memory that is lent to another library outlives the checker. */
void checker_close(Checker *checker) {
    for (Allocation *live = checker->device->ledger.oldest; live; live = live->newer)
        checker_freed(checker, live);
    blanks_remove(&checker->blanks, 0, UINT64_MAX);
    host_pages_release(checker->device, (void *)checker->attention, PAGE_BYTES);
    tracks_close(&checker->tracker);
    pool_close(&checker->pool);
    if (checker->twins.runtime) ptx_free(checker->twins.runtime);
    texture_table_free(&checker->textures);
    table_free(&checker->table);
    VEC_FREE(&checker->heap.places);
    VEC_FREE(&checker->staging.staged);
    VEC_FREE(&checker->staging.uploaded);
    VEC_FREE(&checker->staging.arguments);
    VEC_FREE(&checker->staging.bindings);
    free(checker);
}

bool checker_allocated(Checker *checker, Allocation *allocation, Error *error) {
    if (!shadow_attach(&checker->shadows, allocation, error)) return false;
    if (allocation->kind != ALLOCATION_FOREIGN ||
        table_add_foreign(&checker->table, allocation, error))
        return true;
    shadow_detach(&checker->shadows, allocation);
    return false;
}

void checker_freed(Checker *checker, Allocation *allocation) {
    if (!shadow_of(allocation)) return;
    if (allocation->kind == ALLOCATION_FOREIGN) table_remove_foreign(&checker->table, allocation);
    shadow_detach(&checker->shadows, allocation);
}

bool checker_load(Checker *checker, Module *module, Error *error) {
    const PtxModule *ptx = module->program->ptx;
    Text text = {0};
    text_add(&text, ptx->text);
    check_add_function_table(ptx, &text);
    bool loaded = text_check(&text, error) &&
                  DEVICE_CALL(checker->device, error, load, text.data, &module->handle);
    text_free(&text);
    return loaded;
}

void checker_unload(Checker *checker, Module *module) {
    for (size_t i = 0; module->kernels && i < module->program->entries.count; i++)
        twin_free(checker->device->backend, module->kernels[i].checked);
}
