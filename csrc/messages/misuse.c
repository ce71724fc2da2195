/* The words for bad frees, leaks and the host's own accesses; and the table of all the causes. */
#include "messages/misuse.h"

#include <inttypes.h>

#include "messages/misuse_copy.h"
#include "messages/words.h"

enum { MAX_SOURCE_BYTES = 511 };

static void say_refused_call(Draft *draft, const Misuse *misuse) {
    size_t length = strlen(misuse->reason);
    draft_lines(draft, misuse->reason);
    if (length && misuse->reason[length - 1] != '.') draft_say(draft, ".");
    draft_event(draft, "It had been destroyed", misuse->freed_at);
    if (*misuse->advice) draft_hint(draft, "%s", misuse->advice);
}

static void say_second_free(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s was freed a second time.", misuse->finding.buffer);
    draft_event(draft, "It had been freed", misuse->freed_at);
    draft_hint(draft, "Remove one of the two frees. If an object owns the buffer, see whether the "
                      "object was copied.");
}

static void say_free_after_reset(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s was freed a second time.", misuse->finding.buffer);
    draft_event(draft, "cudaDeviceReset had freed it", misuse->freed_at);
    draft_hint(draft, "Reset the device last, once destructors have run, or not at all.");
}

static void say_free_of_stranger(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s was given %#" PRIx64 ", which %s did not return.", misuse->call,
              misuse->finding.address, misuse->wants_pinned ? "cudaMallocHost" : "cudaMalloc");
    draft_hint(draft, "Memory from malloc or new goes back through free or delete, on the host or "
                      "in a kernel. Pass the pointer itself, without &.");
}

static void say_free_of_unowned(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s was freed, but CUDA did not allocate it.", misuse->finding.buffer);
    draft_event(draft, "It was registered", misuse->allocated_at);
    draft_hint(draft, "Remove this %s.", misuse->call);
}

static void say_free_inside(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s was given a pointer %s into %s.", misuse->call,
              words_count(draft, (uint64_t)misuse->finding.offset, "byte"), misuse->finding.buffer);
    draft_event(draft, "It was allocated", misuse->allocated_at);
    draft_hint(draft, "Keep the pointer that the allocation returned, and free that.");
}

static void say_right_free(Draft *draft, const Misuse *misuse) {
    draft_event(draft, "It was allocated", misuse->allocated_at);
    draft_hint(draft, "Free it with %s.",
               misuse->is_pinned  ? "cudaFreeHost"
               : misuse->is_array ? "cudaFreeArray"
                                  : "cudaFree");
}

static void say_wrong_free(Draft *draft, const Misuse *misuse) {
    const char *memory = misuse->is_managed ? "managed" : misuse->is_array ? "array" : "device";
    draft_say(draft, "%s is %s memory, which %s cannot free.", misuse->finding.buffer,
              misuse->is_pinned ? "pinned host" : memory, misuse->call);
    say_right_free(draft, misuse);
}

static void say_host_free(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s came from CUDA, and was given to free or delete.", misuse->finding.buffer);
    say_right_free(draft, misuse);
}

static void say_leak(Draft *draft, const Misuse *misuse) {
    const Finding *facts = &misuse->finding;
    const char *bytes = words_count(draft, facts->size, "byte");
    if (facts->count == 1)
        draft_say(draft, "%s (%s) was never freed.", facts->buffer, bytes);
    else
        draft_say(draft, "%s was allocated %s and never freed (%s in all).", facts->buffer,
                  words_count(draft, facts->count, "time"), bytes);
    draft_hint(draft, misuse->is_pinned ? "Pinned memory goes back through cudaFreeHost."
                      : misuse->is_array
                          ? "Call cudaFreeArray or cudaFreeMipmappedArray after its last use."
                          : "Call cudaFree after its last use.");
}

static void say_host_access_to_freed(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "the host used %s after it was freed.", misuse->finding.buffer);
    draft_event(draft, "It had been freed", misuse->freed_at);
    draft_hint(draft, "Free it after its last use.");
}

static void say_host_access_to_device(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "the host used %s, which is device memory, as its own.",
              misuse->finding.buffer);
    draft_event(draft, "It was allocated", misuse->allocated_at);
    draft_hint(draft, "Host code cannot follow a device pointer: use cudaMemcpy, or allocate the "
                      "buffer with cudaMallocManaged.");
}

static void say_result_on_device(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s was to store its result in %s, which is device memory.", misuse->call,
              misuse->finding.buffer);
    draft_hint(draft, "It writes the new pointer from the host. Allocate into a host variable, "
                      "then copy that to the device with cudaMemcpy.");
}

static const struct {
    FindingKind kind;
    void (*say)(Draft *draft, const Misuse *misuse);
} causes[] = {
    [MISUSE_REFUSED_CALL] = {FINDING_API_ERROR, say_refused_call},
    [MISUSE_SECOND_FREE] = {FINDING_INVALID_FREE, say_second_free},
    [MISUSE_FREE_AFTER_RESET] = {FINDING_INVALID_FREE, say_free_after_reset},
    [MISUSE_FREE_OF_STRANGER] = {FINDING_INVALID_FREE, say_free_of_stranger},
    [MISUSE_FREE_OF_UNOWNED] = {FINDING_INVALID_FREE, say_free_of_unowned},
    [MISUSE_FREE_INSIDE] = {FINDING_INVALID_FREE, say_free_inside},
    [MISUSE_WRONG_FREE] = {FINDING_INVALID_FREE, say_wrong_free},
    [MISUSE_HOST_FREE] = {FINDING_INVALID_FREE, say_host_free},
    [MISUSE_LEAK] = {FINDING_LEAK, say_leak},
    [MISUSE_HOST_ACCESS_TO_FREED] = {FINDING_USE_AFTER_FREE, say_host_access_to_freed},
    [MISUSE_HOST_ACCESS_TO_DEVICE] = {FINDING_WILD_POINTER, say_host_access_to_device},
    [MISUSE_RESULT_ON_DEVICE] = {FINDING_WILD_POINTER, say_result_on_device},
    [MISUSE_END_OVERRUNS] = {FINDING_API_ERROR, say_end_overruns},
    [MISUSE_END_FREED] = {FINDING_USE_AFTER_FREE, say_end_freed},
    [MISUSE_END_NULL] = {FINDING_API_ERROR, say_end_null},
    [MISUSE_END_PLACEHOLDER] = {FINDING_API_ERROR, say_end_placeholder},
    [MISUSE_END_SWAPPED] = {FINDING_API_ERROR, say_end_swapped},
    [MISUSE_END_OUTSIDE] = {FINDING_API_ERROR, say_end_outside},
    [MISUSE_END_WRAPPED] = {FINDING_API_ERROR, say_end_wrapped},
    [MISUSE_END_STRANGER] = {FINDING_API_ERROR, say_end_stranger},
    [MISUSE_HOST_END_OVERRUNS] = {FINDING_OUT_OF_BOUNDS, say_host_end_overruns},
    [MISUSE_HOST_END_FREED] = {FINDING_USE_AFTER_FREE, say_host_end_freed},
};

bool misuse_report(Findings *findings, const Misuse *misuse, Error *error) {
    Draft draft = {.finding = misuse->finding, .whole_program = true};
    Finding *finding = &draft.finding;
    finding->kind = causes[misuse->cause].kind;
    if (misuse->line.length)
        finding->source = draft_format(
            &draft, "%.*s",
            (int)(misuse->line.length < MAX_SOURCE_BYTES ? misuse->line.length : MAX_SOURCE_BYTES),
            misuse->line.start);
    if (finding->kind == FINDING_API_ERROR && !finding->kernel)
        draft_say(&draft, "%s failed: ", misuse->call);
    causes[misuse->cause].say(&draft, misuse);
    if (misuse->code_name)
        draft_detail(&draft, "%s %s (\"%s\").",
                     finding->kernel ? "Nothing ran; cudaGetLastError() gives"
                                     : "The call returned",
                     misuse->code_name, misuse->code_meaning);
    return draft_report(&draft, findings, error);
}
