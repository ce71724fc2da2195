/* The C library's backtrace, for stacks that come again and again. Unwinding one takes longer than
 * a small copy does, so each thread remembers where the return addresses of its last few lay. */
#ifndef CUDART_RUNTIME_STACK_WALK_H
#define CUDART_RUNTIME_STACK_WALK_H

int stack_walk(void **frames, int capacity);

#endif
