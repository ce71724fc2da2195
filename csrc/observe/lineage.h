/* What a recording holds: the values that threads loaded and stored, and what each came from.
 *
 * A Label names either some bytes of a Move, or a Join of two other labels. A stored byte's source
 * is the label that it had in its register. A loaded byte's is the stored byte that it found, or 0
 * if nothing recorded had written it. So all labels form a graph that leads back in time. */
#ifndef OBSERVE_LINEAGE_H
#define OBSERVE_LINEAGE_H

#include "base/vec.h"
#include "cpu/observer.h"

typedef enum {
    MOVE_LOAD,
    MOVE_STORE,
    MOVE_BEFORE_ATOMIC, /* the load of an atomic, */
    MOVE_ATOMIC,        /* and its store, which comes next */
    MOVE_AT_BARRIER,    /* these two have no value */
    MOVE_BARRIER_PASSED,
} MoveKind;

/* One value of one thread. pycumem/_moves.py has the same layout. */
typedef struct {
    Address address;
    uint64_t bits;
    uint32_t sources; /* where those of its bytes start in Lineage.sources */
    uint32_t block;   /* its place among those that were recorded */
    uint32_t line;    /* likewise */
    uint16_t thread;
    uint8_t size : 4, is_shared : 1;
    uint8_t is_real : 1; /* its instruction names a floating-point type */
    uint8_t kind;
} Move;

typedef struct {
    Label a, b;
} Join;

enum { LINEAGE_MAX_MOVES = 1 << 25 };

/* A zeroed Lineage is empty. */
typedef struct {
    VEC(Move) moves;
    VEC(Label) sources;
    VEC(Join) joins;
} Lineage;

/* The label of one byte of a move. */
Label lineage_byte(size_t move, unsigned byte);

/* 0 when the host is out of memory. */
Label lineage_join(Lineage *lineage, Label a, Label b);

size_t lineage_bytes(const Lineage *lineage);
void lineage_free(Lineage *lineage);

/* Walks back from the last stores to the `size` bytes at `address`, as far as loads from global
 * memory. It goes on past those that only bring back earlier values of these very bytes, and leaves
 * them out. `reached` starts zeroed, and gets for each move a bit for each byte that flowed in.
 * The lineage need not be sound. False when the host is out of memory. */
bool lineage_trace(const Lineage *lineage, Address address, size_t size, uint8_t *reached);

#endif
