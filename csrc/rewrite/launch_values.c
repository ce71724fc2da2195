/* What checked code knows of its launch. A kernel finds it among its arguments, and a function by
 * way of its thread. What cannot change is fetched once, in the prologue. */
#include "rewrite/emission.h"

/* A kernel works it out where it is needed, so that it takes no register on the fast path. */
const char *values_thread(Function *function) {
    const char **thread = &function->output->kept.thread;
    if (!function->ptx->is_kernel) {
        EMIT_ONCE(function, thread, emit_value(function, 64, "ld.param.u", "[$_thread]"));
        return *thread;
    }
    if (!*thread)
        text_format(&function->output->declarations, ".local .align 16 .b8 $_thread[%zu];\n",
                    function->rewriter->result->has_taints ? sizeof(CheckThread)
                                                           : offsetof(CheckThread, struct_before));
    *thread = "$_thread";
    return emit_local_address(function, *thread);
}

const char *values_lane(Function *function) {
    EMIT_ONCE(function, &function->output->kept.lane,
              emit_value(function, 32, "mov.u", "%%laneid"));
    return function->output->kept.lane;
}

const char *values_active_lanes(Function *function) {
    const char *active = emit_temporary(function, 32);
    emit(function, "activemask.b32 %s", active);
    return active;
}

const char *values_place(Function *function, const Step *step) {
    if (function->ptx->is_kernel || (step && step->place))
        return emit_name(function, "%u", step ? step->place : 0);
    return emit_value(function, 32, "ld.param.u", "[$_place]");
}

const char *values_passed_origin(Function *function, uint32_t word) {
    return emit_value(function, 64, "ld.u", "[%s+%zu]", values_thread(function),
                      offsetof(CheckThread, passed) + word * sizeof(uint64_t));
}

const char *values_parameter_origin(Function *function, uint32_t word) {
    const char **origin = &function->output->kept.incoming[word];
    EMIT_ONCE(function, origin, values_passed_origin(function, word));
    return *origin;
}

/* A word of something that no kernel changes. */
static const char *load_fixed(Function *function, const char *record, size_t offset,
                              uint32_t bits) {
    return emit_value(function, bits, "ld.global.nc.u", "[%s+%zu]", record, offset);
}

const char *values_launch(Function *function, size_t offset, uint32_t bits) {
    return load_fixed(function, VALUES_HEADER(function, launch), offset, bits);
}

/* The CheckLaunch starts with a copy of the header, and the CheckThread with its address. */
static const char *read_header(Function *function, size_t offset, uint32_t bits) {
    if (offset == offsetof(CheckHeader, launch))
        return emit_value(function, bits, "ld.u", "[%s]", values_thread(function));
    return values_launch(function, offset, bits);
}

const char *values_header(Function *function, size_t offset, uint32_t bits) {
    if (function->ptx->is_kernel)
        return emit_value(function, bits, "ld.param.u", "[$_extra+%zu]", offset);
    const char **kept = &function->output->kept.header[offset / 4];
    EMIT_ONCE(function, kept, read_header(function, offset, bits));
    return *kept;
}

int values_bounds_number(Function *function, Root *root) {
    Rewriter *rewriter = function->rewriter;
    uint32_t number = roots_id(rewriter, root) - rewriter->result->shared_count;
    if (!function->ptx->is_kernel || number >= rewriter->bounds_room) return -1;
    if (number >= rewriter->result->bounds_count) rewriter->result->bounds_count = number + 1;
    return (int)number;
}

const char *values_object(Function *function, Root *root) {
    size_t offset = sizeof(CheckLaunch) + roots_id(function->rewriter, root) * sizeof(CheckObject);
    return emit_plus(function, 64, VALUES_HEADER(function, launch), (int64_t)offset);
}

const char *values_bounds(Function *function, Root *root, size_t offset) {
    int number = values_bounds_number(function, root);
    if (number >= 0)
        return values_header(
            function, sizeof(CheckHeader) + (size_t)number * sizeof(CheckBounds) + offset, 64);
    return emit_value(function, 64, "ld.global.u", "[%s+%zu]", values_object(function, root),
                      offset);
}

const char *values_bounds_of(Function *function, const char *origin) {
    const char *closed =
        emit_plus(function, 64, VALUES_HEADER(function, launch), offsetof(CheckLaunch, closed));
    const char *is_object =
        emit_value(function, 1, "setp.ge.s64", "%s, %d", origin, CHECK_FIRST_OBJECT);
    return emit_value(function, 64, "selp.b", "%s, %s, %s", origin, closed, is_object);
}

_Static_assert(sizeof(CheckLaunch) % 16 == 0 && sizeof(CheckObject) % 16 == 0 &&
                   offsetof(CheckLaunch, closed) % 16 == 0,
               "both ends are loaded at once");

void values_load_ends(Function *function, const char *bounds, const char **begin,
                      const char **end) {
    *begin = emit_temporary(function, 64);
    *end = emit_temporary(function, 64);
    emit(function, "ld.global.v2.u64 {%s, %s}, [%s]", *begin, *end, bounds);
}

const char *values_shared(Function *function, PtxSpace space, uint32_t bits) {
    const char **kept = &function->output->kept.shared[space == PTX_SHARED][bits == 64];
    EMIT_ONCE(function, kept,
              space == PTX_SHARED ? emit_value(function, bits, "mov.u", "__pycumem_shared")
                                  : emit_value(function, 64, "cvta.shared.u", "%s",
                                               values_shared(function, PTX_SHARED, 64)));
    return *kept;
}

static const char *variable_address(Function *function, Root *root) {
    const char **kept = &function->output->kept.addresses[root->variable->index];
    EMIT_ONCE(function, kept, VALUES_BOUNDS(function, root, begin));
    return *kept;
}

static const char *extent_address(Function *function, const Root *root, PtxSpace space) {
    const char *address =
        emit_value(function, 64, "mov.u", "%s", emit_variable(function, root->variable));
    if (space == PTX_GENERIC)
        address = emit_value(
            function, 64, roots_extent_space(root) == CHECK_LOCAL ? "cvta.local.u" : "cvta.param.u",
            "%s", address);
    return emit_plus(function, 64, address, (int64_t)root->offset);
}

const char *values_address(Function *function, Root *root, PtxSpace space, uint32_t bits) {
    if (root->kind == ROOT_EXTENT) return extent_address(function, root, space);
    if (root->kind != ROOT_SHARED) return variable_address(function, root);
    return emit_plus(function, bits, values_shared(function, space, bits), (int64_t)root->offset);
}

static const char *block_number(Function *function) {
    const char *number = emit_value(function, 32, "mov.u", "%%ctaid.z");
    for (const char *axis = "yx"; *axis; axis++) {
        const char *size = emit_value(function, 32, "mov.u", "%%nctaid.%c", *axis);
        const char *index = emit_value(function, 32, "mov.u", "%%ctaid.%c", *axis);
        number = emit_value(function, 32, "mad.lo.u", "%s, %s, %s", number, size, index);
    }
    return number;
}

/* As shared_cells in the runtime. */
static const char *spilled_cells(Function *function) {
    const char *launch = VALUES_HEADER(function, launch);
    const char *spill = load_fixed(function, launch, offsetof(CheckLaunch, spill), 64);
    const char *count = load_fixed(function, launch, offsetof(CheckLaunch, spill_count), 32);
    const char *slot = emit_value(function, 32, "mov.u", "%%smid");
    slot = emit_value(function, 32, "rem.u", "%s, %s", slot, count);
    const char *block = block_number(function);
    slot = emit_value(function, 32, "selp.b", "%s, %s, %s", slot, block,
                      emit_value(function, 1, "setp.ne.u32", "%s, 0", count));
    return emit_value(function, 64, "mad.wide.u32", "%s, %s, %s", slot,
                      VALUES_HEADER(function, shared_cell_bytes), spill);
}

static const char *first_shared_cell(Function *function, uint32_t bits) {
    if (function->rewriter->request->spills) return spilled_cells(function);
    const char *offset = VALUES_HEADER(function, shared_cells);
    if (bits == 64) offset = emit_value(function, 64, "cvt.u64.u32", "%s", offset);
    const char *shared = values_shared(function, bits == 32 ? PTX_SHARED : PTX_GENERIC, bits);
    return emit_value(function, bits, "add.s", "%s, %s", shared, offset);
}

const char *values_first_shared_cell(Function *function, uint32_t bits) {
    const char **kept = &function->output->kept.first_cell[bits == 64];
    EMIT_ONCE(function, kept, first_shared_cell(function, bits));
    return *kept;
}

static const char *shared_cells(Function *function, uint32_t bits) {
    const char *shared = values_shared(function, bits == 32 ? PTX_SHARED : PTX_GENERIC, bits);
    const char *words = emit_value(function, bits, "shr.u", "%s, 2", shared);
    return emit_value(function, bits, "sub.s", "%s, %s", values_first_shared_cell(function, bits),
                      words);
}

const char *values_shared_cells(Function *function, uint32_t bits) {
    const char **kept = &function->output->kept.cells[bits == 64];
    EMIT_ONCE(function, kept, shared_cells(function, bits));
    return *kept;
}

const char *values_function_address(Function *function, const PtxFunction *target) {
    if (target->is_kernel)
        rewriter_refuse(function->rewriter, NULL, "taking the address of a kernel");
    function->rewriter->result->uses_function_table = true;
    return load_fixed(function, VALUES_HEADER(function, functions),
                      target->index * sizeof(uint64_t), 64);
}
