/* The message and hint for each kind of fault, overruns aside. */
#include "messages/fault.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "messages/compound.h"
#include "messages/overrun.h"
#include "messages/sentences.h"
#include "messages/texture.h"
#include "messages/words.h"

enum { MIB = 1 << 20, HEAP_STEP = 8 * MIB };

static void word_returned_local(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s a local variable of a function that has returned.",
              sentences_deed(draft, facts));
    sentences_threads(draft, facts);
    draft_hint(draft,
               "Return the value, not its address, or have the caller provide the variable.");
}

static void word_freed(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s %s, which had been freed", sentences_deed(draft, facts),
              sentences_place(draft, facts, facts->address));
    draft_site(draft, facts->freed_at);
    draft_say(draft, ".");
    sentences_where(draft, facts);
    sentences_alias(draft, facts);
    if (facts->landing.name)
        draft_detail(draft, "That address now belongs to %s.", facts->landing.name);
    if (facts->was_pointer_loaded)
        draft_hint(draft, "The kernel loaded this pointer from memory: update that copy of it, or "
                          "free the buffer later.");
    else
        draft_hint(draft, "Free it after its last use.");
}

/* Clearing is the cure only where nothing has tried to write the buffer. Otherwise it would hide
 * that the writer fell short. */
static void hint_for_unwritten_buffer(Draft *draft, const FaultFacts *facts) {
    bool is_atomic = facts->access.mode == CHECK_ATOMIC;
    Unwritten unwritten = {.first = facts->lowest};
    if (writers_explain(draft, &facts->writers, &facts->subject, unwritten)) return;
    draft_hint(draft, "%s clear %s first, with %s.",
               is_atomic ? "An atomic starts from what is there, and allocating does not clear:"
                         : "Allocating does not clear memory: copy data in, or",
               facts->subject.name, draft_phrase(draft, PHRASE_CLEARING));
}

static void word_unwritten(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s %s, but nothing had written it.", sentences_deed(draft, facts),
              sentences_place(draft, facts, facts->address));
    sentences_where(draft, facts);
    sentences_alias(draft, facts);
    if (facts->owner == MEMORY_OF_BUFFER) {
        hint_for_unwritten_buffer(draft, facts);
        writers_say_origin(draft, &facts->writers);
    } else if (facts->space == CHECK_SHARED) {
        draft_hint(draft, "Shared memory starts out with junk in every block. Have the block write "
                          "these elements, then __syncthreads(), before it reads them.");
    } else if (facts->space == CHECK_LOCAL) {
        draft_hint(draft,
                   "A local variable starts out with junk: write each part before reading it.");
    } else {
        draft_hint(draft,
                   "new and malloc do not clear memory: write each element before reading it.");
    }
}

static void word_misaligned(Draft *draft, const FaultFacts *facts) {
    unsigned size = facts->access.size;
    draft_say(draft,
              "%s %u bytes at once at byte %s of %s, an address that is not a multiple of %u.",
              sentences_deed(draft, facts), size, words_signed(draft, facts->finding.offset),
              sentences_subject(facts), size);
    sentences_where(draft, facts);
    sentences_alias(draft, facts);
    draft_hint(draft,
               "A cast does not align a pointer. Pad each row or part to a multiple of %u bytes, "
               "or access it in smaller pieces.",
               size);
}

static void word_full_heap(Draft *draft, const FullHeap *heap) {
    size_t enough = round_up(heap->size + heap->shortfall, HEAP_STEP);
    draft->finding.heap_size = enough;
    draft->finding.space = "heap";
    draft->finding.cause = CAUSE_FULL_HEAP;
    const char *size = heap->size % MIB
                           ? words_count(draft, heap->size, "byte")
                           : draft_format(draft, "%s MiB", words_number(draft, heap->size / MIB));
    draft_detail(
        draft,
        "The device heap of %s was full%s: %s of %s%s failed, and new or malloc returned null.",
        size, heap->is_this_launch ? "" : " in an earlier launch",
        words_count(draft, heap->requests, "request"), heap->sizes_vary ? "up to " : "",
        words_count(draft, heap->largest, "byte"));
    draft_hint(draft, "Check the pointer, and %s%zu%s. Better still, allocate once from the host.",
               draft_phrase(draft, PHRASE_HEAP_SIZE), enough,
               draft_phrase(draft, PHRASE_HEAP_SIZE_END));
}

static void word_null(Draft *draft, const FaultFacts *facts) {
    Address value = facts->argument.value;
    draft_say(draft, "%s byte %s from a null pointer.", sentences_deed(draft, facts),
              words_signed(draft, (int64_t)facts->address));
    sentences_where(draft, facts);
    if (facts->argument.number) {
        draft_detail(draft, "It came from %s, which is %s.", sentences_argument(draft, facts),
                     value ? words_number(draft, value) : "null");
        draft_hint(draft,
                   "Pass a buffer there, or have the kernel test the pointer before it uses it.");
    } else if (facts->heap.requests) {
        word_full_heap(draft, &facts->heap);
    } else {
        draft_hint(draft,
                   "Set the pointer before this line, or test it first, as in: if (p != nullptr).");
    }
}

static void word_wild(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s address 0x%" PRIx64 ", which is in no device allocation.",
              sentences_deed(draft, facts), facts->address);
    sentences_where(draft, facts);
    if (facts->argument.number)
        draft_detail(draft, "The pointer came from %s.", sentences_argument(draft, facts));
    if (!facts->is_host_address) {
        draft_hint(draft, "The pointer may never have been set, or have been overwritten.%s",
                   draft_phrase(draft, PHRASE_WRAPPING));
        return;
    }
    draft->finding.cause = CAUSE_HOST_POINTER;
    if (facts->argument.number && !facts->argument.is_struct)
        draft_hint(draft, "It looks like a host pointer, which a kernel cannot follow: copy the "
                          "data to the device, and pass that copy.");
    else
        draft_hint(draft,
                   "It looks like a host pointer. Copying a struct does not copy what it points "
                   "to: copy that to the device too, and store the device's pointer.");
}

static void word_wrong_space(Draft *draft, const FaultFacts *facts) {
    const char *space = facts->finding.space;
    CheckAccess access = facts->access;
    draft_say(draft, "%s %s, which is %s memory and does not allow that.",
              sentences_deed(draft, facts), sentences_place(draft, facts, facts->address), space);
    sentences_where(draft, facts);
    if (facts->space == CHECK_CONSTANT && access.mode != CHECK_READ)
        draft_hint(draft, "Kernels cannot change constants, string literals or parameters: copy it "
                          "into an array of your own, and change that.");
    else if (facts->space == CHECK_LOCAL && access.mode == CHECK_ATOMIC)
        draft_hint(draft, "Atomics work only in global and shared memory. No other thread can "
                          "reach a local variable, so use plain arithmetic on it.");
    else if (access.space == CHECK_GLOBAL)
        draft_hint(draft,
                   "%s global memory only, and this array is %s: use a plain %s here, as in p[i].",
                   access.mode == CHECK_READ ? "__ldg reads" : "This instruction reaches", space,
                   access.mode == CHECK_READ ? "load" : "access");
    else
        draft_hint(draft,
                   "This instruction names another kind of memory than %s: use a plain access, as "
                   "in p[i].",
                   space);
}

static void word_stray(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s %s memory outside any array.", sentences_deed(draft, facts),
              facts->finding.space);
    sentences_where(draft, facts);
    draft_hint(draft, "Check the index, and that the pointer is to an array that still exists.");
}

static void word_bad_call(Draft *draft, const FaultFacts *facts) {
    draft_say(draft,
              "%s called or jumped to 0x%" PRIx64 ", which is no device function of this type.",
              facts->finding.kernel, facts->address);
    sentences_where(draft, facts);
    if (facts->address)
        draft_hint(draft, "Take the function's address, or construct an object with virtual "
                          "functions, on the device: the host's addresses mean nothing there.");
    else
        draft_hint(
            draft,
            "Set the function pointer, or construct the object, on the device before this call.");
}

static void word_bad_free(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s freed ", facts->finding.kernel);
    if (facts->cause == CHECK_DOUBLE_FREE) {
        draft_say(draft, "a heap block that had already been freed");
        draft_site(draft, facts->freed_at);
        draft_hint(draft, "Free each block once, in one thread.");
    } else if (facts->owner == MEMORY_OF_HEAP_BLOCK) {
        draft_say(draft, "a pointer to byte %s of a heap block",
                  words_signed(draft, facts->finding.offset));
        draft_hint(draft, "Free the very pointer that new or malloc returned.");
    } else {
        bool is_known = facts->subject.name || facts->subject.size;
        draft_say(draft, "%s, which did not come from the device heap",
                  is_known ? sentences_subject(facts) : "a pointer");
        draft_hint(draft, "A kernel can free only what a kernel allocated with new or malloc.");
    }
    draft_say(draft, ".");
    sentences_where(draft, facts);
}

static void word_assertion(Draft *draft, const FaultFacts *facts) {
    if (facts->assertion)
        draft_say(draft, "assert(%s) failed in %s.", facts->assertion, facts->finding.kernel);
    else
        draft_say(draft, "%s ran into a trap.", facts->finding.kernel);
    sentences_where(draft, facts);
    draft_detail(draft,
                 "Each such thread ended there. Unchecked, this ends CUDA for the whole process.");
    draft_hint(draft, "Find out why this thread gets here: printf works up to that point.");
    if (!facts->assertion)
        draft_hint(
            draft,
            " If the source has no trap, the optimiser put it for an invalid access: use %s.",
            draft_phrase(draft, PHRASE_DEBUG));
}

static void word_missing_grid(Draft *draft, const FaultFacts *facts) {
    draft_say(draft, "%s waits for its whole grid, but its launch is not cooperative.",
              facts->finding.kernel);
    sentences_where(draft, facts);
    draft_detail(draft, "Each thread ended at this sync(). Unchecked, it traps, which ends CUDA "
                        "for the whole process.");
    draft_hint(draft, "%s, or split the kernel in two at this line.",
               draft_phrase(draft, PHRASE_COOPERATIVE));
}

static void word_full_stack(Draft *draft, const FaultFacts *facts) {
    draft->finding.space = "local";
    draft_say(draft, "%s overflowed its stack, and the thread was ended.", facts->finding.kernel);
    sentences_where(draft, facts);
    if (facts->stack_limit)
        draft_detail(draft, "Its calls had come to need %s, and a thread's stack has %s.",
                     words_count(draft, facts->stack_needed, "byte"),
                     words_number(draft, facts->stack_limit));
    draft_hint(draft, "Check that the recursion ends. If it is merely deep, %s.",
               draft_phrase(draft, PHRASE_DEEPER_STACK));
}

typedef void Wording(Draft *draft, const FaultFacts *facts);

static Wording *wording_for(const FaultFacts *facts) {
    if (facts->texture.noun) return texture_word;
    switch (facts->cause) {
    case CHECK_FREED: return facts->space == CHECK_LOCAL ? word_returned_local : word_freed;
    case CHECK_UNWRITTEN: return word_unwritten;
    case CHECK_MISALIGNED: return word_misaligned;
    case CHECK_NULL:
    case CHECK_WILD: return facts->finding.kind == FINDING_NULL_POINTER ? word_null : word_wild;
    case CHECK_WRONG_SPACE: return word_wrong_space;
    case CHECK_BAD_CALL: return word_bad_call;
    case CHECK_BAD_FREE:
    case CHECK_DOUBLE_FREE: return word_bad_free;
    case CHECK_ASSERTION: return facts->lacks_grid ? word_missing_grid : word_assertion;
    case CHECK_STACK_FULL: return word_full_stack;
    default: return facts->owner == MEMORY_OF_NOTHING ? word_stray : overrun_word;
    }
}

bool fault_report(Findings *findings, const FaultFacts *facts, Error *error) {
    Draft draft = {.finding = facts->finding, .whole_program = facts->whole_program};
    wording_for(facts)(&draft, facts);
    compound_explain(&draft, facts);
    if (facts->has_ended_threads)
        draft_detail(&draft, "A thread is ended after %s invalid accesses.",
                     words_number(&draft, CHECK_MAX_FAULTS));
    if (facts->has_unrecorded_faults)
        draft_detail(
            &draft,
            "This launch had more than %s different faults, and the rest were not recorded.",
            words_number(&draft, CHECK_RECORDS / 2));
    return draft_report(&draft, findings, error);
}
