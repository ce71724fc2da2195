/* Dealing the table's objects into buckets. */
#include "checker/index.h"

enum { BUCKETS_FOR_OBJECT = 4, MAX_BUCKETS = 1 << 16, OUTLIER_SHARE = 32 };

static CheckBucket bucket_of(const Table *table, size_t first, size_t last) {
    return (CheckBucket){table->objects.items[first].bounds.origin, last - first + 1};
}

/* A few objects that lie far from the rest would make every bucket wide. They have the last one,
 * which holds all. */
static CheckIndex lay_out(const Table *table) {
    size_t count = table->objects.count, outliers = count / OUTLIER_SHARE;
    const CheckObject *highest = &table->objects.items[count - 1 - outliers];
    CheckIndex layout = {.lowest = table->objects.items[outliers].bounds.begin};
    uint64_t span = highest->bounds.begin + highest->size - layout.lowest;
    size_t most =
        count < MAX_BUCKETS / BUCKETS_FOR_OBJECT ? count * BUCKETS_FOR_OBJECT : MAX_BUCKETS;
    while (span >> layout.shift >= most) layout.shift++;
    layout.lowest &= -((uint64_t)1 << layout.shift);
    layout.last = (uint32_t)(span >> layout.shift) + 2;
    return layout;
}

static size_t last_starting_by(const Table *table, size_t from, Address address) {
    while (from + 1 < table->objects.count &&
           table->objects.items[from + 1].bounds.begin <= address)
        from++;
    return from;
}

static void fill(const Table *table, CheckIndex layout, CheckBucket *buckets) {
    size_t last = 0;
    for (uint64_t number = 0; number < layout.last; number++) {
        size_t first = last_starting_by(table, last, layout.lowest + (number << layout.shift));
        last = last_starting_by(table, first, layout.lowest + ((number + 1) << layout.shift) - 1);
        buckets[number] = bucket_of(table, first, last);
    }
    buckets[layout.last] = bucket_of(table, 0, table->objects.count - 1);
}

/* The bounds that follow the buckets are closed. An empty index leads to those. */
static bool make(Index *index, bool is_empty, Error *error) {
    const Table *table = index->table;
    CheckIndex layout = is_empty ? (CheckIndex){0} : lay_out(table);
    size_t own = (layout.last + 1) * sizeof(CheckBucket), bytes = own + sizeof(CheckBounds);
    if (bytes > index->on_device.size &&
        !pool_reserve(table->shadows->pool, &index->on_device, 2 * bytes, error))
        return false;
    CheckBucket *buckets = calloc(1, bytes);
    if (!buckets) return error_no_memory(error);
    layout.buckets = index->on_device.address;
    if (is_empty)
        *buckets = (CheckBucket){layout.buckets + own, 1};
    else
        fill(table, layout, buckets);
    bool is_written =
        DEVICE_CALL(table->shadows->device, error, write, layout.buckets, buckets, bytes);
    free(buckets);
    if (is_written) index->made = layout;
    return is_written;
}

/* Another library's array may end where one of ours starts, and only the runtime would see that. */
bool index_update(Index *index, CheckIndex *made, Error *error) {
    const Table *table = index->table;
    bool is_empty = !table->objects.count || table->foreign.count;
    if (!index->made.buckets || index->was_empty != is_empty ||
        (!is_empty && index->updates != table->updates)) {
        index->made.buckets = 0;
        if (!make(index, is_empty, error)) return false;
        index->updates = table->updates;
        index->was_empty = is_empty;
    }
    *made = index->made;
    return true;
}
