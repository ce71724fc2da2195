/* Finding the form that an instruction has. Modifiers are independent fields, in any order. */
#include "cpu/decoder.h"

static const Form *const families[] = {
    move_forms,     load_forms,    integer_forms, compare_forms, branch_forms,     bits_forms,
    floating_forms, convert_forms, call_forms,    atomic_forms,  collective_forms, barrier_forms,
    half_forms,     extreme_forms, cache_forms,   product_forms, tile_forms,       async_forms,
    mbarrier_forms, texture_forms, surface_forms,
};

int form_position(const char *words, const char *word) {
    size_t length = strlen(word);
    for (int index = 0; words && *words; index++) {
        size_t span = strcspn(words, " ");
        bool is_prefix = words[span - 1] == '*';
        if ((is_prefix || span == length) && !strncmp(words, word, span - is_prefix)) return index;
        words += span + (words[span] == ' ');
    }
    return -1;
}

bool form_has(const Decoder *decoder, const char *modifier) {
    return ptx_has_modifier(decoder->statement, modifier);
}

int form_choice(const Decoder *decoder, const char *words) {
    VEC_EACH(modifier, &decoder->statement->modifiers) {
        int found = form_position(words, *modifier);
        if (found >= 0) return found;
    }
    return -1;
}

/* Fills in `base`, and stores where in the list of modifiers the two types are. */
static void read_modifiers(Decoder *decoder, const char **types[2]) {
    Op *base = &decoder->base;
    decoder->vector = 1;
    VEC_EACH(modifier, &decoder->statement->modifiers) {
        PtxType type = ptx_type_named(*modifier);
        int rounding = type ? -1 : form_position(ROUNDINGS " " WHOLE_ROUNDINGS, *modifier);
        if (type && !base->type) {
            base->type = type;
            types[0] = modifier;
        } else if (type && !base->source_type) {
            base->source_type = type;
            types[1] = modifier;
        } else if (rounding >= 0) {
            base->rounding = (uint8_t)(rounding % 4);
        } else if (form_position("v2 v4", *modifier) >= 0) {
            decoder->vector = (unsigned)((*modifier)[1] - '0');
        } else if (ptx_space_named(*modifier)) {
            base->space = ptx_space_named(*modifier);
        }
    }
    base->flush = form_has(decoder, "ftz");
    base->saturate = form_has(decoder, "sat");
}

static bool type_fits(PtxType type, uint32_t types) {
    return types ? type_in(type, types) : type == PTX_NO_TYPE;
}

static bool fits(const Decoder *decoder, const Form *form, const char **const types[2]) {
    if (!type_fits(decoder->base.type, form->types) ||
        !type_fits(decoder->base.source_type, form->source_types))
        return false;
    unsigned choices = 0;
    VEC_EACH(modifier, &decoder->statement->modifiers) {
        if (modifier == types[0] || modifier == types[1]) continue;
        if (form_position(form->one_of, *modifier) >= 0)
            choices++;
        else if (form_position(form->optional, *modifier) < 0)
            return false;
    }
    return choices == (form->one_of != NULL);
}

static bool adopt(Decoder *decoder, const Form *form) {
    size_t count = decoder->statement->operands.count;
    size_t least = strcspn(form->operands, "?"), most = strlen(form->operands);
    if (count < least || count > most)
        decode_invalid(decoder, "this instruction takes %s %zu operands, not %zu",
                       count < least ? "at least" : "at most", count < least ? least : most, count);
    decoder->form = form;
    if (form->one_of) decoder->base.mode = (uint8_t)form_choice(decoder, form->one_of);
    return !decoder->failed;
}

bool form_match(Decoder *decoder) {
    const char *name = decoder->statement->name, **types[2] = {NULL, NULL};
    read_modifiers(decoder, types);
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (const Form *form = families[family]; form->name; form++) {
            if (*form->name != *name || strcmp(form->name, name) != 0) continue;
            if (fits(decoder, form, types)) return adopt(decoder, form);
        }
    }
    refusal_name(decoder);
    return false;
}

static PtxType letter_type(const Decoder *decoder, char letter) {
    PtxType type = decoder->base.type;
    switch (letter) {
    case 'w': return ptx_type_size(type) == 2 ? PTX_B32 : PTX_B64;
    case 's': return decoder->base.source_type;
    case 'u': return PTX_U32;
    case 'p': return PTX_PRED;
    default: return type;
    }
}

static Slot read_plain(Decoder *decoder, size_t index) {
    char letter = decoder->form->operands[index];
    PtxType type = letter_type(decoder, letter);
    const PtxOperand *operand = operand_at(decoder, index);
    if (letter == 'x') return operand_read_extended(decoder, operand, type);
    Slot slot = operand_read(decoder, operand, type);
    return type == PTX_F32 && decoder->base.flush ? floating_flushed(decoder, slot) : slot;
}

void form_decode_plain(Decoder *decoder) {
    const Form *form = decoder->form;
    size_t count = strlen(form->operands);
    Slot slots[OP_MAX_SLOTS];
    slots[0] =
        operand_write(decoder, operand_at(decoder, 0), letter_type(decoder, *form->operands));
    for (size_t index = 1; index < count; index++) slots[index] = read_plain(decoder, index);
    if (form->scalar)
        emit_scalar(decoder, form->scalar, slots, count);
    else if (type_in(decoder->base.type, T_FLOAT))
        floating_emit(decoder, form->rows[decoder->variant], slots, count);
    else
        emit_op(decoder, NULL, 1, slots, count)->rows = form->rows[decoder->variant];
}

static const Form *plain_form(const char *spelling, PtxType type) {
    size_t length = strcspn(spelling, ".");
    const char *choice = spelling[length] ? spelling + length + 1 : NULL;
    for (size_t family = 0; family < COUNT_OF(families); family++)
        for (const Form *form = families[family]; form->name; form++)
            if (type_in(type, form->types) && !strncmp(form->name, spelling, length) &&
                !form->name[length] && !form->decode &&
                (choice ? form_position(form->one_of, choice) >= 0 : !form->one_of))
                return form;
    return NULL;
}

Slot form_apply(Decoder *decoder, const char *name, PtxType type, Slot a, Slot b) {
    const Form *form = plain_form(name, type);
    Slot slots[] = {operand_temporary(decoder, row_kind(type)), a, b};
    if (!form)
        decode_unsupported(decoder, "'%s' on .%s", name, ptx_type_name(type));
    else if (form->scalar)
        emit_scalar(decoder, form->scalar, slots, strlen(form->operands))->type = type;
    else
        emit_op(decoder, NULL, 1, slots, strlen(form->operands))->rows =
            form->rows[decoder->variant];
    return slots[0];
}
