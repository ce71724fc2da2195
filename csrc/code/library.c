/* Finding a library's kernels and variables by name, and compiling again for a template's
 * instantiation or for a type that no symbol spells. */
#include "code/library.h"

#include <pthread.h>

#include "base/vec.h"
#include "code/ptx_sources.h"

/* From the build: the name, source and PTX of each file of the catalog, and then NULL. */
extern const char *const embedded_catalog[];

struct Library {
    pthread_mutex_t lock;
    Arena arena;
    VEC(Program *) programs;
    Program *first;         /* never changes, so it can be read without the lock */
    CompileRequest request; /* no `library` if there is no source to compile again */
    bool asked_all_types;
    Map found; /* of LibraryItems, by the name that was asked for */
};

static Library *new_library(Error *error) {
    Library *library = calloc(1, sizeof *library);
    if (library)
        pthread_mutex_init(&library->lock, NULL);
    else
        error_no_memory(error);
    return library;
}

void library_free(Library *library) {
    if (!library) return;
    VEC_EACH(program, &library->programs) {
        (*program)->abandoned = true;
        program_release(*program);
    }
    VEC_FREE(&library->programs);
    map_free(&library->found);
    arena_free(&library->arena);
    pthread_mutex_destroy(&library->lock);
    free(library);
}

static Library *keep_if(bool complete, Library *library) {
    if (!complete) library_free(library);
    return complete ? library : NULL;
}

static Program *add_program(Library *library, const char *ptx, const ProgramSource *sources,
                            size_t source_count, Error *error) {
    Program *program = program_new(ptx, sources, source_count, error);
    if (program && !VEC_PUSH(&library->programs, program)) {
        program_release(program);
        error_no_memory(error);
        return NULL;
    }
    if (!library->first) library->first = program;
    return program;
}

static const char *keep(Library *library, const char *string) {
    return arena_string(&library->arena, string, strlen(string));
}

/* Keeps what is needed to compile again; the source itself is the first program's. */
static bool keep_request(Library *library, const CompileRequest *request) {
    CompileRequest *copy = &library->request;
    *copy = *request;
    copy->source = library->first->sources.items[0];
    copy->library = keep(library, request->library);
    copy->options.items =
        arena_copy(&library->arena, request->options.items, request->options.count, sizeof(char *));
    if (!copy->library || !copy->options.items) return false;
    VEC_EACH(option, &copy->options)
        if (!(*option = keep(library, *option))) return false;
    return true;
}

Library *library_compile(const CompileRequest *request, Text *log, Error *error) {
    Library *library = new_library(error);
    Compilation compiled = {0};
    bool complete = library && nvrtc_compile(request, NULL, 0, &compiled, error) &&
                    add_program(library, compiled.ptx.data, &request->source, 1, error) &&
                    (keep_request(library, request) || error_no_memory(error));
    text_add(log, text_string(&compiled.log));
    nvrtc_free(&compiled);
    return keep_if(complete, library);
}

Library *library_from_ptx(const char *ptx, const ProgramSource *sources, size_t source_count,
                          Error *error) {
    Library *library = new_library(error);
    Program *program = library ? add_program(library, ptx, sources, source_count, error) : NULL;
    return keep_if(program && ptx_sources_find(program, error), library);
}

Library *library_catalog(Error *error) {
    Library *library = new_library(error);
    bool complete = library;
    for (const char *const *file = embedded_catalog; complete && *file; file += 3)
        complete = add_program(library, file[2], &(ProgramSource){file[0], file[1]}, 1, error);
    return keep_if(complete, library);
}

Program *library_first_program(Library *library) {
    return library->first;
}

/* Calls `visit` for each kernel and variable that users can name. An instantiation repeats its
 * parent's, so it is reached only through the name that made it. */
static void each_item(Library *library, void (*visit)(LibraryItem, const CSymbol *, void *),
                      void *context) {
    VEC_EACH(slot, &library->programs) {
        Program *program = *slot;
        if (program->parent) continue;
        VEC_EACH(entry, &program->entries)
            visit((LibraryItem){program, entry, NULL}, &entry->symbol, context);
        VEC_EACH(variable, &program->variables)
            if (variable->is_users)
                visit((LibraryItem){program, NULL, variable}, &variable->symbol, context);
    }
}

/* The best match so far for a name that a user gave. */
typedef struct {
    const char *name;
    int best; /* 2 for a full name, 1 for one without its namespace */
    size_t ties;
    LibraryItem item;
    Text spelling;
} Search;

static void consider(LibraryItem item, const CSymbol *symbol, void *context) {
    Search *search = context;
    const char *mangled = item.entry ? item.entry->function->name : item.variable->ptx->name;
    text_truncate(&search->spelling, 0);
    if (strchr(search->name, '(') && symbol->list)
        text_format(&search->spelling, "%s%s", symbol->name, symbol->list);
    bool full =
        !strcmp(search->name, mangled) || ctype_same_spelling(search->name, symbol->name) ||
        (search->spelling.length && ctype_same_spelling(search->name, search->spelling.data));
    int score = full ? 2 : !strcmp(search->name, symbol->base_name);
    if (!score || score < search->best) return;
    search->ties = score == search->best ? search->ties + 1 : 1;
    search->best = score;
    search->item = item;
}

/* An ambiguous name, and the error that lists what it may mean. */
typedef struct {
    const char *base_name;
    Error *error;
} Ambiguity;

static void list_namesake(LibraryItem item, const CSymbol *symbol, void *context) {
    const Ambiguity *ambiguity = context;
    if (!strcmp(symbol->base_name, ambiguity->base_name))
        error_append(ambiguity->error, "\n  module[\"%s%s\"]", symbol->name,
                     item.entry && symbol->list ? symbol->list : "");
}

/* The standard headers' own constants are not the user's. */
static void list_name(LibraryItem item, const CSymbol *symbol, void *context) {
    if (item.entry || !strstr(symbol->name, "std::")) text_format(context, "%s\n", symbol->name);
}

static CSymbol *symbol_of(const LibraryItem *item) {
    return item->entry ? &item->entry->symbol : &item->variable->symbol;
}

static bool is_template_kernel(const Library *library, const char *name) {
    const char *end = name + strcspn(name, "< "), *base = end;
    while (base > name && base[-1] != ':') base--;
    SourceCursor cursor = {library->request.source.text, 1};
    for (SourceKernel kernel; cursor.at && source_next_kernel(&cursor, &kernel);)
        if (kernel.is_template && kernel.name.length == (size_t)(end - base) &&
            !memcmp(kernel.name.start, base, kernel.name.length))
            return true;
    return false;
}

static bool explain_absence(Library *library, const char *name, Error *error) {
    if (is_template_kernel(library, name))
        return error_set(error, ERROR_VALUE,
                         "'%s' is a template: give its arguments, as in module[\"%s<float>\"]",
                         name, name);
    Text names = {0};
    each_item(library, list_name, &names);
    error_set(error, ERROR_VALUE, "this module has no kernel or variable named '%.200s'; it has %s",
              name, names.length ? "" : "none");
    for (const char *at = text_string(&names); *at; at += strcspn(at, "\n") + 1)
        error_append(error, "%s%.*s", at == names.data ? "" : ", ", (int)strcspn(at, "\n"), at);
    text_free(&names);
    const char *source = library->request.source.text;
    if (source && !strstr(source, "__global__"))
        error_append(error, ". A kernel's definition starts with __global__");
    return false;
}

/* A template compiles to nothing until it is named, so naming one compiles the source again. */
static bool instantiate(Library *library, const char *name, LibraryItem *item, Text *log,
                        Error *error) {
    Compilation compiled = {0};
    if (nvrtc_compile(&library->request, &name, 1, &compiled, error)) {
        VEC_EACH(program, &library->programs)
            if (!item->entry)
                *item =
                    (LibraryItem){*program, program_entry(*program, compiled.lowered.data), NULL};
        if (!item->entry && (item->program = add_program(library, compiled.ptx.data,
                                                         &library->request.source, 1, error))) {
            item->program->parent = program_retain(library->first);
            item->entry = program_entry(item->program, compiled.lowered.data);
            if (!item->entry) error_set(error, ERROR_VALUE, "'%s' is not a kernel", name);
        }
    } else if (error->kind == ERROR_COMPILE) {
        error_append(error, " for %s", name);
    }
    text_add(log, text_string(&compiled.log));
    nvrtc_free(&compiled);
    return item->entry;
}

/* The items whose types the compiler is to spell, each with the expression that asks it. */
typedef struct {
    Library *library;
    VEC(LibraryItem) items;
    VEC(const char *) expressions;
    bool failed;
} TypeQuestions;

static bool lacks_type(LibraryItem item) {
    return item.entry ? !item.entry->is_typed && !item.entry->symbol.list
                      : !item.variable->type.spelling;
}

static void add_question(LibraryItem item, const CSymbol *symbol, void *context) {
    TypeQuestions *questions = context;
    if (!lacks_type(item)) return;
    Text text = {0};
    text_format(&text, "&" NVRTC_TYPE_OF "<decltype(%s)>", symbol->name);
    const char *expression = text.failed ? NULL : keep(questions->library, text.data);
    questions->failed |= !expression || !VEC_PUSH(&questions->items, item) ||
                         !VEC_PUSH(&questions->expressions, expression);
    text_free(&text);
}

/* The answer is NVRTC_TYPE_OF<float [4]>, or NVRTC_TYPE_OF<void (float*, int)>. */
static bool take_answer(LibraryItem item, const char *lowered, Error *error) {
    CSymbol answer;
    if (!ctype_symbol(&item.program->arena, lowered, &answer)) return error_no_memory(error);
    const char *start = strchr(answer.name, '<'), *end = strrchr(answer.name, '>');
    if (!start || end < start) return true;
    if (item.entry)
        return !strchr(start, '(') || program_set_types(item.entry, strchr(start, '('), error);
    while (end[-1] == ' ') end--;
    return ctype_parse(&item.program->arena, start + 1, (size_t)(end - start - 1),
                       &item.variable->type) ||
           error_no_memory(error);
}

/* Variables and extern "C" kernels carry no type in their symbols, so the compiler is asked: about
 * `only`, or with NULL about all of them. If it cannot answer, the widths in the PTX must do. */
static bool ask_types(Library *library, const LibraryItem *only, Error *error) {
    TypeQuestions questions = {.library = library};
    if (only)
        add_question(*only, symbol_of(only), &questions);
    else
        each_item(library, add_question, &questions);
    Compilation compiled = {0};
    bool complete = !questions.failed || error_no_memory(error);
    if (complete && nvrtc_compile(&library->request, questions.expressions.items,
                                  questions.expressions.count, &compiled, error)) {
        const char *lowered = compiled.lowered.data;
        for (size_t i = 0; complete && i < questions.items.count;
             i++, lowered += strlen(lowered) + 1)
            complete = take_answer(questions.items.items[i], lowered, error);
    } else {
        complete = error->kind == ERROR_COMPILE;
    }
    nvrtc_free(&compiled);
    VEC_FREE(&questions.items);
    VEC_FREE(&questions.expressions);
    return complete;
}

static bool learn_type(Library *library, const LibraryItem *item, Error *error) {
    if (!library->request.library) return true;
    if (lacks_type(*item) && !library->asked_all_types) {
        if (!ask_types(library, NULL, error)) return false;
        library->asked_all_types = true;
    }
    return !lacks_type(*item) || ask_types(library, item, error);
}

static bool resolve(Library *library, const char *name, LibraryItem *item, Text *log,
                    Error *error) {
    Search search = {.name = name};
    each_item(library, consider, &search);
    text_free(&search.spelling);
    *item = search.item;
    if (search.ties == 1) return learn_type(library, item, error);
    if (search.ties) {
        error_set(error, ERROR_VALUE, "'%s' could be any of these; choose one:", name);
        each_item(library, list_namesake, &(Ambiguity){symbol_of(item)->base_name, error});
        return false;
    }
    if (strchr(name, '<') && library->request.library)
        return instantiate(library, name, item, log, error);
    return explain_absence(library, name, error);
}

static bool remember(Library *library, const char *name, const LibraryItem *item) {
    const char *key = keep(library, name);
    LibraryItem *kept = arena_copy(&library->arena, item, 1, sizeof *item);
    return key && kept && map_put(&library->found, key, strlen(key), kept);
}

bool library_find(Library *library, const char *name, LibraryItem *item, Text *log, Error *error) {
    pthread_mutex_lock(&library->lock);
    const LibraryItem *known = map_get(&library->found, name, strlen(name));
    if (known) *item = *known;
    bool found = known || (resolve(library, name, item, log, error) &&
                           (remember(library, name, item) || error_no_memory(error)));
    pthread_mutex_unlock(&library->lock);
    return found;
}

void library_names(Library *library, Text *names) {
    pthread_mutex_lock(&library->lock);
    each_item(library, list_name, names);
    pthread_mutex_unlock(&library->lock);
}
