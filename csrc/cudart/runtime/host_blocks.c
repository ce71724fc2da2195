/* Each class of sizes divides the address space into cells that are no larger than its blocks, so
 * at most one of those starts in a cell, and one word for each cell describes it. Adding a block
 * is one store, and the block around an address starts at most CLASS_RATIO cells before it.
 *
 * The words lie in leaves, which are mapped on demand. Only the pages that are used take memory.
 */
#include "cudart/runtime/host_blocks.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    ADDRESS_BITS = 48,
    ALIGNMENT = 16, /* of every block */
    /* A class is named by the bits of an offset in its cells. glibc's blocks start 32 bytes apart
     * at least, so the first class can take all that are smaller still. */
    FIRST_CLASS = 5,
    LAST_CLASS = 29,
    CLASS_STEP = 6,
    CLASS_RATIO = 1 << CLASS_STEP,
    LEAF_BITS = 22,
    LEAF_WORDS = 1 << LEAF_BITS,
    LEAVES = 2 << (ADDRESS_BITS - FIRST_CLASS - LEAF_BITS),
};

typedef enum { CELL_EMPTY, CELL_LIVE, CELL_FREED } CellState;

typedef union {
    struct {
        uint64_t size : LAST_CLASS + CLASS_STEP, steps : LAST_CLASS - 4, state : 2;
    }; /* the block starts `steps` of ALIGNMENT into the cell */
    uint64_t word;
} Cell;

typedef _Atomic uint64_t Word;

static Word *_Atomic leaves[LEAVES];
static atomic_bool has_missed; /* a block, which may then lie where a freed one did */

/* A leading 1 keeps the classes apart. */
static size_t index_of(int class, uintptr_t address) {
    return ((uintptr_t)1 << ADDRESS_BITS | address) >> class;
}

static Word *find_word(int class, uintptr_t address) {
    size_t index = index_of(class, address);
    Word *leaf = leaves[index / LEAF_WORDS];
    return leaf ? &leaf[index % LEAF_WORDS] : NULL;
}

static Word *make_word(int class, uintptr_t address) {
    int before = errno;
    size_t bytes = LEAF_WORDS * sizeof(Word);
    Word *none = NULL, *leaf = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    Word *_Atomic *place = &leaves[index_of(class, address) / LEAF_WORDS];
    if (leaf != MAP_FAILED && !atomic_compare_exchange_strong(place, &none, leaf))
        munmap(leaf, bytes);
    errno = before;
    return find_word(class, address);
}

static void store(Word *word, int class, HostBlock block) {
    Cell cell = {.word = 0};
    cell.size = block.size;
    cell.steps = block.start % ((uintptr_t)1 << class) / ALIGNMENT;
    cell.state = block.is_freed ? CELL_FREED : CELL_LIVE;
    atomic_store_explicit(word, cell.word, memory_order_relaxed);
}

/* The block that starts in the same cell as `address` lies in. */
static HostBlock load(const Word *word, int class, uintptr_t address) {
    Cell cell = {.word = word ? atomic_load_explicit(word, memory_order_relaxed) : 0};
    if (cell.state == CELL_EMPTY) return (HostBlock){0};
    uintptr_t start = (address >> class << class) + (uintptr_t)cell.steps * ALIGNMENT;
    return (HostBlock){start, cell.size, cell.state == CELL_FREED};
}

void host_blocks_add(uintptr_t start, size_t size) {
    int class = FIRST_CLASS;
    while (class <= LAST_CLASS && size >> class >= CLASS_RATIO) class += CLASS_STEP;
    bool fits = class <= LAST_CLASS && !(start >> ADDRESS_BITS);
    Word *word = fits ? find_word(class, start) : NULL;
    if (fits && !word) word = make_word(class, start);
    if (word)
        store(word, class, (HostBlock){start, size, false});
    else
        has_missed = true;
}

HostBlock host_blocks_remove(uintptr_t start) {
    if (!start || start >> ADDRESS_BITS) return (HostBlock){0};
    for (int class = FIRST_CLASS; class <= LAST_CLASS; class += CLASS_STEP) {
        Word *word = find_word(class, start);
        HostBlock block = load(word, class, start);
        if (block.start != start || block.is_freed) continue;
        store(word, class, (HostBlock){start, block.size, true});
        return block;
    }
    return (HostBlock){0};
}

HostBlock host_blocks_find(uintptr_t address) {
    HostBlock freed = {0};
    if (address >> ADDRESS_BITS) return freed;
    for (int class = FIRST_CLASS; class <= LAST_CLASS; class += CLASS_STEP) {
        for (uintptr_t back = 0; back <= CLASS_RATIO && back <= address >> class; back++) {
            uintptr_t place = address - (back << class);
            HostBlock block = load(find_word(class, place), class, place);
            if (!block.start || address - block.start > block.size) continue;
            if (!block.is_freed) return block;
            if (address - block.start < block.size && !has_missed) freed = block;
        }
    }
    return freed;
}
