/* Reading a launch's tables of pointers. */
#include "checker/row_tables.h"

#include "base/numbers.h"
#include "base/shape.h"
#include "checker/bind.h"
#include "checker/room.h"

enum { MAX_TABLES = 8, MAX_TABLE_BYTES = 1 << 20, MIN_THREADS = 1 << 10 };
enum { ALL_PROVEN = PROVEN_INSIDE | PROVEN_ALIGNED | PROVEN_WRITTEN };

/* The bytes of one root that pointers are loaded from. */
typedef struct {
    const Root *root;
    Address from, to;
    uint8_t *bytes;
} RowTable;

/* What holds for every pointer that one load may bring. */
typedef struct {
    bool is_known;
    Room room; /* the least of all */
    bool are_whole, hold_no_table;
} Pointees;

typedef struct {
    const CheckedLaunch *run;
    const CheckAsked *asked;
    const Reach *answers;
    uint8_t *proofs;
    size_t count; /* of each of those */
    RowTable tables[MAX_TABLES];
    uint32_t table_count;
    Pointees *rows; /* by the question of the load */
} Reading;

#define EACH_TABLE(table, reading)                                                                 \
    for (RowTable *table = (reading)->tables; table < (reading)->tables + (reading)->table_count;  \
         table++)

static bool goes_through_pointer(const Reading *reading, size_t question) {
    return !reading->asked[question].root && !(reading->proofs[question] & PROVEN_IDLE);
}

/* The table that a load reads, which is made or widened for it. NULL if it cannot be known. */
static RowTable *table_of(Reading *reading, size_t load) {
    if (load == REACH_NO_LOAD || !reading->asked[load].root ||
        (reading->proofs[load] & ALL_PROVEN) != ALL_PROVEN)
        return NULL;
    const Root *root = reading->asked[load].root;
    Address anchor = bind_anchor(reading->run, root), from = anchor + reading->answers[load].low;
    Address to = anchor + reading->answers[load].high + reading->asked[load].size;
    RowTable *table = reading->tables, *end = table + reading->table_count;
    while (table < end && table->root != root) table++;
    if (table == reading->tables + MAX_TABLES) return NULL;
    if (table == end) reading->tables[reading->table_count++] = (RowTable){root, .from = from};
    if (from < table->from) table->from = from;
    if (to > table->to) table->to = to;
    return table;
}

/* Reading takes some microseconds, and more for each row. On a GPU that pays only where a loop uses
 * the rows. */
static bool list_tables(Reading *reading) {
    const LaunchShape *shape = &reading->run->launch->shape;
    uint64_t threads = saturating_product(dim3_volume(shape->grid), dim3_volume(shape->block));
    bool is_gpu = reading->run->checker->device->info.is_gpu, pays = false;
    for (size_t i = 0; i < reading->count && threads >= MIN_THREADS; i++) {
        if (!goes_through_pointer(reading, i)) continue;
        const RowTable *table = table_of(reading, reading->answers[i].load);
        if (!table || table->to - table->from > MAX_TABLE_BYTES) return false;
        pays |= reading->asked[i].is_in_loop || !is_gpu;
    }
    return pays;
}

static bool holds_a_table(Reading *reading, const CheckObject *object) {
    EACH_TABLE(table, reading)
        if (table->from < object->bounds.begin + object->size && object->bounds.begin < table->to)
            return true;
    return false;
}

/* Only an argument that is no plain object may be used to reach memory outside it. */
static bool may_write_to_table(Reading *reading, size_t question) {
    const Root *root = reading->asked[question].root;
    if (!root || !reading->asked[question].writes || !roots_has_object(root)) return false;
    if (!root->has_id) return true;
    const CheckObject *object = staging_objects(&reading->run->checker->staging) + root->id;
    bool stays_inside = object->bounds.end || reading->proofs[question] & PROVEN_INSIDE;
    return !stays_inside || holds_a_table(reading, object);
}

static void add_row(Reading *reading, Pointees *rows, const CheckObject *object, Address pointer) {
    Room own = object ? room_in_object(object, pointer) : NO_ROOM;
    if (own.before < rows->room.before) rows->room.before = own.before;
    if (own.after < rows->room.after) rows->room.after = own.after;
    rows->room.alignment |= pointer;
    rows->are_whole &= object && !object->bounds.cells;
    rows->hold_no_table &= object && !holds_a_table(reading, object);
}

static const Pointees *rows_of(Reading *reading, size_t load) {
    Pointees *rows = &reading->rows[load];
    if (rows->is_known) return rows;
    *rows = (Pointees){true, {INT64_MAX, INT64_MAX, 0}, true, true};
    const RowTable *table = table_of(reading, load);
    const CheckObject *object = NULL;
    Reach reach = reading->answers[load];
    Address anchor = bind_anchor(reading->run, table->root), pointer;
    for (int64_t at = reach.low; at <= reach.high && rows->room.after > 0; at += reach.step)
        for (uint32_t word = 0; word < reading->asked[load].size; word += sizeof pointer) {
            memcpy(&pointer, table->bytes + (anchor + at + word - table->from), sizeof pointer);
            object = table_object_at(&reading->run->checker->table, pointer, object);
            add_row(reading, rows, object, pointer);
        }
    return rows;
}

/* What a store through a row cannot be held to, it might do to a table. */
static bool stay_in_their_rows(Reading *reading) {
    for (size_t i = 0; i < reading->count; i++) {
        if (!goes_through_pointer(reading, i)) continue;
        const Pointees *rows = rows_of(reading, reading->answers[i].load);
        if (!(room_judge(rows->room, reading->answers[i], reading->asked[i].size) &
              PROVEN_INSIDE) ||
            (reading->asked[i].writes && !rows->hold_no_table))
            return false;
    }
    return true;
}

/* An access that has cells to test or to mark needs its row's origin, and so gains nothing. */
static void grant(Reading *reading) {
    for (size_t i = 0; i < reading->count; i++) {
        if (reading->asked[i].root || !reading->asked[i].is_plain) continue;
        const Pointees *rows =
            goes_through_pointer(reading, i) ? &reading->rows[reading->answers[i].load] : NULL;
        if (!rows ||
            (rows->are_whole &&
             room_judge(rows->room, reading->answers[i], reading->asked[i].size) & PROVEN_ALIGNED))
            reading->proofs[i] |= ALL_PROVEN;
    }
}

static bool read_tables(Reading *reading, Error *error) {
    Checker *checker = reading->run->checker;
    if (!(reading->rows = calloc(reading->count, sizeof(Pointees)))) return error_no_memory(error);
    EACH_TABLE(table, reading) {
        if (!(table->bytes = malloc(table->to - table->from))) return error_no_memory(error);
        if (!DEVICE_CALL(checker->device, error, read, table->bytes, table->from,
                         table->to - table->from))
            return false;
    }
    return table_update(&checker->table, false, error);
}

bool row_tables_prove(const CheckedLaunch *run, const Reach *answers, uint8_t *proofs,
                      Error *error) {
    const CheckedPtx *code = &run->twin->code;
    Reading reading = {run, code->asked.items, answers, proofs, .count = code->asked.count};
    if (!code->searches || !code->asks_all || run->twin->leaves_tracks || !list_tables(&reading))
        return true;
    for (size_t i = 0; i < reading.count; i++)
        if (!(proofs[i] & PROVEN_IDLE) && may_write_to_table(&reading, i)) return true;
    bool is_read = read_tables(&reading, error);
    if (is_read && stay_in_their_rows(&reading)) grant(&reading);
    EACH_TABLE(table, &reading) free(table->bytes);
    free(reading.rows);
    return is_read;
}
