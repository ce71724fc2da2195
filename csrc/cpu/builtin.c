/* The functions that a GPU's driver supplies: printf, assert, malloc and free. They find their
 * arguments in the warp's transfer rows, and leave a result in the first. */
#include "base/format.h"
#include "cpu/crew.h"
#include "cpu/decoder.h"
#include "cpu/observed.h"

enum { MAX_FORMAT_BYTES = 1 << 20, MAX_ASSERT_TEXT_BYTES = 300 };

typedef struct {
    Warp *warp;
    const Op *op;
    unsigned lane;
} Caller;

static uint64_t *argument(const Caller *caller, unsigned index) {
    return &warp_values(caller->warp)->transfer[index][caller->lane];
}

static bool read_string(void *context, Address address, size_t limit, Text *text) {
    const Caller *caller = context;
    for (char letter; limit; limit--) {
        if (!access_read(caller->warp, caller->op, caller->lane, address++, 1, &letter))
            return false;
        if (!letter) break;
        text_append(text, &letter, 1);
    }
    return true;
}

static bool has_room_to_print(const Grid *grid) {
    const Text *output = grid->machine->options.output;
    return output && output->length < grid->output_limit;
}

static bool read_printf_argument(void *context, size_t offset, size_t size, void *value) {
    const Caller *caller = context;
    return has_room_to_print(caller->warp->grid) &&
           access_read(caller->warp, caller->op, caller->lane, *argument(caller, 1) + offset, size,
                       value);
}

/* Returns what the device's printf does: the number of arguments, or -1 without a format. */
static int print(Caller *caller) {
    Grid *grid = caller->warp->grid;
    Text *output = grid->machine->options.output, format = {0};
    FormatSource source = {read_printf_argument, read_string, caller};
    int count = -1;
    if (!*argument(caller, 0) || !has_room_to_print(grid)) return count;
    if (read_string(caller, *argument(caller, 0), MAX_FORMAT_BYTES, &format))
        count = format_printf(output, text_string(&format), &source);
    if (!grid->stopped && (format.failed || output->failed)) grid_lack_memory(grid);
    text_free(&format);
    return count;
}

static const Op *run_printf(Warp *warp, const Op *op, Lanes lanes) {
    EACH_BIT(lane, lanes) {
        Caller caller = {warp, op, lane};
        if (!crew_begin_turn(warp->grid)) return NULL;
        int count = print(&caller);
        crew_end_turn(warp->grid);
        *argument(&caller, 0) = (uint32_t)count;
        grid_watch_clock(warp->grid);
        if (warp->grid->stopped) return NULL;
    }
    return op + 1;
}

/* __assertfail(expression, file, line, function, character size), worded as the driver words it. */
static const Op *run_assert(Warp *warp, const Op *op, Lanes lanes) {
    static const unsigned strings[] = {1, 3, 0};
    if (warp->grid->observation) return observed_end_lanes(warp, op, lanes);
    Caller caller = {warp, op, first_lane(lanes)};
    const WarpValues *values = warp_values(warp);
    Text texts[COUNT_OF(strings)] = {0};
    for (size_t index = 0; index < COUNT_OF(strings) && !warp->grid->stopped; index++)
        read_string(&caller, *argument(&caller, strings[index]), MAX_ASSERT_TEXT_BYTES,
                    &texts[index]);
    if (!warp->grid->stopped)
        error_cuda(warp->grid->error, STATUS_ASSERT,
                   "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.",
                   text_string(&texts[0]), (unsigned)*argument(&caller, 2), text_string(&texts[1]),
                   values->block[0], values->block[1], values->block[2],
                   values->thread[0][caller.lane], values->thread[1][caller.lane],
                   values->thread[2][caller.lane], text_string(&texts[2]));
    warp->grid->stopped = true;
    for (size_t index = 0; index < COUNT_OF(texts); index++) text_free(&texts[index]);
    return NULL;
}

/* Yields afterwards, so that every thread in flight has its block before any frees one. */
static const Op *run_malloc(Warp *warp, const Op *op, Lanes lanes) {
    EACH_BIT(lane, lanes) {
        uint64_t *size_then_block = argument(&(Caller){warp, op, lane}, 0);
        uint64_t size = *size_then_block;
        if (!heap_allocate(&warp->grid->machine->heap, size, size_then_block)) {
            grid_lack_memory(warp->grid);
            return NULL;
        }
        if (!warp->grid->observation || !*size_then_block) continue;
        Observer *observer = observer_of(warp->grid);
        observer->ops->allocated(observer, *size_then_block, size);
    }
    return warp_yield(warp, op, lanes);
}

/* A GPU traps on a block that is free already, and follows any other pointer to a fault. A replay's
 * heap does not know the blocks of earlier launches, so it lets these pass. */
static const Op *run_free(Warp *warp, const Op *op, Lanes lanes) {
    if (warp->grid->observation) {
        WarpEvent event = observed_event(warp, op, lanes);
        observer_of(warp->grid)->ops->freeing(observer_of(warp->grid), &event);
    }
    EACH_BIT(lane, lanes) {
        Address block = *argument(&(Caller){warp, op, lane}, 0);
        if (!block || heap_release(&warp->grid->machine->heap, block)) continue;
        if (warp->grid->observation) continue;
        Status status = memory_in_zone(&warp->grid->machine->memory, block, ZONE_HEAP)
                            ? STATUS_LAUNCH_FAILED
                            : STATUS_ILLEGAL_ADDRESS;
        return warp_fault(warp, op, lane, status, "free of 0x%llx, where no live heap block starts",
                          (unsigned long long)block);
    }
    return op + 1;
}

Handler *builtin_named(const char *name, bool *uses_heap) {
    static const struct {
        const char *name;
        Handler *run;
        bool uses_heap;
    } builtins[] = {{"vprintf", run_printf, false},
                    {"__assertfail", run_assert, false},
                    {"malloc", run_malloc, true},
                    {"free", run_free, true}};
    for (size_t index = 0; index < COUNT_OF(builtins); index++) {
        if (strcmp(name, builtins[index].name) != 0) continue;
        *uses_heap |= builtins[index].uses_heap;
        return builtins[index].run;
    }
    return NULL;
}
