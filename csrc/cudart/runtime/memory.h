/* A whole program's allocations. */
#ifndef CUDART_RUNTIME_MEMORY_H
#define CUDART_RUNTIME_MEMORY_H

#include "cudart/runtime/app.h"

/* Numbered as cudaMemoryType. Pinned and managed memory are both host memory that is mapped. */
typedef enum { MEMORY_ORDINARY, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED } MemoryType;

bool app_allocate(App *app, MemoryType type, size_t size, void **pointer);
bool app_allocate_rows(App *app, size_t width, size_t rows, void **pointer, size_t *pitch);

/* `pinned` is for cudaFreeHost; device and managed memory go back through cudaFree. The
 * device has caught up. */
bool app_release(App *app, void *pointer, bool pinned);

/* Makes the program's own memory reachable from kernels, and undoes that. */
bool app_register(App *app, void *pointer, size_t size);
bool app_unregister(App *app, void *pointer);
/* Ends the run if kernels cannot use the host's pointer to this memory, which may be NULL. */
bool app_check_reachable(App *app, const Allocation *allocation);
bool app_mapped_pointer(App *app, void *host, void **mapped);

MemoryType app_memory_type(const App *app, const void *pointer);

bool app_host_can_read(Address address);

/* The freed allocation that `address` was last in, a reset's too, unless the host now uses it. */
const Allocation *app_find_freed(const App *app, Address address);

void app_report_leaks(App *app);
void app_report_host_access(App *app, Address address, bool in_library);
void app_free_memory(App *app);

#endif
