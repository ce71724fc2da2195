/* Writing the user's own instructions into the twin. Their registers may have new names, and their
 * variables have moved: shared arrays into one, and the module's to addresses known at launch. */
#include "rewrite/emission.h"

static const char *with_offset(Function *function, const char *name, uint64_t offset) {
    return offset ? emit_name(function, "%s+%" PRId64, name, (int64_t)offset) : name;
}

/* A module's variable has become an address in a register. */
static const char *variable_plus(Function *function, const PtxVariable *variable, uint64_t offset,
                                 bool is_bracketed) {
    Root *root = roots_of_variable(function, variable);
    if (!root || root->kind == ROOT_EXTENT)
        return with_offset(function, emit_variable(function, variable), offset);
    if (root->kind == ROOT_SHARED)
        return with_offset(function, "__pycumem_shared", root->offset + offset);
    const char *address = values_address(function, root, PTX_GENERIC, 64);
    return is_bracketed ? with_offset(function, address, offset)
                        : emit_plus(function, 64, address, (int64_t)offset);
}

const char *spell_base(Function *function, const PtxOperand *base, PtxSpace space, uint32_t bits) {
    if (base->kind == PTX_REGISTER) return emit_register(function, base->reg);
    if (base->kind == PTX_VARIABLE)
        return values_address(function, roots_of_variable(function, base->variable), space, bits);
    return emit_value(function, bits, "mov.b", "%" PRId64, base->value);
}

/* A shared address keeps its sign, so that a negative index reads as one. */
const char *spell_access_address(Function *function, const Access *access) {
    bool is_narrow = access->base->kind == PTX_REGISTER && steps_width(access->base) == 32;
    uint32_t bits = is_narrow ? 32 : 64;
    const char *address = spell_base(function, access->base, access->space, bits);
    address = emit_plus(function, bits, address, access->offset);
    address = spell_share(function, access->tile, address, bits);
    if (!is_narrow) return address;
    return emit_value(function, 64, access->space == PTX_SHARED ? "cvt.s64.s32" : "cvt.u64.u32",
                      "%s", address);
}

/* The checked kernel's shared memory is all dynamic, and larger than what the user asked for. */
static const char *special_register(Function *function, const char *name) {
    bool is_total = !strcmp(name, "%total_smem_size");
    if (!is_total && strcmp(name, "%dynamic_smem_size") != 0) return name;
    const char *bytes = VALUES_HEADER(function, dynamic_bytes);
    if (!is_total) return bytes;
    bytes = emit_plus(function, 32, bytes, function->rewriter->result->static_shared_bytes + 127);
    return emit_value(function, 32, "and.b", "%s, -128", bytes);
}

static const char *spell(Function *function, const PtxOperand *operand, const Segment *preview);

static const char *spell_list(Function *function, PtxOperands operands, const char *separator,
                              const Segment *preview) {
    const char **parts = rewriter_new(function->rewriter, operands.count, sizeof *parts);
    for (size_t i = 0; i < operands.count; i++)
        parts[i] = spell(function, &operands.items[i], preview);
    text_truncate(&function->output->line, 0);
    for (size_t i = 0; i < operands.count; i++)
        text_format(&function->output->line, "%s%s", i ? separator : "", parts[i]);
    rewriter_need(function->rewriter, !function->output->line.failed);
    return emit_name(function, "%s", text_string(&function->output->line));
}

static const char *spell_address(Function *function, const PtxOperand *address,
                                 const Segment *preview) {
    const PtxOperand *base = address->parts.items;
    uint64_t offset = (uint64_t)address->value;
    if (address->parts.count > 1) /* a handle and coordinates */
        return emit_name(function, "[%s]", spell_list(function, address->parts, ", ", preview));
    if (base->kind == PTX_INTEGER)
        return emit_name(function, "[%" PRIu64 "]", (uint64_t)base->value + offset);
    return emit_name(function, "[%s]",
                     base->kind == PTX_VARIABLE
                         ? variable_plus(function, base->variable, offset, true)
                         : with_offset(function, spell(function, base, preview), offset));
}

static const char *spell_register(Function *function, const PtxOperand *operand,
                                  const Segment *preview) {
    const Register *reg = &function->registers[operand->reg];
    const char *name = preview && reg->previewed_in == preview
                           ? reg->preview
                           : emit_register(function, operand->reg);
    return operand->negated ? emit_name(function, "!%s", name) : name;
}

static const char *spell(Function *function, const PtxOperand *operand, const Segment *preview) {
    switch (operand->kind) {
    case PTX_REGISTER: return spell_register(function, operand, preview);
    case PTX_VARIABLE:
        return variable_plus(function, operand->variable, (uint64_t)operand->value, false);
    case PTX_FUNCTION: return values_function_address(function, operand->function);
    case PTX_LABEL: return emit_name(function, "$_L%u", operand->statement);
    case PTX_NAME: return special_register(function, operand->name);
    case PTX_ADDRESS: return spell_address(function, operand, preview);
    case PTX_VECTOR:
        return emit_name(function, "{%s}", spell_list(function, operand->parts, ", ", preview));
    case PTX_GROUP: return spell_list(function, operand->parts, ", ", preview);
    case PTX_PAIR: return spell_list(function, operand->parts, "|", preview);
    default: return emit_name(function, "%.*s", (int)operand->span.length, operand->span.start);
    }
}

const char *spell_operand(Function *function, const PtxOperand *operand) {
    return spell(function, operand, NULL);
}

const char *spell_share(Function *function, const PtxTile *tile, const char *address,
                        uint32_t bits) {
    if (!tile || tile->lanes_name_lines) return address;
    int64_t bytes;
    const PtxOperand *elements = compound_stride(function, tile, &bytes);
    const char *stride = emit_name(function, "%d", (int32_t)bytes), *lane = values_lane(function);
    uint32_t per_line = tile->line_bytes / tile->lane_bytes;
    const char *line = emit_value(function, 32, "shr.u", "%s, %d", lane, __builtin_ctz(per_line));
    const char *part = emit_value(function, 32, "and.b", "%s, %u", lane, per_line - 1);
    if (elements || bytes != (int32_t)bytes) {
        stride = spell_operand(function, tile->stride);
        line = emit_value(function, 32, "mul.lo.u", "%s, %u", line, tile->fragment.element_size);
    }
    const char *add = bits == 64 ? "mad.wide.s32" : "mad.lo.s32";
    address = emit_value(function, bits, add, "%s, %s, %s", line, stride, address);
    return emit_value(function, bits, add, "%s, %u, %s", part, tile->lane_bytes, address);
}

void spell_skip_unless_lane(Function *function, uint32_t lanes, const char *label) {
    if (lanes < PTX_TILE_LANES)
        emit(function, "@%s bra %s",
             emit_value(function, 1, "setp.ge.u32", "%s, %u", values_lane(function), lanes), label);
}

const char *spell_copy_reads(Function *function, const Access *access) {
    const PtxOperand *condition = compound_condition(function, access);
    if (!condition) return NULL;
    if (!access->copy->ignores)
        return emit_value(function, 1, "setp.ne.u32", "%s, 0", spell_operand(function, condition));
    const char *ignores = emit_register(function, condition->reg);
    return condition->negated ? ignores : emit_value(function, 1, "not.pred", "%s", ignores);
}

static bool is_product_without_rounding(const PtxStatement *statement) {
    return statement->opcode == PTX_OP_MUL && steps_has_floats(statement) &&
           !ptx_has_rounding(statement);
}

/* Constants are read where the plain module keeps them. A skipped load may make a branch diverge.
 * The twin is always optimised, and must not fuse what a debug build leaves apart. */
static void write_opcode(Function *function, const PtxStatement *statement) {
    text_format(function->output->to, "%s%s", statement->kind == PTX_DIRECTIVE ? "." : "",
                statement->name);
    if (function->rewriter->is_debug && is_product_without_rounding(statement))
        text_add(function->output->to, ".rn");
    VEC_EACH(modifier, &statement->modifiers) {
        if (!strcmp(*modifier, "const") && statement->opcode != PTX_OP_ISSPACEP)
            text_add(function->output->to,
                     statement->opcode == PTX_OP_LD ? ".global.nc" : ".global");
        else if (strcmp(*modifier, "uni") != 0 || !statement->guard ||
                 statement->opcode != PTX_OP_BRA)
            text_format(function->output->to, ".%s", *modifier);
    }
}

void spell_instruction(Function *function, const Step *step, bool guarded) {
    const PtxStatement *statement = step->statement;
    const char *operands = spell_list(function, statement->operands, ", ", NULL);
    const char *guard =
        guarded && statement->guard ? spell_operand(function, statement->guard) : NULL;
    text_format(function->output->to, guard ? "\t@%s " : "\t%s", guard ? guard : "");
    write_opcode(function, statement);
    text_format(function->output->to, " %s;\n", operands);
}

void spell_preview(Function *function, Step *step) {
    PtxOperands inputs = {step->statement->operands.items + 1, step->statement->operands.count - 1};
    const char *operands = spell_list(function, inputs, ", ", step->segment);
    uint32_t number = step->definitions.items->reg;
    step->preview =
        emit_register_like(function, emit_name(function, "%%_v%u", step->index), number);
    function->registers[number].previewed_in = step->segment;
    function->registers[number].preview = step->preview;
    text_add(function->output->to, "\t");
    write_opcode(function, step->statement);
    text_format(function->output->to, " %s, %s;\n", step->preview, operands);
}
