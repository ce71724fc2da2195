/* A whole program's kernels and variables, which its host code names by host addresses. */
#ifndef CUDART_RUNTIME_KERNEL_H
#define CUDART_RUNTIME_KERNEL_H

#include "cudart/runtime/app.h"
#include "device/launch.h"

/* The device code of one source file. It is parsed and loaded when it is first wanted. */
typedef struct AppProgram AppProgram;

typedef enum { SYMBOL_KERNEL, SYMBOL_VARIABLE, SYMBOL_MANAGED } SymbolKind;

/* `ptx` and `name` outlive the App. For a managed variable, `host` is the pointer through which
 * host code reaches it. */
AppProgram *app_add_program(App *app, const char *ptx, size_t length);
bool app_add_symbol(App *app, AppProgram *program, SymbolKind kind, const void *host,
                    const char *name);

/* Sets the host's pointers to the program's __managed__ variables. The program cannot be told of a
 * failure, so one stops it. */
bool app_share_managed(App *app, AppProgram *program);

/* A reset ends those variables. The first call leaves the host copies of their last values, and the
 * second points it to the new ones once there is a device again. */
bool app_save_managed(App *app);
bool app_share_managed_again(App *app);

Allocation *app_variable(App *app, const void *host);
const char *app_variable_name(const App *app, const void *host); /* NULL if it is none */

/* `shared_limit` is how much dynamic shared memory a launch may ask for at present. */
Kernel *app_kernel(App *app, const void *host, uint32_t *shared_limit);
bool app_allow_shared(App *app, const void *host, int bytes);

/* The percentage of a multiprocessor's shared memory that a kernel asks for, or -1. The first takes
 * only an address that app_kernel has accepted. */
int app_carveout(const App *app, const void *host);
bool app_prefer_carveout(App *app, const void *host, int percent);

/* Brings in a GPU's limits on the launch's registers and stack. */
void app_fit_launch(App *app, Launch *launch);

void app_forget_kernels(App *app); /* the device is about to close */
void app_free_kernels(App *app);

#endif
