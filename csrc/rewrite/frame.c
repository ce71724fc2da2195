/* A checked function's entry, exit and outline.
 *
 * The kernel owns its thread's CheckThread. Every other function takes two more arguments: that
 * record, and the caller's place, which stands for its own if it has no line of the user's.
 */
#include "rewrite/emission.h"

enum { DEPTH = offsetof(CheckThread, depth) };

/* Leaves each thread's number within its block in `*self`, and returns the block's size. */
static const char *count_threads(Function *function, const char **self) {
    const char *threads = emit_value(function, 32, "mov.u", "%%ntid.x");
    *self = emit_value(function, 32, "mov.u", "%%tid.x");
    for (const char *axis = "yz"; *axis; axis++) {
        const char *index = emit_value(function, 32, "mov.u", "%%tid.%c", *axis);
        const char *size = emit_value(function, 32, "mov.u", "%%ntid.%c", *axis);
        *self = emit_value(function, 32, "mad.lo.u", "%s, %s, %s", index, threads, *self);
        threads = emit_value(function, 32, "mul.lo.u", "%s, %s", threads, size);
    }
    return threads;
}

/* In a library's kernel they start as written: see libraries.c. */
static void clear_shared_cells(Function *function) {
    uint32_t first = libraries_own(function->ptx) ? CHECK_CELL_FULL * 0x01010101u : 0;
    bool spills = function->rewriter->request->spills;
    uint32_t bits = spills ? 64 : 32;
    const char *self, *threads = count_threads(function, &self);
    const char *at = emit_value(function, 32, "shl.b", "%s, 4", self);
    const char *four = emit_value(function, 32, "mov.b", "%u", first),
               *bytes = VALUES_HEADER(function, shared_cell_bytes);
    const char *again = emit_new_label(function), *done = emit_new_label(function);
    emit_label(function, again);
    emit(function, ".pragma \"nounroll\"");
    emit(function, "@%s bra %s", emit_value(function, 1, "setp.ge.u32", "%s, %s", at, bytes), done);
    const char *offset = spills ? emit_value(function, 64, "cvt.u64.u32", "%s", at) : at;
    const char *cells = emit_value(function, bits, "add.s", "%s, %s",
                                   values_first_shared_cell(function, bits), offset);
    emit(function, "st.%s.v4.u32 [%s], {%s, %s, %s, %s}", spills ? "global" : "shared", cells, four,
         four, four, four);
    emit(function, "mad.lo.u32 %s, %s, 16, %s", at, threads, at);
    emit(function, "bra %s", again);
    emit_label(function, done);
    emit(function, "bar.sync 0");
}

static bool counts_depth(const Function *function) {
    return !function->ptx->is_kernel && function->rewriter->result->has_unbounded_stack;
}

static uint32_t depth_of(const Function *function) {
    const CheckRequest *request = function->rewriter->request;
    return request->size_frame ? request->size_frame(request->caller, function->ptx) : 1;
}

/* Registers that keep their names are declared as they were. */
static void declare_registers(Function *function) {
    VEC_EACH(step, &function->steps)
        VEC_EACH(item, &step->statement->declared) {
            const PtxVariable *variable = *item;
            if (variable->space != PTX_REG ||
                !function->registers[variable->first_register].keeps_name)
                continue;
            emit_declaration(&function->output->declarations, variable, variable->name);
            text_add(&function->output->declarations, ";\n");
        }
}

static void open_output(Function *function) {
    Rewriter *rewriter = function->rewriter;
    const CheckRequest *request = rewriter->request;
    Output *output = function->output = rewriter_new(rewriter, 1, sizeof *output);
    output->kept.variables = rewriter_new(rewriter, function->ptx->variables.count, sizeof(char *));
    output->kept.addresses =
        rewriter_new(rewriter, request->module->variables.count, sizeof(char *));
    output->kept.targets =
        rewriter_new(rewriter, request->runtime->functions.count, sizeof(char *));
    output->to = &output->body;
}

void frame_enter(Function *function) {
    open_output(function);
    declare_registers(function);
    reconverge_enter(function);
    runtime_enter(function);
    if (counts_depth(function))
        runtime_call(function, NULL, "descend", "%u, 0, %s", depth_of(function),
                     values_place(function, NULL));
    stack_enter(function);
    frame_origins_enter(function);
    carrying_enter(function);
    if (function->ptx->is_kernel && function->rewriter->result->shared_count)
        clear_shared_cells(function);
}

void frame_leave(Function *function) {
    if (function->ptx->is_kernel) return;
    reconverge_leave(function);
    passing_hand_over(function, function->interface->results);
    stack_leave(function);
    if (!counts_depth(function)) return;
    const char *depth = emit_value(function, 32, "ld.u", "[%s+%d]", values_thread(function), DEPTH);
    emit(function, "st.u32 [%s+%d], %s", values_thread(function), DEPTH,
         emit_plus(function, 32, depth, -(int64_t)depth_of(function)));
}

static void write_variables(PtxVariables variables, const char *last, Text *text) {
    text_add(text, "(");
    VEC_EACH(variable, &variables) {
        emit_declaration(text, *variable, (*variable)->name);
        if (*last || variable + 1 < variables.items + variables.count) text_add(text, ", ");
    }
    text_format(text, "%s)", last);
}

static void write_signature(const Function *function, Text *text) {
    text_add(text, ".func ");
    if (function->ptx->results.count) write_variables(function->ptx->results, "", text);
    text_format(text, " %s", function->ptx->name);
    write_variables(function->ptx->parameters, ".param .b64 $_thread, .param .b32 $_place", text);
}

void frame_write_prototype(Function *function, Text *text) {
    write_signature(function, text);
    text_add(text, ";\n");
}

/* Launch bounds have been enforced on the plain kernel, and give way to our limit on registers. */
static void write_entry(Function *function, Text *text) {
    const Rewriter *rewriter = function->rewriter;
    const PtxFunction *kernel = function->ptx;
    size_t extra = sizeof(CheckHeader) + rewriter->result->bounds_count * sizeof(CheckBounds);
    const char *tuning = kernel->parameter_list.start + kernel->parameter_list.length;
    text_format(text, ".visible .entry %s", kernel->name);
    write_variables(kernel->parameters,
                    emit_name(function, ".param .align 8 .b8 $_extra[%zu]", extra), text);
    size_t length = (size_t)(kernel->header.start + kernel->header.length - tuning);
    if (kernel->required_threads[0] || memmem(tuning, length, "cluster", strlen("cluster")))
        text_append(text, tuning, length);
    else if (rewriter->request->max_registers)
        text_format(text, "\n.maxnreg %u", rewriter->request->max_registers);
}

void frame_write(Function *function, Text *text) {
    static const char *const kinds[] = {".pred %_p", ".b32 %_w", ".b64 %_d"};
    const Text *parts[] = {&function->output->declarations, &function->output->prologue,
                           &function->output->body, &function->output->tail};
    if (function->ptx->is_kernel)
        write_entry(function, text);
    else
        write_signature(function, text);
    text_add(text, "\n{\n");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        text_format(text, ".reg %s<%u>;\n", kinds[i], function->output->temporaries[i] + 1);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        rewriter_need(function->rewriter, !parts[i]->failed);
        text_add(text, text_string(parts[i]));
    }
    text_add(text, "}\n");
}

void frame_free(Function *function) {
    Output *output = function->output;
    if (!output) return;
    text_free(&output->declarations);
    text_free(&output->prologue);
    text_free(&output->body);
    text_free(&output->tail);
    text_free(&output->line);
}
