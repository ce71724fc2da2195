/* Reading the table of a program's lines, and looking the call stack up in it. */
#include "cudart/runtime/lines.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cudart/runtime/stack_walk.h"

enum { MAX_FRAMES = 96 }; /* unoptimised Thrust is some forty deep */

static bool read_file(Text *text, const char *path, Error *error) {
    FILE *file = fopen(path, "rb");
    if (!file) return error_set(error, ERROR_VALUE, "cannot read %s: %s", path, strerror(errno));
    char piece[16384];
    while (!feof(file) && !ferror(file))
        text_append(text, piece, fread(piece, 1, sizeof piece, file));
    fclose(file);
    return text_check(text, error);
}

/* Past the end, every field is empty. */
static const char *next_field(const Lines *lines, size_t *at) {
    if (*at >= lines->fields.length) return "";
    const char *field = lines->fields.data + *at;
    *at += strlen(field) + 1;
    return field;
}

static bool add_source(Lines *lines, size_t *at) {
    ProgramSource source = {.name = next_field(lines, at)};
    source.text = next_field(lines, at);
    return VEC_PUSH(&lines->sources, source);
}

static bool add_module(Lines *lines, size_t *at) {
    LinesModule module = {.path = next_field(lines, at), .first_call = lines->calls.count};
    return VEC_PUSH(&lines->modules, module);
}

static bool add_call(Lines *lines, size_t *at) {
    CallSite call = {.return_address = strtoull(next_field(lines, at), NULL, 10)};
    call.site.file = next_field(lines, at);
    call.site.line = (uint32_t)strtoul(next_field(lines, at), NULL, 10);
    call.name = next_field(lines, at);
    call.role = (CallRole)*next_field(lines, at);
    call.first_spelling = lines->spellings.count;
    if (!VEC_PUSH(&lines->calls, call)) return false;
    lines->modules.items[lines->modules.count - 1].call_count++;
    return true;
}

static bool add_argument(Lines *lines, size_t *at) {
    const char *provenance = next_field(lines, at), *name = next_field(lines, at);
    LaunchSpelling spelling = {.name = *name ? name : NULL};
    if (!strcmp(provenance, "allocator")) spelling.provenance = PROVENANCE_ALLOCATOR;
    if (!strcmp(provenance, "arithmetic")) spelling.provenance = PROVENANCE_ARITHMETIC;
    if (!VEC_PUSH(&lines->spellings, spelling)) return false;
    lines->calls.items[lines->calls.count - 1].spelling_count++;
    return true;
}

bool lines_load(Lines *lines, const char *path, Error *error) {
    if (!read_file(&lines->fields, path, error)) return false;
    bool has_room = true;
    for (size_t at = 0; has_room && at < lines->fields.length;) {
        const char *tag = next_field(lines, &at);
        if (!strcmp(tag, "folder"))
            lines->folder = next_field(lines, &at);
        else if (!strcmp(tag, "runtime"))
            lines->runtime_version = (int)strtol(next_field(lines, &at), NULL, 10);
        else if (!strcmp(tag, "target"))
            lines->target = (int)strtol(next_field(lines, &at), NULL, 10);
        else if (!strcmp(tag, "source"))
            has_room = add_source(lines, &at);
        else if (!strcmp(tag, "import"))
            has_room = VEC_PUSH(&lines->imports, next_field(lines, &at));
        else if (!strcmp(tag, "module"))
            has_room = add_module(lines, &at);
        else if (!strcmp(tag, "call") && lines->modules.count)
            has_room = add_call(lines, &at);
        else if (!strcmp(tag, "argument") && lines->calls.count)
            has_room = add_argument(lines, &at);
        else
            return error_set(error, ERROR_VALUE, "%s is damaged: delete its folder", path);
    }
    return has_room || error_no_memory(error);
}

void lines_free(Lines *lines) {
    text_free(&lines->fields);
    VEC_FREE(&lines->sources);
    VEC_FREE(&lines->imports);
    VEC_FREE(&lines->modules);
    VEC_FREE(&lines->calls);
    VEC_FREE(&lines->spellings);
}

/* The loader has no name for the program itself. */
static bool is_same_file(const char *path, const char *other) {
    struct stat a, b;
    if (!*path || !*other) return *path == *other;
    return !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* For dl_iterate_phdr, which stops at the first 1. */
static int locate_if_same(struct dl_phdr_info *loaded, size_t size, void *context) {
    (void)size;
    LinesModule *module = context;
    if (!is_same_file(module->path, loaded->dlpi_name)) return 0;
    module->bias = loaded->dlpi_addr;
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD) continue;
        if (!module->end) module->start = module->bias + segment->p_vaddr;
        module->end = module->bias + segment->p_vaddr + segment->p_memsz;
    }
    return 1;
}

bool lines_locate(Lines *lines) {
    bool has_found = false;
    VEC_EACH(module, &lines->modules) {
        if (module->end || !dl_iterate_phdr(locate_if_same, module)) continue;
        for (size_t i = 0; i < module->call_count; i++)
            lines->calls.items[module->first_call + i].return_address += module->bias;
        has_found = true;
    }
    return has_found;
}

const LinesModule *lines_module(const Lines *lines, uintptr_t instruction) {
    VEC_EACH(module, &lines->modules)
        if (module->start <= instruction && instruction < module->end) return module;
    return NULL;
}

static int compare_return(const void *key, const void *item) {
    uintptr_t address = (uintptr_t)key, other = ((const CallSite *)item)->return_address;
    return (address > other) - (address < other);
}

Callers lines_callers(const Lines *lines) {
    Callers callers = {0};
    void *frames[MAX_FRAMES];
    int depth = lines->calls.count ? stack_walk(frames, MAX_FRAMES) : 0;
    for (int i = 0; i < depth && callers.count < LINES_MAX_CALLERS; i++) {
        const LinesModule *module = lines_module(lines, (uintptr_t)frames[i]);
        if (!module) continue;
        const CallSite *call = bsearch(frames[i], lines->calls.items + module->first_call,
                                       module->call_count, sizeof *call, compare_return);
        if (call) callers.items[callers.count++] = call;
    }
    return callers;
}

/* The outermost name to which the buffer is handed on, then the members on the way back in. */
void lines_buffer_name(const Callers *callers, Text *name) {
    size_t outermost = 0;
    for (size_t i = 0; i < callers->count; i++) {
        if (*callers->items[i]->name) outermost = i;
        if (callers->items[i]->role == ROLE_KEEPS) break;
    }
    if (callers->count) text_add(name, callers->items[outermost]->name);
    while (outermost-- > 0) {
        const CallSite *call = callers->items[outermost];
        if (call->role == ROLE_MEMBER && *call->name) text_format(name, ".%s", call->name);
    }
}

LaunchSpellings lines_spellings(const Lines *lines, const Callers *callers) {
    const CallSite *call = callers->count ? callers->items[0] : NULL;
    if (!call || !call->spelling_count) return (LaunchSpellings){0};
    return (LaunchSpellings){lines->spellings.items + call->first_spelling, call->spelling_count};
}

SourceSlice lines_source(const Lines *lines, Site site) {
    VEC_EACH(source, &lines->sources)
        if (site.file && !strcmp(source->name, site.file))
            return source_line(source->text, site.line);
    return (SourceSlice){"", 0};
}
