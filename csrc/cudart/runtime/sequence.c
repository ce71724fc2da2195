/* Vector clocks, and the rules of the default stream. */
#include "cudart/runtime/sequence.h"

static bool widen(Sequence *sequence, Ticks *clock, size_t count) {
    if (!VEC_RESERVE(clock, count)) {
        sequence->failed = true;
        return false;
    }
    while (clock->count < count) clock->items[clock->count++] = 0;
    return true;
}

void sequence_join(Sequence *sequence, Ticks *clock, const Ticks *other) {
    if (!widen(sequence, clock, other->count)) return;
    for (size_t i = 0; i < other->count; i++)
        if (clock->items[i] < other->items[i]) clock->items[i] = other->items[i];
}

void sequence_copy(Sequence *sequence, Ticks *clock, const Ticks *other) {
    clock->count = 0;
    sequence_join(sequence, clock, other);
}

/* A number serves again once the host has waited for all its tasks, so clocks stay short. */
void sequence_open_queue(Sequence *sequence, Queue *queue, QueueFacts facts) {
    *queue = (Queue){facts, .number = sequence->latest.count};
    for (size_t i = 0; i < sequence->idle.count; i++) {
        size_t number = sequence->idle.items[i];
        if (ticks_of(&sequence->latest, number) > ticks_of(&sequence->host, number)) continue;
        VEC_REMOVE(&sequence->idle, i);
        queue->number = number;
        return;
    }
    widen(sequence, &sequence->latest, queue->number + 1);
}

void sequence_close_queue(Sequence *sequence, Queue *queue) {
    sequence->failed |= !VEC_PUSH(&sequence->idle, queue->number);
    VEC_FREE(&queue->clock);
}

static void take_turns(Sequence *sequence, Queue *queue) {
    QueueKind kind = queue->facts.kind;
    if (kind == QUEUE_NON_BLOCKING || queue->is_branch) return;
    bool is_legacy = kind == QUEUE_LEGACY;
    sequence_join(sequence, &queue->clock, is_legacy ? &sequence->blocking : &sequence->legacy);
    sequence_join(sequence, is_legacy ? &sequence->legacy : &sequence->blocking, &queue->clock);
}

void sequence_enqueue(Sequence *sequence, Queue *queue, const Ticks *after) {
    sequence_join(sequence, &queue->clock, &sequence->host);
    if (after) sequence_join(sequence, &queue->clock, after);
    take_turns(sequence, queue);
}

uint64_t sequence_add_task(Sequence *sequence, Queue *queue) {
    size_t number = queue->number;
    sequence->now++;
    if (widen(sequence, &queue->clock, number + 1) &&
        widen(sequence, &sequence->latest, number + 1))
        queue->clock.items[number] = sequence->latest.items[number] = sequence->now;
    sequence_enqueue(sequence, queue, NULL);
    return sequence->now;
}

void sequence_hear(Sequence *sequence, uint64_t tick) {
    if (!widen(sequence, &sequence->host, sequence->latest.count)) return;
    VEC_EACH(known, &sequence->host)
        if (*known < tick) *known = tick;
}

void sequence_free(Sequence *sequence) {
    VEC_FREE(&sequence->host);
    VEC_FREE(&sequence->latest);
    VEC_FREE(&sequence->idle);
    VEC_FREE(&sequence->legacy);
    VEC_FREE(&sequence->blocking);
    *sequence = (Sequence){0};
}
