/* From a fault to its FaultFacts: first what every fault has, then what its cause calls for. */
#include "checker/describe.h"
#include <sys/mman.h>
#include <unistd.h>

#include "checker/bind.h"
#include "code/grid_workspace.h"
#include "messages/fault.h"
#include "ptx/effects.h"

enum { MAX_ASSERTION_BYTES = 300 };

typedef struct {
    const CheckedLaunch *run;
    const Fault *fault;
    Allocation *allocation; /* or NULL */
    FaultFacts facts;
    Arena arena;
    bool is_out_of_memory;
    char assertion[MAX_ASSERTION_BYTES + 1];
} Inquiry;

static const char *space_name(const Fault *fault, CheckAccess access) {
    static const char *const names[] = {[CHECK_GLOBAL] = "global",
                                        [CHECK_SHARED] = "shared",
                                        [CHECK_LOCAL] = "local",
                                        [CHECK_CONSTANT] = "constant",
                                        [CHECK_HEAP] = "heap"};
    uint32_t space = fault->detail.space ? fault->detail.space : access.space;
    if (space == CHECK_GENERIC_SHARED) space = CHECK_SHARED;
    if ((!space && access.size) || space == CHECK_GENERIC_PUBLIC) space = CHECK_GLOBAL;
    if (!space && fault->kind == FINDING_INVALID_FREE) space = CHECK_HEAP;
    return space < COUNT_OF(names) ? names[space] : NULL;
}

static Finding outline(const CheckedLaunch *run, const Fault *fault, CheckAccess access) {
    LaunchShape shape = run->launch->shape;
    uint64_t block_size = dim3_volume(shape.block);
    const char *mode = access.mode == CHECK_READ    ? "read"
                       : access.mode == CHECK_WRITE ? "write"
                                                    : "atomic";
    bool has_address = fault->cause != CHECK_ASSERTION && fault->cause != CHECK_STACK_FULL;
    return (Finding){fault->kind,
                     .kernel = run->launch->kernel->name,
                     .dialect = run->launch->kernel->entry->program->dialect,
                     .site = {fault->place.file, fault->place.line},
                     .space = space_name(fault, access),
                     .access = access.size ? mode : NULL,
                     .size = access.size,
                     .count = fault->count,
                     .has_thread = true,
                     .block = dim3_coordinates(fault->first_thread / block_size, shape.grid),
                     .thread = dim3_coordinates(fault->first_thread % block_size, shape.block),
                     .address = has_address ? fault->detail.address : 0};
}

static const PtxStatement *instruction_of(const CheckedLaunch *run, CheckAccess access) {
    const CheckedPtx *code = &run->twin->code;
    size_t site = access.site;
    return site && site <= code->sites.count ? code->sites.items[site - 1] : NULL;
}

static FaultFacts common_facts(const CheckedLaunch *run, const Fault *fault) {
    CheckAccess access = {fault->detail.access};
    bool may_end =
        access.size && fault->cause != CHECK_UNWRITTEN && fault->count >= CHECK_MAX_FAULTS / 2;
    const PtxStatement *instruction = instruction_of(run, access);
    Finding finding = outline(run, fault, access);
    finding.was_skipped = instruction && ptx_effect(instruction) == PTX_EFFECT_MBARRIER;
    return (FaultFacts){.finding = finding,
                        .whole_program = run->checker->device->whole_program,
                        .cause = fault->cause,
                        .access = access,
                        .instruction = instruction,
                        .line = program_source_line(run->launch->kernel->entry->program,
                                                    fault->place.file, fault->place.line),
                        .launch = writes_launch_facts(run->launch),
                        .first_thread = fault->first_thread,
                        .last_thread = fault->last_thread,
                        .address = fault->detail.address,
                        .lowest = fault->lowest,
                        .highest = fault->highest,
                        .has_ended_threads = run->summary.ended && may_end,
                        .has_unrecorded_faults = run->summary.lost && fault->is_last,
                        .space = fault->detail.space,
                        .begin = fault->detail.begin,
                        .end = fault->detail.begin + fault->detail.size};
}

static void find_argument(Inquiry *inquiry) {
    const Binding *binding = &inquiry->fault->binding;
    const Parameter *parameter = bind_parameter(inquiry->run, binding->root);
    if (!parameter) return;
    size_t index = check_parameter_number(binding->root->variable);
    inquiry->facts.finding.argument = index + 1;
    bool is_struct = parameter->ptx->size != sizeof(Address) || parameter->ptx->is_array;
    inquiry->facts.argument =
        (PointerArgument){index + 1, parameter->name, is_struct, binding->value};
}

static const char *shared_name(Inquiry *inquiry, const Root *root) {
    CSymbol symbol;
    inquiry->is_out_of_memory |= !ctype_symbol(&inquiry->arena, root->variable->name, &symbol);
    return inquiry->is_out_of_memory ? "" : symbol.base_name;
}

static void find_subject(Inquiry *inquiry) {
    FaultFacts *facts = &inquiry->facts;
    const Fault *fault = inquiry->fault;
    const Allocation *allocation = inquiry->allocation;
    const Root *root = fault->binding.root;
    size_t size = fault->detail.size, element = fault->binding.element_size;
    SubjectUse use = {inquiry->run->launch->kernel->entry, bind_parameter(inquiry->run, root),
                      facts->line, element ? element : facts->access.element_size};
    if (!allocation && fault->id == CHECK_ID_NOTHING) return;
    facts->owner = allocation                    ? MEMORY_OF_BUFFER
                   : fault->id == CHECK_ID_BLOCK ? MEMORY_OF_HEAP_BLOCK
                                                 : MEMORY_OF_ARRAY;
    if (allocation)
        facts->subject = subject_of_allocation(allocation, use);
    else if (facts->space == CHECK_SHARED && root)
        facts->subject =
            subject_of_shared(shared_name(inquiry, root), facts->begin, size, !root->size, use);
    else if (facts->space == CHECK_LOCAL)
        inquiry->is_out_of_memory |=
            !subject_of_local(&facts->subject, facts->begin, size, use, &inquiry->arena);
    else
        facts->subject = subject_of_unnamed(facts->begin, size, use);
    subject_place(&facts->subject, facts->address, &facts->finding);
    facts->was_pointer_loaded = allocation && !root;
    if (facts->was_pointer_loaded && facts->finding.dialect)
        facts->address_taken_at = allocation->allocated_at;
    facts->was_sized_in_bytes =
        allocation ? allocation->kind == ALLOCATION_DEVICE &&
                         (!allocation->element.dtype || allocation->element.size <= 1)
                   : facts->owner == MEMORY_OF_HEAP_BLOCK;
}

static Landing buffer_at(const Inquiry *inquiry, Address address) {
    const Allocation *found = table_allocation_at(&inquiry->run->checker->table, address);
    if (!found) return (Landing){0};
    bool is_same = found == inquiry->allocation;
    return (Landing){found->name, is_same, !is_same, address - found->range.start};
}

static Landing shared_array_at(Inquiry *inquiry, uint64_t offset) {
    for (uint32_t id = 0; id < inquiry->run->twin->code.shared_count; id++) {
        Binding other = bind_id(inquiry->run, id);
        if (offset - other.span.start < other.span.size && id != inquiry->fault->id)
            return (Landing){.name = shared_name(inquiry, other.root)};
    }
    return (Landing){0};
}

/* An access that straddles the end lands on what follows it. */
static void inquire_into_overrun(Inquiry *inquiry) {
    FaultFacts *facts = &inquiry->facts;
    const Binding *binding = &inquiry->fault->binding;
    const Root *root = binding->root;
    if (facts->owner == MEMORY_OF_NOTHING) return;
    bool is_inside = facts->address - facts->begin < facts->end - facts->begin;
    facts->is_between = is_inside && facts->address + facts->access.size <= facts->end;
    Address landed = is_inside && !facts->is_between ? facts->end : facts->address;
    facts->landing = facts->space == CHECK_SHARED
                         ? shared_array_at(inquiry, landed - facts->begin + binding->span.start)
                         : buffer_at(inquiry, landed);
    if (root && roots_is_dynamic_shared(root))
        facts->dynamic_bytes_needed = inquiry->run->dynamic_reach;
    if (!root || !facts->instruction) return;
    const PtxFunction *kernel = inquiry->run->launch->kernel->entry->function;
    facts->index =
        indexes_trace(&(IndexQuestion){kernel, root->variable, root->offset, facts->instruction});
}

static void inquire_into_free(Inquiry *inquiry) {
    FaultFacts *facts = &inquiry->facts;
    const CheckDetail *detail = &inquiry->fault->detail;
    if (inquiry->allocation) {
        facts->freed_at = inquiry->allocation->freed_at;
        facts->landing = buffer_at(inquiry, facts->address);
    } else if (detail->size) {
        facts->freed_at = heap_site(&inquiry->run->checker->heap, detail->block_place);
    }
}

static void inquire_into_unwritten(Inquiry *inquiry) {
    FaultFacts *facts = &inquiry->facts;
    const Root *root = inquiry->fault->binding.root;
    if (!inquiry->allocation) return;
    Span read = {inquiry->allocation, facts->address, facts->access.size};
    LastWrites *writes = &shadow_of(read.allocation)->writes;
    facts->writers = writes_recall(writes, read);
    if (root && root->is_written) writes->updater = facts->finding.kernel;
}

static bool is_host_address(Address address) {
    unsigned char resident;
    uintptr_t page = address / (uintptr_t)getpagesize() * (uintptr_t)getpagesize();
    return !mincore((void *)page, 1, &resident);
}

static void inquire_into_pointer(Inquiry *inquiry) {
    const CheckedLaunch *run = inquiry->run;
    const HeapBooks *heap = &run->checker->heap;
    inquiry->facts.is_host_address = is_host_address(inquiry->facts.address);
    if (run->has_full_heap || inquiry->fault->detail.origin == CHECK_FROM_NULL)
        inquiry->facts.heap =
            (FullHeap){heap->size,        heap->shortfall,         heap->denied,
                       heap->denied_size, heap->denied_sizes_vary, run->has_full_heap};
}

/* The fault's address is that of the expression's text, or 0 for a trap. */
static void inquire_into_assertion(Inquiry *inquiry) {
    Device *device = inquiry->run->checker->device;
    Address address = inquiry->facts.address;
    const Allocation *string = ledger_find(&device->ledger, address);
    size_t size = string ? string->range.end - address : 0;
    Error ignored;
    if (size)
        (void)DEVICE_CALL(device, &ignored, read, inquiry->assertion, address,
                          size < MAX_ASSERTION_BYTES ? size : MAX_ASSERTION_BYTES);
    if (address) inquiry->facts.assertion = inquiry->assertion;
    const Launch *launch = inquiry->run->launch;
    CheckPlace place = inquiry->fault->place;
    inquiry->facts.lacks_grid =
        !address && !launch->shape.is_cooperative &&
        grid_workspace_is_missed(launch->kernel->entry->program->ptx, place.file, place.line);
}

/* The fault's address is what the thread's calls needed, without the kernel's own frame. */
static void inquire_into_stack(Inquiry *inquiry) {
    StackRoom room = inquiry->run->stack;
    inquiry->facts.stack_limit = room.limit;
    inquiry->facts.stack_needed = inquiry->facts.address + room.kernel_frame;
}

static void inquire_into_cause(Inquiry *inquiry) {
    switch (inquiry->fault->cause) {
    case CHECK_OUTSIDE:
    case CHECK_BEHIND: inquire_into_overrun(inquiry); break;
    case CHECK_FREED:
    case CHECK_DOUBLE_FREE: inquire_into_free(inquiry); break;
    case CHECK_UNWRITTEN: inquire_into_unwritten(inquiry); break;
    case CHECK_NULL:
    case CHECK_WILD: inquire_into_pointer(inquiry); break;
    case CHECK_ASSERTION: inquire_into_assertion(inquiry); break;
    case CHECK_STACK_FULL: inquire_into_stack(inquiry); break;
    default: break;
    }
    inquiry->facts.finding.landed_in = inquiry->facts.landing.name;
}

bool describe_fault(const CheckedLaunch *run, const Fault *fault, Error *error) {
    Inquiry inquiry = {run, fault, fault->binding.span.allocation,
                       .facts = common_facts(run, fault)};
    inquiry.facts.texture = texture_table_facts(&run->checker->textures, inquiry.facts.instruction,
                                                fault->id, &fault->detail);
    find_argument(&inquiry);
    find_subject(&inquiry);
    inquire_into_cause(&inquiry);
    bool reported = inquiry.is_out_of_memory
                        ? error_no_memory(error)
                        : fault_report(&run->checker->device->findings, &inquiry.facts, error);
    arena_free(&inquiry.arena);
    return reported;
}
