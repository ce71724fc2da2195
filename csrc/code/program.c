/* Making a Program: each kernel of the PTX is matched with its definition in the source, which
 * names its parameters, and with its symbol, which gives their types. */
#include "code/program.h"

#include "base/vec.h"
#include "code/group_scratch.h"

/* A kernel's definition in one of the sources. */
typedef struct Definition {
    SourceKernel kernel;
    const ProgramSource *source;
    struct Definition *namesake; /* the one before it with the same name */
} Definition;

#define ALLOCATE(program, list, total)                                                             \
    ((list).items = arena_alloc(&(program)->arena, total, VEC_ITEM_SIZE(&(list))))

static bool copy_sources(Program *program, const ProgramSource *sources, size_t count) {
    if (!ALLOCATE(program, program->sources, count)) return false;
    for (size_t i = 0; i < count; i++) {
        ProgramSource *copy = &program->sources.items[program->sources.count++];
        copy->name = arena_string(&program->arena, sources[i].name, strlen(sources[i].name));
        copy->text = arena_string(&program->arena, sources[i].text, strlen(sources[i].text));
        if (!copy->name || !copy->text) return false;
    }
    return true;
}

static bool index_definitions(Program *program, Map *definitions) {
    VEC_EACH(source, &program->sources) {
        SourceCursor cursor = {source->text, 1};
        for (SourceKernel kernel; source_next_kernel(&cursor, &kernel);) {
            if (!kernel.name.length) continue;
            Definition found = {kernel, source,
                                map_get(definitions, kernel.name.start, kernel.name.length)};
            Definition *kept = arena_copy(&program->arena, &found, 1, sizeof found);
            if (!kept || !map_put(definitions, kernel.name.start, kernel.name.length, kept))
                return false;
        }
    }
    return true;
}

static const PtxLocation *first_location(const PtxFunction *function) {
    VEC_EACH(statement, &function->body)
        if (statement->location) return statement->location;
    return NULL;
}

/* Among overloads and the arms of an #if, the last that starts no later than the kernel's line. */
static const Definition *find_definition(const Entry *entry, const Map *definitions) {
    const PtxLocation *place = first_location(entry->function);
    const char *name = entry->symbol.base_name;
    const Definition *fallback = NULL;
    for (const Definition *d = map_get(definitions, name, strlen(name)); d; d = d->namesake) {
        if (source_parameter_names(&d->kernel, NULL, 0) != entry->parameters.count &&
            entry->parameters.count)
            continue;
        if (place && place->file && !strcmp(place->file, d->source->name) &&
            d->kernel.line <= place->line)
            return d;
        fallback = d;
    }
    return fallback;
}

static bool name_parameters(Entry *entry, const Definition *definition) {
    Arena *arena = &entry->program->arena;
    SourceSlice *names = arena_alloc(arena, entry->parameters.count, sizeof *names);
    if (!names) return false;
    source_parameter_names(&definition->kernel, names, entry->parameters.count);
    VEC_EACH(parameter, &entry->parameters) {
        SourceSlice name = *names++;
        if (name.length && !(parameter->name = arena_string(arena, name.start, name.length)))
            return false;
    }
    entry->definition = definition->kernel.text;
    return true;
}

bool program_set_types(Entry *entry, const char *list, Error *error) {
    const char *start, *at = list;
    size_t length, count = 0;
    while (ctype_next_in_list(&at, &start, &length)) count++;
    if (count != entry->parameters.count) return true;
    at = list;
    VEC_EACH(parameter, &entry->parameters) {
        ctype_next_in_list(&at, &start, &length);
        if (!ctype_parse(&entry->program->arena, start, length, &parameter->type))
            return error_no_memory(error);
        /* A hand-written symbol may contradict its PTX, which then has the last word. */
        size_t size = parameter->type.value.size;
        if (size && size != parameter->ptx->size) parameter->type = (CType){0};
    }
    entry->is_typed = true;
    return true;
}

bool program_set_names(Entry *entry, const char *name, const char *const *parameters, size_t count,
                       Error *error) {
    Arena *arena = &entry->program->arena;
    const char *kept = arena_string(arena, name, strlen(name));
    if (!kept) return error_no_memory(error);
    entry->symbol = (CSymbol){kept, .base_name = kept};
    for (size_t i = 0; i < count && i < entry->parameters.count; i++) {
        const char *given = parameters[i];
        if (given && !(entry->parameters.items[i].name = arena_string(arena, given, strlen(given))))
            return error_no_memory(error);
    }
    return true;
}

static bool add_entry(Program *program, const PtxFunction *function, const Map *definitions,
                      Error *error) {
    Entry *entry = &program->entries.items[program->entries.count];
    *entry = (Entry){.program = program, .index = program->entries.count++, .function = function};
    if (!ctype_symbol(&program->arena, function->name, &entry->symbol) ||
        !ALLOCATE(program, entry->parameters, function->parameters.count))
        return false;
    VEC_EACH(parameter, &function->parameters)
        entry->parameters.items[entry->parameters.count++].ptx = *parameter;
    const Definition *definition = find_definition(entry, definitions);
    return (!definition || name_parameters(entry, definition)) &&
           (!entry->symbol.list || program_set_types(entry, entry->symbol.list, error));
}

static bool add_entries(Program *program, Error *error) {
    Map definitions = {0};
    bool added = index_definitions(program, &definitions) &&
                 ALLOCATE(program, program->entries, program->ptx->functions.count);
    VEC_EACH(function, &program->ptx->functions)
        if (added && (*function)->is_kernel && (*function)->is_defined)
            added = add_entry(program, *function, &definitions, error);
    map_free(&definitions);
    return added;
}

static bool add_variables(Program *program) {
    if (!ALLOCATE(program, program->variables, program->ptx->variables.count)) return false;
    VEC_EACH(declared, &program->ptx->variables) {
        const PtxVariable *ptx = *declared;
        if ((ptx->space != PTX_GLOBAL && ptx->space != PTX_CONST) || ptx->linkage == PTX_EXTERN ||
            ptx_type_is_opaque(ptx->type))
            continue;
        Variable *variable = &program->variables.items[program->variables.count++];
        variable->ptx = ptx;
        if (!ctype_symbol(&program->arena, ptx->name, &variable->symbol)) return false;
        variable->is_users = strncmp(variable->symbol.base_name, "__", 2) != 0 &&
                             !strpbrk(variable->symbol.name, "$( ");
    }
    return true;
}

Program *program_new(const char *ptx, const ProgramSource *sources, size_t source_count,
                     Error *error) {
    Program *program = calloc(1, sizeof *program);
    if (!program) {
        error_no_memory(error);
        return NULL;
    }
    program->references = 1;
    if ((program->ptx = group_scratch_parse(ptx, error))) {
        if (copy_sources(program, sources, source_count) && add_entries(program, error) &&
            add_variables(program))
            return program;
        error_no_memory(error);
    }
    program_release(program);
    return NULL; // NOLINT(clang-analyzer-unix.Malloc): it cannot follow an atomic count
}

Program *program_retain(Program *program) {
    program->references++;
    return program;
}

void program_release(Program *program) {
    if (!program || --program->references) return;
    program_release(program->parent);
    ptx_free(program->ptx);
    arena_free(&program->arena);
    free(program);
}

Entry *program_entry(const Program *program, const char *name) {
    const PtxFunction *function = ptx_function(program->ptx, name);
    VEC_EACH(entry, &program->entries)
        if (entry->function == function) return entry;
    return NULL;
}

const ProgramSource *program_source_around(const Program *program, const char *place) {
    VEC_EACH(source, &program->sources)
        if ((uintptr_t)place - (uintptr_t)source->text < strlen(source->text)) return source;
    return NULL;
}

SourceSlice program_source_line(const Program *program, const char *file, uint32_t line) {
    VEC_EACH(source, &program->sources)
        if (file && !strcmp(source->name, file)) return source_line(source->text, line);
    return (SourceSlice){"", 0};
}
