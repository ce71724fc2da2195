/* The table in which a twin looks up textures and surfaces: see rewrite/texture_layout.h. */
#ifndef CHECKER_TEXTURES_H
#define CHECKER_TEXTURES_H

#include "checker/tracks.h"
#include "checker/twin.h"
#include "messages/texture_facts.h"
#include "rewrite/texture_layout.h"

/* Zeroed but for `tracker`, it is empty. */
typedef struct {
    Tracker *tracker;
    VEC(CheckTexture) slots;
    VEC(TextureObject *) objects; /* for each slot; NULL for an empty one */
    DeviceBlock on_device;
} TextureTable;

/* Makes the table for a launch, and tells `staged` of it. It stays empty if the twin needs none. */
bool texture_table_prepare(TextureTable *table, const Launch *launch, const Twin *twin,
                           CheckLaunch *staged, Error *error);
/* Once the twin has run: notes what it has read and written through the objects. */
bool texture_table_collect(TextureTable *table, const Launch *launch, Error *error);

/* The object that a record's id stands for, or NULL. */
const TextureObject *texture_table_object(const TextureTable *table, uint32_t id);
/* Of a fault. Zeroed unless `instruction`, which may be NULL, is on a texture or a surface. */
TextureFacts texture_table_facts(const TextureTable *table, const PtxStatement *instruction,
                                 uint32_t id, const CheckDetail *detail);

void texture_table_free(TextureTable *table);

#endif
