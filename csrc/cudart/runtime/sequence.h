/* Which of a program's tasks CUDA would run before which.
 *
 * Here all tasks run at once, in the order of the calls, which is one of the orders that CUDA
 * allows. So that the others can be judged too, each task gets the next tick of one counter, and
 * belongs to a queue of tasks that follow one another: a stream, or a branch of a graph. The host,
 * each queue and each event have a vector clock: for each queue, the latest of its tasks that is
 * sure to have ended. All the host's threads count as one.
 */
#ifndef CUDART_RUNTIME_SEQUENCE_H
#define CUDART_RUNTIME_SEQUENCE_H

#include "messages/wait_facts.h"

/* Ticks by a queue's number. What lies past the end is 0, and so is a zeroed one. */
typedef VEC(uint64_t) Ticks;

typedef struct {
    QueueFacts facts;
    bool is_branch; /* of a graph, with the facts of the stream that it was launched in */
    size_t number;
    Ticks clock;
    WaitFacts last_wait; /* for an event */
} Queue;

typedef struct Sequence {
    uint64_t now;
    Ticks host;
    WaitFacts host_wait; /* its last */
    Ticks latest;        /* each queue's last task */
    VEC(size_t) idle;    /* the numbers of queues that have ended */
    Ticks legacy;        /* the clock of the legacy default stream, */
    Ticks blocking;      /* and those of all the streams that it waits for, joined */
    bool failed;         /* the host ran out of memory */
} Sequence;

static inline uint64_t ticks_of(const Ticks *clock, size_t queue) {
    return queue < clock->count ? clock->items[queue] : 0;
}

/* `clock` comes to follow all that `other` follows. */
void sequence_join(Sequence *sequence, Ticks *clock, const Ticks *other);
void sequence_copy(Sequence *sequence, Ticks *clock, const Ticks *other);

void sequence_open_queue(Sequence *sequence, Queue *queue, QueueFacts facts);
void sequence_close_queue(Sequence *sequence, Queue *queue); /* its tasks may still be pending */

/* Anything that is put in a queue follows what the host has waited for, and takes turns with the
 * legacy default stream. It also follows `after`, unless that is NULL. */
void sequence_enqueue(Sequence *sequence, Queue *queue, const Ticks *after);
/* The same for a task. Gives its tick. */
uint64_t sequence_add_task(Sequence *sequence, Queue *queue);

/* The host has learnt that the task at `tick` has ended, and is taken to know it of all before. */
void sequence_hear(Sequence *sequence, uint64_t tick);

void sequence_free(Sequence *sequence);

#endif
