/* Nothing in PTX says which folders were a library's. So a header, or a file of an installed Python
 * package, counts as the user's only if it lies in the folder of a kernel's own file. */
#include "code/ptx_sources.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/vec.h"

enum { MAX_FILES = 64, MAX_FILE_BYTES = 4 << 20 };

typedef struct {
    Program *program;
    Map homes; /* the folders of the kernels' files */
    Map seen;  /* the files that were given, or have been looked for */
} Search;

static size_t folder_length(const char *file) {
    const char *slash = strrchr(file, '/');
    return slash ? (size_t)(slash - file) + 1 : 0;
}

static const char *file_of(const PtxFunction *kernel) {
    VEC_EACH(statement, &kernel->body) {
        const PtxLocation *location = statement->location;
        while (location && location->inlined_at) location = location->inlined_at;
        if (location && location->file) return location->file;
    }
    return NULL;
}

static bool is_librarys(const Search *search, const char *file) {
    if (map_get(&search->seen, file, strlen(file))) return false;
    const char *suffix = strrchr(file + folder_length(file), '.');
    bool is_header = !suffix || source_is_among((SourceSlice){suffix, strlen(suffix)},
                                                ".h .hh .hpp .hxx .cuh .inl .inc");
    bool is_installed = strstr(file, "/site-packages/") || strstr(file, "/dist-packages/");
    return (is_header || is_installed) && !map_get(&search->homes, file, folder_length(file));
}

/* PTX may name anything as its source, so only a regular file is opened. False if the host is out
 * of memory; a file that cannot be read is just left out. */
static bool read_source(Program *program, const char *name) {
    struct stat status;
    if (program->sources.count >= MAX_FILES || stat(name, &status) != 0 ||
        !S_ISREG(status.st_mode) || !status.st_size || status.st_size > MAX_FILE_BYTES)
        return true;
    char *text = arena_alloc(&program->arena, (size_t)status.st_size + 1, 1);
    FILE *file = text ? fopen(name, "rbe") : NULL;
    if (!file) return text;
    if (fread(text, 1, (size_t)status.st_size, file))
        program->sources.items[program->sources.count++] = (ProgramSource){name, text};
    fclose(file);
    return true;
}

static bool settle(Search *search, PtxStatement *statement) {
    const PtxLocation *location = ptx_user_location(statement->location);
    while (location && is_librarys(search, location->file))
        location = ptx_user_location(location->inlined_at);
    statement->location = location;
    if (!location || map_get(&search->seen, location->file, strlen(location->file))) return true;
    return map_put(&search->seen, location->file, strlen(location->file), search) &&
           read_source(search->program, location->file);
}

static bool settle_all(Search *search) {
    Program *program = search->program;
    size_t given = program->sources.count;
    ProgramSource *sources = arena_alloc(&program->arena, given + MAX_FILES, sizeof *sources);
    if (!sources) return false;
    for (size_t i = 0; i < given; i++) {
        sources[i] = program->sources.items[i];
        if (!map_put(&search->seen, sources[i].name, strlen(sources[i].name), search)) return false;
    }
    program->sources.items = sources;
    VEC_EACH(entry, &program->entries) {
        const char *file = file_of(entry->function);
        if (file && !map_put(&search->homes, file, folder_length(file), search)) return false;
    }
    VEC_EACH(function, &program->ptx->functions)
        VEC_EACH(statement, &(*function)->body)
            if (!settle(search, statement)) return false;
    return true;
}

bool ptx_sources_find(Program *program, Error *error) {
    Search search = {.program = program};
    bool is_settled = settle_all(&search);
    map_free(&search.homes);
    map_free(&search.seen);
    return is_settled || error_no_memory(error);
}
