/* What is known of a fault through a texture or a surface, besides its FaultFacts. */
#ifndef MESSAGES_TEXTURE_FACTS_H
#define MESSAGES_TEXTURE_FACTS_H

#include "device/textures.h"

typedef struct {
    const char *noun;            /* "texture" or "surface"; NULL for any other fault */
    const TextureObject *object; /* NULL if there is none with the handle */
    bool is_other_kind;          /* the handle is a surface's and not a texture's, or the reverse */
    unsigned geometry;           /* of the instruction */
    int32_t at[3];               /* of a surface access that is outside or misaligned */
} TextureFacts;

#endif
