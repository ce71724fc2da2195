/* What a whole program can ask about its device. It sees one, as number 0. */
#ifndef CUDART_RUNTIME_DEVICE_H
#define CUDART_RUNTIME_DEVICE_H

#include "cudart/runtime/app.h"

bool app_check_ordinal(App *app, int ordinal);

/* `attribute` is a cudaDeviceAttr, and `limit` a cudaLimit. */
bool app_attribute(App *app, int attribute, int *value);
bool app_limit(App *app, int limit, bool set, size_t *value);
void app_reset_limits(App *app); /* to those of a device that has just opened */

bool app_check_cache_preference(App *app, int preference);

#endif
