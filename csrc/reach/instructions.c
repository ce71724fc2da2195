/* What each instruction that a survey understands does to its sums. */
#include "reach/survey.h"

enum { MAX_SHIFT = 61 };

/* One instruction that is being run. */
typedef struct {
    Survey *survey;
    const Instruction *instruction;
    const PtxOperand *operands;
} Run;

static Linear input(Run run, size_t index) {
    return operands_number(run.survey, &run.operands[index], run.instruction->bits);
}

/* The number that the input is, by the instruction's type. */
static Linear exact(Run run, size_t index) {
    return numbers_exact(run.survey, input(run, index), run.instruction->bits,
                         run.instruction->is_signed);
}

/* Of an operand that counts bits; UNBOUNDED if it may be above MAX_SHIFT. */
static Interval count_of_bits(Run run, size_t index) {
    Linear count = operands_number(run.survey, &run.operands[index], 32);
    Interval bounds = numbers_bounds(run.survey, numbers_exact(run.survey, count, 32, false));
    return interval_holds((Interval){0, MAX_SHIFT}, bounds) ? bounds : UNBOUNDED;
}

/* The low half of a product is the same with and without signs. */
static Linear multiply(Run run) {
    const Instruction *instruction = run.instruction;
    Linear a = input(run, 1), b = input(run, 2);
    bool is_low = !instruction->is_wide && !instruction->is_high;
    if (!is_low || (a.count && b.count)) {
        a = numbers_exact(run.survey, a, instruction->bits, is_low || instruction->is_signed);
        b = numbers_exact(run.survey, b, instruction->bits, is_low || instruction->is_signed);
    }
    Linear product = numbers_product(run.survey, a, b);
    if (!instruction->is_high) return product;
    if (instruction->bits == 64) return LOST;
    return numbers_quotient(run.survey, product, (int64_t)1 << instruction->bits);
}

static Linear multiply_and_add(Run run) {
    uint32_t bits = run.instruction->bits << run.instruction->is_wide;
    return linear_add(multiply(run), 1, operands_number(run.survey, &run.operands[3], bits));
}

/* C rounds toward 0, so only what is not negative divides as numbers.c does. */
static Linear divide(Run run, bool wants_rest) {
    Survey *survey = run.survey;
    Linear a = exact(run, 1), b = exact(run, 2);
    Interval x = numbers_bounds(survey, a), y = numbers_bounds(survey, b);
    if (y.low < 1 || !interval_is_bounded(y)) return LOST;
    if (x.low >= 0 && y.low == y.high)
        return (wants_rest ? numbers_remainder : numbers_quotient)(survey, a, y.low);
    if (wants_rest) return numbers_any(survey, (Interval){x.low < 0 ? 1 - y.high : 0, y.high - 1});
    if (!interval_is_bounded(x)) return LOST;
    return numbers_any(survey, interval_hull((Interval){x.low / y.low, x.high / y.low},
                                             (Interval){x.low / y.high, x.high / y.high}));
}

static Linear shift_left(Run run) {
    Interval count = count_of_bits(run, 2);
    if (count.low < 0 || count.high < count.low) return LOST;
    if (count.low == count.high) return linear_times(input(run, 1), (int64_t)1 << count.low);
    Linear power =
        numbers_any(run.survey, (Interval){(int64_t)1 << count.low, (int64_t)1 << count.high});
    return numbers_product(run.survey, input(run, 1), power);
}

static Linear shift_right(Run run) {
    Interval count = count_of_bits(run, 2);
    Linear value = exact(run, 1);
    if (count.low >= 0 && count.low == count.high)
        return numbers_quotient(run.survey, value, (int64_t)1 << count.low);
    return numbers_any(run.survey, interval_hull(numbers_bounds(run.survey, value), (Interval){0}));
}

/* The field that the operands from `index` name, as a mask; 0 unless it is fixed and inside. */
static int64_t field_mask(Run run, size_t index) {
    Interval start = count_of_bits(run, index), length = count_of_bits(run, index + 1);
    if (start.low != start.high || length.low != length.high) return 0;
    int64_t end = start.low + length.low;
    if (end > run.instruction->bits || end > MAX_SHIFT) return 0;
    return ((int64_t)1 << end) - ((int64_t)1 << start.low);
}

static Linear extract_field(Run run) {
    int64_t mask = field_mask(run, 2);
    if (!mask || run.instruction->is_signed) return LOST;
    Linear field = bitwise_and(run.survey, input(run, 1), linear_constant(mask), 64);
    return numbers_quotient(run.survey, field, mask & -mask);
}

static Linear insert_field(Run run) {
    int64_t mask = field_mask(run, 3);
    if (!mask) return LOST;
    Linear old = bitwise_and(run.survey, input(run, 2), linear_constant(mask), 64);
    Linear new = bitwise_and(run.survey, linear_times(input(run, 1), mask & -mask),
                             linear_constant(mask), 64);
    return linear_add(linear_add(input(run, 2), -1, old), 1, new);
}

/* A result that is narrower than its register is extended by its own type. */
static Linear extend(Survey *survey, const Instruction *instruction, Linear value, uint32_t reg) {
    if (instruction->result_bits >= decode_register_bits(survey->plan->kernel, reg)) return value;
    return numbers_exact(survey, value, instruction->result_bits, instruction->is_result_signed);
}

static Linear convert(Run run) {
    bool widens = run.instruction->result_bits > run.instruction->bits;
    return extend(run.survey, run.instruction, widens ? exact(run, 1) : input(run, 1),
                  run.operands->reg);
}

static Linear convert_address(Run run) {
    const PtxStatement *statement = run.instruction->statement;
    PtxSpace space = PTX_GENERIC;
    VEC_EACH(modifier, &statement->modifiers)
        if (ptx_space_named(*modifier)) space = ptx_space_named(*modifier);
    return linear_add(input(run, 1), ptx_has_modifier(statement, "to") ? -1 : 1,
                      operands_window(run.survey, space));
}

static Linear choose(Survey *survey, const Condition *condition, Linear if_true, Linear if_false) {
    const Fact *before = survey->state.facts;
    Alternative possible[2];
    size_t count = 0;
    for (int outcome = 0; outcome < 2; outcome++) {
        if (conditions_assume(survey, condition, outcome))
            possible[count++] = (Alternative){outcome ? &if_true : &if_false, survey->state.facts};
        survey->state.facts = before;
    }
    if (count < 2) return count ? *possible->value : if_true;
    return numbers_merge(survey, possible, count);
}

static Linear compute_number(Run run) {
    Survey *survey = run.survey;
    PtxOpcode opcode = run.instruction->statement->opcode;
    uint32_t bits = run.instruction->bits;
    switch (opcode) {
    case PTX_OP_MOV: return input(run, 1);
    case PTX_OP_CVT: return convert(run);
    case PTX_OP_CVTA: return convert_address(run);
    case PTX_OP_NEG: return linear_times(input(run, 1), -1);
    case PTX_OP_NOT: return linear_add(linear_constant(-1), -1, input(run, 1));
    case PTX_OP_ADD: return linear_add(input(run, 1), 1, input(run, 2));
    case PTX_OP_SUB: return linear_add(input(run, 1), -1, input(run, 2));
    case PTX_OP_MUL: return multiply(run);
    case PTX_OP_MAD: return multiply_and_add(run);
    case PTX_OP_DIV:
    case PTX_OP_REM: return divide(run, opcode == PTX_OP_REM);
    case PTX_OP_MIN:
    case PTX_OP_MAX:
        return numbers_extreme(survey, exact(run, 1), exact(run, 2), opcode == PTX_OP_MAX);
    case PTX_OP_SHL: return shift_left(run);
    case PTX_OP_SHR: return shift_right(run);
    case PTX_OP_AND: return bitwise_and(survey, input(run, 1), input(run, 2), bits);
    case PTX_OP_OR:
    case PTX_OP_XOR:
        return bitwise_or(survey, input(run, 1), input(run, 2), bits, opcode == PTX_OP_XOR);
    case PTX_OP_BFE: return extract_field(run);
    case PTX_OP_BFI: return insert_field(run);
    case PTX_OP_SELP:
        return choose(survey, operands_condition(survey, &run.operands[3]), input(run, 1),
                      input(run, 2));
    default: return LOST;
    }
}

/* Each comparison is "less" or "equal", perhaps with its operands swapped or its result negated. */
static const Condition *compare(Run run) {
    const PtxStatement *statement = run.instruction->statement;
    bool is_equality = ptx_has_modifier(statement, "eq") || ptx_has_modifier(statement, "ne");
    bool swaps = ptx_has_modifier(statement, "gt") || ptx_has_modifier(statement, "le");
    bool negates = ptx_has_modifier(statement, "ne") || ptx_has_modifier(statement, "le") ||
                   ptx_has_modifier(statement, "ge");
    const Linear *a = survey_keep(run.survey, input(run, 1 + swaps));
    const Linear *b = survey_keep(run.survey, input(run, 2 - swaps));
    const Condition *condition = conditions_compare(
        run.survey, (Condition){is_equality ? CONDITION_EQUAL : CONDITION_LESS, a, b,
                                run.instruction->bits, .is_signed = run.instruction->is_signed});
    return negates ? conditions_not(run.survey, condition) : condition;
}

static const Condition *compute_condition(Run run) {
    Survey *survey = run.survey;
    PtxOpcode opcode = run.instruction->statement->opcode;
    if (opcode == PTX_OP_SETP) return compare(run);
    const Condition *a = operands_condition(survey, &run.operands[1]);
    if (opcode == PTX_OP_MOV) return a;
    if (opcode == PTX_OP_NOT) return conditions_not(survey, a);
    if (opcode != PTX_OP_AND && opcode != PTX_OP_OR) return NULL;
    const Condition *b = operands_condition(survey, &run.operands[2]);
    if (opcode == PTX_OP_AND) return conditions_both(survey, a, b);
    return conditions_not(
        survey, conditions_both(survey, conditions_not(survey, a), conditions_not(survey, b)));
}

/* A guarded instruction may leave the register as it was. */
static void set_number(Run run, uint32_t reg, Linear value) {
    Survey *survey = run.survey;
    const PtxOperand *guard = run.instruction->statement->guard;
    Content *content = survey_register(survey, reg);
    if (guard)
        value = choose(survey, operands_condition(survey, guard), value,
                       content->number ? *content->number : LOST);
    uint32_t bits = decode_register_bits(survey->plan->kernel, reg);
    if (value.is_lost) value = numbers_any(survey, numbers_of_type(bits, true));
    *content = (Content){.number = survey_keep(survey, value)};
}

static Linear load(Run run, uint32_t element, uint32_t reg) {
    Survey *survey = run.survey;
    const Instruction *instruction = run.instruction;
    PtxAccess access;
    size_t offset;
    if (decode_argument_load(survey->plan->kernel, instruction->statement, &access, &offset)) {
        offset += (size_t)element * access.element_size;
        return extend(survey, instruction, operands_argument(survey, offset, access.element_size),
                      reg);
    }
    bool fills = instruction->result_bits >= decode_register_bits(survey->plan->kernel, reg);
    Unknown *value = numbers_unknown(
        survey, numbers_of_type(instruction->result_bits, fills || instruction->is_result_signed));
    if (instruction->result_bits == 64) value->load = instruction;
    return linear_of(value);
}

static void set_results(Run run, const PtxOperand *result, uint32_t element) {
    const Instruction *instruction = run.instruction;
    for (uint32_t i = 0; ptx_has_parts(result) && i < result->parts.count; i++)
        set_results(run, &result->parts.items[i], i);
    if (result->kind != PTX_REGISTER) return;
    if (decode_register_bits(run.survey->plan->kernel, result->reg) == 1) {
        bool is_known = instruction->is_understood && !instruction->statement->guard;
        const Condition *condition = is_known ? compute_condition(run) : NULL;
        *survey_register(run.survey, result->reg) = (Content){.condition = condition};
    } else if (instruction->statement->opcode == PTX_OP_LD && instruction->result_bits > 1) {
        set_number(run, result->reg, load(run, element, result->reg));
    } else {
        set_number(run, result->reg, instruction->is_understood ? compute_number(run) : LOST);
    }
}

void instructions_run(Survey *survey, const Instruction *instruction) {
    Run run = {survey, instruction, instruction->statement->operands.items};
    survey_charge(survey, 100);
    set_results(run, run.operands, 0);
}
