/* The message and hint for each fault through a texture or a surface. One with no object has the
 * handle as its address. */
#include "messages/texture.h"

#include <inttypes.h>

#include "messages/sentences.h"
#include "messages/words.h"

static const char *maker_of(const TextureFacts *texture) {
    return strcmp(texture->noun, "surface") ? "cudaCreateTextureObject" : "cudaCreateSurfaceObject";
}

static void say_creation(Draft *draft, const TextureFacts *texture) {
    draft_event(draft, draft_format(draft, "The %s was created", texture->noun),
                texture->object->created_at);
}

static void word_no_object(Draft *draft, const FaultFacts *facts) {
    const TextureFacts *texture = &facts->texture;
    const char *deed = sentences_deed(draft, facts);
    draft->finding.address = 0;
    if (facts->address)
        draft_say(draft, "%s through %#" PRIx64 ", which is no %s object.", deed, facts->address,
                  texture->noun);
    else
        draft_say(draft, "%s through a %s object that is 0.", deed, texture->noun);
    sentences_threads(draft, facts);
    if (texture->is_other_kind)
        draft_hint(draft,
                   "A texture and a surface cannot stand in for each other, even over one "
                   "array: pass what %s gave.",
                   maker_of(texture));
    else
        draft_hint(draft, "Create it with %s before the launch, and see that the call succeeds.",
                   maker_of(texture));
}

static void word_destroyed(Draft *draft, const FaultFacts *facts) {
    const TextureFacts *texture = &facts->texture;
    draft_say(draft, "%s %s through a %s object that had been destroyed",
              sentences_deed(draft, facts), sentences_subject(facts), texture->noun);
    draft_site(draft, texture->object->destroyed_at);
    draft_say(draft, ".");
    sentences_threads(draft, facts);
    say_creation(draft, texture);
    draft_hint(draft, "Destroy it after its last use, or pass the one that has taken its place.");
}

static void word_freed(Draft *draft, const FaultFacts *facts) {
    const TextureFacts *texture = &facts->texture;
    draft_say(draft, "%s %s through a %s, but it had been freed", sentences_deed(draft, facts),
              sentences_subject(facts), texture->noun);
    draft_site(draft, facts->freed_at);
    draft_say(draft, ".");
    sentences_threads(draft, facts);
    say_creation(draft, texture);
    draft_hint(draft,
               "A %s holds no copy of its memory. Free %s after the %s's last use, or create "
               "a new %s over what has replaced it.",
               texture->noun, sentences_subject(facts), texture->noun, texture->noun);
}

static void word_unwritten(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s %s through a %s, but nothing had written it.",
              sentences_deed(draft, facts), sentences_place(draft, facts, facts->address),
              facts->texture.noun);
    sentences_where(draft, facts);
    say_creation(draft, &facts->texture);
    if (facts->texture.object->texture.resource == RESOURCE_LINEAR)
        draft_hint(draft, "Allocating does not clear memory: fill all that the kernel fetches.");
    else
        draft_hint(draft, "Allocating does not clear memory: fill all that the kernel reads. The "
                          "width of a 2D copy is in bytes, and not in texels.");
}

static void word_stray(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s through a texture over %#" PRIx64 ", which is in no device allocation.",
              sentences_deed(draft, facts), facts->texture.object->texture.levels->start);
    sentences_threads(draft, facts);
    say_creation(draft, &facts->texture);
    draft_hint(draft, "A texture does not bring the host's data to the device: copy that to memory "
                      "from cudaMalloc, and give this as its devPtr.");
}

static void word_overhang(Draft *draft, const FaultFacts *facts) {
    const Texture *texture = &facts->texture.object->texture;
    size_t room = facts->end - texture->levels->start;
    draft->finding.cause = CAUSE_TOO_SMALL;
    draft_say(draft, "%s %s through a texture that is larger than its buffer.",
              sentences_deed(draft, facts), sentences_place(draft, facts, facts->address));
    sentences_where(draft, facts);
    draft_detail(draft, "The texture takes %s, and %s has %s%s.",
                 words_count(draft, texture_reach(texture), "byte"), sentences_subject(facts),
                 words_number(draft, room),
                 texture->levels->start == facts->begin ? "" : " from its start on");
    say_creation(draft, &facts->texture);
    if (texture->resource == RESOURCE_LINEAR)
        draft_hint(draft,
                   "Allocate all that the kernel fetches, and give that size as sizeInBytes.");
    else
        draft_hint(draft,
                   "Give it the width in texels, the height that was allocated, and the pitch "
                   "that cudaMallocPitch returned.");
}

/* "x = 80 bytes, y = 3" */
static const char *coordinates(Draft *draft, const TextureFacts *texture) {
    unsigned axes = texture->geometry & GEOMETRY_AXES;
    const char *words = draft_format(draft, "x = %d bytes", texture->at[0]);
    if (axes > 1) words = draft_format(draft, "%s, y = %d", words, texture->at[1]);
    if (axes < 3 && !(texture->geometry & GEOMETRY_LAYERED)) return words;
    return draft_format(draft, "%s, %s %d", words, axes == 3 ? "z =" : "layer", texture->at[2]);
}

/* Such coordinates name no element. */
static void say_surface_access(Draft *draft, const FaultFacts *facts, const char *what) {
    const TexelImage *image = facts->texture.object->texture.levels;
    draft->finding.has_offset = false;
    draft_say(draft, "%s %s at %s, %s %s.", sentences_deed(draft, facts),
              words_count(draft, facts->access.size, "byte"), coordinates(draft, &facts->texture),
              what, sentences_subject(facts));
    sentences_threads(draft, facts);
    draft_detail(draft, "The surface has %s of %s", words_count(draft, image->height, "row"),
                 words_count(draft, image->pitch, "byte"));
    if (image->depth > 1)
        draft_say(draft, " in each of %s", words_count(draft, image->depth, "layer"));
    draft_say(draft, ". Unchecked, this access ends CUDA for the whole process.");
}

static void word_outside(Draft *draft, const FaultFacts *facts) {
    say_surface_access(draft, facts, "outside the surface over");
    draft_hint(draft, "Guard the edges, as in: if (x < width && y < height). If going outside is "
                      "meant, pass cudaBoundaryModeClamp or cudaBoundaryModeZero.");
}

static void word_misaligned(Draft *draft, const FaultFacts *facts) {
    say_surface_access(draft, facts, "which is misaligned, in the surface over");
    draft_hint(draft, "A surface's x counts bytes: multiply it by %u, the size of the value.",
               (unsigned)facts->access.size);
}

void texture_word(Draft *draft, const FaultFacts *facts) {
    const TextureObject *object = facts->texture.object;
    if (!object) return word_no_object(draft, facts);
    switch (facts->cause) {
    case CHECK_FREED: return (object->is_destroyed ? word_destroyed : word_freed)(draft, facts);
    case CHECK_UNWRITTEN: return word_unwritten(draft, facts);
    case CHECK_MISALIGNED: return word_misaligned(draft, facts);
    case CHECK_WILD: return word_stray(draft, facts);
    default: return (object->texture.is_surface ? word_outside : word_overhang)(draft, facts);
    }
}
