/* Reads the names in the dynamic section of each loaded file but our own. */
#include "cudart/runtime/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

static bool has_form(const char *name, const char *suffix) {
    char other[200];
    snprintf(other, sizeof other, "%s%s", name, suffix);
    return dlsym(RTLD_DEFAULT, other);
}

static void note_name(Imports *imports, const char *name) {
    if (strncmp(name + strspn(name, "_"), "cuda", strlen("cuda")) != 0) return;
    imports->chooses_stream_flags |= strstr(name, "cudaStreamCreateWith") == name;
    imports->uses_per_thread |= strstr(name, "_ptsz") || strstr(name, "_ptds");
    imports->uses_legacy |= has_form(name, "_ptsz") || has_form(name, "_ptds");
}

static bool holds(const struct dl_phdr_info *file, uintptr_t address) {
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++)
        if (address - file->dlpi_addr - part->p_vaddr < part->p_memsz) return true;
    return false;
}

static void read_section(const struct dl_phdr_info *file, const ElfW(Dyn) * entry,
                         Imports *imports) {
    uintptr_t names = 0, size = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
    if (!holds(file, names)) names += file->dlpi_addr; /* the loader has not relocated it */
    for (uintptr_t at = names; at && at < names + size; at += strlen((const char *)at) + 1)
        note_name(imports, (const char *)at);
}

static int read_file(struct dl_phdr_info *file, size_t size, void *imports) {
    (void)size;
    if (holds(file, (uintptr_t)imports_read)) return 0;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++)
        if (part->p_type == PT_DYNAMIC)
            read_section(file, (const ElfW(Dyn) *)(file->dlpi_addr + part->p_vaddr), imports);
    return 0;
}

Imports imports_read(const Lines *lines) {
    Imports imports = {0};
    VEC_EACH(name, &lines->imports) note_name(&imports, *name);
    if (!lines->imports.count) dl_iterate_phdr(read_file, &imports);
    return imports;
}
