/* tex, tld4, txq, suld, sust, sured and suq. */
#include "ptx/textures.h"

#include "base/vec.h"
#include "ptx/effects.h"

static unsigned geometry_of(const PtxStatement *statement) {
    static const struct {
        const char *name;
        unsigned geometry;
    } geometries[] = {{"1d", 1},
                      {"2d", 2},
                      {"3d", 3},
                      {"a1d", 1 | GEOMETRY_LAYERED},
                      {"a2d", 2 | GEOMETRY_LAYERED},
                      {"cube", 2 | GEOMETRY_CUBE},
                      {"acube", 2 | GEOMETRY_CUBE | GEOMETRY_LAYERED}};
    for (size_t i = 0; i < COUNT_OF(geometries); i++)
        if (ptx_has_modifier(statement, geometries[i].name)) return geometries[i].geometry;
    return 0;
}

/* A lone operand counts as a vector of one. */
static PtxOperands elements_of(PtxOperand *operand) {
    return operand->kind == PTX_VECTOR ? operand->parts : (PtxOperands){operand, 1};
}

static bool read_axes(PtxOperands elements, size_t first, unsigned geometry,
                      const PtxOperand **axes) {
    size_t count = geometry & GEOMETRY_CUBE ? 3 : geometry & GEOMETRY_AXES;
    if (elements.count < first + count) return false;
    for (size_t axis = 0; axis < count; axis++) {
        axes[axis] = &elements.items[first + axis];
        if (ptx_has_parts(axes[axis]) || axes[axis]->kind == PTX_TEXT) return false;
    }
    return true;
}

/* [handle] or [handle, {layer, coordinates}] */
static bool read_address(const PtxOperand *address, PtxTexture *texture) {
    if (address->kind != PTX_ADDRESS || address->value ||
        address->parts.count != (texture->is_query ? 1 : 2))
        return false;
    const PtxOperand *handle = texture->handle = address->parts.items;
    if (handle->kind != PTX_REGISTER || ptx_type_size(handle->variable->type) != 8) return false;
    if (texture->is_query) return true;
    PtxOperands elements = elements_of(&address->parts.items[1]);
    bool is_layered = texture->geometry & GEOMETRY_LAYERED;
    if (is_layered) texture->layer = elements.items;
    return texture->geometry &&
           read_axes(elements, is_layered, texture->geometry, texture->coordinates);
}

/* The first type is that of the values, and a second that of the coordinates. */
static bool read_values(const PtxStatement *statement, PtxOperand *operand, PtxTexture *texture) {
    VEC_EACH(modifier, &statement->modifiers) {
        PtxType type = ptx_type_named(*modifier);
        if (type && texture->value_size) texture->has_whole_coordinates = type != PTX_F32;
        if (type && !texture->value_size) texture->value_size = (uint32_t)ptx_type_size(type);
    }
    if (operand->kind == PTX_PAIR) {
        texture->is_resident = &operand->parts.items[1];
        operand = operand->parts.items;
    }
    PtxOperands values = elements_of(operand);
    texture->values = values.items;
    texture->value_count = ptx_has_modifier(statement, "v4")   ? 4
                           : ptx_has_modifier(statement, "v2") ? 2
                                                               : 1;
    return values.count == texture->value_count && texture->value_size &&
           texture->value_count * texture->value_size <= PTX_MAX_ACCESS_BYTES;
}

/* What follows the first two operands. */
static bool read_level(const PtxStatement *statement, PtxTexture *texture) {
    PtxOperand *rest = statement->operands.items + 2;
    size_t count = statement->operands.count - 2;
    size_t wanted = ptx_has_modifier(statement, "grad") ? 2 : ptx_has_modifier(statement, "level");
    texture->has_extras = count > wanted;
    if (count < wanted) return false;
    if (wanted == 1) texture->level = rest;
    return wanted < 2 ||
           (read_axes(elements_of(&rest[0]), 0, texture->geometry, texture->gradients[0]) &&
            read_axes(elements_of(&rest[1]), 0, texture->geometry, texture->gradients[1]));
}

bool ptx_texture(const PtxStatement *statement, PtxTexture *texture) {
    PtxOpcode opcode = statement->opcode;
    bool is_surface = opcode != PTX_OP_TEX && opcode != PTX_OP_TLD4 && opcode != PTX_OP_TXQ;
    *texture = (PtxTexture){.is_surface = is_surface,
                            .is_query = opcode == PTX_OP_TXQ || opcode == PTX_OP_SUQ,
                            .geometry = geometry_of(statement),
                            .has_whole_coordinates = is_surface,
                            .edge = ptx_has_modifier(statement, "zero")    ? SURFACE_ZERO
                                    : ptx_has_modifier(statement, "clamp") ? SURFACE_CLAMP
                                                                           : SURFACE_TRAP};
    if (statement->operands.count < 2 || ptx_has_modifier(statement, "p") ||
        (is_surface && texture->geometry & GEOMETRY_CUBE))
        return false;
    bool loads = !ptx_has_trait(statement, PTX_NO_RESULT);
    return read_address(&statement->operands.items[loads], texture) &&
           read_values(statement, &statement->operands.items[!loads], texture) &&
           read_level(statement, texture);
}
