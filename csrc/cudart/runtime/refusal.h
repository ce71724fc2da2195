/* Ending a run at something that the program may do, and pycumem cannot. */
#ifndef CUDART_RUNTIME_REFUSAL_H
#define CUDART_RUNTIME_REFUSAL_H

#include "cudart/runtime/app.h"

/* Puts `site` before the reason in `app->error`, and its text after. It returns false. */
bool app_refuse_at(App *app, Site site);

/* The same with a new reason, at the call in progress. */
bool app_refuse(App *app, const char *format, ...) PRINTF_LIKE(2);

#endif
