/* Finds an array's declaration. Several may have its name, so one counts only if its size fits. */
#include "code/arrays.h"

#include "base/vec.h"

enum { MAX_GUESS = 1 << 16, MAX_LOCAL_PADDING = 15 };

/* What a declaration says of its memory. */
static const char shared[] = "__shared__", module[] = "__device__ __constant__ __managed__";

static ArrayType array_type(const SizedType *element, const size_t *extents, size_t count) {
    ArrayType array = {*element, .rows.count = count};
    for (size_t i = 0; i < count; i++) {
        if (!extents[i]) return (ArrayType){.element.is_struct = true};
        array.rows.extents[i] = extents[i];
    }
    return array;
}

SourceSlice arrays_field_at(const Entry *entry, const Parameter *parameter, size_t offset) {
    SourceQuery query = constant_query(entry);
    SourceCursor cursor = {parameter->type.spelling, 1};
    SizedType type;
    if (!cursor.at || !sizes_read_type(&query, &cursor, &type) || type.size != parameter->ptx->size)
        return (SourceSlice){0};
    for (size_t i = 0; i < type.field_count; i++)
        if (type.fields[i].offset == offset) return type.fields[i].name;
    return (SourceSlice){0};
}

/* spelling := type "*" | type "*"+ "*" | type "(*)" extents */
ArrayType arrays_of_parameter(const Entry *entry, const Parameter *parameter) {
    SourceQuery query = constant_query(entry);
    SourceCursor cursor = {parameter->type.spelling, 1};
    SizedType element;
    Declarator rows = {0};
    if (parameter->type.value.kind != CTYPE_POINTER || parameter->type.pointee.kind == CTYPE_VOID)
        return (ArrayType){0};
    if (parameter->type.pointee.kind == CTYPE_POINTER) return (ArrayType){.element = sizes_pointer};
    if (!sizes_read_type(&query, &cursor, &element)) return (ArrayType){0};
    if (source_take(&cursor, "(")) {
        source_skip_group(&cursor, '(', ')');
        if (!sizes_read_declarator(&query, &cursor, &rows) || rows.dimensions > ROWS_MAX_DIMENSIONS)
            return (ArrayType){0};
    }
    return array_type(&element, rows.extents, rows.dimensions);
}

/* A walk over the statements that mention a name. */
typedef struct {
    SourceSlice name;
    SourceCursor cursor, statement;
    const char *space; /* `shared` or `module`, if the statement has said so; else NULL */
} Mentions;

static Mentions mentions_in(const char *text, SourceSlice name) {
    return (Mentions){name, {text, 1}, {text, 1}, NULL};
}

static bool next_mention(Mentions *walk) {
    for (SourceSlice token; (token = source_next_token(&walk->cursor)).length;) {
        if (source_is_same(token, walk->name)) return true;
        if (source_is_among(token, shared)) walk->space = shared;
        if (source_is_among(token, module) && !walk->space) walk->space = module;
        if (!source_is_among(token, "; { }")) continue;
        walk->statement = walk->cursor;
        walk->space = NULL;
    }
    return false;
}

typedef struct {
    SizedType type;
    Declarator declarator;
    size_t count; /* of its elements; 0 if that is unknown */
} Declaration;

static bool read_declaration(SourceQuery query, const Mentions *walk, Declaration *found) {
    SourceCursor cursor = walk->statement;
    Declarator *declarator = &found->declarator;
    if (source_is_among(source_peek(cursor), "return else do") ||
        !sizes_read_type(&query, &cursor, &found->type))
        return false;
    while (sizes_read_declarator(&query, &cursor, declarator)) {
        if (source_is_same(declarator->name, walk->name)) {
            if (declarator->is_pointer) found->type = sizes_pointer;
            found->count = 1;
            for (size_t i = 0; i < declarator->dimensions; i++)
                if (__builtin_mul_overflow(found->count, declarator->extents[i], &found->count))
                    return false;
            return true;
        }
        if (!source_take(&cursor, ",")) break;
    }
    return false;
}

/* Solves the extents for one name that has no value, as in tile[N][N + 1] with -DN=16. */
static void guess_extents(const Entry *entry, const Mentions *walk, size_t count,
                          Declaration *found) {
    for (int64_t low = 1, high = MAX_GUESS; low <= high;) {
        SourceQuery query = constant_query(entry);
        Declaration tried;
        query.guess = (low + high) / 2;
        if (!read_declaration(query, walk, &tried) || !tried.count) return;
        if (tried.count == count) *found = tried;
        if (tried.count < count)
            low = query.guess + 1;
        else
            high = query.guess - 1;
    }
}

/* A struct that is no array has no index to give. */
static ArrayType array_of(const Declaration *declared) {
    const Declarator *declarator = &declared->declarator;
    if (declarator->dimensions)
        return array_type(&declared->type, declarator->extents + 1, declarator->dimensions - 1);
    return declared->type.is_struct ? (ArrayType){.element.is_struct = true}
                                    : (ArrayType){.element = declared->type};
}

/* The size gives the element's, where the extents are known and the type is not. */
static bool fits_variable(const Entry *entry, const Mentions *walk, size_t size,
                          Declaration *found) {
    if (!read_declaration(constant_query(entry), walk, found)) return false;
    size_t element = found->type.size;
    if (!size) return !found->count;
    if (!element && found->count) element = found->type.size = size / found->count;
    if (!element || size % element) return false;
    if (!found->count && found->declarator.dimensions > 1)
        guess_extents(entry, walk, size / element, found);
    return !found->count || found->count == size / element;
}

static bool is_same_array(const ArrayType *a, const ArrayType *b) {
    return a->element.size == b->element.size && !memcmp(&a->rows, &b->rows, sizeof a->rows);
}

/* One inside the kernel comes first. Others must agree. */
ArrayType arrays_of_variable(const Entry *entry, const char *name, bool is_shared, size_t size) {
    ArrayType array = {0};
    size_t kinds = 0;
    VEC_EACH(source, &entry->program->sources) {
        for (Mentions walk = mentions_in(source->text, (SourceSlice){name, strlen(name)});
             next_mention(&walk);) {
            Declaration found;
            if (walk.space != (is_shared ? shared : module) ||
                !fits_variable(entry, &walk, size, &found))
                continue;
            ArrayType this_one = array_of(&found);
            uintptr_t into_kernel = (uintptr_t)walk.cursor.at - (uintptr_t)entry->definition.start;
            if (into_kernel < entry->definition.length) return this_one;
            kinds += !kinds || !is_same_array(&array, &this_one);
            array = this_one;
        }
    }
    return kinds > 1 ? (ArrayType){0} : array;
}

/* Whether the block that the cursor is in reaches as far as `use`. */
static bool is_open_at(SourceCursor cursor, const char *use) {
    int depth = 0;
    for (SourceSlice token;
         depth >= 0 && (token = source_next_token(&cursor)).length && token.start < use;)
        depth += (*token.start == '{') - (*token.start == '}');
    return depth >= 0;
}

/* Whether the name just passed is declared or set as a pointer, as in `int *v` or `auto v = w`. */
static bool is_pointer_mention(const Mentions *walk, const char *text) {
    SourceSlice next = source_peek(walk->cursor);
    const char *before = walk->cursor.at - walk->name.length;
    while (before > text && before[-1] == ' ') before--;
    return source_is_among(next, "=") ||
           (before > text && before[-1] == '*' && !source_is_among(next, "["));
}

/* The last declaration of `name` up to the end of `line`, if that is of a local array. For a strict
 * query it has no count if another of that name may be meant, as in the two arms of an #if. */
static Declaration local_declaration(SourceQuery query, const char *text, SourceSlice line,
                                     SourceSlice name) {
    Declaration last = {0};
    for (Mentions walk = mentions_in(text, name);
         next_mention(&walk) && walk.cursor.at <= line.start + line.length;) {
        Declaration found;
        if (query.is_strict && last.count && is_pointer_mention(&walk, text)) last.count = 0;
        if (!source_is_among(source_peek(walk.cursor), "[") ||
            !read_declaration(query, &walk, &found))
            continue;
        if (query.is_strict ? !is_open_at(walk.cursor, name.start) : !found.type.size) continue;
        if (query.is_strict && last.declarator.name.length) found.count = 0;
        last = walk.space ? (Declaration){0} : found;
    }
    return last;
}

/* Whether `name` is a local array of about this size. */
static bool find_local(const Entry *entry, const char *text, SourceSlice line, SourceSlice name,
                       size_t size, ArrayType *array) {
    Declaration last = local_declaration(constant_query(entry), text, line, name);
    if (!last.type.size || last.count > size / last.type.size) return false;
    *array = array_of(&last);
    if (!last.count) return array->element.size && size % last.type.size == 0;
    return size - last.count * last.type.size <= MAX_LOCAL_PADDING;
}

static const char *text_around(const Program *program, SourceSlice line) {
    const ProgramSource *source = program_source_around(program, line.start);
    return source ? source->text : NULL;
}

ArrayType arrays_of_local(const Entry *entry, SourceSlice line, size_t size, SourceSlice *name) {
    const char *text = text_around(entry->program, line);
    SourceCursor cursor = {line.start, 1};
    ArrayType array = {0};
    *name = (SourceSlice){0};
    for (SourceSlice token; text && (token = source_next_token(&cursor)).length &&
                            token.start < line.start + line.length;) {
        ArrayType found;
        if (!source_is_name(token) || !source_is_among(source_peek(cursor), "[") ||
            source_is_same(token, *name) || !find_local(entry, text, line, token, size, &found))
            continue;
        if (name->length) {
            *name = (SourceSlice){0};
            return (ArrayType){0};
        }
        *name = token;
        array = found;
    }
    return array;
}

DeclaredSize arrays_declared_size(const Entry *entry, SourceSlice line, size_t room) {
    const char *text = text_around(entry->program, line);
    SourceQuery query = constant_query(entry);
    query.is_strict = true;
    query.is_inside_kernel =
        (uintptr_t)line.start - (uintptr_t)entry->definition.start < entry->definition.length;
    SourceCursor cursor = {line.start, 1};
    DeclaredSize largest = {0};
    for (SourceSlice token; text && (token = source_next_token(&cursor)).length &&
                            token.start < line.start + line.length;) {
        if (*token.start == ')' && source_is_among(source_peek(cursor), "["))
            return (DeclaredSize){0}; /* a cast, or a call */
        if (!source_is_name(token) || !source_is_among(source_peek(cursor), "[")) continue;
        if (token.start > line.start && strchr(".>", token.start[-1]))
            return (DeclaredSize){0}; /* a member */
        Declaration found = local_declaration(query, text, line, token);
        if (!found.declarator.name.length) continue;
        if (!found.count || !found.type.size) return (DeclaredSize){0};
        if (found.count > room / found.type.size) continue;
        size_t size = found.count * found.type.size;
        if (room - size > MAX_LOCAL_PADDING) continue;
        if (size > largest.bytes) largest.bytes = size;
        largest.mentions++;
    }
    return largest;
}
