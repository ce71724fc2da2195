/* Handing a call to the library itself, which the program is not linked against. */
#ifndef CUDART_LIBRARY_GUEST_H
#define CUDART_LIBRARY_GUEST_H

#include "cudart/library/objects.h"

/* Loads the library if need be; without it, the run ends. On a GPU it works in the device's
 * context, and the call's stream is changed for one of the driver's. */
bool guest_call(App *app, const LibraryCall *call);

/* The same for a call on a stream that is being captured: see gpu_record_guest. */
bool guest_record(App *app, const LibraryCall *call, void **recording);

#endif
