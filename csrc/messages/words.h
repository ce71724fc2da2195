/* Numbers, threads and launches as every message spells them. Each string lasts as long as the
 * draft.
 *
 * A quantity has commas from 1,000 on. What stands for code has none, since its reader may type it:
 * an index, a thread, a line, a launch's shape or an argument.
 */
#ifndef MESSAGES_WORDS_H
#define MESSAGES_WORDS_H

#include "device/subject.h"
#include "messages/draft.h"

const char *words_number(Draft *draft, uint64_t quantity); /* "4,096" */
const char *words_signed(Draft *draft, int64_t quantity);  /* "-4,096" */
/* "1 byte" or "4,096 bytes". The noun's plural must end in a plain "s". */
const char *words_count(Draft *draft, uint64_t count, const char *noun);

/* The bytes from `from` up to `to`, as the user would index them: "c[3]", "c[3:5]", "A[5][0]",
 * "A[1][6] to A[2][3]", "bodies[7].mass" or "bytes 8 to 11 of s". For a subject with no name,
 * "element 3" or "bytes 8 to 11". */
const char *words_range(Draft *draft, const Subject *subject, Address from, Address to);
const char *words_shape(Draft *draft, const Subject *subject); /* "(5, 7)" */

/* "thread 5", or "thread (5, 1) of block 2": with as many dimensions as the launch uses. */
const char *words_thread(Draft *draft, LaunchShape shape, Dim3 block, Dim3 thread);
const char *words_launch(Draft *draft, const char *kernel, LaunchShape shape); /* "k<<<2, 32>>>" */
/* "(6, 1)", in elements. */
const char *words_strides(Draft *draft, const Subject *subject);
/* "block", or in Triton "program". */
const char *words_block(const Draft *draft);

#endif
