/* The table is made anew for each launch that needs it, since the twin leaves notes in it. */
#include "checker/textures.h"

#include "ptx/effects.h"
#include "ptx/textures.h"

static Device *device_of(const TextureTable *table) {
    return table->tracker->shadows->device;
}

/* Which level or face a fetch takes is the device's own business. */
static bool has_plain_texels(const Texture *texture) {
    return texture->level_count == 1 && texture->levels->width &&
           !(texture->geometry & GEOMETRY_CUBE);
}

static void describe(const TextureObject *object, CheckTexture *slot) {
    const Texture *texture = &object->texture;
    const TexelImage *image = texture->levels;
    const Allocation *allocation = object->allocation;
    *slot = (CheckTexture){slot->open,
                           object->handle,
                           image->start,
                           image->pitch,
                           allocation ? allocation->range.start : image->start,
                           allocation ? allocation_size(allocation) : texture_reach(texture),
                           .sides = {image->width, image->height, image->depth},
                           .texel_bytes = (uint8_t)texel_bytes(texture->format),
                           .geometry = has_plain_texels(texture) ? (uint8_t)texture->geometry : 0,
                           .is_surface = texture->is_surface,
                           .is_normalized = texture_is_normalized(texture),
                           .is_buffer = texture->resource == RESOURCE_LINEAR,
                           .is_destroyed = object->is_destroyed,
                           .filters = texture->sampling.filters != 0,
                           .is_stray = object->is_stray,
                           .is_freed = allocation && allocation->freed};
    slot->overhangs = image->start + texture_reach(texture) > slot->begin + slot->size;
    for (size_t axis = 0; axis < 3; axis++) slot->edges[axis] = texture_edge(texture, axis);
}

/* Leaves `*is_written` true if all the texels of a span are, whatever lies between their rows. */
static bool scan_batch(Shadows *shadows, const Texture *texture, Span batch, bool *is_written,
                       Error *error) {
    const TexelImage *image = texture->levels;
    size_t row_bytes = (size_t)image->width * texel_bytes(texture->format);
    Address row = batch.start - (batch.start - image->start) % image->pitch,
            end = batch.start + batch.size;
    Cells cells;
    bool was_read = cells_read(shadows, batch, &cells, error);
    for (; was_read && *is_written && row < end; row += image->pitch) {
        Address from = row < batch.start ? batch.start : row;
        cells.end = row + row_bytes < end ? row + row_bytes : end;
        *is_written = cells_find(&cells, from, false) == cells.end;
    }
    free(cells.cells);
    return was_read;
}

/* The padding of pitched memory is never written, so the shadow's own state would not do. A texture
 * that stays partly written is looked at half as often each time. */
static bool scan_if_due(Shadows *shadows, TextureObject *object, Error *error) {
    uint64_t launches = ++object->launches;
    if (launches & (launches - 1)) return true;
    const Texture *texture = &object->texture;
    Span span = {object->allocation, texture->levels->start, texture_reach(texture)};
    bool is_written =
        texture->levels->pitch >= (size_t)texture->levels->width * texel_bytes(texture->format) &&
        span.start + span.size <= object->allocation->range.end;
    for (size_t offset = 0; is_written && offset < span.size; offset += CELLS_BATCH_BYTES)
        if (!scan_batch(shadows, texture, cells_batch(span, offset), &is_written, error))
            return false;
    object->is_written = is_written;
    return true;
}

/* Only a copy from unwritten bytes makes written ones unwritten again. Among structs, a whole texel
 * may be padding. */
static bool find_cells(Shadows *shadows, TextureObject *object, uint64_t *cells, Error *error) {
    const Shadow *shadow = shadow_of(object->allocation);
    if (shadow->holds_structs) return true;
    bool may_relapse = shadow->writes.copy_source.allocation != NULL;
    if (shadow->state == SHADOW_PARTIAL && !may_relapse && !object->is_written &&
        !scan_if_due(shadows, object, error))
        return false;
    if (object->is_written && !may_relapse) return true;
    return shadow_cells(shadows, object->allocation, cells, error);
}

static bool wants_tracks(const Launch *launch, const Allocation *allocation) {
    return launch->footprint && footprint_wants(launch->footprint, allocation);
}

static bool add(TextureTable *table, const Launch *launch, TextureObject *object, Error *error) {
    size_t mask = table->slots.count - 1, number = object->handle & mask;
    while (table->objects.items[number]) number = (number + 1) & mask;
    CheckTexture *slot = &table->slots.items[number];
    table->objects.items[number] = object;
    describe(object, slot);
    if (slot->is_destroyed || slot->is_freed || slot->is_stray) return true;
    bool judges_texels = object->allocation && (slot->is_surface || slot->geometry);
    if (judges_texels && wants_tracks(launch, object->allocation)) {
        if (!tracks_follow(table->tracker, launch, object->allocation, error)) return false;
        slot->tracks = tracks_of(object->allocation);
    }
    if (judges_texels && !find_cells(table->tracker->shadows, object, &slot->cells, error))
        return false;
    slot->may_open = !slot->is_surface && !slot->overhangs && !slot->cells && !slot->tracks.flags;
    return true;
}

static bool make_empty(TextureTable *table, size_t objects, Error *error) {
    size_t count = 2;
    while (count <= objects + objects / 2) count *= 2;
    if (count > CHECK_MAX_TEXTURE_SLOTS)
        return error_set(error, ERROR_UNSUPPORTED, "the checker is limited to %d textures",
                         CHECK_MAX_TEXTURE_SLOTS / 2);
    if (!VEC_RESERVE(&table->slots, count) || !VEC_RESERVE(&table->objects, count))
        return error_no_memory(error);
    table->slots.count = table->objects.count = count;
    for (size_t number = 0; number < count; number++) {
        table->slots.items[number] = (CheckTexture){.open = number + 1};
        table->objects.items[number] = NULL;
    }
    return true;
}

bool texture_table_prepare(TextureTable *table, const Launch *launch, const Twin *twin,
                           CheckLaunch *staged, Error *error) {
    Device *device = device_of(table);
    table->slots.count = table->objects.count = 0;
    if (!twin->code.uses_textures) return true;
    if (!make_empty(table, device->textures.objects.count, error)) return false;
    VEC_EACH(object, &device->textures.objects)
        if (!add(table, launch, *object, error)) return false;
    size_t bytes = table->slots.count * sizeof(CheckTexture);
    if (!pool_reserve(table->tracker->shadows->pool, &table->on_device, bytes, error)) return false;
    staged->textures = table->on_device.address;
    staged->texture_mask = (uint32_t)table->slots.count - 1;
    return DEVICE_CALL(device, error, write, table->on_device.address, table->slots.items, bytes);
}

static void note_written(Device *device, const Launch *launch, Allocation *texels) {
    textures_array(&device->textures, texels->id)->newer =
        device->info.is_gpu ? NEWER_HARDWARE : NEWER_NEITHER;
    IndexQuestion unknown = {.kernel = launch->kernel->entry->function};
    writes_note_launch(&shadow_of(texels)->writes, launch, NULL, unknown);
}

bool texture_table_collect(TextureTable *table, const Launch *launch, Error *error) {
    Device *device = device_of(table);
    if (table->slots.count &&
        !DEVICE_CALL(device, error, read, table->slots.items, table->on_device.address,
                     table->slots.count * sizeof(CheckTexture)))
        return false;
    for (size_t number = 0; number < table->slots.count; number++) {
        const CheckTexture *slot = &table->slots.items[number];
        const uint32_t *is_used = slot->is_used;
        Allocation *allocation =
            is_used[0] || is_used[1] ? table->objects.items[number]->allocation : NULL;
        if (!allocation) continue;
        if (is_used[1]) note_written(device, launch, allocation);
        if (!slot->is_surface && !slot->geometry && wants_tracks(launch, allocation))
            footprint_add(launch->footprint, allocation_span(allocation), TOUCH_UNSURE);
        if (!launch_add_use(launch, (LaunchUse){allocation, is_used[0], is_used[1]}, error))
            return false;
    }
    return true;
}

const TextureObject *texture_table_object(const TextureTable *table, uint32_t id) {
    uint32_t number = id - CHECK_ID_TEXTURE;
    return number < table->objects.count ? table->objects.items[number] : NULL;
}

TextureFacts texture_table_facts(const TextureTable *table, const PtxStatement *instruction,
                                 uint32_t id, const CheckDetail *detail) {
    PtxTexture fetch;
    if (!instruction || ptx_effect(instruction) != PTX_EFFECT_TEXTURE ||
        !ptx_texture(instruction, &fetch))
        return (TextureFacts){0};
    const TextureObject *object = texture_table_object(table, id);
    return (TextureFacts){
        .noun = fetch.is_surface ? "surface" : "texture",
        .object = object,
        .is_other_kind = !object && textures_object(&device_of(table)->textures, detail->address,
                                                    !fetch.is_surface),
        .geometry = fetch.geometry,
        .at = {(int32_t)detail->block_place, (int32_t)detail->size, (int32_t)(detail->size >> 32)}};
}

void texture_table_free(TextureTable *table) {
    VEC_FREE(&table->slots);
    VEC_FREE(&table->objects);
}
