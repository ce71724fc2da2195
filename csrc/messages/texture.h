/* The words for a fault through a texture or a surface. */
#ifndef MESSAGES_TEXTURE_H
#define MESSAGES_TEXTURE_H

#include "messages/fault_facts.h"

void texture_word(Draft *draft, const FaultFacts *facts);

#endif
