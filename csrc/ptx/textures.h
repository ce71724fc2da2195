/* Reading the instructions that go through a texture or a surface object. */
#ifndef PTX_TEXTURES_H
#define PTX_TEXTURES_H

#include "base/texture.h"
#include "ptx/ptx.h"

/* What a surface access does outside its surface. */
typedef enum { SURFACE_TRAP, SURFACE_CLAMP, SURFACE_ZERO } SurfaceEdge;

/* Operands that an instruction lacks are NULL. */
typedef struct {
    bool is_surface, is_query;
    const PtxOperand *handle; /* a register */

    /* The rest is not for queries, but for a level and one value. */
    unsigned geometry;
    const PtxOperand *coordinates[3], *layer; /* a cube's are a direction; a surface's x is bytes */
    bool has_whole_coordinates;
    const PtxOperand *level, *gradients[2][3];
    bool has_extras; /* an offset, or a depth to compare with: CUDA C has neither */
    SurfaceEdge edge;

    const PtxOperand *values; /* its results, or what it stores */
    uint32_t value_count, value_size;
    const PtxOperand *is_resident; /* a further result */
} PtxTexture;

/* False for a form that this cannot describe: through a texture reference or a sampler of its own,
 * multisampled, formatted, or malformed. */
bool ptx_texture(const PtxStatement *statement, PtxTexture *texture);

#endif
