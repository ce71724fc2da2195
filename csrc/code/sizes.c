/* Reads types as C lays them out: built-in ones, CUDA's own, aliases, structs and unions. */
#include "code/sizes.h"

#include "base/numbers.h"
#include "base/vec.h"

enum { MAX_STRUCT_BYTES = 1 << 30, MAX_VECTOR_ALIGNMENT = 16 };
enum { TYPE_COST = 8 }; /* each level of types takes much stack */

#define QUALIFIERS                                                                                 \
    "const volatile static extern constexpr mutable typename restrict __restrict__ __restrict "    \
    "__shared__ __device__ __constant__ __managed__"
#define ALIGNERS "__align__ alignas"

const SizedType sizes_pointer = {.size = 8, .alignment = 8, .dtype = "uint64"};
static const SizedType plain_int = {.size = 4, .alignment = 4, .dtype = "int32"};

static SizedType scalar_type(SourceSlice name) {
    static const struct {
        size_t size;
        const char *dtype, *names;
    } scalars[] = {
        {1, "bool", "bool"},
        {1, "int8", "char int8_t"},
        {1, "uint8", "uchar uint8_t __nv_fp8_e4m3 __nv_fp8_e5m2"},
        {2, "int16", "short int16_t"},
        {2, "uint16", "ushort uint16_t"},
        {2, "float16", "half __half"},
        {2, "bfloat16", "nv_bfloat16 __nv_bfloat16"},
        {4, "int32", "int int32_t"},
        {4, "uint32", "uint uint32_t"},
        {4, "float32", "float"},
        {4, NULL, "half2 __half2 nv_bfloat162 __nv_bfloat162"},
        {8, "int64", "long longlong int64_t ptrdiff_t intptr_t"},
        {8, "uint64", "ulong ulonglong uint64_t size_t uintptr_t"},
        {8, "float64", "double"},
        {8, "complex64", "cuComplex cuFloatComplex"},
        {16, "complex128", "cuDoubleComplex"},
        {16, NULL, "__int128"},
    };
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (source_is_among(name, scalars[i].names))
            return (SizedType){scalars[i].size, scalars[i].size, .dtype = scalars[i].dtype};
    return (SizedType){0};
}

/* "float3" and the like. Those of two or four are aligned as a whole. */
static SizedType vector_type(SourceSlice name) {
    size_t count = (size_t)(name.start[name.length - 1] - '0');
    SizedType part = scalar_type((SourceSlice){name.start, name.length - 1});
    if (!part.size || count < 1 || count > 4) return (SizedType){0};
    size_t alignment = count == 3 ? part.size : part.size * count;
    if (alignment > MAX_VECTOR_ALIGNMENT) alignment = MAX_VECTOR_ALIGNMENT;
    SizedType type = {part.size * count, alignment, .field_count = count};
    for (size_t i = 0; i < count; i++)
        type.fields[i] = (SizedField){{&"xyzw"[i], 1}, i * part.size, part.size, part.dtype};
    return type;
}

/* Passes qualifiers, and gives the alignment that they ask for: 1 if none, 0 if it is unknown. */
static size_t read_qualifiers(SourceQuery *query, SourceCursor *cursor) {
    int64_t alignment = 1;
    for (;;) {
        if (source_take(cursor, QUALIFIERS)) continue;
        if (!source_take(cursor, ALIGNERS) || !source_take(cursor, "(")) return (size_t)alignment;
        SourceCursor inside = *cursor;
        if (!constant_evaluate(query, &inside, &alignment)) alignment = 0;
        source_skip_group(cursor, '(', ')');
    }
}

/* Stops before the first of `stops` that is outside brackets. */
static void skip_until(SourceCursor *cursor, const char *stops) {
    for (SourceSlice token; (token = source_peek(*cursor)).length;) {
        if (source_is_among(token, stops)) return;
        source_next_token(cursor);
        if (*token.start == '(') source_skip_group(cursor, '(', ')');
        if (*token.start == '{') source_skip_group(cursor, '{', '}');
    }
}

/* declarator := "*"* name? ("[" extent "]")* initialiser? */
bool sizes_read_declarator(SourceQuery *query, SourceCursor *cursor, Declarator *declarator) {
    *declarator = (Declarator){0};
    while (source_take(cursor, "* &")) {
        declarator->is_pointer = true;
        read_qualifiers(query, cursor);
    }
    if (source_is_name(source_peek(*cursor))) declarator->name = source_next_token(cursor);
    while (source_take(cursor, "[")) {
        SourceCursor inside = *cursor;
        int64_t extent;
        if (declarator->dimensions == COUNT_OF(declarator->extents)) return false;
        if (!constant_evaluate(query, &inside, &extent) || !source_take(&inside, "]")) extent = 0;
        declarator->extents[declarator->dimensions++] = (size_t)extent;
        source_skip_group(cursor, '[', ']');
    }
    if (source_is_among(source_peek(*cursor), "= {")) skip_until(cursor, ", ; }");
    return !source_peek(*cursor).length || source_is_among(source_peek(*cursor), ", ;");
}

static bool add_field(SizedType *type, bool is_union, const SizedType *member,
                      const Declarator *declarator) {
    size_t asked = member->asked_alignment;
    if (declarator->is_pointer) member = &sizes_pointer;
    size_t size = member->size, alignment = member->alignment > asked ? member->alignment : asked;
    for (size_t i = 0; i < declarator->dimensions && size <= MAX_STRUCT_BYTES; i++)
        size *= declarator->extents[i];
    if (!size || size > MAX_STRUCT_BYTES || !member->alignment || !asked) return false;
    size_t offset = is_union ? 0 : round_up(type->size, alignment);
    if (offset + size > type->size) type->size = offset + size;
    if (alignment > type->alignment) type->alignment = alignment;
    if (!is_union && declarator->name.length && type->field_count < SIZED_MAX_FIELDS)
        type->fields[type->field_count++] =
            (SizedField){declarator->name, offset, size, member->dtype};
    return true;
}

/* Whether the member at the cursor takes no room: a function, an alias or a static one. */
static bool is_roomless(SourceCursor cursor) {
    for (SourceSlice token; (token = source_next_token(&cursor)).length;) {
        if (source_is_among(token, "static typedef using friend template operator")) return true;
        if (source_is_among(token, "; = { [ virtual")) return false;
        if (*token.start == '(') return !source_take(&cursor, "*");
        if (source_is_among(token, ALIGNERS)) source_next_token(&cursor);
    }
    return false;
}

static bool read_member(SourceQuery *query, SourceCursor *cursor, bool is_union, SizedType *type) {
    if (source_take(cursor, ";")) return true;
    if (source_take(cursor, "public private protected")) return source_take(cursor, ":");
    if (is_roomless(*cursor)) {
        skip_until(cursor, "; {");
        if (source_take(cursor, "{")) source_skip_group(cursor, '{', '}');
        return true;
    }
    SourceCursor second = *cursor;
    source_next_token(&second);
    bool is_anonymous =
        source_is_among(source_peek(*cursor), "struct union") && source_take(&second, "{");
    SizedType member;
    if (!sizes_read_type(query, cursor, &member)) return false;
    if (!is_anonymous && source_take(cursor, ";")) return true; /* it only defines a type */
    do {
        Declarator declarator;
        if (!sizes_read_declarator(query, cursor, &declarator) ||
            !add_field(type, is_union, &member, &declarator))
            return false;
    } while (source_take(cursor, ","));
    return source_take(cursor, ";");
}

/* After the opening brace; the cursor ends after the closing one. An #if inside hides the truth. */
static SizedType read_members(SourceQuery *query, SourceCursor *cursor, bool is_union,
                              size_t alignment) {
    SourceCursor inside = *cursor;
    source_skip_group(cursor, '{', '}');
    SizedType type = {.alignment = alignment, .is_struct = true}, unknown = {.is_struct = true};
    if (!alignment || !constant_spend(query, TYPE_COST) ||
        source_is_among(source_peek(*cursor), "__attribute__") ||
        memchr(inside.at, '#', (size_t)(cursor->at - inside.at)))
        return unknown;
    while (!source_take(&inside, "}"))
        if (!read_member(query, &inside, is_union, &type)) return unknown;
    type.size = round_up(type.size, type.alignment);
    return type;
}

/* Whether the statement after `keyword` defines `name`; if so, `type` is what it means. */
static bool read_definition(SourceQuery *query, SourceSlice keyword, SourceCursor cursor,
                            SourceSlice name, SizedType *type) {
    *type = (SizedType){0};
    if (source_is_among(keyword, "typedef")) {
        SourceCursor end = cursor;
        Declarator declarator;
        skip_until(&end, ";");
        if ((size_t)(end.at - cursor.at) <= name.length ||
            !source_is_same((SourceSlice){end.at - name.length, name.length}, name) ||
            !sizes_read_type(query, &cursor, type) ||
            !sizes_read_declarator(query, &cursor, &declarator))
            return false;
        if (declarator.is_pointer) *type = sizes_pointer;
        return source_is_same(declarator.name, name);
    }
    if (source_is_among(keyword, "enum")) source_take(&cursor, "class struct");
    size_t alignment = read_qualifiers(query, &cursor);
    if (!source_is_same(source_next_token(&cursor), name)) return false;
    if (source_is_among(keyword, "using enum") && source_take(&cursor, "= :")) {
        if (!sizes_read_type(query, &cursor, type)) *type = (SizedType){0};
        if (source_take(&cursor, "*")) *type = sizes_pointer;
        return true;
    }
    if (!source_take(&cursor, "{")) return source_take(&cursor, ":");
    *type = source_is_among(keyword, "enum")
                ? plain_int
                : read_members(query, &cursor, source_is_among(keyword, "union"), alignment);
    return true;
}

/* Definitions that disagree give no size. `is_tag` is for "struct Name", which is no alias. */
static SizedType defined_type(SourceQuery *query, SourceSlice name, bool is_tag) {
    const char *keywords =
        is_tag ? "struct class union enum" : "struct class union enum typedef using";
    SizedType found = {0}, unknown = {.is_struct = true};
    VEC_EACH(source, &query->entry->program->sources) {
        SourceCursor cursor = {source->text, 1};
        if (strstr(source->text, "#pragma pack")) return unknown;
        for (SourceSlice token; (token = source_next_token(&cursor)).length;) {
            SizedType type;
            if (!source_is_among(token, keywords)) continue;
            bool is_defined = read_definition(query, token, cursor, name, &type);
            if (is_defined && (!type.size || (found.size && found.size != type.size)))
                return unknown;
            if (is_defined) found = type;
            if (source_is_among(token, "enum")) source_take(&cursor, "class struct");
        }
    }
    return found.size ? found : unknown;
}

static SizedType named_type(SourceQuery *query, SourceSlice name, bool is_tag) {
    char text[CONSTANT_REPLACEMENT_BYTES];
    SizedType type = scalar_type(name);
    if (!type.size) type = vector_type(name);
    if (type.size) return type;
    if (!constant_replace(query, name, text))
        return constant_spend(query, TYPE_COST) ? defined_type(query, name, is_tag) : type;
    SourceCursor cursor = {text, 1};
    if (strchr(text, '{') || !sizes_read_type(query, &cursor, &type)) return (SizedType){0};
    return source_take(&cursor, "*") ? sizes_pointer : type;
}

/* "unsigned long long int" and the like: any word but these three says the size. */
static SizedType read_integer(SourceCursor *cursor) {
    static const char *const unsigned_names[] = {"uint8", "uint16", "uint32", "uint64", NULL};
    SizedType type = {0};
    bool is_unsigned = false;
    for (SourceSlice word = source_peek(*cursor);
         source_take(cursor, "signed unsigned int char short long __int128");
         word = source_peek(*cursor)) {
        is_unsigned |= source_is_among(word, "unsigned");
        if (!source_is_among(word, "signed unsigned int")) type = scalar_type(word);
        if (!type.size) type = plain_int;
    }
    if (is_unsigned) type.dtype = unsigned_names[__builtin_ctzll(type.size)];
    return type;
}

/* type := integer | tag? name ("::" name)* arguments? | tag name? "{" members "}" */
static bool read_bare_type(SourceQuery *query, SourceCursor *cursor, SizedType *type) {
    *type = read_integer(cursor);
    if (type->size) return true;
    SourceSlice tag = source_peek(*cursor), name = {0};
    bool is_tag = source_take(cursor, "struct class union enum");
    size_t alignment = read_qualifiers(query, cursor);
    bool is_template = false;
    while (source_is_name(source_peek(*cursor))) {
        name = source_next_token(cursor);
        if (source_take(cursor, "<")) {
            is_template = true;
            source_skip_group(cursor, '<', '>');
        }
        if (strncmp(cursor->at, "::", 2) != 0) break;
        cursor->at += 2;
    }
    if (is_tag && source_take(cursor, "{")) {
        *type = read_members(query, cursor, source_is_among(tag, "union"), alignment);
        if (source_is_among(tag, "enum")) *type = plain_int;
        return true;
    }
    if (!name.length) return false;
    *type = is_template ? (SizedType){.is_struct = true} : named_type(query, name, is_tag);
    return true;
}

bool sizes_read_type(SourceQuery *query, SourceCursor *cursor, SizedType *type) {
    size_t before = read_qualifiers(query, cursor);
    if (!read_bare_type(query, cursor, type)) return false;
    size_t after = read_qualifiers(query, cursor);
    type->asked_alignment = !before || !after ? 0 : before > after ? before : after;
    return true;
}
