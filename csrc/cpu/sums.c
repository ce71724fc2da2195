/* A word has one place in the table, and puts out whichever was there. */
#include "cpu/sums.h"

#include "cpu/vector.h"
#include "ptx/effects.h"

enum { SUMS = 4096, WORD_BYTES = 4 };

typedef struct {
    Address address : 56; /* 0 in an empty place */
    uint64_t size : 8;
    char *host;
    uint64_t amount;
} Sum;

struct Sums {
    Address lowest, highest; /* of all the words that it has held */
    Sum places[SUMS];
};

static Sum *place_of(Sums *sums, Address address) {
    return &sums->places[address / WORD_BYTES % SUMS];
}

static void add_now(Sum *sum) {
    if (!sum->address) return;
    if (sum->size == sizeof(uint32_t))
        __atomic_fetch_add((uint32_t *)sum->host, (uint32_t)sum->amount, __ATOMIC_RELAXED);
    else
        __atomic_fetch_add((uint64_t *)sum->host, sum->amount, __ATOMIC_RELAXED);
    sum->address = 0;
}

/* With no memory for a table, nothing is held. */
void sums_add(Grid *grid, Address address, char *host, size_t size, uint64_t amount) {
    if (!grid->sums && (grid->sums = calloc(1, sizeof(Sums))))
        grid->sums->lowest = grid->sums->highest = address;
    Sums *sums = grid->sums;
    Sum fresh = {address, size, host, amount};
    if (!sums) return add_now(&fresh);
    Sum *sum = place_of(sums, address);
    if (sum->address == address && sum->size == size) {
        sum->amount += amount;
        return;
    }
    add_now(sum);
    *sum = fresh;
    if (address < sums->lowest) sums->lowest = address;
    if (address > sums->highest) sums->highest = address;
}

/* A word of 8 bytes may begin before them. */
void sums_flush_bytes(Grid *grid, Address address, size_t size) {
    for (Address word = address & -sizeof(uint64_t); word < address + size; word += WORD_BYTES)
        if (place_of(grid->sums, word)->address == word) add_now(place_of(grid->sums, word));
}

void sums_flush_reached(const Warp *warp, const Op *op, Lanes lanes) {
    if (op->space != PTX_GLOBAL && op->space != PTX_GENERIC) return;
    const Sums *sums = warp->grid->sums;
    const Address *bases = warp_row(warp, op->slots[op->outputs]);
    Address from = sums->lowest - PTX_MAX_ACCESS_BYTES, to = sums->highest + sizeof(uint64_t);
    uint64_t shift = op->offset - from, span = to - from, any_inside = 0;
    /* Most accesses are to other buffers, which this loop finds out with vector instructions. */
    EACH_LANE(lane) any_inside |= (bases[lane] + shift - span) & ~(bases[lane] + shift);
    if (!(any_inside >> 63)) return;
    EACH_BIT(lane, lanes)
        sums_flush_bytes(warp->grid, bases[lane] + op->offset, (size_t)op->size * op->count);
}

void sums_flush(Grid *grid) {
    for (size_t index = 0; grid->sums && index < SUMS; index++) add_now(&grid->sums->places[index]);
    free(grid->sums);
    grid->sums = NULL;
}
