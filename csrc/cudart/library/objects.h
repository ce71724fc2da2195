/* A library's objects (handles, descriptors, plans, generators), as far as they hold the program's
 * streams and pointers. */
#ifndef CUDART_LIBRARY_OBJECTS_H
#define CUDART_LIBRARY_OBJECTS_H

#include <../pycumem/run/library_call.h> /* it ships with the package, for the wrappers */

#include "cudart/runtime/app.h"

/* What an object was last given under one name: a pointer, or a mode. */
typedef struct {
    const char *name;
    uint64_t attribute; /* 0 unless the name is that of any attribute's value */
    ArgumentRole role;
    uint64_t value;
} Setting;

typedef struct {
    uint64_t handle;
    void *stream; /* the program's */
    bool is_on_host;
    VEC(Setting) settings;
} Object;

/* An argument's first word, or all of it if it is shorter. */
uint64_t argument_value(const LibraryArgument *argument);
/* Stores a number at the start of the place that the argument points to, unless that is null. */
void argument_answer(const LibraryArgument *argument, uint64_t value);
/* The first of the call's arguments that has the role, or NULL. */
const LibraryArgument *argument_with(const LibraryCall *call, ArgumentRole role);

#define EACH_ARGUMENT(argument, call)                                                              \
    for (const LibraryArgument *argument = (call)->arguments;                                      \
         argument < (call)->arguments + (call)->argument_count; argument++)

/* An Object stays where it is until the next is added or removed. */
Object *object_find(uint64_t handle);
Object *object_add(uint64_t handle); /* or finds it; NULL if the host is out of memory */
void object_remove(uint64_t handle);

const Setting *object_setting(const Object *object, const char *name);
bool object_set(Object *object, Setting setting); /* false if the host is out of memory */

#endif
