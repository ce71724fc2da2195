/* Loads and stores. Every address is checked against a window before the host's memory is touched.
 * A warp nearly always stays inside one window, so it is looked up once for all lanes. */
#include <inttypes.h>

#include "cpu/sums.h"
#include "cpu/vector.h"

enum { HALF_WARP = WARP_SIZE / 2 };

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC } Access;

/* Valid addresses. A lane finds `start` at `host + lane * lane_stride`. */
typedef struct {
    Address start;
    uint64_t size;
    char *host;
    uint32_t lane_stride;
    const Region *region; /* as in AccessWindow */
} Window;

/* Which space an address of `space` is in, and where that space starts. */
static ALWAYS_INLINE PtxSpace classify(PtxSpace space, Address address, Address *start) {
    *start = 0;
    if (space != PTX_GENERIC) return space;
    *start = address & -CPU_WINDOW_BYTES;
    return *start == CPU_SHARED_WINDOW  ? PTX_SHARED
           : *start == CPU_LOCAL_WINDOW ? PTX_LOCAL
           : *start == CPU_PARAM_WINDOW ? PTX_PARAM
                                        : PTX_GLOBAL;
}

/* The only window that can hold `address`; an empty one if the access is not allowed there. */
static ALWAYS_INLINE Window window_at(const Warp *warp, PtxSpace space, Address address,
                                      Access access) {
    const Grid *grid = warp->grid;
    Address start;
    space = classify(space, address, &start);
    if (space == PTX_SHARED)
        return (Window){start, grid->shared_bytes, warp->block->shared, 0, NULL};
    if (space == PTX_LOCAL)
        return (Window){start, warp->local_bytes, warp->local, warp->local_bytes, NULL};
    if (space == PTX_PARAM && access == ACCESS_READ)
        return (Window){start, grid->argument_bytes, grid->values->arguments, 0, NULL};
    const Region *region =
        space == PTX_GLOBAL ? memory_region(&grid->machine->memory, address) : NULL;
    if (!region ||
        (access != ACCESS_READ && memory_in_zone(&grid->machine->memory, address, ZONE_CONSTANTS)))
        return (Window){.region = region};
    return (Window){region->start, region->size, region->host, 0, region};
}

AccessWindow access_window(const Warp *warp, const Op *op, Address address) {
    Address start;
    PtxSpace space = classify(op->space, address, &start);
    Window window =
        window_at(warp, op->space, address, op->role == OP_LOAD ? ACCESS_READ : ACCESS_WRITE);
    return (AccessWindow){space, window.start, window.size, window.host, window.region};
}

/* NULL unless the window holds all the bytes. */
static ALWAYS_INLINE char *window_reach(const Window *window, unsigned lane, Address address,
                                        size_t size) {
    uint64_t offset = address - window->start;
    if (offset >= window->size || size > window->size - offset) return NULL;
    return window->host + (size_t)lane * window->lane_stride + offset;
}

static bool fault(Warp *warp, const Op *op, unsigned lane, Address address, size_t size,
                  Access access) {
    static const char *const verbs[] = {"read", "write", "atomic update"};
    static const char *const spaces[] = {[PTX_GLOBAL] = "",
                                         [PTX_SHARED] = "shared ",
                                         [PTX_LOCAL] = "local ",
                                         [PTX_PARAM] = "parameter "};
    Address start;
    PtxSpace space = classify(op->space, address, &start);
    Status status = address % size ? STATUS_MISALIGNED_ADDRESS : STATUS_ILLEGAL_ADDRESS;
    warp_fault(warp, op, lane, status, "%s %zu-byte %s at %saddress 0x%" PRIx64,
               status == STATUS_MISALIGNED_ADDRESS ? "misaligned" : "invalid", size, verbs[access],
               spaces[space], space == PTX_GLOBAL ? address : address - start);
    return false;
}

/* Shared, local and parameter addresses have 32 bits, and wrap. */
static ALWAYS_INLINE Address address_in(const void *row, RowKind kind, unsigned lane,
                                        uint64_t offset) {
    if (kind == ROW_32) return LANE_OF(const uint32_t, row) + (uint32_t)offset;
    return LANE_OF(const uint64_t, row) + offset;
}

Address access_address(const Warp *warp, const Op *op, unsigned lane) {
    Slot base = op->slots[op->outputs];
    return address_in(warp_row(warp, base), slot_kind(base), lane, op->offset);
}

bool access_is_global(const Op *op, Address address) {
    Address start;
    return classify(op->space, address, &start) == PTX_GLOBAL;
}

bool access_resolve(Warp *warp, const Op *op, Lanes lanes, char *hosts[WARP_SIZE]) {
    Slot base = op->slots[op->outputs];
    const void *addresses = warp_row(warp, base);
    Window window = {0};
    EACH_BIT(lane, lanes) {
        Address address = address_in(addresses, slot_kind(base), lane, op->offset);
        if (!window_reach(&window, lane, address, op->size))
            window = window_at(warp, op->space, address, ACCESS_ATOMIC);
        hosts[lane] = window_reach(&window, lane, address, op->size);
        if (!hosts[lane] || address & (op->size - 1u))
            return fault(warp, op, lane, address, op->size, ACCESS_ATOMIC);
    }
    return true;
}

bool access_read(Warp *warp, const Op *op, unsigned lane, Address address, size_t size,
                 void *bytes) {
    if (warp->grid->sums) sums_flush_bytes(warp->grid, address, size);
    for (char *byte = bytes; size; size--, address++) {
        Window window = window_at(warp, PTX_GENERIC, address, ACCESS_READ);
        const char *host = window_reach(&window, lane, address, 1);
        if (!host) return fault(warp, op, lane, address, 1, ACCESS_READ);
        *byte++ = *host;
    }
    return true;
}

/* Moves one value of `size` bytes, which is a constant once this is inlined. */
static ALWAYS_INLINE void move_value(void *row, unsigned lane, char *host, size_t size,
                                     Access access) {
    if (access == ACCESS_WRITE)
        memcpy(host, (char *)row + lane * (size == 8 ? 8 : 4), size);
    else if (size == 8)
        LANE_OF(uint64_t, row) = *(uint64_t *)host;
    else
        LANE_OF(uint32_t, row) = size == 4   ? *(uint32_t *)host
                                 : size == 2 ? *(uint16_t *)host
                                             : *(uint8_t *)host;
}

static ALWAYS_INLINE void *value_row(const Warp *warp, const Op *op, unsigned index,
                                     Access access) {
    return warp_row(warp, op->slots[access == ACCESS_WRITE ? 1 + index : index]);
}

/* What a handler is specialised for. All three are constants once it is inlined. */
typedef struct {
    Access access;
    size_t size;
    RowKind address_kind;
} Shape;

/* Whether, within each half of the warp, each address is `step` above the one before. */
static ALWAYS_INLINE bool is_regular(const void *row, RowKind kind, uint32_t step) {
    if (kind == ROW_32) {
        const uint32_t *low = row, *high = low + HALF_WARP;
        uint32_t strays = 0;
        EACH_LANE_OF(lane, HALF_WARP)
            strays |= ((low[lane] - *low) ^ lane * step) | ((high[lane] - *high) ^ lane * step);
        return !strays;
    }
    const uint64_t *low = row, *high = low + HALF_WARP;
    uint64_t strays = 0, due = 0;
    EACH_LANE_OF(lane, HALF_WARP) {
        strays |= ((low[lane] - *low) ^ due) | ((high[lane] - *high) ^ due);
        due += step;
    }
    return !strays;
}

static ALWAYS_INLINE void move_half(void *row, unsigned first, char *host, uint32_t step,
                                    Shape shape) {
    uint64_t shared = 0; /* what all lanes read, if the step is 0 */
    if (!step) {
        memcpy(&shared, host, shape.size);
        host = (char *)&shared;
    }
    row = (char *)row + first * (shape.size == 8 ? 8 : 4);
    EACH_LANE_OF(lane, HALF_WARP)
        move_value(row, lane, host + lane * step, shape.size, shape.access);
}

/* Moves a whole warp's values if its addresses go up by `step`, which may be 0 for a read. The
 * halves may start anywhere, as they do in a block that is 16 threads wide. */
static ALWAYS_INLINE bool move_regular(const Warp *warp, const Op *op, const Window *window,
                                       uint32_t step, Shape shape) {
    const void *addresses = warp_row(warp, op->slots[op->outputs]);
    Address low = address_in(addresses, shape.address_kind, 0, op->offset);
    Address high = address_in(addresses, shape.address_kind, HALF_WARP, op->offset);
    size_t span = (HALF_WARP - 1) * step + shape.size;
    char *low_host = window_reach(window, 0, low, span);
    char *high_host = window_reach(window, 0, high, span);
    if (!low_host || !high_host || (low | high) & (shape.size - 1) ||
        !is_regular(addresses, shape.address_kind, step))
        return false;
    void *row = value_row(warp, op, 0, shape.access);
    move_half(row, HALF_WARP, high_host, step, shape);
    move_half(row, 0, low_host, step, shape);
    return true;
}

/* Moves `count` values for each lane that stays inside the window, and returns the other lanes. The
 * highest goes first, so that where lanes write the same address the lowest wins, as on a GPU. */
static ALWAYS_INLINE Lanes move_each(const Warp *warp, const Op *op, Window window, Lanes lanes,
                                     unsigned count, Shape shape) {
    const void *addresses = warp_row(warp, op->slots[op->outputs]);
    size_t total = shape.size * count;
    if (!window.host || window.size < total || window.start & (total - 1)) return lanes;
    void *rows[4];
    for (unsigned index = 0; index < count; index++)
        rows[index] = value_row(warp, op, index, shape.access);
    uint64_t shift = op->offset - window.start, last = window.size - total;
    Lanes outside = 0;
    for (unsigned lane = WARP_SIZE - (unsigned)__builtin_clz(lanes); lane--;) {
        if (!(lanes >> lane & 1)) continue;
        uint64_t offset = address_in(addresses, shape.address_kind, lane, shift);
        if (offset > last || offset & (total - 1)) {
            outside |= 1u << lane;
            continue;
        }
        char *host = window.host + (size_t)lane * window.lane_stride + offset;
        for (unsigned index = 0; index < count; index++)
            move_value(rows[index], lane, host + index * shape.size, shape.size, shape.access);
    }
    return outside;
}

static ALWAYS_INLINE bool move_if_regular(const Warp *warp, const Op *op, const Window *window,
                                          Shape shape) {
    const void *addresses = warp_row(warp, op->slots[op->outputs]);
    uint64_t step =
        row_get(addresses, shape.address_kind, 1) - row_get(addresses, shape.address_kind, 0);
    if (step == shape.size) return move_regular(warp, op, window, (uint32_t)shape.size, shape);
    return !step && shape.access == ACCESS_READ && move_regular(warp, op, window, 0, shape);
}

/* Serves the lanes a window at a time, and so always the lowest that is left, or faults there. */
static ALWAYS_INLINE const Op *run_access(Warp *warp, const Op *op, Lanes lanes, Shape shape) {
    const void *addresses = warp_row(warp, op->slots[op->outputs]);
    if (warp->grid->sums) sums_flush_reached(warp, op, lanes);
    do {
        unsigned lane = first_lane(lanes);
        Address address = address_in(addresses, shape.address_kind, lane, op->offset);
        Window window = window_at(warp, op->space, address, shape.access);
        if (op->count > 1)
            lanes = move_each(warp, op, window, lanes, op->count, shape);
        else if (lanes == ALL_LANES && !window.lane_stride &&
                 move_if_regular(warp, op, &window, shape))
            break;
        else
            lanes = move_each(warp, op, window, lanes, 1, shape);
        if (lanes >> lane & 1) {
            fault(warp, op, lane, address, shape.size * op->count, shape.access);
            return NULL;
        }
    } while (lanes);
    return op + 1;
}

#define ACCESS(name, ...)                                                                          \
    DEFINE_VARIANTS(const Op *, name, (Warp * warp, const Op *op, Lanes lanes),                    \
                    return run_access(warp, op, lanes, (Shape){__VA_ARGS__});)
#define EACH_SIZE(name, access, kind)                                                              \
    ACCESS(name##_1, access, 1, kind)                                                              \
    ACCESS(name##_2, access, 2, kind)                                                              \
    ACCESS(name##_4, access, 4, kind)                                                              \
    ACCESS(name##_8, access, 8, kind)
EACH_SIZE(load_near, ACCESS_READ, ROW_32)
EACH_SIZE(load_far, ACCESS_READ, ROW_64)
EACH_SIZE(store_near, ACCESS_WRITE, ROW_32)
EACH_SIZE(store_far, ACCESS_WRITE, ROW_64)

#define SIZES(name)                                                                                \
    { VARIANTS(name##_1), VARIANTS(name##_2), VARIANTS(name##_4), VARIANTS(name##_8) }

Handler *access_handler(const Op *op, int variant) {
    static Handler *const handlers[2][2][4][VECTOR_VARIANTS] = {
        {SIZES(store_near), SIZES(store_far)}, {SIZES(load_near), SIZES(load_far)}};
    RowKind address_kind = slot_kind(op->slots[op->outputs]);
    return handlers[op->outputs != 0][address_kind == ROW_64][__builtin_ctz(op->size)][variant];
}
