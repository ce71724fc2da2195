/* Chooses the element and shape in which a finding speaks of its memory. */
#include "device/subject.h"

#include "base/numbers.h"

/* Whether the line has "name[...][" or "name[...].": with no name, after any index. */
static bool shows_rows_or_fields(SourceSlice line, const char *name) {
    SourceCursor cursor = {line.start, 1};
    for (SourceSlice token; line.length && (token = source_next_token(&cursor)).length &&
                            token.start < line.start + line.length;) {
        SourceCursor after = cursor;
        if ((name && !source_is_among(token, name)) || !source_take(&after, "[")) continue;
        source_skip_group(&after, '[', ']');
        if (source_take(&after, name ? "[ ." : ".")) return true;
    }
    return false;
}

static Subject with_type(Subject subject, ArrayType declared, SubjectUse use) {
    subject.type = declared;
    if (!declared.element.size && !declared.element.is_struct &&
        !shows_rows_or_fields(use.line, subject.name))
        subject.type.element.size = use.element_size ? use.element_size : 1;
    return subject;
}

static ArrayType declared_type(const Allocation *allocation, SubjectUse use) {
    if (use.entry && allocation_is_variable(allocation)) {
        const char *scope = strrchr(allocation->name, ':');
        return arrays_of_variable(use.entry, scope ? scope + 1 : allocation->name, false,
                                  allocation_size(allocation));
    }
    return use.parameter ? arrays_of_parameter(use.entry, use.parameter) : (ArrayType){0};
}

/* A declaration that agrees with the buffer's own element adds its fields, and perhaps its rows. */
Subject subject_of_allocation(const Allocation *allocation, SubjectUse use) {
    Subject subject = {allocation->name, allocation->range.start,
                       .size = allocation_size(allocation)};
    const Element *own = &allocation->element;
    ArrayType declared = declared_type(allocation, use);
    if (own->size <= 1 && !own->rows.count && !own->rows.strides.count)
        return with_type(subject, declared, use);
    if (declared.element.size == own->size) subject.type = declared;
    subject.type.element.size = own->size;
    if (own->rows.count || own->dtype) subject.type.rows = own->rows;
    return subject;
}

Subject subject_of_shared(const char *name, Address start, size_t size, bool is_dynamic,
                          SubjectUse use) {
    ArrayType declared = arrays_of_variable(use.entry, name, true, is_dynamic ? 0 : size);
    return with_type((Subject){name, start, .size = size}, declared, use);
}

Subject subject_of_unnamed(Address start, size_t size, SubjectUse use) {
    return with_type((Subject){.start = start, .size = size}, (ArrayType){0}, use);
}

bool subject_of_local(Subject *subject, Address start, size_t size, SubjectUse use, Arena *arena) {
    SourceSlice name;
    ArrayType declared = arrays_of_local(use.entry, use.line, size, &name);
    *subject = with_type((Subject){.start = start, .size = size}, declared, use);
    if (name.length) subject->name = arena_string(arena, name.start, name.length);
    return subject->name || !name.length;
}

size_t subject_step(const Subject *subject) {
    return subject->type.element.size ? subject->type.element.size : 1;
}

size_t subject_length(const Subject *subject) {
    const Strides *strides = &subject->type.rows.strides;
    size_t length = strides->count ? 1 : subject->size / subject_step(subject);
    for (size_t i = 0; i < strides->count; i++) length *= strides->extents[i];
    return length;
}

int64_t subject_element_at(const Subject *subject, Address address) {
    return floor_divide((int64_t)(address - subject->start), (int64_t)subject_step(subject));
}

const SizedField *subject_field_at(const Subject *subject, Address address) {
    const SizedType *element = &subject->type.element;
    size_t offset =
        address - subject->start - (size_t)subject_element_at(subject, address) * element->size;
    for (size_t i = 0; i < element->field_count; i++)
        if (offset - element->fields[i].offset < element->fields[i].size)
            return &element->fields[i];
    return NULL;
}

void subject_place(const Subject *subject, Address address, Finding *finding) {
    finding->buffer = subject->name;
    finding->buffer_size = subject->size;
    finding->element_size = subject->type.element.size;
    finding->rows = subject->type.rows;
    finding->has_offset = true;
    finding->offset = (int64_t)(address - subject->start);
    finding->address = address;
}
