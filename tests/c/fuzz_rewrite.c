/* A libFuzzer target for the checker's rewrite: whatever parses is rewritten, or refused by name.
 * What is rewritten is also surveyed, and rewritten again as a lean twin. fuzz.sh runs it. */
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

/* Any proofs will do for the rewrite, so they are made up from the survey's answers. */
static void rewrite_lean(CheckRequest request, CheckedPtx *general, size_t choices) {
    size_t count = general->questions.count, bytes = request.kernel->parameter_bytes;
    ReachPlan *plan = reach_plan(&general->arena, request.kernel, general->questions.items, count);
    uint8_t *arguments = arena_alloc(&general->arena, bytes + 1, 1);
    uint8_t *proofs = arena_alloc(&general->arena, count + 1, 1);
    if (!plan || !arguments || !proofs) return;
    for (size_t at = 0; at < bytes; at += 4) arguments[at] = (uint8_t)(choices * at);
    LaunchShape shape = {{1 + choices % 999, 3, 1}, .block = {1 + choices % 256, 2, 1}};
    uint64_t work;
    const Reach *answers = reach_survey(plan, shape, arguments, &work);
    for (size_t i = 0; answers && i < count; i++) proofs[i] = (uint8_t)(answers[i].high | choices);
    request.proofs = proofs;
    request.general = general;
    CheckedPtx lean = {0};
    Error error = {0};
    if (!check_rewrite(&request, &lean, &error)) abort();
    check_free(&lean);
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
    if (check_rewrite(&request, &result, &error))
        rewrite_lean(request, &result, choices);
    else if (error.kind != ERROR_UNSUPPORTED)
        abort();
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
