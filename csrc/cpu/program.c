/* Decoding a kernel together with every function that it may call. */
#include "cpu/decoder.h"

static void add_routine(Decoder *decoder, const PtxFunction *function) {
    DecodedKernel *program = decoder->program;
    Routine routine = {.function = function,
                       .index = (uint32_t)program->routines.count,
                       .address = module_function_address(decoder->module, function)};
    if (!function->is_defined) routine.builtin = builtin_named(function->name, &program->uses_heap);
    if (!function->is_defined && !routine.builtin) return; /* refused where it is called */
    decode_check_memory(decoder, VEC_PUSH(&program->routines, routine));
}

static void find_routines(Decoder *decoder, const PtxFunction *kernel) {
    const PtxModule *ptx = decoder->module->ptx;
    DecodedKernel *program = decoder->program;
    bool *reached = decode_allocate(decoder, ptx->functions.count, sizeof *reached);
    program->function_count = ptx->functions.count;
    program->by_function = calloc(ptx->functions.count, sizeof(Routine *));
    if (!decode_check_memory(decoder, reached && program->by_function &&
                                          ptx_mark_reachable(ptx, kernel, reached)))
        return;
    add_routine(decoder, kernel);
    VEC_EACH(function, &ptx->functions)
        if (reached[(*function)->index] && !(*function)->is_kernel) add_routine(decoder, *function);
    VEC_EACH(routine, &program->routines) program->by_function[routine->function->index] = routine;
}

static void keep_literals(Decoder *decoder) {
    size_t size = round_up(decoder->literals.count, ROW_ALIGNMENT);
    char *literals = decoder->program->literals = aligned_alloc(ROW_ALIGNMENT, size);
    if (decode_check_memory(decoder, literals))
        memcpy(literals, decoder->literals.items, decoder->literals.count);
}

static void decode_program(Decoder *decoder, const PtxFunction *kernel) {
    DecodedKernel *program = decoder->program;
    program->is_debug = decoder->module->ptx->is_debug;
    program->transfer_rows = BUILTIN_MAX_ARGUMENTS;
    for (RowKind kind = 0; kind < ROW_KINDS; kind++)
        program->select[kind] = move_select_function(decoder, kind);
    operand_literal(decoder, ROW_PREDICATE, true); /* SLOT_TRUE */
    if (kernel->parameter_bytes > CUDA_MAX_ARGUMENT_BYTES)
        decode_invalid(decoder, "a kernel's parameters are limited to %d bytes",
                       CUDA_MAX_ARGUMENT_BYTES);
    program->launch_bytes = sizeof(LaunchValues) + round_up(kernel->parameter_bytes, ROW_ALIGNMENT);
    find_routines(decoder, kernel);
    if (!decoder->failed) variable_place_shared(decoder);
    VEC_EACH(routine, &program->routines)
        if (!decoder->failed && !routine->builtin) decode_routine(decoder, routine);
    if (!decoder->failed) keep_literals(decoder);
}

DecodedKernel *program_decode(const CpuModule *module, const PtxFunction *kernel, Error *error) {
    DecodedKernel *program = calloc(1, sizeof *program);
    if (!program) {
        error_no_memory(error);
        return NULL;
    }
    Decoder decoder = {
        .module = module, .program = program, .error = error, .variant = vector_variant()};
    decode_program(&decoder, kernel);
    VEC_FREE(&decoder.literals);
    VEC_FREE(&decoder.temporaries);
    map_free(&decoder.literal_slots);
    map_free(&decoder.plans);
    arena_free(&decoder.arena);
    if (!decoder.failed) return program;
    program_free(program);
    return NULL;
}

void program_free(DecodedKernel *program) {
    if (!program) return;
    VEC_EACH(routine, &program->routines) {
        VEC_FREE(&routine->ops);
        free(routine->notes);
    }
    VEC_FREE(&program->shared);
    VEC_FREE(&program->instructions);
    VEC_FREE(&program->routines);
    VEC_FREE(&program->setup);
    free(program->by_function);
    free(program->literals);
    arena_free(&program->plans);
    free(program);
}

bool program_interpose(DecodedKernel *program, Handler *(*choose)(const Op *op)) {
    VEC_EACH(routine, &program->routines) {
        routine->notes = calloc(routine->ops.count + 1, sizeof(OpNote));
        if (!routine->notes) return false;
        for (size_t index = 0; index < routine->ops.count; index++) {
            Op *op = &routine->ops.items[index];
            routine->notes[index].run = op->run;
            op->run = choose(op);
        }
    }
    return true;
}
