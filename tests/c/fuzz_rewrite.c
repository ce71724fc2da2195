/* A libFuzzer target for the checker's rewrite: whatever parses is rewritten, or refused by name.
 * fuzz.sh runs it. */
#include "rewrite/rewrite.h"

/* The rewrite only copies the runtime's functions, so their names will do. fuzz.sh lists them. */
#ifndef RUNTIME_FUNCTIONS
#define RUNTIME_FUNCTIONS ""
#endif
static const char runtime_text[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n" RUNTIME_FUNCTIONS;

/* Any line may say that its local array is a word short of its room. */
static size_t size_local(const void *source, CheckPlace place, size_t room, size_t *mentions) {
    (void)source;
    *mentions = place.line % 3;
    return room > 4 ? room - 4 : 0;
}

static void rewrite(const PtxModule *module, const PtxFunction *kernel, size_t choices) {
    static PtxModule *runtime;
    Error error = {0};
    if (!runtime && !(runtime = ptx_parse(runtime_text, &error))) abort();
    CheckParameter *parameters = calloc(kernel->parameters.count + 1, sizeof *parameters);
    for (size_t i = 0; parameters && i < kernel->parameters.count; i++)
        parameters[i] = (CheckParameter)((choices + i / 4) % (CHECK_NUMBER + 1));
    CheckRequest request = {
        module, runtime, kernel, parameters, 32, choices & 1, .size_local = size_local};
    request.knows_textures = true;
    CheckedPtx result = {0};
    if (!check_rewrite(&request, &result, &error) && error.kind != ERROR_UNSUPPORTED) abort();
    check_free(&result);
    free(parameters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    Error error;
    PtxModule *module = text ? ptx_parse(text, &error) : NULL;
    free(text);
    if (!module) return -1;
    Text table = {0};
    check_add_function_table(module, &table);
    text_free(&table);
    VEC_EACH(function, &module->functions)
        if ((*function)->is_kernel && (*function)->is_defined) rewrite(module, *function, size);
    ptx_free(module);
    return 0;
}
