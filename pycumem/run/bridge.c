/* The fixed part of the bridge, which linked.py builds for a program and has preloaded.
 *
 * The bridge has a definition for each function that the user's modules import from NVIDIA's
 * libraries. It cannot simply export them, as those libraries also call one another. So it changes
 * what the imports are bound to, in the user's modules alone.
 */
#define _GNU_SOURCE
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *name;
    void *function; /* NULL if the stand-in has it, or it is not NVIDIA's after all */
} Definition;

/* linked.py writes these. Each ends with a null name. */
extern const Definition pycumem_definitions[];
extern const char *const pycumem_importers[]; /* the real paths of libraries */

void *pycumem_bridge_find(const char *name) {
    for (const Definition *definition = pycumem_definitions; definition->name; definition++)
        if (!strcmp(definition->name, name)) return definition->function;
    return NULL;
}

/* The loader has no name for the program itself. */
static bool is_users(const char *name) {
    char *path = realpath(name, NULL);
    const char *const *importer = pycumem_importers;
    while (path && *importer && strcmp(*importer, path) != 0) importer++;
    bool is_listed = path && *importer;
    free(path);
    return is_listed || !*name;
}

/* An entry of a module's dynamic section, or 0. The loader has made its addresses absolute. */
static uintptr_t dynamic_entry(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

/* A relocation that names an undefined function fills one word with its address. */
static void rebind(const struct dl_phdr_info *module, ElfW(Sxword) table, ElfW(Sxword) bytes) {
    const ElfW(Rela) *relocations = (const void *)dynamic_entry(module, table);
    const ElfW(Sym) *symbols = (const void *)dynamic_entry(module, DT_SYMTAB);
    const char *names = (const char *)dynamic_entry(module, DT_STRTAB);
    size_t count = dynamic_entry(module, bytes) / sizeof *relocations, page = (size_t)getpagesize();
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (!symbol->st_name || symbol->st_shndx != SHN_UNDEF) continue;
        void *function = pycumem_bridge_find(names + symbol->st_name);
        uintptr_t place = module->dlpi_addr + relocations[i].r_offset;
        if (function && !mprotect((void *)(place - place % page), page, PROT_READ | PROT_WRITE))
            *(void **)place = function;
    }
}

static int rebind_if_users(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    if (!is_users(module->dlpi_name)) return 0;
    rebind(module, DT_JMPREL, DT_PLTRELSZ);
    rebind(module, DT_RELA, DT_RELASZ);
    return 0;
}

/* In the modules that are loaded by now. Each starter calls it, as it may run before the bridge. */
void pycumem_bridge_bind(void) {
    dl_iterate_phdr(rebind_if_users, NULL);
}

/* What the program starts, such as a shell, is not to have the stand-in loaded into it. */
__attribute__((constructor)) static void start(void) {
    const char *usual = getenv("PYCUMEM_RUN_USUAL_PRELOAD");
    if (usual)
        setenv("LD_PRELOAD", usual, 1);
    else
        unsetenv("LD_PRELOAD");
    pycumem_bridge_bind();
}
