/* The calls of a function: which functions each may reach, and which of the 8-byte words of its
 * arguments and results each ld.param and st.param moves. */
#include "rewrite/analysis.h"

/* The functions that a module may call without defining them. The runtime stands in for each. */
typedef enum {
    NO_SYSTEM_CALL,
    SYSTEM_MALLOC,
    SYSTEM_FREE,
    SYSTEM_PRINTF,
    SYSTEM_ASSERT
} SystemCall;

static SystemCall system_call(const PtxFunction *callee) {
    static const char *const names[] = {[SYSTEM_MALLOC] = "malloc",
                                        [SYSTEM_FREE] = "free",
                                        [SYSTEM_PRINTF] = "vprintf",
                                        [SYSTEM_ASSERT] = "__assertfail"};
    for (size_t i = 0; i < COUNT_OF(names) && !callee->is_defined; i++)
        if (names[i] && !strcmp(callee->name, names[i])) return (SystemCall)i;
    return NO_SYSTEM_CALL;
}

CallParts calls_parts(const Function *function, const Step *call) {
    CallParts parts = {0};
    size_t at = steps_operand(function, call, 0)->kind == PTX_GROUP;
    if (at) parts.results = call->statement->operands.items;
    parts.target = steps_operand(function, call, at);
    if (at + 1 < call->statement->operands.count && parts.target[1].kind == PTX_GROUP)
        parts.arguments = parts.target + 1;
    if (parts.target->kind != PTX_FUNCTION && parts.target->kind != PTX_REGISTER)
        rewriter_refuse(function->rewriter, call->statement, "this form of call");
    return parts;
}

static PtxOperands parts_of(const PtxOperand *group) {
    return group ? group->parts : (PtxOperands){0};
}

static size_t size_of(const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER) return ptx_type_size(operand->variable->type);
    return operand->kind == PTX_VARIABLE ? operand->variable->size : 0;
}

static bool fits(const PtxOperand *group, PtxVariables variables) {
    PtxOperands operands = parts_of(group);
    for (size_t i = 0; i < operands.count && i < variables.count; i++) {
        const PtxVariable *variable = variables.items[i];
        size_t size = size_of(&operands.items[i]);
        if (size &&
            size != (variable->space == PTX_REG ? ptx_type_size(variable->type) : variable->size))
            return false;
    }
    return operands.count == variables.count;
}

static bool is_available(const Function *function, const PtxFunction *callee) {
    if (callee->is_kernel) return false;
    if (callee->is_defined) return function->rewriter->functions[callee->index] != NULL;
    return system_call(callee) != NO_SYSTEM_CALL;
}

bool calls_may_reach(const Function *function, CallParts parts, const PtxFunction *callee) {
    if (parts.target->kind == PTX_FUNCTION) return callee == parts.target->function;
    return callee->address_taken && is_available(function, callee) &&
           fits(parts.results, callee->results) && fits(parts.arguments, callee->parameters);
}

static void note_callee(Function *function, const PtxFunction *callee, bool is_indirect) {
    Rewriter *rewriter = function->rewriter;
    SystemCall call = system_call(callee);
    if (callee->is_defined)
        rewriter_link(rewriter, &function->callees, rewriter->functions[callee->index]);
    if (call == SYSTEM_FREE)
        (is_indirect ? &rewriter->indirect : &rewriter->freeing)->arguments |= 1;
    rewriter->result->searches |= call == SYSTEM_FREE || call == SYSTEM_PRINTF;
    rewriter->uses_heap |= call == SYSTEM_MALLOC || call == SYSTEM_FREE;
    rewriter->result->prints |= call == SYSTEM_PRINTF;
    function->lists_extents |= call != SYSTEM_ASSERT;
}

static void find_callees(Function *function, const Step *call) {
    CallParts parts = calls_parts(function, call);
    if (parts.target->kind == PTX_REGISTER) {
        VEC_EACH(callee, &function->rewriter->request->module->functions)
            if (calls_may_reach(function, parts, *callee)) note_callee(function, *callee, true);
    } else if (is_available(function, parts.target->function)) {
        note_callee(function, parts.target->function, false);
    } else {
        rewriter_refuse(function->rewriter, call->statement,
                        rewriter_format(function->rewriter,
                                        "calls to '%.100s', which is outside the module",
                                        parts.target->function->name));
    }
}

static const PtxVariable *parameter_of(const Step *step) {
    const Access *access = step->access;
    bool is_named = access && access->space == PTX_PARAM && access->base->kind == PTX_VARIABLE;
    return is_named ? access->base->variable : NULL;
}

/* A store belongs to the next call that takes its variable, and a load to the last that gave it. */
static void link_parameters(Function *function, CheckMode mode) {
    Step **calls = rewriter_new(function->rewriter, function->ptx->variables.count, sizeof(Step *));
    for (size_t i = 0, count = function->steps.count; i < count; i++) {
        Step *step = &function->steps.items[mode == CHECK_READ ? i : count - 1 - i];
        if (parameter_of(step) && step->access->facts.mode == mode && step->role == ROLE_OTHER)
            step->call = calls[parameter_of(step)->index];
        if (step->statement->opcode != PTX_OP_CALL) continue;
        CallParts parts = calls_parts(function, step);
        PtxOperands operands = parts_of(mode == CHECK_READ ? parts.results : parts.arguments);
        VEC_EACH(operand, &operands)
            if (operand->kind == PTX_VARIABLE && operand->variable->function)
                calls[operand->variable->index] = step;
    }
}

void calls_link(Function *function) {
    VEC_EACH(step, &function->steps) {
        if (step->statement->opcode == PTX_OP_CALL) find_callees(function, step);
        function->allocates |= ptx_effect(step->statement) == PTX_EFFECT_STACK;
    }
    function->rewriter->result->has_unbounded_stack |= function->allocates;
    link_parameters(function, CHECK_READ);
    link_parameters(function, CHECK_WRITE);
}

Interface *calls_interface(Function *function, const Step *call) {
    Rewriter *rewriter = function->rewriter;
    const PtxOperand *target = calls_parts(function, call).target;
    if (target->kind != PTX_FUNCTION) return &rewriter->indirect;
    if (target->function->is_defined)
        return rewriter->functions[target->function->index]->interface;
    return system_call(target->function) == SYSTEM_FREE ? &rewriter->freeing : &rewriter->system;
}

Interface *calls_interface_crossed(Function *function, const Step *step) {
    return step->call ? calls_interface(function, step->call) : function->interface;
}

bool calls_is_system(Function *function, const Step *call) {
    const PtxOperand *target = calls_parts(function, call).target;
    return target->kind == PTX_FUNCTION && !target->function->is_defined;
}

static uint64_t words_in(size_t bytes) {
    return bytes ? (bytes + 7) / 8 : 1;
}

uint64_t calls_words_before(const Function *function, const Step *step) {
    const PtxVariable *variable = parameter_of(step);
    bool reads = step->access->facts.mode == CHECK_READ;
    uint64_t words = 0;
    if (step->call) {
        CallParts parts = calls_parts(function, step->call);
        PtxOperands operands = parts_of(reads ? parts.results : parts.arguments);
        VEC_EACH(operand, &operands) {
            if (operand->kind == PTX_VARIABLE && operand->variable == variable) return words;
            if ((words += words_in(size_of(operand))) >= CHECK_TAINTED_WORDS) break;
        }
    } else if (!function->ptx->is_kernel) {
        VEC_EACH(own, reads ? &function->ptx->parameters : &function->ptx->results) {
            if (*own == variable) return words;
            if ((words += words_in((*own)->size)) >= CHECK_TAINTED_WORDS) break;
        }
    }
    return CHECK_TAINTED_WORDS;
}

uint32_t calls_word(const Function *function, const Step *step, uint32_t element) {
    const Access *access = step->access;
    bool is_wide_enough = access->facts.element_size == 8 ||
                          (access->facts.element_size == 4 && access->element_count == 1);
    if (!parameter_of(step) || !is_wide_enough || access->offset < 0 || access->offset % 8)
        return CHECK_PASSED_WORDS;
    uint64_t word = calls_words_before(function, step) + (uint64_t)access->offset / 8 + element;
    return word < CHECK_PASSED_WORDS ? (uint32_t)word : CHECK_PASSED_WORDS;
}

const PtxOperand *calls_passed(Function *function, const Step *step, uint32_t element) {
    if (step->access->facts.mode != CHECK_WRITE) return NULL;
    uint32_t word = calls_word(function, step, element);
    uint32_t wanted = step->call ? calls_interface(function, step->call)->arguments
                                 : function->interface->results;
    return wanted >> word & 1 ? &step->access->elements[element] : NULL;
}
