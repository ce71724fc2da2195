/* The process's objects. They are used under the App's lock. */
#include "cudart/library/objects.h"

static VEC(Object) objects; /* by rising handle */

uint64_t argument_value(const LibraryArgument *argument) {
    uint64_t value = 0;
    memcpy(&value, argument->place, argument->size < sizeof value ? argument->size : sizeof value);
    return value;
}

void argument_answer(const LibraryArgument *argument, uint64_t value) {
    void *place = (void *)(uintptr_t)argument_value(argument);
    size_t size = argument->target_size;
    if (place) memcpy(place, &value, size < sizeof value ? size : sizeof value);
}

const LibraryArgument *argument_with(const LibraryCall *call, ArgumentRole role) {
    EACH_ARGUMENT(argument, call) {
        if (argument->role == role) return argument;
    }
    return NULL;
}

/* Where the handle is, or would go. */
static size_t position(uint64_t handle) {
    size_t low = 0, high = objects.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (objects.items[middle].handle < handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Object *object_find(uint64_t handle) {
    size_t at = position(handle);
    return at < objects.count && objects.items[at].handle == handle ? &objects.items[at] : NULL;
}

Object *object_add(uint64_t handle) {
    Object *known = object_find(handle);
    if (known) return known;
    size_t at = position(handle);
    return VEC_INSERT(&objects, at, (Object){.handle = handle}) ? &objects.items[at] : NULL;
}

void object_remove(uint64_t handle) {
    Object *object = object_find(handle);
    if (!object) return;
    size_t at = (size_t)(object - objects.items);
    VEC_FREE(&object->settings);
    VEC_REMOVE(&objects, at);
}

static Setting *find_setting(const Object *object, const char *name, uint64_t attribute) {
    VEC_EACH(setting, &object->settings) {
        if (setting->attribute == attribute && !strcmp(setting->name, name)) return setting;
    }
    return NULL;
}

const Setting *object_setting(const Object *object, const char *name) {
    return find_setting(object, name, 0);
}

bool object_set(Object *object, Setting setting) {
    Setting *earlier = find_setting(object, setting.name, setting.attribute);
    if (earlier) *earlier = setting;
    return earlier || VEC_PUSH(&object->settings, setting);
}
