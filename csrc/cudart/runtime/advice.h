/* Advice on managed memory, and prefetches of it. They move nothing here, and are kept for each
 * page so that a program can ask for them back. */
#ifndef CUDART_RUNTIME_ADVICE_H
#define CUDART_RUNTIME_ADVICE_H

#include "cudart/runtime/app.h"
#include "cudart/runtime/location.h"

/* Numbered as cudaMemoryAdvise, but for the last. */
typedef enum {
    ADVICE_READ_MOSTLY = 1,
    ADVICE_NOT_READ_MOSTLY,
    ADVICE_PREFER,
    ADVICE_PREFER_NONE,
    ADVICE_ACCESSED_BY,
    ADVICE_NOT_ACCESSED_BY,
    ADVICE_PREFETCHED = -1,
} Advice;

/* The flags of cudaMallocManaged and cudaStreamAttachMemAsync. */
enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4 };

/* The range of these two is managed memory, which app_check_managed makes sure of. The first needs
 * one that is not empty, and a valid `place`. */
bool advice_give(App *app, const void *start, size_t size, Advice advice, LocationType place);

/* `attribute` is a cudaMemRangeAttribute. It has a value only if all pages of the range agree. */
bool advice_recall(App *app, const void *start, size_t size, int attribute, int *values,
                   size_t room);

#endif
