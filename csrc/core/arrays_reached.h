/* From an address in a replay to the array that holds it, as the launch's user knows that. */
#ifndef CORE_ARRAYS_REACHED_H
#define CORE_ARRAYS_REACHED_H

#include "cpu/observer.h"
#include "device/launch.h"
#include "device/subject.h"

/* The buffer or variable that holds `address`, or NULL. It sets `use->parameter`; and `aliases`, if
 * two parameters point there alike. */
const Allocation *reached_allocation(const Launch *launch, Address address, SubjectUse *use,
                                     const char *aliases[2]);

/* The subject for a shared array, whose name goes in the arena. False when the host is out of
 * memory. */
bool reached_shared(const SharedVariable *shared, LaunchShape shape, SubjectUse use, Arena *arena,
                    Subject *subject);

/* Appends a JSON object for the array around an address, and stores its bytes in `range`. Memory of
 * no array is named for its kind, and is taken to be bytes from the start of `range`. */
void reached_describe(Text *json, const Launch *launch, const ObservedLaunch *observed,
                      bool is_shared, Address address, uint32_t access_size, Range *range);

/* Appends the same for a subject that is known. With no `dtype`, it has its declaration's. */
void reached_write(Text *json, const Subject *subject, const char *dtype, bool is_shared);

#endif
