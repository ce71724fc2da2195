/* The calls by which nvcc's generated code registers itself, and the fat binary that it hands over.
 * Neither is documented: this follows crt/host_runtime.h and what CUDA 12 and 13 produce. */
#include "cudart/process.h"
#include "cudart/runtime/kernel.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are nvcc's

enum { WRAPPER_MAGIC = 0x466243b1, IMAGE_PTX = 1 };

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes; /* of the images that follow */
} FatBinary;

typedef struct {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t bytes;
} Image;

typedef struct {
    uint32_t magic, version;
    const FatBinary *binary;
} Wrapper;

/* Compressed PTX has NULs in it, where plain PTX has them only after its end. */
static bool is_plain_text(const char *bytes, size_t size) {
    for (size_t i = strnlen(bytes, size); i < size; i++)
        if (bytes[i]) return false;
    return true;
}

/* The N of a -maxrregcount among the options for ptxas that an image's header holds, or 0. */
static unsigned long register_limit(const char *header, size_t size) {
    static const char option[] = "-maxrregcount";
    const char *found = memmem(header, size, option, strlen(option));
    return found ? strtoul(found + sizeof option, NULL, 10) : 0;
}

/* Whoever compiles the PTX from here on gets no options, so the limit goes into the head of each
 * kernel that has no bounds of its own. */
static AppProgram *add_with_register_limit(const char *ptx, unsigned long limit) {
    Text limited = {0};
    for (const char *head, *body; (head = strstr(ptx, ".entry ")); ptx = body) {
        body = head + strcspn(head, ";{");
        size_t length = (size_t)(body - head);
        text_append(&limited, ptx, (size_t)(body - ptx));
        if (*body == '{' && !memmem(head, length, ".maxn", 5) && !memmem(head, length, ".reqn", 5))
            text_format(&limited, ".maxnreg %lu\n", limit);
    }
    text_add(&limited, ptx);
    size_t length = limited.length;
    const char *kept = limited.failed ? NULL : arena_string(&APP->arena, limited.data, length);
    text_free(&limited);
    if (kept) return app_add_program(APP, kept, length);
    error_no_memory(&APP->error);
    return NULL;
}

/* What nvcc compiled by itself may have no PTX that can be read, which matters once it is used. */
static AppProgram *add_program(const Wrapper *wrapper) {
    if (wrapper->magic != WRAPPER_MAGIC) {
        error_set(&APP->error, ERROR_UNSUPPORTED, "this nvcc's output is of a new form");
        return NULL;
    }
    const char *at = (const char *)wrapper->binary + wrapper->binary->header_bytes;
    for (const char *end = at + wrapper->binary->bytes; at < end;) {
        Image image;
        memcpy(&image, at, sizeof image);
        unsigned long limit = register_limit(at, image.header_bytes);
        at += image.header_bytes;
        if (image.kind == IMAGE_PTX && is_plain_text(at, image.bytes))
            return limit ? add_with_register_limit(at, limit)
                         : app_add_program(APP, at, strnlen(at, image.bytes));
        at += image.bytes;
    }
    return app_add_program(APP, NULL, 0);
}

EXPORT AppProgram *__cudaRegisterFatBinary(const Wrapper *wrapper) {
    AppProgram *program = NULL;
    REGISTER((program = add_program(wrapper)));
    return program;
}

EXPORT void __cudaRegisterFatBinaryEnd(void) {}
EXPORT void __cudaUnregisterFatBinary(void) {}

EXPORT void __cudaRegisterFunction(AppProgram *program, const void *host, const char *name) {
    REGISTER(app_add_symbol(APP, program, SYMBOL_KERNEL, host, name));
}

EXPORT void __cudaRegisterVar(AppProgram *program, const void *host, const char *name) {
    REGISTER(app_add_symbol(APP, program, SYMBOL_VARIABLE, host, name));
}

EXPORT void __cudaRegisterManagedVar(AppProgram *program, void **host, const char *name) {
    REGISTER(app_add_symbol(APP, program, SYMBOL_MANAGED, host, name));
}

/* The program is about to use a __managed__ variable. */
EXPORT char __cudaInitModule(AppProgram *program) {
    return (char)(CALL(app_share_managed(APP, program)) == CODE_SUCCESS);
}

// NOLINTEND(bugprone-reserved-identifier)
