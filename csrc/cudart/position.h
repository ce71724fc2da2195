/* Where a thread was when a signal came. */
#ifndef CUDART_POSITION_H
#define CUDART_POSITION_H

#include <stdint.h>
#include <ucontext.h>

typedef struct {
    uintptr_t instruction, stack;
} Position;

static inline Position position_of(const ucontext_t *context) {
#if defined(__x86_64__)
    const greg_t *registers = context->uc_mcontext.gregs;
    return (Position){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP]};
#elif defined(__aarch64__)
    return (Position){context->uc_mcontext.pc, context->uc_mcontext.sp};
#else
    return (Position){0, 0};
#endif
}

#endif
