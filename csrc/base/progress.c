/* Deciding when a launch's progress is worth telling. */
#include "base/progress.h"

#include "base/clock.h"

enum { QUIET_NANOSECONDS = 2 * SECOND, STEP_NANOSECONDS = 200 * MILLISECOND };

void progress_begin(Progress *progress, const char *kernel) {
    progress->kernel = kernel;
    progress->began = clock_nanoseconds(CLOCK_MONOTONIC_COARSE);
    progress->due = progress->began + QUIET_NANOSECONDS;
}

void progress_count(Progress *progress, bool is_replay, uint64_t done, uint64_t blocks) {
    int64_t now = clock_nanoseconds(CLOCK_MONOTONIC_COARSE);
    if (!progress->listener || !progress->kernel || now < progress->due) return;
    progress->due = now + STEP_NANOSECONDS;
    progress->has_told = true;
    double seconds = (double)(now - progress->began) / SECOND;
    progress->listener(progress->context,
                       &(ProgressNews){progress->kernel, is_replay, done, blocks, seconds});
}

void progress_end(Progress *progress) {
    if (progress->has_told) progress->listener(progress->context, NULL);
    progress->has_told = false;
    progress->kernel = NULL;
}
