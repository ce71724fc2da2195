/* Finding a library's own functions, which the program is not linked against. */
#ifndef CUDART_LIBRARY_LOAD_H
#define CUDART_LIBRARY_LOAD_H

#include "cudart/library/objects.h"

/* Loads the library if need be. NULL, with the reason, if it or the function is not there. */
void *library_function(const LibraryCall *call, Error *error);

#endif
