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

/* What nvcc compiled by itself may have no PTX that can be read. That matters only if it is used. */
static AppProgram *add_program(const Wrapper *wrapper) {
    if (wrapper->magic != WRAPPER_MAGIC) {
        error_set(&APP->error, ERROR_UNSUPPORTED, "this nvcc's output is of a new form");
        return NULL;
    }
    const char *at = (const char *)wrapper->binary + wrapper->binary->header_bytes;
    for (const char *end = at + wrapper->binary->bytes; at < end;) {
        Image image;
        memcpy(&image, at, sizeof image);
        at += image.header_bytes;
        if (image.kind == IMAGE_PTX && is_plain_text(at, image.bytes))
            return app_add_program(APP, at, strnlen(at, image.bytes));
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
