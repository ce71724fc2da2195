/* Takes the place of the C library's allocator, to learn each block's size, and passes every call
 * on. `new` comes here too. An allocator that is loaded before the stand-in, as AddressSanitizer's
 * is, takes the place of both, and none of this runs. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <unistd.h>

#include "cudart/process.h"
#include "cudart/runtime/host_blocks.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static void *noted(void *block, size_t size) {
    if (block) host_blocks_add((uintptr_t)block, size);
    return block;
}

EXPORT void *malloc(size_t size) {
    return noted(__libc_malloc(size), size);
}

EXPORT void *calloc(size_t count, size_t size) {
    return noted(__libc_calloc(count, size), count * size);
}

EXPORT void free(void *block) {
    host_blocks_remove((uintptr_t)block);
    __libc_free(block);
}

/* A size of 0 frees the block. If any other cannot be had, the block stays. */
EXPORT void *realloc(void *block, size_t size) {
    HostBlock before = host_blocks_remove((uintptr_t)block);
    void *moved = __libc_realloc(block, size);
    if (!moved && size && before.start) host_blocks_add(before.start, before.size);
    return noted(moved, size);
}

EXPORT void *memalign(size_t alignment, size_t size) {
    return noted(__libc_memalign(alignment, size), size);
}

ALIAS(aligned_alloc, memalign);

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
    void *block = noted(__libc_memalign(alignment, size), size);
    if (block) *result = block;
    return block ? 0 : ENOMEM;
}

EXPORT void *valloc(size_t size) {
    return noted(__libc_memalign((size_t)getpagesize(), size), size);
}

/* A program that asks how much of a block it may use, may use that much. */
EXPORT size_t malloc_usable_size(void *block) {
    static size_t (*_Atomic usual)(void *);
    if (!usual) usual = (size_t(*)(void *))dlsym(RTLD_NEXT, "malloc_usable_size");
    size_t size = usual(block);
    if (host_blocks_remove((uintptr_t)block).start) noted(block, size);
    return size;
}

/* It gives whole pages. */
EXPORT void *pvalloc(size_t size) {
    size_t page = (size_t)getpagesize(), whole = size > PTRDIFF_MAX ? size : size + -size % page;
    return noted(__libc_memalign(page, whole), whole);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
