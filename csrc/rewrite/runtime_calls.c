/* Calls from checked code to the device runtime, cukernels/checker/runtime.cu. */
#include "rewrite/emission.h"

static void start_thread(Function *function, const char *guard) {
    const char *launch = VALUES_HEADER(function, launch),
               *zero = emit_value(function, 64, "mov.b", "0");
    size_t end = function->rewriter->uses_heap ? offsetof(CheckThread, passed)
                                               : offsetof(CheckThread, heap_slack);
    values_thread(function);
    emit(function, "%sst.local.v2.u64 [$_thread], {%s, %s}", guard, launch, zero);
    for (size_t at = offsetof(CheckThread, faults); at < end; at += sizeof(uint64_t))
        emit(function, "%sst.local.u64 [$_thread+%zu], %s", guard, at, zero);
}

/* A kernel that lists extents needs its CheckThread from the start. */
void runtime_enter(Function *function) {
    if (function->ptx->is_kernel && stack_changes_extents(function)) start_thread(function, "");
}

/* Most threads never call the runtime, and should not pay for writing to their stack. */
void runtime_wake(Function *function) {
    if (!function->ptx->is_kernel || stack_changes_extents(function)) return;
    const char *awake = emit_zeroed(function, 1, &function->output->kept.is_awake);
    start_thread(function, emit_name(function, "@!%s ", awake));
    emit(function, "mov.pred %s, 1", awake);
}

static const PtxFunction *want(Function *function, const char *name) {
    Rewriter *rewriter = function->rewriter;
    const PtxFunction *found =
        ptx_function(rewriter->request->runtime, emit_name(function, "__pycumem_%s", name));
    rewriter->runtime_needed[found->index] = true;
    return found;
}

const char *runtime_function(Function *function, const char *name) {
    return want(function, name)->name;
}

/* ptxas fits a directly called function to its caller, and makes room for it by spilling the
 * caller's registers where they are set: on the fast path. One that is called through a pointer
 * saves what it needs itself. */
void runtime_call(Function *function, const char *result, const char *name, const char *format,
                  ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *rest = rewriter_vformat(function->rewriter, format, arguments);
    va_end(arguments);
    const PtxFunction *callee = want(function, name);
    const char **targets = &function->output->kept.targets[callee->index];
    if (!*targets) {
        *targets = emit_new_label(function);
        text_format(&function->output->declarations, "%s: .calltargets %s;\n", *targets,
                    callee->name);
    }
    runtime_wake(function);
    function->output->is_whole = false;
    const char *thread = values_thread(function),
               *pointer = emit_value(function, 64, "mov.u", "%s", callee->name);
    emit(function, "call %s%s, (%s, %s), %s", result ? emit_name(function, "(%s), ", result) : "",
         pointer, thread, rest, *targets);
}

/* A twin without taints does without their code. */
const char *runtime_judge(const Function *function) {
    return function->rewriter->result->has_taints ? "carry" : "access";
}

void runtime_stop(Function *function, const Step *step, CheckFault fault, const char *address) {
    runtime_call(function, NULL, "stop", "%d, %s, %s", fault, address,
                 values_place(function, step));
    emit(function, "exit");
}
