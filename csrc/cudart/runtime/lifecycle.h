/* An App from its start to its end, and each of the program's calls from its start to its end. */
#ifndef CUDART_RUNTIME_LIFECYCLE_H
#define CUDART_RUNTIME_LIFECYCLE_H

#include "cudart/runtime/app.h"

/* Starts a zeroed App. If that fails it is `stopped`, and must still be freed. As with NVIDIA's
 * runtime, the device is left alone until a call needs it: until then the program may still fork,
 * or close its descriptors. */
bool app_open(App *app, const AppOptions *options);

/* The program is exiting: reports leaks and closes the device. */
void app_finish(App *app);
void app_free(App *app);

/* With no `callers`, the call only registers code, and needs no device. With no `call` either, it
 * is the host's access to guarded memory, and what it opens stays open. */
bool app_begin(App *app, const char *call, const Callers *callers);
RuntimeCode app_end(App *app, bool succeeded);

bool app_reset(App *app);

/* The host has faulted at `address`: reports a finding, if that is the device's memory or was. */
void app_explain_fault(App *app, Address address, bool in_library);

#endif
