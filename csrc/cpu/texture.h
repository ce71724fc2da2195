/* What the instructions on textures and on surfaces share. */
#ifndef CPU_TEXTURE_H
#define CPU_TEXTURE_H

#include "cpu/decoder.h"
#include "cpu/machine.h"
#include "ptx/textures.h"

/* False, with the decoder failed, for a form that the executor lacks. */
bool texture_read_form(Decoder *decoder, PtxTexture *form);

/* What a lane's handle, the op's first input, stands for. NULL if that is nothing: the launch has
 * then stopped, unless this is a replay, where the lane has strayed. */
const Texture *texture_of_lane(Warp *warp, const Op *op, unsigned lane, bool is_surface);

/* The region that holds `size` bytes of texels, mirrored in a replay. NULL for none, as above. */
const Region *texture_region(Warp *warp, const Op *op, unsigned lane, Address address, size_t size);

#endif
