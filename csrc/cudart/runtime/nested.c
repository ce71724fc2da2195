/* The runtime's functions get bodies that return 0, and the first thread to come to a call of one
 * stores a Mark in a variable of the module's. */
#include "cudart/runtime/nested.h"

#include <inttypes.h>

#include "core/memory.h"
#include "cudart/runtime/refusal.h"

#define RUNTIME_PREFIX "__cudaCDP2"
#define MARK_VARIABLE "pycumem_nested_call"

typedef union {
    struct {
        uint64_t callee : 24;          /* its index, plus 1 */
        uint64_t file : 16, line : 24; /* of the user's call; 0 if the user has written none */
    };
    uint64_t word;
} Mark;

/* A copy of a module's text is made from start to end, with changes on the way. */
typedef struct {
    Text text;
    const char *copied; /* up to here */
} Editor;

static void cut(Editor *editor, const char *start, size_t length) {
    text_append(&editor->text, editor->copied, (size_t)(start - editor->copied));
    editor->copied = start + length;
}

static bool is_of_runtime(const PtxFunction *function) {
    return !strncmp(function->name, RUNTIME_PREFIX, strlen(RUNTIME_PREFIX));
}

static const PtxOperand *named_function(const PtxStatement *statement) {
    VEC_EACH(operand, &statement->operands) {
        if (operand->kind == PTX_FUNCTION) return operand;
    }
    return NULL;
}

/* The runtime's function that a statement calls. Unoptimised, there is a header's between them. */
static const PtxFunction *runtime_callee(const PtxStatement *statement) {
    const PtxOperand *named = named_function(statement);
    if (!named || statement->opcode != PTX_OP_CALL) return NULL;
    if (is_of_runtime(named->function)) return named->function;
    if (!strstr(named->function->name, "cuda")) return NULL;
    VEC_EACH(inner, &named->function->body) {
        const PtxOperand *next = named_function(inner);
        if (next && is_of_runtime(next->function) && !ptx_user_location(inner->location))
            return next->function;
    }
    return NULL;
}

static void add_mark(Text *text, const PtxFunction *callee, const PtxLocation *location) {
    Mark mark = {.word = 0};
    mark.callee = callee->index + 1;
    mark.file = location ? location->file_index : 0;
    mark.line = location ? location->line : 0;
    text_format(text,
                "{ .reg .b64 earlier; atom.global.cas.b64 earlier, [" MARK_VARIABLE "], 0, %" PRIu64
                "; } ",
                mark.word);
}

/* The prototype is `.extern .func (result) name (parameters);`. */
static void define(Editor *editor, const PtxItem *prototype) {
    const char *start = prototype->span.start + strlen(".extern");
    cut(editor, prototype->span.start, prototype->span.length);
    text_append(&editor->text, start, (size_t)(editor->copied - strlen(";") - start));
    text_add(&editor->text, "{ ");
    add_mark(&editor->text, prototype->function, NULL);
    VEC_EACH(result, &prototype->function->results) {
        text_format(&editor->text, "st.param.%s [%s], 0; ", ptx_type_name((*result)->type),
                    (*result)->name);
    }
    text_add(&editor->text, "ret; }");
}

/* A kernel's address is of use only for a launch. */
static void disarm_body(Editor *editor, const PtxFunction *function) {
    VEC_EACH(statement, &function->body) {
        const PtxLocation *location = ptx_user_location(statement->location);
        const PtxFunction *callee = runtime_callee(statement);
        const PtxOperand *named = named_function(statement);
        if (callee && location && !statement->guard) {
            cut(editor, statement->span.start, 0);
            add_mark(&editor->text, callee, location);
        } else if (named && named->function->is_kernel) {
            cut(editor, named->span.start, named->span.length);
            text_add(&editor->text, "0");
        }
    }
}

static void disarm_item(Editor *editor, const PtxItem *item) {
    const PtxFunction *function = item->function;
    if (item->directive && !strcmp(item->directive, "address_size")) {
        cut(editor, item->span.start + item->span.length, 0);
        text_add(&editor->text, "\n.visible .global .align 8 .b64 " MARK_VARIABLE ";");
    } else if (function && !function->is_defined && is_of_runtime(function)) {
        define(editor, item);
    } else if (function && function->is_defined && function->header.start == item->span.start) {
        disarm_body(editor, function);
    }
}

bool nested_disarm(Text *ptx, Error *error) {
    if (!strstr(text_string(ptx), RUNTIME_PREFIX)) return true;
    PtxModule *module = ptx_parse(text_string(ptx), error);
    if (!module) return false;
    Editor editor = {.copied = module->text};
    VEC_EACH(item, &module->items) disarm_item(&editor, item);
    text_add(&editor.text, editor.copied);
    ptx_free(module);
    text_free(ptx);
    *ptx = editor.text;
    return text_check(ptx, error);
}

static Site site_of(const PtxModule *module, Mark mark) {
    VEC_EACH(function, &module->functions) {
        VEC_EACH(statement, &(*function)->body) {
            const PtxLocation *location = ptx_user_location(statement->location);
            if (location && location->file_index == mark.file && location->line == mark.line)
                return (Site){location->file, location->line};
        }
    }
    return (Site){0};
}

/* A launch that is left out cannot mislead its parent. Any other call's missing result can, so
 * what was found in that kernel is dropped. */
static bool refuse(App *app, const Kernel *kernel, Mark mark) {
    const PtxModule *module = kernel->module->program->ptx;
    const char *call = module->functions.items[mark.callee - 1]->name + strlen(RUNTIME_PREFIX);
    if (strstr(call, "ParameterBuffer") || strstr(call, "LaunchDevice")) {
        error_set(&app->error, ERROR_UNSUPPORTED,
                  "pycumem does not support launches from a kernel, and %s has come to one.",
                  kernel->name);
    } else {
        text_truncate(&app->device->findings.json, 0);
        error_set(&app->error, ERROR_UNSUPPORTED,
                  "pycumem does not support calls of the runtime from a kernel: %s calls cuda%.*s.",
                  kernel->name, (int)strcspn(call, "_"), call);
    }
    Site site = site_of(module, mark);
    return app_refuse_at(app, site.file ? site : app->site);
}

bool nested_check(App *app, const Kernel *kernel) {
    const Program *program = kernel->module->program;
    const PtxVariable *marked = ptx_variable(program->ptx, MARK_VARIABLE);
    Mark mark = {.word = 0};
    for (size_t i = 0; marked && i < program->variables.count; i++) {
        Allocation *variable = kernel->module->variables[i];
        if (program->variables.items[i].ptx == marked &&
            !memory_peek(app->device, &mark.word, allocation_span(variable), &app->error))
            return false;
    }
    return !mark.word || refuse(app, kernel, mark);
}
