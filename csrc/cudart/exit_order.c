/* Takes the place of the C library's call behind atexit, and passes on all that is not held. */
#include "cudart/exit_order.h"

#include <dlfcn.h>

#include "base/vec.h"

typedef struct {
    void (*function)(void *);
    void *argument;
} Handler;

typedef int Registrar(void (*function)(void *), void *argument, void *library);

static _Thread_local bool is_holding;
static VEC(Handler) held;
static VEC(void *) modules;

void __cxa_finalize(void *library); // NOLINT(bugprone-reserved-identifier): the C++ ABI's

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the C++ ABI's
__attribute__((visibility("default"), weak)) int __cxa_atexit(void (*function)(void *),
                                                              void *argument, void *library) {
    if (is_holding && VEC_PUSH(&held, (Handler){function, argument})) return 0;
    Registrar *usual = (Registrar *)dlsym(RTLD_NEXT, "__cxa_atexit");
    return usual(function, argument, library);
}

void exit_order_hold(bool holds) {
    is_holding = holds;
}

/* A handler's library may have been unloaded since. */
void exit_order_run_held(void) {
    while (held.count) {
        Handler handler = held.items[--held.count];
        Dl_info library;
        if (dladdr((void *)handler.function, &library)) handler.function(handler.argument);
    }
    VEC_FREE(&held);
}

/* A program that is linked at a fixed address has a null handle, which would mean every module. */
void exit_order_add_module(void *handle) {
    if (handle) (void)VEC_PUSH(&modules, handle);
}

void exit_order_finalize_modules(void) {
    while (modules.count) __cxa_finalize(modules.items[--modules.count]);
    VEC_FREE(&modules);
}
