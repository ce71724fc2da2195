/* The thread's list of extents: its local arrays, and the parameters whose address is taken. Each
 * function adds its own on entry and takes them off on leaving, so that the runtime can find one by
 * its address, and can tell a pointer to one that is gone. */
#include "rewrite/emission.h"

enum { EXTENTS = offsetof(CheckThread, extents) };

bool stack_changes_extents(const Function *function) {
    return function->allocates || (function->lists_extents && function->extents.count);
}

void stack_list_extent(Function *function, const char *record, const char *begin, const char *size,
                       uint32_t kind) {
    const char *thread = values_thread(function);
    const char *next = emit_value(function, 64, "ld.u", "[%s+%d]", thread, EXTENTS);
    emit(function, "st.u64 [%s+%zu], %s", record, offsetof(CheckExtent, next), next);
    emit(function, "st.u64 [%s+%zu], %s", record, offsetof(CheckExtent, begin), begin);
    emit(function, "st.u32 [%s+%zu], %s", record, offsetof(CheckExtent, size), size);
    emit(function, "st.u32 [%s+%zu], %u", record, offsetof(CheckExtent, size) + sizeof(uint32_t),
         kind);
    emit(function, "st.u64 [%s+%d], %s", thread, EXTENTS, record);
}

static const char *extent_record(Function *function, const Root *root) {
    return emit_plus(function, 64, emit_local_address(function, "$_extents"),
                     root->id * (int64_t)sizeof(CheckExtent));
}

const char *stack_origin(Function *function, const Root *root) {
    return emit_value(function, 64, "or.b", "%s, 0x%" PRIx64, extent_record(function, root),
                      CHECK_TAGGED(CHECK_TAG_EXTENT, 0));
}

static uint32_t kind_of(const Function *function, const Root *root) {
    CheckExtent extent = {.space = roots_extent_space(root)};
    if (root->variable == function->planes.frame) {
        extent.origins = function->planes.origins / 8;
        extent.taints = function->planes.taints / 8;
    }
    uint32_t kind;
    memcpy(&kind, (char *)(&extent + 1) - sizeof kind, sizeof kind);
    return kind;
}

/* The arrays within a frame are listed after the frame itself, and so are found before it. */
void stack_enter(Function *function) {
    if (!stack_changes_extents(function)) return;
    function->output->kept.outer_extents =
        emit_value(function, 64, "ld.u", "[%s+%d]", values_thread(function), EXTENTS);
    if (!function->extents.count) return;
    text_format(&function->output->declarations, ".local .align 8 .b8 $_extents[%zu];\n",
                function->extents.count * sizeof(CheckExtent));
    VEC_EACH(root, &function->extents)
        stack_list_extent(function, extent_record(function, *root),
                          values_address(function, *root, PTX_GENERIC, 64),
                          emit_name(function, "%u", (uint32_t)(*root)->size),
                          kind_of(function, *root));
}

void stack_leave(Function *function) {
    if (stack_changes_extents(function))
        emit(function, "st.u64 [%s+%d], %s", values_thread(function), EXTENTS,
             function->output->kept.outer_extents);
}
