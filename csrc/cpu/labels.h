/* Handing labels on through a replay, so that an observer learns where a stored value came from.
 *
 * Each byte of each lane's registers and stack has a Label. The observer gives them to what is
 * loaded from global and shared memory, and reads them off what is stored there. Only values carry
 * labels: a predicate has none, and an address gives none to what it reaches. */
#ifndef CPU_LABELS_H
#define CPU_LABELS_H

#include "cpu/machine.h"

enum { LABELS_OF_LANE = 8 }; /* in one row, of either width */

static inline bool labels_are_on(const Warp *warp) {
    return warp->block->observed.has_labels;
}

/* labels.c */
/* Moves the warp's labels as `op` is about to move values. */
void labels_step(Warp *warp, const Op *op, Lanes lanes);

/* These bring the labels of what lanes have offered to those that have read it. */
void labels_shuffle(Warp *warp, const Op *op, Lanes lanes, const uint8_t *sources);
void labels_reduce(Warp *warp, const Op *op, unsigned lane, Lanes members);

/* label_rows.c: where they are kept. A lack of memory stops the launch. */
typedef struct {
    Lanes lanes; /* the others' labels are all 0, whatever `of` holds */
    Label of[WARP_SIZE][LABELS_OF_LANE];
} LabelRow;
extern const LabelRow labels_none;

/* The labels of any 32 values: a slot's, those that the lanes offer to an op, or the 8 bytes around
 * an offset in their stacks. */
typedef struct {
    NumberMap *map;
    uint64_t key;
} LabelPlace;
LabelPlace labels_of_slot(const Warp *warp, Slot slot);
LabelPlace labels_of_offers(const Warp *warp);
LabelPlace labels_of_stack(const Warp *warp, uint64_t offset);

const LabelRow *labels_find(LabelPlace place);
const Label *labels_in(const LabelRow *row, unsigned lane);
/* A lane's labels, to be changed. NULL after a failure. */
Label *labels_open(Warp *warp, LabelPlace place, unsigned lane);
void labels_clear(LabelPlace place, Lanes lanes);

const Label *labels_get(const Warp *warp, Slot slot, unsigned lane);
/* The bytes after the first `count` get none. */
void labels_set(Warp *warp, Slot slot, unsigned lane, const Label *labels, size_t count);

Label labels_join(Warp *warp, Label a, Label b);
Label labels_join_all(Warp *warp, Label first, const Label *others, size_t count);

/* label_mixing.c: for an op that computes a result from its inputs. */
void labels_compute(Warp *warp, const Op *op, Lanes lanes);

#endif
