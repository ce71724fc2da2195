/* Each phrase that differs between Python and a whole program, in findings and in errors. Advice
 * must name what its reader can type: Device(check=False) means nothing to a C++ program. */
#ifndef MESSAGES_PHRASES_H
#define MESSAGES_PHRASES_H

#include "code/program.h"

typedef enum {
    PHRASE_UNCHECKED,    /* "use ...", to turn the checker off */
    PHRASE_DEBUG,        /* "use ...", to keep what the optimiser would delete */
    PHRASE_ALL_RACES,    /* "use ...", to examine every launch whole */
    PHRASE_CPU_DEVICE,   /* "... runs the same kernels with no GPU" */
    PHRASE_NEW_DEVICE,   /* an order to start afresh */
    PHRASE_CLEARING,     /* "clear it first, with ..." */
    PHRASE_DEEPER_STACK, /* an order, for recursion that is merely deep */
    PHRASE_COOPERATIVE,  /* an order that starts a sentence, for a kernel that waits for its grid */
    PHRASE_WRAPPING,     /* a further sentence on a pointer that is in no allocation, or nothing */
    /* Further sentences on a fault that has ended a device, or nothing. */
    PHRASE_GPU_LOST,
    PHRASE_CPU_LOST,
    PHRASE_SURVIVING, /* if it was unchecked */
    /* These come in pairs, which go around a number of bytes. */
    PHRASE_HEAP_SIZE,
    PHRASE_HEAP_SIZE_END,
    PHRASE_SHARED_SIZE, /* it follows a kernel's name */
    PHRASE_SHARED_SIZE_END,
} Phrase;

const char *phrase_for(Phrase phrase, bool whole_program);
/* The same about a kernel, which another library may have launched. */
const char *phrase_in(Phrase phrase, Dialect dialect, bool whole_program);

#endif
