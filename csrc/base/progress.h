/* How far a long launch has come. The core says when one begins and ends, the executor counts its
 * blocks, and the device's owner shows that. Only the launching thread does any of it. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *kernel;
    bool is_replay; /* these are the blocks of a replay, which comes before the launch itself */
    uint64_t done, blocks;
    double seconds;
} ProgressNews;

/* Called a few times a second once a launch has taken two, and then with NULL at its end. */
typedef void ProgressListener(void *context, const ProgressNews *news);

typedef struct {
    ProgressListener *listener; /* or NULL */
    void *context;
    const char *kernel; /* NULL between launches */
    int64_t began, due; /* in nanoseconds */
    bool has_told;
} Progress;

void progress_begin(Progress *progress, const char *kernel);
void progress_count(Progress *progress, bool is_replay, uint64_t done, uint64_t blocks);
void progress_end(Progress *progress);

#endif
