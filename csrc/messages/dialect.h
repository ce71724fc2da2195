/* Hints are written for CUDA C. This puts their code into Numba's or Triton's spelling. */
#ifndef MESSAGES_DIALECT_H
#define MESSAGES_DIALECT_H

#include "base/text.h"
#include "code/program.h"

void dialect_translate(Text *hint, Dialect dialect);

#endif
