/* What a survey knows of registers, constants, arguments and addresses. */
#include "reach/survey.h"

static const int64_t MAX_SHARED_ADDRESS = (int64_t)1 << 30, MAX_ADDRESS = (int64_t)1 << 56;
enum { WINDOW_ALIGNMENT = 16 };

/* The same multiple of `step` at each call with the same `name`. */
static Linear symbol(Survey *survey, const void *name, Interval multiples, int64_t step) {
    for (const Symbol *known = survey->symbols; known; known = known->next)
        if (known->name == name) return known->value;
    Symbol *made = survey_new(survey, 1, sizeof *made);
    *made = (Symbol){name, linear_times(numbers_any(survey, multiples), step), survey->symbols};
    survey->symbols = made;
    return made->value;
}

Linear operands_variable(Survey *survey, const PtxVariable *variable) {
    bool is_shared = variable->space == PTX_SHARED;
    int64_t most = is_shared ? MAX_SHARED_ADDRESS : MAX_ADDRESS;
    if (is_shared && (variable->linkage == PTX_EXTERN || !variable->size))
        return symbol(survey, &survey->shape.shared_bytes, (Interval){0, most / 16}, 16);
    return symbol(survey, variable, (Interval){0, most / variable->alignment}, variable->alignment);
}

/* A twin reaches constants by their global addresses. */
Linear operands_window(Survey *survey, PtxSpace space) {
    static const char names[PTX_PARAM + 1];
    if (space != PTX_SHARED && space != PTX_LOCAL && space != PTX_PARAM) return linear_constant(0);
    return symbol(survey, &names[space], (Interval){0, MAX_ADDRESS / WINDOW_ALIGNMENT},
                  WINDOW_ALIGNMENT);
}

static Linear constant_of(int64_t value, uint32_t bits) {
    return linear_constant((int64_t)((uint64_t)value << (64 - bits)) >> (64 - bits));
}

/* An anchor is an unknown, so that the answers hold for any buffer. */
Linear operands_argument(Survey *survey, size_t offset, uint32_t size) {
    const bool *is_anchor = &survey->plan->is_anchor[offset];
    if (size == sizeof(Address) && *is_anchor) return symbol(survey, is_anchor, UNBOUNDED, 1);
    int64_t value = 0;
    memcpy(&value, survey->arguments + offset, size);
    return constant_of(value, 8 * size);
}

static Linear special_register(Survey *survey, const char *name) {
    static const char lane[] = "%laneid";
    if (!strcmp(name, lane)) return symbol(survey, lane, (Interval){0, 31}, 1);
    if (!strcmp(name, "WARP_SZ")) return linear_constant(32);
    bool is_size = !strncmp(name, "%n", 2);
    const char *rest = name + 1 + is_size, *axis = strchr(name, '.');
    if (*name != '%' || !axis || axis[1] < 'x' || axis[1] > 'z' || axis[2]) return LOST;
    const Dim3 *sizes = !strncmp(rest, "tid.", 4)     ? &survey->shape.block
                        : !strncmp(rest, "ctaid.", 6) ? &survey->shape.grid
                                                      : NULL;
    if (!sizes) return LOST;
    const uint32_t *size = axis[1] == 'x' ? &sizes->x : axis[1] == 'y' ? &sizes->y : &sizes->z;
    return is_size ? linear_constant(*size) : symbol(survey, size, (Interval){0, *size - 1}, 1);
}

Linear operands_number(Survey *survey, const PtxOperand *operand, uint32_t bits) {
    switch (operand->kind) {
    case PTX_INTEGER: return constant_of(operand->value, bits);
    case PTX_NAME: return special_register(survey, operand->name);
    case PTX_VARIABLE:
        return linear_plus(operands_variable(survey, operand->variable), operand->value);
    case PTX_REGISTER: break;
    default: return LOST;
    }
    const Linear *number = survey_register(survey, operand->reg)->number;
    if (!number || decode_register_bits(survey->plan->kernel, operand->reg) < bits) return LOST;
    return linear_is_constant(number) ? constant_of(number->constant, bits) : *number;
}

const Condition *operands_condition(Survey *survey, const PtxOperand *operand) {
    static const Linear zero;
    static const Condition always = {CONDITION_EQUAL, &zero, &zero, .bits = 32};
    if (operand->kind == PTX_INTEGER)
        return operand->value ? &always : conditions_not(survey, &always);
    if (operand->kind != PTX_REGISTER) return NULL;
    const Condition *condition = survey_register(survey, operand->reg)->condition;
    return operand->negated ? conditions_not(survey, condition) : condition;
}
