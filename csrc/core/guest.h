/* The one way in for other libraries' kernels. Each of pycumem/adapters/ only translates to this.
 *
 * Such a library has compiled its kernel and owns its arrays. A launch describes the arrays that
 * the kernel may reach, and each is a foreign allocation until the call returns. What lasts from
 * one call to the next is which of their bytes are unwritten: see checker/blanks.h.
 *
 * A `stream` is the library's handle, or 0 for the default one. Each call waits for it first, and
 * returns once its own work is done, so the library's order holds.
 */
#ifndef CORE_GUEST_H
#define CORE_GUEST_H

#include "core/launch.h"

typedef struct {
    const char *name; /* NULL to call it after the argument that points into it */
    Address start;    /* of the bytes that its strides can reach */
    size_t size;
    Element element;
    Site made_at;    /* where its address was taken, if it is no argument */
    size_t argument; /* from 1, if the library knows that this parameter stands for it; or 0 */
} GuestArray;

typedef struct {
    const Entry *entry;
    LaunchShape shape;
    uint8_t *arguments;
    const GuestArray *arrays;
    size_t array_count;
    uintptr_t stream;
    Site site;
    bool is_plain; /* it is to run with no checks */
} GuestLaunch;

/* Loads the program. `addresses` has, for each of its variables, where the library's own copy on a
 * GPU keeps that, or 0. Checked kernels then use that memory, as the library's calls do. */
bool guest_load(Device *device, Program *program, const Address *addresses, Error *error);

/* If it fails with ERROR_UNSUPPORTED or ERROR_COMPILE, the kernel has not run. */
bool guest_launch(Device *device, const GuestLaunch *request, Error *error);

/* The library has allocated these bytes, and left them unwritten. */
bool guest_blank(Device *device, Address start, size_t size, uintptr_t stream, Error *error);
/* It has freed or may have written the blank that holds `address`, if one does. */
void guest_unblank(Device *device, Address address);
/* It is about to copy the array to the host. */
bool guest_download(Device *device, const GuestArray *array, uintptr_t stream, Site site,
                    Error *error);

/* While a stream's work goes into a graph, none of the calls above may be made. */
bool guest_is_captured(Device *device, uintptr_t stream);

#endif
