/* A launch's integer arguments. Some are usually its arrays' lengths, widths and heights, so they
 * are evidence of what the programmer meant. */
#ifndef MESSAGES_COUNTS_H
#define MESSAGES_COUNTS_H

#include "device/subject.h"

enum { COUNTS_MAX = 8 };

typedef struct {
    uint32_t values[COUNTS_MAX]; /* the first few that are above 1 and fit an int */
    size_t count;
} Counts;

/* Whether `total` is one of them, or the product of two. */
bool counts_give(const Counts *counts, uint64_t total);

/* A matrix's columns and rows, or 0 and 0. */
typedef struct {
    uint64_t wide, high;
} Sides;

/* The subject's own shape, or else two counts whose product is its length, in either order. */
Sides counts_sides(const Counts *counts, const Subject *subject);

#endif
