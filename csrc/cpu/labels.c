/* What each kind of op does to labels, and the observer's view of those that reach memory. */
#include "cpu/labels.h"

static void clear_outputs(Warp *warp, const Op *op, Lanes lanes) {
    for (unsigned output = 0; output < op->outputs; output++)
        labels_clear(labels_of_slot(warp, op->slots[output]), lanes);
}

/* An op's result may take its input's row, so the labels are put aside. */
static void offer(Warp *warp, Slot slot, Lanes lanes) {
    const LabelRow *row = labels_find(labels_of_slot(warp, slot));
    labels_clear(labels_of_offers(warp), lanes);
    EACH_BIT(lane, lanes & row->lanes) {
        Label *offered = labels_open(warp, labels_of_offers(warp), lane);
        if (offered) memcpy(offered, row->of[lane], sizeof row->of[lane]);
    }
}

/* The observer is not told of a lane's own stack, so there labels are kept for it. */
static void step_stack(Warp *warp, const Op *op, unsigned lane) {
    Address address = access_address(warp, op, lane);
    AccessWindow window = access_window(warp, op, address);
    uint64_t offset = address - window.start;
    if (window.space != PTX_LOCAL || offset >= window.size || offset % op->size) return;
    for (unsigned index = 0; index < op->count; index++, offset += op->size) {
        LabelPlace place = labels_of_stack(warp, offset);
        size_t first = offset % LABELS_OF_LANE;
        if (op->role == OP_LOAD) {
            labels_set(warp, op->slots[index], lane, labels_in(labels_find(place), lane) + first,
                       op->size);
        } else {
            Label *kept = labels_open(warp, place, lane);
            if (kept)
                memcpy(kept + first, labels_get(warp, op->slots[1 + index], lane),
                       op->size * sizeof(Label));
        }
    }
}

void labels_step(Warp *warp, const Op *op, Lanes lanes) {
    if (!lanes) return;
    if (op->outputs && (op->role == OP_PLAIN || op->role == OP_SCALAR))
        return labels_compute(warp, op, lanes);
    if (op->role == OP_SHUFFLE || op->role == OP_COLLECTIVE)
        offer(warp, op->slots[op->outputs], lanes);
    if (op->role == OP_ATOMIC) offer(warp, op->slots[op->outputs + op->inputs - 1], lanes);
    clear_outputs(warp, op, lanes);
    bool may_be_local = op->space == PTX_LOCAL || op->space == PTX_GENERIC;
    if ((op->role == OP_LOAD || op->role == OP_STORE) && may_be_local &&
        op->statement->opcode != PTX_OP_MBARRIER)
        EACH_BIT(lane, lanes) step_stack(warp, op, lane);
}

void labels_shuffle(Warp *warp, const Op *op, Lanes lanes, const uint8_t *sources) {
    const LabelRow *offers = labels_find(labels_of_offers(warp));
    EACH_BIT(lane, lanes)
        labels_set(warp, op->slots[0], lane, labels_in(offers, sources[lane]), sizeof(uint32_t));
}

void labels_reduce(Warp *warp, const Op *op, unsigned lane, Lanes members) {
    const LabelRow *offers = labels_find(labels_of_offers(warp));
    Label all = 0;
    EACH_BIT(member, members)
        all = labels_join_all(warp, all, labels_in(offers, member), sizeof(uint32_t));
    labels_set(warp, op->slots[0], lane, (Label[]){all, all, all, all}, sizeof(uint32_t));
}

/* The part of an asynchronous copy that is read, when that is less than all: see async.c. */
static bool is_short_read(const Op *op) {
    return op->statement->opcode == PTX_OP_CP && op->role == OP_LOAD && op->inputs > 1;
}

static unsigned list_atomic(const AccessEvent *event, unsigned lane, MovedValue *values) {
    Warp *warp = event->at.running;
    const Op *op = event->at.op;
    values[1] = (MovedValue){0, op->size, 0, labels_open(warp, labels_of_offers(warp), lane)};
    values[0] = (MovedValue){0, op->size, 0, NULL};
    if (op->outputs) values[0].labels = labels_open(warp, labels_of_slot(warp, op->slots[0]), lane);
    return warp->grid->stopped ? 0 : 2;
}

unsigned observed_values(const AccessEvent *event, unsigned lane, MovedValue *values) {
    Warp *warp = event->at.running;
    const Op *op = event->at.op;
    if (op->role == OP_ATOMIC) return list_atomic(event, lane, values);
    uint32_t step = op->size, total = event->size;
    if (is_short_read(op)) {
        step = (uint32_t)(row_bytes(slot_kind(op->slots[0])) / WARP_SIZE);
        total = (uint32_t)warp_get(warp, op->slots[op->outputs + 1], lane);
        if ((event->base + event->offsets[lane]) & ((size_t)step * op->outputs - 1)) return 0;
    }
    unsigned count = 0;
    for (uint32_t offset = 0; offset < total; offset += step, count++) {
        Slot slot = op->slots[event->writes + count];
        MovedValue *value = &values[count];
        *value = (MovedValue){offset, total - offset < step ? total - offset : step, 0,
                              labels_open(warp, labels_of_slot(warp, slot), lane)};
        uint64_t stored = event->writes ? warp_get(warp, slot, lane) : 0;
        const char *loaded = event->memory + event->offsets[lane] + offset;
        memcpy(&value->bits, event->writes ? (const char *)&stored : loaded, value->size);
    }
    return warp->grid->stopped ? 0 : count;
}
