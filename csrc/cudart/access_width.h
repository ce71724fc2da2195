/* How many bytes a faulting instruction moves. The fault itself gives only the first. */
#ifndef CUDART_ACCESS_WIDTH_H
#define CUDART_ACCESS_WIDTH_H

#include <stddef.h>
#include <stdint.h>

/* Exact for the plain moves with which x86-64 code copies a struct, and 1 for anything else. */
size_t access_width(const uint8_t *instruction);

#endif
