/* Where shared, local and parameter variables live, and the address of any variable. */
#include "cpu/decoder.h"

enum { DYNAMIC_SHARED_ALIGNMENT = 16, STACK_ALIGNMENT = 16, TRANSFER_BYTES = 8 };

typedef void Visitor(Decoder *decoder, const PtxOperand *operand);

/* Visits the PTX_VARIABLE operands in `operand`. */
static void visit_variables(Decoder *decoder, const PtxOperand *operand, Visitor *visit) {
    if (operand->kind == PTX_VARIABLE) visit(decoder, operand);
    if (ptx_has_parts(operand))
        VEC_EACH(part, &operand->parts) visit_variables(decoder, part, visit);
}

Home *variable_home(const Decoder *decoder, const PtxVariable *variable) {
    return &decoder->homes[decoder->routine->index][variable->index];
}

static uint32_t *shared_offset(const Decoder *decoder, const PtxVariable *variable) {
    return variable->function ? &variable_home(decoder, variable)->offset
                              : &decoder->shared_offsets[variable->index];
}

/* Offsets start past the reserved bytes, so until they are set, 1 marks a variable in use. */
static void mark_if_shared(Decoder *decoder, const PtxOperand *operand) {
    if (operand->variable->space == PTX_SHARED) *shared_offset(decoder, operand->variable) = 1;
}

typedef struct {
    uint64_t end, dynamic_alignment;
} SharedLayout;

static void place_static(Decoder *decoder, const PtxVariable *variable, SharedLayout *layout) {
    if (variable->space != PTX_SHARED || !*shared_offset(decoder, variable)) return;
    decode_check_memory(decoder,
                        VEC_PUSH(&decoder->program->shared, (SharedVariable){variable, 0}));
    if (decoder->failed) return;
    if (variable->linkage == PTX_EXTERN) {
        if (variable->alignment > layout->dynamic_alignment)
            layout->dynamic_alignment = variable->alignment;
    } else if (layout->end <= CPU_MAX_SHARED_BYTES) {
        layout->end = round_up(layout->end, variable->alignment);
        *shared_offset(decoder, variable) = (uint32_t)layout->end;
        decoder->program->shared.items[decoder->program->shared.count - 1].offset =
            (uint32_t)layout->end;
        layout->end += variable->size;
    }
}

static bool mark_used_shared(Decoder *decoder) {
    DecodedKernel *program = decoder->program;
    decoder->shared_offsets =
        decode_allocate(decoder, decoder->module->ptx->variables.count, sizeof(uint32_t));
    decoder->homes = decode_allocate(decoder, program->routines.count, sizeof(Home *));
    VEC_EACH(routine, &program->routines) {
        Home *homes = decode_allocate(decoder, routine->function->variables.count, sizeof(Home));
        if (decoder->failed) return false;
        decoder->homes[routine->index] = homes;
        decoder->routine = routine;
        VEC_EACH(statement, &routine->function->body)
            VEC_EACH(operand, &statement->operands)
                visit_variables(decoder, operand, mark_if_shared);
    }
    return true;
}

/* Those that the kernel uses lie in the order of their declarations, before the dynamic part. */
void variable_place_shared(Decoder *decoder) {
    if (!mark_used_shared(decoder)) return;
    SharedLayout layout = {.end = CPU_RESERVED_SHARED_BYTES};
    VEC_EACH(variable, &decoder->module->ptx->variables) place_static(decoder, *variable, &layout);
    VEC_EACH(routine, &decoder->program->routines) {
        decoder->routine = routine;
        VEC_EACH(variable, &routine->function->variables) place_static(decoder, *variable, &layout);
    }
    if (layout.dynamic_alignment)
        layout.end =
            round_up(round_up(layout.end, DYNAMIC_SHARED_ALIGNMENT), layout.dynamic_alignment);
    if (layout.end - CPU_RESERVED_SHARED_BYTES > CUDA_SHARED_WITHOUT_OPT_IN)
        decode_invalid(decoder,
                       "the kernel's shared variables take more than the limit of %d bytes; only "
                       "dynamic shared memory can be larger",
                       CUDA_SHARED_WITHOUT_OPT_IN);
    decoder->program->static_shared_bytes = (uint32_t)layout.end - CPU_RESERVED_SHARED_BYTES;
    VEC_EACH(shared, &decoder->program->shared)
        if (shared->variable->linkage == PTX_EXTERN) shared->offset = (uint32_t)layout.end;
}

static bool is_kernel_parameter(const PtxVariable *variable) {
    const PtxFunction *owner = variable->function;
    return variable->space == PTX_PARAM && owner->is_kernel &&
           variable->index < owner->results.count + owner->parameters.count;
}

static void keep_in_memory(Decoder *decoder, const PtxOperand *operand) {
    if (operand->variable->space == PTX_PARAM)
        variable_home(decoder, operand->variable)->in_memory = true;
}

/* Whether `operand` is [variable] in an ld.param or st.param that a register move can replace. */
static bool is_whole_access(const PtxStatement *statement, const PtxOperand *operand) {
    if (operand->kind != PTX_ADDRESS || operand->value || operand->parts.count != 1 ||
        operand->parts.items->kind != PTX_VARIABLE || statement->modifiers.count != 2 ||
        ptx_space_named(statement->modifiers.items[0]) != PTX_PARAM)
        return false;
    size_t size = ptx_type_size(ptx_type_named(statement->modifiers.items[1]));
    size_t whole = operand->parts.items->variable->size;
    return statement->opcode == PTX_OP_LD ? size <= whole
                                          : statement->opcode == PTX_OP_ST && size == whole;
}

/* It also makes `stack_top`, if the function moves its stack pointer. */
static void find_addressed_parameters(Decoder *decoder) {
    VEC_EACH(statement, &decoder->routine->function->body) {
        if (statement->opcode == PTX_OP_ALLOCA || statement->opcode == PTX_OP_STACKSAVE ||
            statement->opcode == PTX_OP_STACKRESTORE)
            decoder->stack_top = operand_new_register(decoder, ROW_32);
        VEC_EACH(operand, &statement->operands)
            if (operand->kind != PTX_GROUP && !is_whole_access(statement, operand))
                visit_variables(decoder, operand, keep_in_memory);
    }
}

/* A parameter in memory is padded, since it crosses a call eight bytes at a time. */
static void place_on_stack(Decoder *decoder, const PtxVariable *variable) {
    Routine *routine = decoder->routine;
    uint64_t step = variable->space == PTX_PARAM ? TRANSFER_BYTES : 1;
    uint64_t offset = round_up(round_up(routine->local_bytes, step), variable->alignment);
    uint64_t end = offset + round_up(variable->size ? variable->size : 1, step);
    if (end > CPU_MAX_LOCAL_BYTES || variable->alignment > CPU_MAX_LOCAL_BYTES)
        decode_invalid(decoder, "a thread's local memory is limited to %d bytes",
                       CPU_MAX_LOCAL_BYTES);
    if (variable->alignment > routine->local_alignment)
        routine->local_alignment = variable->alignment;
    variable_home(decoder, variable)->offset = (uint32_t)offset;
    routine->local_bytes = (uint32_t)end;
}

void variable_place_local(Decoder *decoder) {
    Routine *routine = decoder->routine;
    routine->local_alignment = STACK_ALIGNMENT;
    find_addressed_parameters(decoder);
    VEC_EACH(each, &routine->function->variables) {
        const PtxVariable *variable = *each;
        Home *home = variable_home(decoder, variable);
        bool is_parameter = variable->space == PTX_PARAM && !is_kernel_parameter(variable);
        if (is_parameter && !home->in_memory && variable->size <= TRANSFER_BYTES)
            home->slot = operand_new_register(decoder, variable->size > 4 ? ROW_64 : ROW_32);
        else if (is_parameter || variable->space == PTX_LOCAL)
            place_on_stack(decoder, variable);
    }
    if (routine->local_bytes || decoder->stack_top)
        decoder->stack_start = operand_new_register(decoder, ROW_32);
}

Place variable_place(Decoder *decoder, const PtxVariable *variable) {
    if (ptx_type_is_opaque(variable->type)) {
        decode_unsupported(decoder, "texture and surface references");
    } else if (module_holds(variable)) {
        return (Place){variable->space, 0, module_address(decoder->module, variable, false)};
    } else if (variable->space == PTX_SHARED) {
        uint32_t dynamic = CPU_RESERVED_SHARED_BYTES + decoder->program->static_shared_bytes;
        return (Place){PTX_SHARED, 0,
                       variable->linkage == PTX_EXTERN ? dynamic
                                                       : *shared_offset(decoder, variable)};
    } else if (is_kernel_parameter(variable)) {
        return (Place){PTX_PARAM, 0, variable->offset};
    } else if (variable->function &&
               (variable->space == PTX_LOCAL || variable->space == PTX_PARAM)) {
        return (Place){PTX_LOCAL, decoder->stack_start, variable_home(decoder, variable)->offset};
    } else {
        decode_unsupported(decoder, "the variable '%.200s', which is not defined in this module",
                           variable->name);
    }
    return (Place){PTX_GLOBAL, 0, 0};
}

Slot variable_address(Decoder *decoder, const PtxOperand *operand) {
    Place place = variable_place(decoder, operand->variable);
    Slot offset = operand_literal(decoder, ROW_64, place.offset + (uint64_t)operand->value);
    if (!place.base) return offset;
    return form_apply(decoder, "add", PTX_U64, move_resized(decoder, ROW_64, place.base, PTX_U32),
                      offset);
}

Address variable_window(const Decoder *decoder, PtxSpace space) {
    switch (space) {
    case PTX_SHARED: return CPU_SHARED_WINDOW;
    case PTX_LOCAL: return CPU_LOCAL_WINDOW;
    case PTX_PARAM: return CPU_PARAM_WINDOW;
    case PTX_CONST: return module_constant_window(decoder->module);
    default: return 0;
    }
}
