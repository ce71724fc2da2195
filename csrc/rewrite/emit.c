/* Writing PTX: new instructions, and the names of registers, variables and labels. */
#include "rewrite/emission.h"

void emit(Function *function, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add(function->output->to, "\t");
    text_vformat(function->output->to, format, arguments);
    text_add(function->output->to, ";\n");
    va_end(arguments);
}

const char *emit_name(Function *function, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *name = rewriter_vformat(function->rewriter, format, arguments);
    va_end(arguments);
    return name;
}

Text *emit_into(Function *function, Text *part) {
    Text *before = function->output->to;
    function->output->to = part;
    return before;
}

const char *emit_temporary(Function *function, uint32_t bits) {
    uint32_t kind = bits / 32, number = function->output->temporaries[kind]++;
    return emit_name(function, "%%_%c%u", "pwd"[kind], number);
}

const char *emit_zeroed(Function *function, uint32_t bits, const char **slot) {
    EMIT_ONCE(function, slot, emit_value(function, bits, bits == 1 ? "mov.pred" : "mov.b", "0"));
    return *slot;
}

const char *emit_value(Function *function, uint32_t bits, const char *operation, const char *format,
                       ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *operands = rewriter_vformat(function->rewriter, format, arguments);
    va_end(arguments);
    const char *result = emit_temporary(function, bits);
    bool lacks_width = operation[strlen(operation) - 2] == '.';
    const char *width = bits == 32 ? "32" : "64";
    emit(function, "%s%s %s, %s", operation, lacks_width ? width : "", result, operands);
    return result;
}

const char *emit_plus(Function *function, uint32_t bits, const char *value, int64_t constant) {
    if (bits == 32) constant = (int32_t)constant;
    return constant ? emit_value(function, bits, "add.s", "%s, %" PRId64, value, constant) : value;
}

const char *emit_local_address(Function *function, const char *variable) {
    const char *address = emit_value(function, 64, "mov.u", "%s", variable);
    return emit_value(function, 64, "cvta.local.u", "%s", address);
}

void emit_condition(Function *function, const char **predicate, const char *comparison, char type,
                    uint32_t bits, const char *a, const char *b) {
    const char *result = emit_temporary(function, 1);
    if (*predicate)
        emit(function, "setp.%s.or.%c%u %s, %s, %s, %s", comparison, type, bits, result, a, b,
             *predicate);
    else
        emit(function, "setp.%s.%c%u %s, %s, %s", comparison, type, bits, result, a, b);
    *predicate = result;
}

const char *emit_new_label(Function *function) {
    return emit_name(function, "$_%u", function->output->labels++);
}

void emit_label(Function *function, const char *label) {
    function->output->is_together = function->output->is_whole = false;
    text_format(function->output->to, "%s:\n", label);
}

Aside emit_aside(Function *function, const char *condition) {
    Output *output = function->output;
    Aside aside = {emit_new_label(function), output->to == &output->tail};
    if (aside.is_in_tail) {
        emit(function, "@!%s bra %s", condition, aside.back);
        return aside;
    }
    const char *start = emit_new_label(function);
    emit(function, "@%s bra %s", condition, start);
    emit_label(function, aside.back);
    emit_into(function, &output->tail);
    emit_label(function, start);
    return aside;
}

void emit_return(Function *function, Aside aside) {
    if (aside.is_in_tail) return emit_label(function, aside.back);
    emit(function, "bra %s", aside.back);
    emit_into(function, &function->output->body);
}

void emit_declaration(Text *text, const PtxVariable *variable, const char *name) {
    PtxSpace space = variable->space;
    size_t element = ptx_type_size(variable->type) * variable->vector;
    text_add(text, space == PTX_REG ? ".reg" : space == PTX_PARAM ? ".param" : ".local");
    if (space != PTX_REG && !variable->is_pointer &&
        (variable->is_array || variable->alignment > element))
        text_format(text, " .align %u", variable->alignment);
    if (variable->vector > 1) text_format(text, " .v%u", variable->vector);
    text_format(text, " .%s %s", ptx_type_name(variable->type), name);
    if (variable->range) text_format(text, "<%u>", variable->range);
    if (variable->is_array) text_format(text, "[%.0zu]", element ? variable->size / element : 0);
}

const char *emit_register_like(Function *function, const char *name, uint32_t reg) {
    text_format(&function->output->declarations, ".reg .%s %s;\n",
                ptx_type_name(function->ptx->registers.items[reg]->type), name);
    return name;
}

const char *emit_register(Function *function, uint32_t number) {
    Register *reg = &function->registers[number];
    const PtxVariable *variable = function->ptx->registers.items[number];
    if (reg->name) return reg->name;
    if (!reg->keeps_name)
        return reg->name =
                   emit_register_like(function, emit_name(function, "%%_r%u", number), number);
    if (!variable->range) return variable->name;
    return reg->name =
               emit_name(function, "%s%u", variable->name, number - variable->first_register);
}

const char *emit_companion(Function *function, uint32_t reg) {
    return emit_zeroed(function, 64, &function->registers[reg].companion);
}

const char *emit_variable(Function *function, const PtxVariable *variable) {
    if (steps_is_in_signature(variable)) return variable->name;
    const char **name = &function->output->kept.variables[variable->index];
    if (*name) return *name;
    *name = emit_name(function, "$_v%u", variable->index);
    PtxVariable declared = *variable;
    if (variable == function->planes.frame &&
        (function->planes.origins || function->planes.taints)) {
        declared.size = function->planes.bytes;
        if (declared.alignment < 8) declared.alignment = 8;
    }
    emit_declaration(&function->output->declarations, &declared, *name);
    text_add(&function->output->declarations, ";\n");
    return *name;
}
