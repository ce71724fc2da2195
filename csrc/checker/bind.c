/* Finds the buffer behind each pointer that a launch passes, and describes it for the device. */
#include "checker/bind.h"

#include "checker/structs.h"
#include "checker/views.h"

const Parameter *bind_parameter(const CheckedLaunch *run, const Root *root) {
    const Entry *entry = run->launch->kernel->entry;
    if (!root || root->kind != ROOT_ARGUMENT) return NULL;
    return &entry->parameters.items[check_parameter_number(root->variable)];
}

/* Memory that another library has allocated, and that nobody has wrapped. */
static bool locate(Checker *checker, Address address, Span *span) {
    Backend *backend = checker->device->backend;
    return backend->info.is_gpu && !heap_holds(&checker->heap, address) &&
           backend->ops->locate(backend, address, &span->start, &span->size) &&
           !extents_find(&checker->pool.extents, span->start);
}

Address bind_anchor(const CheckedLaunch *run, const Root *root) {
    const Binding *binding = &run->checker->staging.bindings.items[root->id];
    return root->kind == ROOT_ARGUMENT ? binding->value : binding->span.start;
}

static Span span_at(Checker *checker, Address address) {
    Allocation *found = table_allocation_at(&checker->table, address);
    Span span = {0};
    if (found && table_is_ambiguous(&checker->table, found, address)) found = NULL;
    if (!found && locate(checker, address, &span)) return span;
    if (!found && !heap_holds(&checker->heap, address))
        found = ledger_find_freed(&checker->device->ledger, address);
    return found ? allocation_span(found) : (Span){0};
}

/* A raw pointer may point into an allocation, or one past its end, or be both (see boundary.h). */
static void bind_pointer(CheckedLaunch *run, Binding *binding, size_t parameter) {
    Checker *checker = run->checker;
    Address pointer = binding->value;
    if (pointer < CHECK_NEAR_NULL) return;
    Span here = span_at(checker, pointer);
    const Allocation *earlier = table_allocation_at(&checker->table, pointer - 1);
    bool is_inside_freed = here.allocation && here.allocation->freed && here.start != pointer;
    if (!here.size && table_allocation_at(&checker->table, pointer)) return; /* it is ambiguous */
    if (!here.size || (is_inside_freed && earlier)) {
        binding->span = span_at(checker, pointer - 1);
        return;
    }
    binding->span = here;
    if (here.start != pointer) return;
    if (!earlier) earlier = ledger_find_freed(&checker->device->ledger, pointer - 1);
    if (earlier)
        binding->boundary =
            boundary_judge(run->launch, parameter, binding->root, earlier, here.allocation);
}

static bool points_to_struct(const CType *type) {
    return type->value.kind == CTYPE_POINTER && type->pointee.kind == CTYPE_OTHER &&
           !strstr(type->spelling, "__half") && !strstr(type->spelling, "__nv_");
}

/* cudaMalloc takes only bytes, so messages learn of structs and rows from the first kernel. */
static void adopt_element(Allocation *allocation, const Element *pointee) {
    Element *own = &allocation->element;
    if (!pointee->size || own->dtype || own->rows.count || allocation_is_variable(allocation) ||
        (own->size && own->size != pointee->size) || allocation_size(allocation) % pointee->size)
        return;
    *own = *pointee;
}

static bool bind_argument(CheckedLaunch *run, Binding *binding) {
    const Launch *launch = run->launch;
    const Parameter *parameter = bind_parameter(run, binding->root);
    size_t index = check_parameter_number(binding->root->variable);
    memcpy(&binding->value, launch->arguments + binding->root->offset, sizeof binding->value);
    if (launch->buffers && launch->buffers[index].span.allocation) {
        binding->span = launch->buffers[index].span;
        binding->element_size = launch->buffers[index].element_size;
    } else {
        bind_pointer(run, binding, index);
    }
    if (binding->element_size <= 1) binding->element_size = parameter->type.pointee.size;
    Allocation *allocation = binding->span.allocation;
    if (allocation && !allocation->freed && points_to_struct(&parameter->type))
        shadow_note_structs(&run->checker->shadows, allocation, binding->root->stride);
    if (allocation) adopt_element(allocation, &run->twin->pointees[index]);
    run->has_loose_bounds |= !allocation && binding->span.size;
    return allocation || binding->span.size;
}

static CheckObject shared_object(const CheckedLaunch *run, Binding *binding) {
    const Root *root = binding->root;
    binding->span =
        (Span){NULL, root->offset, root->size ? root->size : run->launch->shape.shared_bytes};
    Address begin = CHECK_SHARED_BASE + root->offset;
    return (CheckObject){
        {begin, .end = begin + binding->span.size}, binding->span.size, .space = CHECK_SHARED};
}

/* The rewrite counts a pointer that it loses sight of as written through, whatever its type. */
static bool points_to_const(const Parameter *parameter) {
    return parameter && parameter->type.spelling && strstr(parameter->type.spelling, " const*");
}

static bool may_write(const CheckedLaunch *run, const Root *root) {
    return root->is_written && !points_to_const(bind_parameter(run, root));
}

static bool note_use(CheckedLaunch *run, const Binding *binding, Error *error) {
    Allocation *allocation = binding->span.allocation;
    if (!allocation || allocation->freed) return true;
    bool writes = may_write(run, binding->root);
    if (!launch_add_use(run->launch, (LaunchUse){allocation, binding->root->is_read, writes},
                        error))
        return false;
    if (!binding->root->is_read) return true;
    return scan_if_due(&run->checker->scanner, allocation, error) &&
           blanks_review(&run->checker->blanks, allocation, error);
}

static bool bind_root(CheckedLaunch *run, Binding *binding, CheckObject *object, Error *error) {
    const Root *root = binding->root;
    if (root->kind == ROOT_SHARED) {
        *object = shared_object(run, binding);
    } else if (root->kind != ROOT_ARGUMENT) {
        binding->span = allocation_span(run->twin->variables[root->id]);
    } else if (!bind_argument(run, binding)) {
        object->bounds.origin = CHECK_FROM_ARGUMENT + root->id;
        if (heap_holds(&run->checker->heap, binding->value)) object->bounds.begin = binding->value;
        run->needs_table |= binding->value != 0;
    }
    object->is_boundary = binding->boundary != BOUNDARY_NONE;
    run->has_boundary |= object->is_boundary;
    return note_use(run, binding, error);
}

/* Only the runtime can tell whether an access is to bytes that the array skips. */
static void describe_view(Staging *staging, const Allocation *allocation, CheckObject *object) {
    CheckView view;
    if (!allocation || !views_describe(allocation, &view)) return;
    object->bounds.end = 0;
    object->view = staging->on_device.address + staging->staged.count;
    memcpy(staging->staged.items + staging->staged.count, &view, sizeof view);
    staging->staged.count += sizeof view;
}

/* A boundary among the bounds of the arguments is watched. Any other starts out closed. */
static bool describe(CheckedLaunch *run, uint32_t id, Error *error) {
    const Binding *binding = &run->checker->staging.bindings.items[id];
    CheckObject *object = staging_objects(&run->checker->staging) + id;
    bool is_boundary = object->is_boundary;
    if (object->bounds.origin) return true;
    if (id >= run->twin->code.shared_count &&
        !table_describe(&run->checker->table, binding->span, run->trace || is_boundary, object,
                        error))
        return false;
    describe_view(&run->checker->staging, binding->span.allocation, object);
    object->is_boundary = object->is_unreached = is_boundary;
    if (binding->root) {
        object->number_size = run->twin->contents[id].number_size;
        object->struct_size = run->twin->contents[id].struct_size;
    }
    object->bounds.origin =
        run->checker->staging.on_device.address + sizeof(CheckLaunch) + id * sizeof *object;
    return true;
}

static bool make_room(Checker *checker, size_t objects, Error *error) {
    size_t each = sizeof(CheckObject) + (checker->table.foreign.count ? sizeof(CheckView) : 0);
    size_t bytes = sizeof(CheckLaunch) + objects * each;
    if (!VEC_RESERVE(&checker->staging.staged, bytes) ||
        !VEC_RESERVE(&checker->staging.uploaded, bytes) ||
        !VEC_RESERVE(&checker->staging.bindings, objects))
        return error_no_memory(error);
    memset(checker->staging.staged.items, 0, bytes);
    if (bytes <= checker->staging.on_device.size) return true;
    checker->staging.uploaded.count = 0;
    return pool_reserve(&checker->pool, &checker->staging.on_device, 2 * bytes, error);
}

/* A twin that looks pointers up may reach any allocation. */
static bool follow_tracks(CheckedLaunch *run, Error *error) {
    Checker *checker = run->checker;
    tracks_begin(&checker->tracker);
    if (!run->twin->leaves_tracks) return true;
    staging_launch(&checker->staging)->leaves_tracks = true;
    VEC_EACH(binding, &checker->staging.bindings)
        if (!tracks_follow(&checker->tracker, run->launch, binding->span.allocation, error))
            return false;
    Allocation *live = run->needs_table ? checker->device->ledger.oldest : NULL;
    for (; live; live = live->newer)
        if (!tracks_follow(&checker->tracker, run->launch, live, error)) return false;
    return true;
}

/* Likewise any foreign array, and those are not in the table. */
static bool bind_foreign(Checker *checker, Error *error) {
    VEC_EACH(array, &checker->table.foreign) {
        checker->staging.bindings.items[checker->staging.bindings.count++] =
            (Binding){.span = allocation_span(*array)};
        if (!blanks_review(&checker->blanks, *array, error)) return false;
    }
    return true;
}

/* Two arguments may share an allocation, so all are reviewed before any is described. */
bool bind_objects(CheckedLaunch *run, Error *error) {
    Checker *checker = run->checker;
    const CheckedPtx *code = &run->twin->code;
    if (!make_room(checker, code->objects.count + checker->table.foreign.count, error))
        return false;
    checker->staging.bindings.count = 0;
    VEC_EACH(root, &code->objects) {
        Binding *binding = &checker->staging.bindings.items[checker->staging.bindings.count++];
        *binding = (Binding){.root = *root};
        if (!bind_root(run, binding, staging_objects(&run->checker->staging) + (*root)->id, error))
            return false;
    }
    if (!structs_prepare_targets(run, error)) return false;
    run->needs_table |= code->searches || run->has_boundary;
    if (run->needs_table && !bind_foreign(checker, error)) return false;
    if (!follow_tracks(run, error)) return false;
    checker->staging.staged.count =
        sizeof(CheckLaunch) + checker->staging.bindings.count * sizeof(CheckObject);
    for (uint32_t id = 0; id < checker->staging.bindings.count; id++)
        if (!describe(run, id, error)) return false;
    return true;
}

void bind_note_writes(const CheckedLaunch *run) {
    const Launch *launch = run->launch;
    VEC_EACH(binding, &run->checker->staging.bindings) {
        const Root *root = binding->root;
        Shadow *shadow = binding->span.allocation ? shadow_of(binding->span.allocation) : NULL;
        if (!root || !shadow || shadow->state == SHADOW_WHOLE || !may_write(run, root)) continue;
        IndexQuestion stores = {launch->kernel->entry->function, root->variable,
                                .offset = root->offset};
        writes_note_launch(&shadow->writes, launch, bind_parameter(run, root), stores);
    }
}

Binding bind_id(const CheckedLaunch *run, uint32_t id) {
    const Checker *checker = run->checker;
    const TextureObject *texture = texture_table_object(&checker->textures, id);
    if (texture && texture->allocation)
        return (Binding){.span = allocation_span(texture->allocation)};
    if (id < checker->staging.bindings.count) return checker->staging.bindings.items[id];
    id -= (uint32_t)checker->staging.bindings.count;
    if (!run->needs_table || id >= checker->table.objects.count) return (Binding){0};
    const CheckObject *object = &checker->table.objects.items[id];
    Allocation *allocation = (object->is_freed ? ledger_find_freed : ledger_find)(
        &checker->device->ledger, object->bounds.begin);
    return (Binding){.span = {allocation, object->bounds.begin, object->size}};
}
