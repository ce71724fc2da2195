/* Instructions that go through a texture or a surface: see texture_layout.h. One that the runtime
 * finds invalid is skipped, and its results are 0. */
#include "ptx/textures.h"
#include "rewrite/emission.h"
#include "rewrite/texture_layout.h"

_Static_assert(CHECK_AXES == +GEOMETRY_AXES && CHECK_LAYERED == +GEOMETRY_LAYERED &&
                   CHECK_WRAP == +EDGE_WRAP && CHECK_CLAMP == +EDGE_CLAMP &&
                   CHECK_MIRROR == +EDGE_MIRROR && CHECK_BORDER == +EDGE_BORDER &&
                   CHECK_SURFACE_TRAP == +SURFACE_TRAP && CHECK_SURFACE_CLAMP == +SURFACE_CLAMP &&
                   CHECK_SURFACE_ZERO == +SURFACE_ZERO,
               "the device runtime has its own names for these");

static const char *launch_field(Function *function, uint32_t bits, size_t offset) {
    return emit_value(function, bits, "ld.global.u", "[%s+%zu]", VALUES_HEADER(function, launch),
                      offset);
}

/* A predicate: the first slot for the handle is not open to it. */
static const char *is_closed(Function *function, const char *handle) {
    Kept *kept = &function->output->kept;
    EMIT_ONCE(function, &kept->textures,
              launch_field(function, 64, offsetof(CheckLaunch, textures)));
    EMIT_ONCE(function, &kept->texture_mask,
              launch_field(function, 32, offsetof(CheckLaunch, texture_mask)));
    const char *low = emit_value(function, 32, "cvt.u32.u64", "%s", handle);
    const char *number = emit_value(function, 32, "and.b", "%s, %s", low, kept->texture_mask);
    const char *slot = emit_value(function, 64, "mad.wide.u32", "%s, %zu, %s", number,
                                  sizeof(CheckTexture), kept->textures);
    const char *open = emit_value(function, 64, "ld.global.u", "[%s]", slot);
    return emit_value(function, 1, "setp.ne.u64", "%s, %s", open, handle);
}

static CheckAccess access_of(Function *function, const Step *step, const PtxTexture *texture) {
    PtxOpcode opcode = step->statement->opcode;
    Access access = {.kind = ACCESS_PLAIN};
    access.facts.space = CHECK_GLOBAL;
    access.facts.mode = opcode == PTX_OP_SUST    ? CHECK_WRITE
                        : opcode == PTX_OP_SURED ? CHECK_ATOMIC
                                                 : CHECK_READ;
    access.facts.size = access.facts.element_size = texture->value_count * texture->value_size;
    bool is_used = opcode == PTX_OP_SURED;
    VEC_EACH(result, &step->definitions) is_used |= function->registers[result->reg].uses != NULL;
    access.facts.needed = is_used;
    return slow_path_number(function, step, &access);
}

static const char *word_of(Function *function, const PtxOperand *operand) {
    return emit_value(function, 32, "mov.b", "%s",
                      operand ? spell_operand(function, operand) : "0");
}

/* Goes to `skip` if the instruction is invalid. */
static void ask(Function *function, const Step *step, const PtxTexture *texture, const char *skip) {
    CheckFetch fetch = {0};
    fetch.geometry = texture->geometry;
    fetch.edge = texture->edge;
    fetch.is_surface = texture->is_surface;
    fetch.has_whole_coordinates = texture->has_whole_coordinates;
    fetch.is_vague = texture->has_extras;
    const char *x = word_of(function, texture->coordinates[0]),
               *y = word_of(function, texture->coordinates[1]),
               *z = word_of(function, texture->layer ? texture->layer : texture->coordinates[2]),
               *verdict = emit_temporary(function, 32), *valid = emit_new_label(function);
    runtime_call(function, verdict, "texture", "%s, %s, %s, %s, 0x%" PRIx64 ", 0x%" PRIx64 ", %s",
                 spell_operand(function, texture->handle), x, y, z, fetch.bits,
                 access_of(function, step, texture).bits, values_place(function, step));
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.ne.u32", "%s, 0", verdict), valid);
    VEC_EACH(result, &step->definitions) slow_path_clear(function, result->reg);
    emit(function, "bra %s", skip);
    emit_label(function, valid);
}

void texture_path_write(Function *function, const Step *step) {
    PtxTexture texture;
    if (!function->rewriter->request->knows_textures || !ptx_texture(step->statement, &texture))
        rewriter_refuse_instruction(function->rewriter, step->statement);
    function->rewriter->result->uses_textures = true;
    const char *done = emit_new_label(function);
    if (texture.is_surface) {
        ask(function, step, &texture, done);
    } else {
        Aside aside =
            emit_aside(function, is_closed(function, spell_operand(function, texture.handle)));
        ask(function, step, &texture, done);
        emit_return(function, aside);
    }
    spell_instruction(function, step, false);
    emit_label(function, done);
}
