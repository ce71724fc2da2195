/* A library is sought where the loader would seek it, and then where it was at link time. */
#include "cudart/library/load.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

/* The loader knows a library that is loaded by its bare name, so the search is made once. */
static void *open_file(const Library *library, const char *file) {
    void *opened = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    for (const char *const *folder = library->folders; !opened && *folder; folder++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", *folder, file);
        opened = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return opened;
}

void *library_function(const LibraryCall *call, Error *error) {
    const Library *library = call->library;
    void *opened = open_file(library, library->file);
    void *function = opened ? dlsym(opened, call->symbol) : NULL;
    if (function) return function;
    if (opened)
        error_set(error, ERROR_UNSUPPORTED, "%s is not in the %s that is installed (%s).",
                  call->name, library->name, library->file);
    else
        error_set(error, ERROR_UNSUPPORTED,
                  "%s needs %s, and %s could not be loaded. Install it, or name its folder in "
                  "LD_LIBRARY_PATH.",
                  call->name, library->name, library->file);
    return NULL;
}
