/* The things that pointers are derived from: arguments, variables, shared and local arrays. */
#include "base/numbers.h"
#include "rewrite/analysis.h"

enum { DYNAMIC_ALIGNMENT = 16, MAX_SHARED_BYTES = 1 << 24 };

static Root *new_root(Rewriter *rewriter, RootKind kind, const PtxVariable *variable) {
    Root *root = arena_alloc(&rewriter->result->arena, 1, sizeof *root);
    rewriter_need(rewriter, root);
    *root = (Root){.kind = kind, .variable = variable, .size = variable->size};
    return root;
}

uint32_t roots_id(Rewriter *rewriter, Root *root) {
    if (root->has_id) return root->id;
    root->has_id = true;
    root->id = (uint32_t)rewriter->result->objects.count;
    if (root->id >= CHECK_FIRST_OBJECT - CHECK_FROM_ARGUMENT)
        rewriter_refuse(rewriter, NULL, "kernels that use more than 65,000 variables");
    rewriter_need(rewriter, VEC_PUSH(&rewriter->result->objects, root));
    return root->id;
}

static Root **slot_of(Function *function, const PtxVariable *variable) {
    return (variable->function ? function->roots : function->rewriter->roots) + variable->index;
}

Root *roots_of_variable(Function *function, const PtxVariable *variable) {
    Root **slot = slot_of(function, variable);
    bool is_modules = variable->space == PTX_GLOBAL || variable->space == PTX_CONST;
    if (!*slot && is_modules)
        *slot = new_root(function->rewriter,
                         ptx_is_read_only(variable) ? ROOT_CONSTANT : ROOT_GLOBAL, variable);
    return *slot;
}

Root *roots_of_argument(Rewriter *rewriter, const PtxVariable *parameter, int64_t offset) {
    if (offset < 0 || (uint64_t)offset + 8 > parameter->size) return NULL;
    uint64_t at = parameter->offset + (uint64_t)offset;
    if (at % 8) return NULL;
    Root **slot = &rewriter->arguments[at / 8];
    if (!*slot) *slot = new_root(rewriter, ROOT_ARGUMENT, parameter);
    (*slot)->offset = at;
    return *slot;
}

void roots_number_as(Function *kernel, const CheckedPtx *general) {
    Rewriter *rewriter = kernel->rewriter;
    for (size_t id = general->shared_count; id < general->objects.count; id++) {
        const Root *theirs = general->objects.items[id];
        roots_id(rewriter, theirs->kind == ROOT_ARGUMENT
                               ? rewriter->arguments[theirs->offset / 8]
                               : roots_of_variable(kernel, theirs->variable));
    }
}

static void note_variable(Function *function, Step *step, const PtxOperand *operand) {
    if (operand->kind != PTX_VARIABLE) return;
    const PtxVariable *variable = operand->variable;
    bool is_modules = variable->space == PTX_GLOBAL || variable->space == PTX_CONST;
    bool is_on_stack = variable->space == PTX_LOCAL || variable->space == PTX_PARAM;
    if (ptx_type_is_opaque(variable->type) || (is_on_stack && !variable->function) ||
        (is_modules && (variable->function || variable->linkage == PTX_EXTERN)))
        rewriter_refuse(
            function->rewriter, step->statement,
            rewriter_format(function->rewriter, "variables such as '%.100s'", variable->name));
    bool is_named_parameter =
        variable->space == PTX_PARAM &&
        (step->statement->opcode == PTX_OP_CALL || (step->access && step->role != ROLE_ACCESS));
    Root **slot = slot_of(function, variable);
    if (*slot || is_modules || is_named_parameter) return;
    *slot = new_root(function->rewriter, is_on_stack ? ROOT_EXTENT : ROOT_SHARED, variable);
}

CheckSpace roots_extent_space(const Root *root) {
    bool is_argument = root->variable->function->is_kernel && steps_is_in_signature(root->variable);
    return is_argument ? CHECK_CONSTANT : CHECK_LOCAL;
}

bool roots_is_tracked(const Root *root) {
    return root->kind != ROOT_CONSTANT && root->kind != ROOT_EXTENT;
}

bool roots_is_allocated(const Root *root) {
    return root->kind != ROOT_SHARED && root->kind != ROOT_EXTENT;
}

bool roots_may_unwrite(const Rewriter *rewriter, const Root *root) {
    return rewriter->result->has_taints && (root->takes_taint || rewriter->result->scatters_taint);
}

/* The compiler keeps all of a function's arrays in one variable, and takes the address of each as
 * "add.u64 %rd, %SP, offset". Arithmetic on that address is signed, and never names %SP. */
static bool takes_frame_slot(const Step *step, uint64_t *offset) {
    const PtxStatement *statement = step->statement;
    if (statement->opcode != PTX_OP_ADD || !ptx_has_modifier(statement, "u64") ||
        statement->operands.count != 3)
        return false;
    const PtxOperand *operands = statement->operands.items;
    *offset = (uint64_t)operands[2].value;
    return steps_is_frame_pointer(&operands[1]) && operands[2].kind == PTX_INTEGER;
}

static int by_offset(const void *a, const void *b) {
    uint64_t first = ((const Root *)a)->offset, second = ((const Root *)b)->offset;
    return (first > second) - (first < second);
}

Root *roots_of_frame_slot(const Function *function, const Step *step) {
    Root key;
    if (!function->frame.count || !takes_frame_slot(step, &key.offset)) return NULL;
    return bsearch(&key, function->frame.items, function->frame.count, sizeof key, by_offset);
}

/* Each array reaches to the start of the next. */
static void divide_frame(Function *function, const Root *depot) {
    size_t count = 0, kept = 0;
    uint64_t offset;
    VEC_EACH(step, &function->steps) count += takes_frame_slot(step, &offset);
    Root *slots = rewriter_new(function->rewriter, count, sizeof *slots);
    count = 0;
    VEC_EACH(step, &function->steps)
        if (takes_frame_slot(step, &offset) && offset < depot->size)
            slots[count++] = (Root){ROOT_EXTENT, depot->variable, .offset = offset};
    qsort(slots, count, sizeof *slots, by_offset);
    for (size_t i = 0; i < count; i++)
        if (!kept || slots[kept - 1].offset != slots[i].offset) slots[kept++] = slots[i];
    for (size_t i = 0; i < kept; i++)
        slots[i].size = (i + 1 < kept ? slots[i + 1].offset : depot->size) - slots[i].offset;
    function->frame.items = slots;
    function->frame.count = kept == 1 && !slots->offset ? 0 : kept;
}

static void add_extent(Function *function, Root *root) {
    root->has_id = true;
    root->id = (uint32_t)function->extents.count;
    function->extents.items[function->extents.count++] = root;
}

void roots_find_extents(Function *function) {
    CheckedPtx *result = function->rewriter->result;
    size_t variables = function->ptx->variables.count;
    uint64_t bytes = 0;
    VEC_EACH(step, &function->steps)
        if (step->role != ROLE_NONE) steps_visit_inputs(function, step, note_variable);
    for (Root **root = function->roots; root < function->roots + variables; root++)
        if (*root && steps_is_frame((*root)->variable) && (*root)->kind == ROOT_EXTENT &&
            !function->frame.items)
            divide_frame(function, *root);
    function->extents.items =
        rewriter_new(function->rewriter, variables + function->frame.count, sizeof(Root *));
    for (Root **root = function->roots; root < function->roots + variables; root++) {
        if (!*root || (*root)->kind != ROOT_EXTENT) continue;
        add_extent(function, *root);
        bytes += (*root)->size;
    }
    VEC_EACH(slot, &function->frame) add_extent(function, slot);
    bytes += function->extents.count * sizeof(CheckExtent);
    if (bytes > result->largest_frame) result->largest_frame = bytes;
}

typedef struct {
    Rewriter *rewriter;
    uint64_t end, dynamic_alignment;
    Root *dynamic;
} SharedLayout;

static void place_shared(SharedLayout *layout, Root **roots, size_t count) {
    Rewriter *rewriter = layout->rewriter;
    for (Root **root = roots; root < roots + count; root++) {
        if (!*root || (*root)->kind != ROOT_SHARED) continue;
        uint32_t alignment = (*root)->variable->alignment;
        if (alignment > rewriter->shared_alignment) rewriter->shared_alignment = alignment;
        if ((*root)->variable->linkage == PTX_EXTERN || !(*root)->size) {
            if (alignment > layout->dynamic_alignment) layout->dynamic_alignment = alignment;
            *root = layout->dynamic = layout->dynamic ? layout->dynamic : *root;
            continue;
        }
        (*root)->offset = round_up(layout->end, alignment);
        layout->end = (*root)->offset + (*root)->size;
        if (layout->end > MAX_SHARED_BYTES)
            rewriter_refuse(rewriter, NULL, "so much shared memory");
        roots_id(rewriter, *root);
    }
}

/* All shared arrays move into one dynamic array, in the order of their declarations. */
void roots_place_shared(Rewriter *rewriter) {
    const PtxModule *module = rewriter->request->module;
    SharedLayout layout = {rewriter, .dynamic_alignment = DYNAMIC_ALIGNMENT};
    rewriter->shared_alignment = DYNAMIC_ALIGNMENT;
    place_shared(&layout, rewriter->roots, module->variables.count);
    VEC_EACH(ptx, &module->functions)
        if (rewriter->functions[(*ptx)->index])
            place_shared(&layout, rewriter->functions[(*ptx)->index]->roots,
                         (*ptx)->variables.count);
    if (layout.dynamic) {
        layout.end = layout.dynamic->offset = round_up(layout.end, layout.dynamic_alignment);
        layout.dynamic->size = 0;
        roots_id(rewriter, layout.dynamic);
    }
    rewriter->result->static_shared_bytes = (uint32_t)layout.end;
    rewriter->result->shared_count = (uint32_t)rewriter->result->objects.count;
}
