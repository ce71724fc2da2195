/* The stand-in for libcudart. Each export hands its arguments to the process's one App.
 *
 * It is built with no CUDA headers: an enum is an int, a stream or an event is a pointer, a dim3 is
 * a Dim3, and trailing parameters that mean nothing here are left out.
 */
#ifndef CUDART_PROCESS_H
#define CUDART_PROCESS_H

#include "cudart/runtime/app.h"

#define EXPORT __attribute__((visibility("default")))

/* Declares `name` as another export for the function `same`. */
#define ALIAS(name, same) EXPORT __typeof__(same) name __attribute__((alias(#same)))

/* Under --default-stream per-thread, the headers add one of two suffixes to the calls that use a
 * stream. They are the same functions here: runtime/imports.h tells which the program uses. */
#define PTDS(name) ALIAS(name##_ptds, name)
#define PTSZ(name) ALIAS(name##_ptsz, name)

extern App process_app;
#define APP (&process_app)

/* Makes `work`, an expression that is true if it succeeds, one call of the program's, and gives its
 * code. With no `callers`, they are those of the moment. */
#define CALL_AS(name, callers, work)                                                               \
    (process_enter(name, callers) ? process_leave(work) : process_refusal())
#define CALL(work) CALL_AS(__func__, NULL, work)

/* The same for registering code, which nvcc does before main, and which leaves the device alone. */
#define REGISTER(work) (process_enter_to_register(__func__) ? process_leave(work) : CODE_UNLOADING)

/* Some calls have other parameters in the headers of CUDA 12. */
#define IS_CUDA_12 lines_are_of_cuda_12(&APP->lines)

/* For `work`: stores a result where the program asked for it. */
#define PUT(place, ...) (app_require(APP, place) && (*(place) = (__VA_ARGS__), true))

/* For the macros above. The first two take the App's lock and begin a call, unless they return
 * false. The second opens no device, and also serves the host's accesses to guarded memory: see
 * app_begin. The third ends the call, sends its records and drops the lock. */
bool process_enter(const char *call, const Callers *callers);
bool process_enter_to_register(const char *call);
RuntimeCode process_leave(bool succeeded);
RuntimeCode process_refusal(void); /* why there was no entering */

#endif
