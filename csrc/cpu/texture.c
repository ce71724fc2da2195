/* tex, tld4, txq and suq. A fetch has more inputs than an op has slots, so all but its handle go by
 * way of the warp's stage. */
#include "cpu/texture.h"

#include <inttypes.h>

#include "cpu/observed.h"
#include "cpu/real.h"
#include "cpu/sampler.h"
#include "cpu/stage.h"

/* The rows of Stage.fetch. */
enum { ROW_AT, ROW_LAYER = 3, ROW_LEVEL, ROW_GRADIENTS, FETCH_ROWS = ROW_GRADIENTS + 6 };
_Static_assert(FETCH_ROWS == +STAGE_FETCH_ROWS, "the stage has a row for each");

/* In a replay, in about the time of a simple op. */
enum { WORK_OF_LANE = 6, WORK_OF_TAP = 3 };

typedef struct {
    Fetch model;      /* all but the lane's own values */
    unsigned channel; /* that it gathers */
} FetchPlan;

bool texture_read_form(Decoder *decoder, PtxTexture *form) {
    if (!ptx_texture(decoder->statement, form))
        refusal_name(decoder);
    else if (form->has_extras)
        decode_unsupported(decoder, "a fetch with an offset, or with a depth to compare");
    return !decoder->failed;
}

static const Texture *refuse(Grid *grid, const Op *op) {
    char spelling[160];
    ptx_spell(op->statement, spelling, sizeof spelling);
    ptx_error(grid->error, ERROR_UNSUPPORTED, op->statement,
              "the CPU device does not support '%s' outside a whole program", spelling);
    grid->stopped = true;
    return NULL;
}

const Texture *texture_of_lane(Warp *warp, const Op *op, unsigned lane, bool is_surface) {
    const NumberMap *textures = warp->grid->machine->options.textures;
    if (!textures) return refuse(warp->grid, op);
    uint64_t handle = warp_get(warp, op->slots[op->outputs], lane);
    const Texture *texture =
        (void *)(uintptr_t)number_map_get(textures, texture_key(handle, is_surface));
    if (warp->grid->observation && (!texture || texture->is_lost)) {
        observed_stray(warp, 1u << lane);
        return NULL;
    }
    if (!texture)
        warp_fault(warp, op, lane, STATUS_ILLEGAL_ADDRESS, "%#" PRIx64 " is no %s object", handle,
                   is_surface ? "surface" : "texture");
    return texture;
}

static void take_inputs(const Stage *stage, unsigned lane, Fetch *fetch) {
    for (unsigned axis = 0; axis < 3; axis++) {
        fetch->at.whole[axis] = (int32_t)stage->fetch[ROW_AT + axis][lane];
        for (unsigned way = 0; fetch->has_gradients && way < 2; way++)
            fetch->gradients[way][axis] =
                bits_float(stage->fetch[ROW_GRADIENTS + 3 * way + axis][lane]);
    }
    fetch->layer = stage->fetch[ROW_LAYER][lane];
    fetch->level = bits_float(stage->fetch[ROW_LEVEL][lane]);
}

/* The bytes may lie in two pages. */
static bool mirror_bytes(Grid *grid, Address address, size_t size) {
    Mirror *mirror = &grid->observation->mirror;
    if (!memory_region(mirror->memory, address) && !mirror_reach(mirror, address, grid->error))
        return false;
    const Region *region = memory_region(mirror->memory, address);
    const Address ends[] = {address, address + size - 1};
    for (size_t i = 0; region && region->fetched && i < COUNT_OF(ends); i++)
        if (ends[i] - region->start < region->size && mirror_lacks(region, ends[i]) &&
            !mirror_fetch(mirror, region, ends[i], grid->error))
            return false;
    return true;
}

const Region *texture_region(Warp *warp, const Op *op, unsigned lane, Address address,
                             size_t size) {
    Grid *grid = warp->grid;
    if (grid->observation && !mirror_bytes(grid, address, size)) {
        observed_stop(grid, REPLAY_FAILED);
        return NULL;
    }
    const Region *region = memory_region(&grid->machine->memory, address);
    if (region && address + size <= region->start + region->size) return region;
    if (grid->observation)
        observed_stray(warp, 1u << lane);
    else
        warp_fault(warp, op, lane, STATUS_ILLEGAL_ADDRESS, "invalid texel at address %#" PRIx64,
                   address);
    return NULL;
}

static void tell_read(Warp *warp, const Op *op, unsigned lane, const Region *region,
                      Address address, uint32_t size) {
    uint64_t offset = address - region->start, skipped = offset & -MAX_WINDOW_BYTES;
    AccessEvent event = {observed_event(warp, op, 1u << lane),
                         PTX_GLOBAL,
                         .size = size,
                         .buffer = region->start,
                         .base = region->start + skipped,
                         .memory = region->host + skipped};
    event.lowest = event.highest = event.offsets[lane] = (uint32_t)(offset - skipped);
    Observer *observer = observer_of(warp->grid);
    observer->ops->access(observer, &event);
}

/* A copy of a constant size needs no call. */
static void copy_texel(void *to, const void *from, uint32_t size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, size);
    }
}

/* What the last lane asked for and found, since the next is likely to want the same. */
typedef struct {
    Fetch fetch;
    uint64_t handle;
    const Texture *texture;
    Region region; /* of size 0 in a replay, which must see to each page */
} Recent;

/* False if one is in no memory. Texels that no kernel can write are of no interest to observers. */
static bool read_taps(Warp *warp, const Op *op, unsigned lane, Recent *recent, Taps *taps) {
    uint32_t size = texel_bytes(recent->texture->format);
    VEC_EACH(tap, taps) {
        const Region *region = &recent->region;
        if (!tap->address) continue;
        if (tap->address < region->start || tap->address + size > region->start + region->size) {
            if (!(region = texture_region(warp, op, lane, tap->address, size))) return false;
            if (!warp->grid->observation)
                recent->region = *region;
            else if (recent->texture->is_writable)
                tell_read(warp, op, lane, region, tap->address, size);
        }
        copy_texel(tap->bytes, region->host + (tap->address - region->start), size);
    }
    return true;
}

/* Returns the work that it took. */
static uint64_t fetch_lane(Warp *warp, const Op *op, unsigned lane, Recent *recent,
                           uint32_t results[4]) {
    const FetchPlan *plan = op->plan;
    uint64_t handle = warp_get(warp, op->slots[op->outputs], lane);
    if (!recent->texture || handle != recent->handle) {
        recent->handle = handle;
        if (!(recent->texture = texture_of_lane(warp, op, lane, false))) return WORK_OF_LANE;
    }
    take_inputs(warp->stage, lane, &recent->fetch);
    Taps taps;
    taps_find(recent->texture, &recent->fetch, &taps);
    if (!taps.count || !read_taps(warp, op, lane, recent, &taps)) return WORK_OF_LANE;
    if (plan->model.gathers)
        texels_gather(recent->texture, &taps, plan->channel, results);
    else
        texels_blend(recent->texture, &taps, results);
    return WORK_OF_LANE + WORK_OF_TAP * taps.count;
}

static const Op *run_fetch(Warp *warp, const Op *op, Lanes lanes) {
    Observation *observation = warp->grid->observation;
    Recent recent = {.fetch = ((const FetchPlan *)op->plan)->model};
    void *rows[4];
    for (unsigned index = 0; index < 4; index++) rows[index] = warp_row(warp, op->slots[index]);
    uint64_t work = 0;
    EACH_BIT(lane, lanes) {
        uint32_t results[4] = {0};
        work += fetch_lane(warp, op, lane, &recent, results);
        if (warp->grid->stopped) return NULL;
        for (unsigned index = 0; index < 4; index++)
            ((uint32_t *)rows[index])[lane] = results[index];
    }
    if (!observation) return op + 1;
    work += mirror_take_work(&observation->mirror);
    return observed_charge(warp, work) ? observed_next(warp, op + 1) : NULL;
}

static Slot read_or_zero(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    return operand ? operand_read(decoder, operand, type) : operand_literal(decoder, ROW_32, 0);
}

static void emit_inputs(Decoder *decoder, const PtxTexture *form) {
    PtxType type = form->has_whole_coordinates ? PTX_S32 : PTX_F32;
    Slot rows[FETCH_ROWS];
    for (unsigned axis = 0; axis < 3; axis++) {
        rows[ROW_AT + axis] = read_or_zero(decoder, form->coordinates[axis], type);
        for (unsigned way = 0; way < 2; way++)
            rows[ROW_GRADIENTS + 3 * way + axis] =
                read_or_zero(decoder, form->gradients[way][axis], PTX_F32);
    }
    rows[ROW_LAYER] = read_or_zero(decoder, form->layer, PTX_U32);
    rows[ROW_LEVEL] = read_or_zero(decoder, form->level, type);
    stage_emit_fetch(decoder, rows, form->gradients[0][0] ? FETCH_ROWS : ROW_GRADIENTS);
}

/* Every texel is resident, since there are no sparse arrays. */
static void decode_fetch(Decoder *decoder) {
    PtxTexture form;
    FetchPlan *plan = texture_read_form(decoder, &form) ? stage_plan(decoder, sizeof *plan) : NULL;
    if (!plan) return;
    plan->model = (Fetch){form.geometry, form.has_whole_coordinates,
                          .has_gradients = form.gradients[0][0] != NULL,
                          .gathers = decoder->statement->opcode == PTX_OP_TLD4};
    plan->channel = plan->model.gathers ? (unsigned)form_choice(decoder, "r g b a") : 0;
    if (form.value_count != 4 || plan->channel > 3) return refusal_name(decoder);
    emit_inputs(decoder, &form);
    Slot slots[] = {0, 0, 0, 0, operand_read(decoder, form.handle, PTX_U64)};
    for (unsigned index = 0; index < 4; index++)
        slots[index] = operand_write(decoder, &form.values[index], decoder->base.type);
    Op *op = emit_op(decoder, run_fetch, 4, slots, COUNT_OF(slots));
    op->plan = plan;
    op->role = OP_FETCH;
    if (form.is_resident)
        move_copy(decoder, operand_write(decoder, form.is_resident, PTX_PRED), SLOT_TRUE);
}

#define QUERIES "width height depth num_mipmap_levels"

static uint32_t answer(const Texture *texture, unsigned query, uint32_t level) {
    const TexelImage *image = &texture->levels[level < texture->level_count ? level : 0];
    const uint32_t answers[] = {image->width, image->height, image->depth, texture->level_count};
    return answers[query];
}

static const Op *run_query(Warp *warp, const Op *op, Lanes lanes) {
    EACH_BIT(lane, lanes) {
        const Texture *texture =
            texture_of_lane(warp, op, lane, op->statement->opcode == PTX_OP_SUQ);
        uint32_t level = (uint32_t)warp_get(warp, op->slots[2], lane);
        if (warp->grid->stopped) return NULL;
        warp_set(warp, op->slots[0], lane, texture ? answer(texture, op->mode, level) : 0);
    }
    return op + 1;
}

static void decode_query(Decoder *decoder) {
    PtxTexture form;
    if (!texture_read_form(decoder, &form)) return;
    Slot handle = operand_read(decoder, form.handle, PTX_U64),
         level = read_or_zero(decoder, form.level, PTX_S32);
    EMIT(decoder, run_query, 1, operand_write(decoder, form.values, PTX_B32), handle, level);
}

#define T_RESULTS (T(U32) | T(S32) | T(F32))

const Form texture_forms[] = {
    {"tex", T_RESULTS, "..????", "1d 2d 3d a1d a2d cube acube", "v4 base level grad",
     T(S32) | T(F32), .decode = decode_fetch},
    {"tld4", T_RESULTS, "..??", "2d a2d", "v4 r g b a", T(F32), .decode = decode_fetch},
    {"txq", T(B32), "..?", QUERIES, "level", .decode = decode_query},
    {"suq", T(B32), "..", "width height depth", .decode = decode_query},
    {0},
};
