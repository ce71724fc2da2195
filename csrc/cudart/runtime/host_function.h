/* A function of the program's that is a task of a stream. Running the task only makes it due, in
 * `app->due`. The App's owner then ends the call, calls the function, and says that it has
 * returned: it may take as long as it likes, while other threads go on. */
#ifndef CUDART_RUNTIME_HOST_FUNCTION_H
#define CUDART_RUNTIME_HOST_FUNCTION_H

#include "cudart/runtime/task.h"

extern const TaskType host_function_type; /* its work is a HostFunction */

/* Takes what is due, which may be nothing. Until it returns, this thread's accesses are its. */
HostFunction host_function_take(App *app);
bool host_function_returned(App *app);

#endif
