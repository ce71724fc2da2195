/* The rewrite of a whole kernel: which functions go into its twin, and in what order. */
#include "base/cuda_limits.h"
#include "rewrite/emission.h"

/* Older GPUs take 4,096 bytes of arguments, so the bounds among them stop there. */
enum { CLASSIC_ARGUMENT_BYTES = 4096 };

#define EACH_FUNCTION(function, rewriter)                                                          \
    for (Function **slot = (rewriter)->functions, *function;                                       \
         slot && slot < (rewriter)->functions + (rewriter)->request->module->functions.count;      \
         slot++)                                                                                   \
        if ((function = *slot))

static void gather_functions(Rewriter *rewriter) {
    const PtxModule *module = rewriter->request->module;
    bool *reached = rewriter_new(rewriter, module->functions.count, sizeof *reached);
    rewriter_need(rewriter, ptx_mark_reachable(module, rewriter->request->kernel, reached));
    rewriter->functions = rewriter_new(rewriter, module->functions.count, sizeof(Function *));
    VEC_EACH(item, &module->functions) {
        const PtxFunction *ptx = *item;
        if (!reached[ptx->index] || !ptx->is_defined) continue;
        if (ptx->is_kernel && ptx != rewriter->request->kernel) continue;
        Function *function = rewriter_new(rewriter, 1, sizeof *function);
        *function = (Function){.rewriter = rewriter, .ptx = ptx, .interface = &rewriter->indirect};
        if (!ptx->address_taken) function->interface = rewriter_new(rewriter, 1, sizeof(Interface));
        rewriter->functions[ptx->index] = function;
    }
}

/* Takes away functions that nothing left calls. Whatever remains is in or under a cycle. */
static bool has_recursion(Rewriter *rewriter) {
    Link *free_of_callers = NULL;
    EACH_FUNCTION(function, rewriter)
        EACH_LINK(callee, function->callees) ((Function *)callee->item)->callers++;
    EACH_FUNCTION(function, rewriter)
        if (!function->callers) rewriter_link(rewriter, &free_of_callers, function);
    while (free_of_callers) {
        const Function *function = free_of_callers->item;
        free_of_callers = free_of_callers->next;
        EACH_LINK(callee, function->callees)
            if (!--((Function *)callee->item)->callers)
                rewriter_link(rewriter, &free_of_callers, callee->item);
    }
    EACH_FUNCTION(function, rewriter)
        if (function->callers) return true;
    return false;
}

static void lay_out_arguments(Rewriter *rewriter) {
    size_t bytes = rewriter->request->kernel->parameter_bytes, offset = (bytes + 7) / 8 * 8;
    size_t end = offset + sizeof(CheckHeader);
    if (end > CUDA_MAX_ARGUMENT_BYTES)
        rewriter_refuse(rewriter, NULL, "arguments that leave no room for its own 40 bytes");
    size_t room = end < CLASSIC_ARGUMENT_BYTES ? CLASSIC_ARGUMENT_BYTES - end : 0;
    room /= sizeof(CheckBounds);
    rewriter->bounds_room = room < CHECK_MAX_BOUNDS ? (uint32_t)room : CHECK_MAX_BOUNDS;
    rewriter->result->header_offset = (uint32_t)offset;
    rewriter->arguments = rewriter_new(rewriter, offset / 8, sizeof(Root *));
}

/* Repeats a pass until no function has news for another. Callees mostly stand before their callers
 * and each round turns back, so few rounds are needed. */
static void settle(Rewriter *rewriter, bool (*pass)(Function *function)) {
    size_t count = rewriter->request->module->functions.count;
    for (bool again = true, backward = false; again; backward = !backward) {
        again = false;
        for (size_t i = 0; i < count; i++) {
            Function *function = rewriter->functions[backward ? count - 1 - i : i];
            if (function) again |= pass(function);
        }
    }
}

/* A lean twin that can load no unwritten bytes to carry along needs no taints. */
static void use_proofs(Rewriter *rewriter) {
    const CheckRequest *request = rewriter->request;
    Function *kernel = rewriter->functions[request->kernel->index];
    proofs_ask(kernel);
    if (!request->general) return;
    roots_number_as(kernel, request->general);
    EACH_FUNCTION(function, rewriter)
        if (taints_can_start(function)) return;
    rewriter->result->has_taints = false;
    EACH_FUNCTION(function, rewriter) function->planes.is_tainted = false;
}

static void analyse(Rewriter *rewriter) {
    EACH_FUNCTION(function, rewriter) {
        steps_read(function);
        calls_link(function);
        roots_find_extents(function);
        planes_find_frame(function);
    }
    roots_place_shared(rewriter);
    proofs_take(rewriter->functions[rewriter->request->kernel->index]);
    settle(rewriter, shared_addresses_spread);
    EACH_FUNCTION(function, rewriter) {
        flows_read(function);
        origins_solve(function);
        direction_read(function);
        neighbours_read(function);
        subwords_find(function);
    }
    settle(rewriter, origins_follow);
    settle(rewriter, used_bytes_find_results);
    settle(rewriter, meetings_find_company);
    rewriter->result->has_unbounded_stack |= has_recursion(rewriter);
    EACH_FUNCTION(function, rewriter) {
        subwords_find_passed(function);
        used_bytes_read(function);
        taints_find_loads(function);
    }
    settle(rewriter, taints_spread);
    EACH_FUNCTION(function, rewriter) local_sizes_read(function);
    use_proofs(rewriter);
    EACH_FUNCTION(function, rewriter) taints_find_copies(function);
    EACH_FUNCTION(function, rewriter) {
        taints_plan(function);
        planes_lay_out(function);
        segments_plan(function);
        fusion_plan(function);
        meetings_plan(function);
    }
}

static PtxSpan target_directive(const PtxModule *module) {
    VEC_EACH(item, &module->items)
        if (item->directive && !strcmp(item->directive, "target")) return item->span;
    return (PtxSpan){"", 0, 0};
}

/* Without "debug", which would need the sections that describe the plain code. */
static void write_directives(const Rewriter *rewriter, Text *text) {
    const PtxModule *module = rewriter->request->module, *runtime = rewriter->request->runtime;
    int version = module->version > runtime->version ? module->version : runtime->version;
    PtxSpan target = target_directive(module);
    const char *comma = memchr(target.start, ',', target.length);
    text_format(text, ".version %d.%d\n", version / 10, version % 10);
    text_append(text, target.start, comma ? (size_t)(comma - target.start) : target.length);
    text_format(text, "\n.address_size 64\n.extern .shared .align %u .b8 __pycumem_shared[];\n",
                rewriter->shared_alignment);
    VEC_EACH(item, &module->items) {
        if (!item->directive || strcmp(item->directive, "file") != 0) continue;
        text_append(text, item->span.start, item->span.length);
        text_add(text, "\n");
    }
}

/* The runtime's functions become private, so that ptxas may fit them to their callers. */
static void write_runtime(Rewriter *rewriter, Text *text) {
    const PtxModule *runtime = rewriter->request->runtime;
    bool *wanted = rewriter_new(rewriter, runtime->functions.count, sizeof *wanted);
    VEC_EACH(function, &runtime->functions)
        if (rewriter->runtime_needed[(*function)->index])
            rewriter_need(rewriter, ptx_mark_reachable(runtime, *function, wanted));
    VEC_EACH(item, &runtime->items) {
        if (!item->function || !wanted[item->function->index]) continue;
        const char *start = item->span.start, *end = start + item->span.length;
        if (item->function->is_defined) start = strstr(start, ".func");
        text_append(text, start, (size_t)(end - start));
        text_add(text, "\n");
    }
}

/* The kernel comes first, so that its objects get the ids whose bounds are among the arguments. */
static void write_module(Rewriter *rewriter, Text *functions) {
    Text *text = &rewriter->result->ptx;
    Function *kernel = rewriter->functions[rewriter->request->kernel->index];
    body_write(kernel);
    frame_write(kernel, functions);
    EACH_FUNCTION(function, rewriter) {
        if (function == kernel) continue;
        body_write(function);
        frame_write(function, functions);
    }
    write_directives(rewriter, text);
    write_runtime(rewriter, text);
    EACH_FUNCTION(function, rewriter)
        if (function != kernel) frame_write_prototype(function, text);
    text_add(text, text_string(functions));
    rewriter_need(rewriter, !functions->failed && !text->failed);
}

static bool run(Rewriter *rewriter, Text *functions) {
    if (setjmp(rewriter->escape)) return false;
    const CheckRequest *request = rewriter->request;
    rewriter->roots = rewriter_new(rewriter, request->module->variables.count, sizeof(Root *));
    rewriter->runtime_needed = rewriter_new(rewriter, request->runtime->functions.count, 1);
    rewriter_need(rewriter, VEC_PUSH(&rewriter->result->places, (CheckPlace){0}));
    rewriter->is_debug = request->module->is_debug;
    lay_out_arguments(rewriter);
    gather_functions(rewriter);
    analyse(rewriter);
    write_module(rewriter, functions);
    return true;
}

bool check_rewrite(const CheckRequest *request, CheckedPtx *result, Error *error) {
    Rewriter rewriter = {.request = request, .result = result, .error = error};
    Text functions = {0};
    bool rewritten = run(&rewriter, &functions);
    EACH_FUNCTION(function, &rewriter) frame_free(function);
    text_free(&functions);
    map_free(&rewriter.places);
    arena_free(&rewriter.arena);
    return rewritten;
}

void check_free(CheckedPtx *result) {
    text_free(&result->ptx);
    arena_free(&result->arena);
    VEC_FREE(&result->objects);
    VEC_FREE(&result->places);
    VEC_FREE(&result->sites);
    VEC_FREE(&result->questions);
    VEC_FREE(&result->asked);
}

/* The table has a slot for every function, by index. */
void check_add_function_table(const PtxModule *module, Text *text) {
    bool any = false;
    VEC_EACH(function, &module->functions)
        any |= (*function)->address_taken && !(*function)->is_kernel;
    if (!any) return;
    text_format(text, "\n.visible .global .align 8 .u64 " CHECK_FUNCTION_TABLE "[%zu] = {",
                module->functions.count);
    VEC_EACH(function, &module->functions) {
        bool is_listed = (*function)->address_taken && !(*function)->is_kernel;
        text_format(text, "%s%s", (*function)->index ? ", " : "",
                    is_listed ? (*function)->name : "0");
    }
    text_add(text, "};\n");
}
