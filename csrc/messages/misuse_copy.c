/* The words for a copy or a memset that was given a bad pointer, or too many bytes. */
#include "messages/misuse_copy.h"

#include <inttypes.h>

#include "messages/words.h"

static bool is_target(const Misuse *misuse) {
    return !strcmp(misuse->finding.access, "write");
}

static const char *role(bool of_target) {
    return of_target ? "destination" : "source";
}

/* 4 or 8, if the call takes just so many times the bytes of the whole buffer; or else 0. */
static size_t missing_sizeof(const Finding *facts) {
    if (facts->offset || !facts->buffer_size || facts->size % facts->buffer_size) return 0;
    size_t ratio = facts->size / facts->buffer_size;
    return ratio == 4 || ratio == 8 ? ratio : 0;
}

static void hint_overrun(Draft *draft, const Misuse *misuse) {
    const Finding *facts = &misuse->finding;
    size_t size = facts->buffer_size, offset = (size_t)facts->offset;
    size_t ratio = missing_sizeof(facts);
    if (misuse->is_symbol && size == sizeof(void *))
        draft_hint(draft,
                   "If %s is a pointer, this copies the pointer and not what it points to: use "
                   "cudaMalloc and cudaMemcpy, then copy the address.",
                   facts->buffer);
    else if (misuse->is_pitched)
        draft_hint(draft, "The width and the pitches are in bytes, and the height is in rows.");
    else if (ratio && misuse->allocated_at.file)
        draft_hint(draft,
                   "That is %zu times its size. An allocation's size is in bytes too: does it lack "
                   "a sizeof?",
                   ratio);
    else if (offset >= size)
        draft_hint(draft, "The offset lies past its end.");
    else
        draft_hint(draft, "Use at most %s here, or make %s larger.",
                   words_count(draft, size - offset, "byte"), facts->buffer);
}

void say_end_overruns(Draft *draft, const Misuse *misuse) {
    const Finding *facts = &misuse->finding;
    draft_say(draft, "it would %s %s of %s", facts->access, words_count(draft, facts->size, "byte"),
              facts->buffer);
    if (facts->offset) draft_say(draft, " from byte %" PRId64 " on", facts->offset);
    draft_say(draft, ", which has only %s.", words_number(draft, facts->buffer_size));
    draft_event(draft, "It was allocated", misuse->allocated_at);
    hint_overrun(draft, misuse);
}

void say_end_freed(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "%s was the %s of %s after it was freed.", misuse->finding.buffer,
              role(is_target(misuse)), misuse->call);
    draft_event(draft, "It had been freed", misuse->freed_at);
    draft_hint(draft, "Free it after its last use.");
}

void say_end_null(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "its %s is a null pointer.", role(is_target(misuse)));
    draft_hint(draft, "Allocate it first, and check that the allocation succeeded.");
}

static void say_not_device_memory(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "its %s, %#" PRIx64 ", is not device memory.", role(is_target(misuse)),
              misuse->finding.address);
}

void say_end_placeholder(Draft *draft, const Misuse *misuse) {
    say_not_device_memory(draft, misuse);
    draft_hint(draft,
               "That is the host's placeholder for %s: use cudaMemcpy%sSymbol, or "
               "cudaGetSymbolAddress.",
               misuse->other, is_target(misuse) ? "To" : "From");
}

void say_end_swapped(Draft *draft, const Misuse *misuse) {
    say_not_device_memory(draft, misuse);
    draft_hint(draft,
               "Its %s, %s, is on the device. The destination comes first: swap the pointers, or "
               "correct the direction.",
               role(!is_target(misuse)), misuse->other);
}

void say_end_outside(Draft *draft, const Misuse *misuse) {
    const Finding *facts = &misuse->finding;
    uint64_t offset = (uint64_t)facts->offset;
    say_not_device_memory(draft, misuse);
    if (facts->offset < 0)
        draft_hint(draft, "It lies %s before the start of %s. Look for an index that is negative.",
                   words_count(draft, -offset, "byte"), facts->buffer);
    else
        draft_hint(draft,
                   "It lies %s past the end of %s. An offset that is added to a pointer counts "
                   "elements, not bytes.",
                   words_count(draft, offset - facts->buffer_size, "byte"), facts->buffer);
}

void say_end_wrapped(Draft *draft, const Misuse *misuse) {
    const char *buffer = misuse->finding.buffer;
    say_not_device_memory(draft, misuse);
    draft_hint(draft,
               "It lies far outside %s, at %s + %" PRIu32 ": an unsigned index of %" PRId64
               " has wrapped around. Keep the index from going below 0.",
               buffer, buffer, (uint32_t)misuse->index, misuse->index);
}

void say_end_stranger(Draft *draft, const Misuse *misuse) {
    say_not_device_memory(draft, misuse);
    draft_hint(draft,
               "Pass the pointer that cudaMalloc gave, without &, and check any offset that "
               "is added to it. If a function allocates it, that function needs the "
               "pointer's address. Memory from a kernel's malloc or new cannot be used here.");
}

static void hint_host_overrun(Draft *draft, const Misuse *misuse) {
    const Finding *facts = &misuse->finding;
    size_t size = facts->buffer_size, offset = (size_t)facts->offset;
    size_t ratio = missing_sizeof(facts);
    if (misuse->is_pitched)
        draft_hint(draft, "The width and the pitches are in bytes, and the height is in rows. An "
                          "ordinary array's pitch is its width, not the device's pitch.");
    else if (ratio)
        draft_hint(draft,
                   "That is %zu times its size. malloc takes bytes: does it lack a sizeof? And new "
                   "or a std::vector takes elements: are they of the device's type?",
                   ratio);
    else if (offset == size)
        draft_hint(draft, "The pointer is at the block's end, with no room after it.");
    else
        draft_hint(draft, "Copy at most %s here, or make the block larger.",
                   words_count(draft, size - offset, "byte"));
}

void say_host_end_overruns(Draft *draft, const Misuse *misuse) {
    const Finding *facts = &misuse->finding;
    const char *size = words_count(draft, facts->size, "byte");
    bool registers = !strcmp(misuse->call, "cudaHostRegister");
    if (registers)
        draft_say(draft, "%s would pin %s", misuse->call, size);
    else
        draft_say(draft, "%s would %s %s of its %s", misuse->call, facts->access, size,
                  role(is_target(misuse)));
    if (facts->offset)
        draft_say(draft, " from byte %s on", words_number(draft, (uint64_t)facts->offset));
    draft_say(draft, ", but %s has only %s.",
              facts->buffer ? facts->buffer : "that block of host memory",
              words_count(draft, facts->buffer_size, "byte"));
    draft_detail(draft,
                 "Only what fits was %s. CUDA would have run past the end, and reported no error.",
                 registers ? "pinned" : "copied");
    hint_host_overrun(draft, misuse);
}

void say_host_end_freed(Draft *draft, const Misuse *misuse) {
    draft_say(draft, "the %s of %s is host memory that has been freed.", role(is_target(misuse)),
              misuse->call);
    draft_detail(draft, "Nothing was copied.");
    draft_hint(draft, "Free it after its last use. A std::vector frees its elements when it grows, "
                      "and at the end of its scope.");
}
