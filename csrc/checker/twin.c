/* Making a twin: rewrite the kernel, find its variables, and load the result. */
#include "checker/twin.h"

#include "base/numbers.h"
#include "base/shape.h"
#include "code/arrays.h"
#include "messages/phrases.h"

enum { REGISTER_FILE = 65536, REGISTER_STEP = 8, MAX_REGISTERS = 255 };
enum { WARP_THREADS = 32, SHARED_STEP = 128, RESERVED_SHARED = 1024 };
enum { BLOCK_STEP = 128 }; /* threads: a warp for each quarter of the register file */

extern const char embedded_runtime_ptx[];

void twin_free(Backend *backend, Twin *twin) {
    while (twin) {
        Twin *next = twin->next;
        if (twin->module) backend->ops->unload(backend, twin->module);
        twin_free(backend, twin->proving.lean);
        check_free(&twin->code);
        free(twin);
        twin = next;
    }
}

static bool uses_tensor_cores(const PtxFunction *kernel) {
    VEC_EACH(statement, &kernel->body)
        if (statement->opcode == PTX_OP_MMA || statement->opcode == PTX_OP_WMMA) return true;
    return false;
}

/* How many of a launch's blocks a multiprocessor must hold at once. */
static uint32_t resident_blocks(const Launch *launch) {
    uint32_t multiprocessors = launch->kernel->module->device->info.multiprocessors;
    if (!launch->shape.is_cooperative) return 1;
    return (uint32_t)((dim3_volume(launch->shape.grid) + multiprocessors - 1) / multiprocessors);
}

static uint32_t resident_threads(const Launch *launch) {
    uint32_t most = launch->kernel->plain.max_threads, blocks = resident_blocks(launch);
    uint64_t block = dim3_volume(launch->shape.block);
    if (blocks == 1) return block < most ? (uint32_t)block : most;
    return (uint32_t)round_up(blocks * round_up(block, WARP_THREADS), BLOCK_STEP);
}

/* A twin may hold only a little more than the kernel does, so that nearly as many of its warps are
 * resident. But one that keeps a tile of sums in registers has few warps, and must not spill. */
static uint32_t wanted_registers(const Kernel *kernel) {
    uint32_t more =
        uses_tensor_cores(kernel->entry->function) || kernel->plain.registers > 96 ? 64 : 16;
    uint32_t wanted = (uint32_t)round_up(kernel->plain.registers + more, REGISTER_STEP);
    return wanted < 32 ? 32 : wanted < MAX_REGISTERS ? wanted : MAX_REGISTERS;
}

static uint32_t register_limit(const Kernel *kernel, uint32_t threads) {
    uint32_t room = REGISTER_FILE / threads / REGISTER_STEP * REGISTER_STEP;
    return room < wanted_registers(kernel) ? room : wanted_registers(kernel);
}

/* The largest block that a twin is made for. That is the kernel's own limit, so that one twin
 * serves every launch, unless so many threads would leave it too few registers. */
static uint32_t threads_to_serve(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    uint32_t most = kernel->plain.max_threads ? kernel->plain.max_threads : 1;
    uint32_t own = (uint32_t)round_up(dim3_volume(launch->shape.block), BLOCK_STEP);
    bool is_cramped = register_limit(kernel, most) < wanted_registers(kernel);
    uint32_t threads = is_cramped && own < most ? own : most;
    return threads > resident_threads(launch) ? threads : resident_threads(launch);
}

/* The size of the numbers that a parameter points to, or 0. A char may be part of a string. */
static uint8_t pointee_number_size(const Parameter *parameter) {
    CScalar pointee = parameter->type.pointee;
    bool is_text = pointee.kind == CTYPE_SIGNED && pointee.size == 1;
    return parameter->type.value.kind == CTYPE_POINTER && !is_text ? (uint8_t)pointee.size : 0;
}

static CheckParameter classify(const Parameter *parameter) {
    if (pointee_number_size(parameter) > 1) return CHECK_POINTER_TO_NUMBERS;
    CTypeKind kind = parameter->type.value.kind;
    return kind == CTYPE_POINTER ? CHECK_POINTER
           : kind == CTYPE_OTHER ? CHECK_MAYBE_POINTER
                                 : CHECK_NUMBER;
}

static size_t size_local(const void *source, CheckPlace place, size_t room, size_t *mentions) {
    const Entry *entry = source;
    SourceSlice line = program_source_line(entry->program, place.file, place.line);
    DeclaredSize declared = arrays_declared_size(entry, line, room);
    *mentions = declared.mentions;
    return declared.bytes;
}

static bool rewrite(TwinMaker *maker, const Launch *launch, Twin *twin, const Twin *general,
                    Error *error) {
    const Kernel *kernel = launch->kernel;
    const Entry *entry = kernel->entry;
    if (!maker->runtime && !(maker->runtime = ptx_parse(embedded_runtime_ptx, error))) return false;
    CheckParameter *parameters =
        arena_alloc(&twin->code.arena, entry->parameters.count + 1, sizeof *parameters);
    if (!parameters) return error_no_memory(error);
    for (size_t i = 0; i < entry->parameters.count; i++)
        parameters[i] = classify(&entry->parameters.items[i]);
    CheckRequest request = {entry->program->ptx,
                            maker->runtime,
                            entry->function,
                            parameters,
                            register_limit(kernel, twin->threads),
                            twin->spills,
                            size_local,
                            entry,
                            twin->leaves_tracks,
                            stack_size_frame,
                            launch,
                            maker->device->whole_program,
                            twin->proofs,
                            general ? &general->code : NULL};
    return check_rewrite(&request, &twin->code, error);
}

static int by_declaration(const void *wanted, const void *variable) {
    uint32_t a = ((const PtxVariable *)wanted)->index, b = ((const Variable *)variable)->ptx->index;
    return (a > b) - (a < b);
}

static bool find_variables(const Module *module, Twin *twin, Error *error) {
    const Program *program = module->program;
    twin->variables =
        arena_alloc(&twin->code.arena, twin->code.objects.count + 1, sizeof(Allocation *));
    if (!twin->variables) return error_no_memory(error);
    VEC_EACH(object, &twin->code.objects) {
        const Root *root = *object;
        if (root->kind != ROOT_GLOBAL && root->kind != ROOT_CONSTANT) continue;
        const Variable *variable =
            bsearch(root->variable, program->variables.items, program->variables.count,
                    sizeof *variable, by_declaration);
        if (!variable ||
            !(twin->variables[root->id] = module->variables[variable - program->variables.items]))
            return error_set(error, ERROR_UNSUPPORTED, "the checker cannot find the variable '%s'",
                             root->variable->name);
    }
    return true;
}

static bool find_pointees(const Entry *entry, Twin *twin, Error *error) {
    twin->pointees = arena_alloc(&twin->code.arena, entry->parameters.count + 1, sizeof(Element));
    if (!twin->pointees) return error_no_memory(error);
    for (size_t i = 0; i < entry->parameters.count; i++) {
        const Parameter *parameter = &entry->parameters.items[i];
        ArrayType type = arrays_of_parameter(entry, parameter);
        if (!parameter->type.pointee.size || type.rows.count)
            twin->pointees[i] = (Element){type.element.size, .rows = type.rows};
    }
    return true;
}

static uint16_t struct_size_of(SizedType type) {
    return (type.is_struct || type.field_count) && type.size <= UINT16_MAX ? (uint16_t)type.size
                                                                           : 0;
}

static Content content_of_argument(const Entry *entry, const Twin *twin, const Root *root) {
    const Parameter *parameter = &entry->parameters.items[check_parameter_number(root->variable)];
    Content content = {.number_size = pointee_number_size(parameter)};
    if ((twin->code.has_taints || twin->code.has_copies) && !content.number_size)
        content.struct_size = struct_size_of(arrays_of_parameter(entry, parameter).element);
    return content;
}

/* Structs are often carved from a dynamic shared array, whatever its type, so that has none. */
static bool find_contents(const Entry *entry, Twin *twin, Error *error) {
    Arena *arena = &twin->code.arena;
    if (!(twin->contents = arena_alloc(arena, twin->code.objects.count + 1, sizeof(Content))))
        return error_no_memory(error);
    VEC_EACH(object, &twin->code.objects) {
        const Root *root = *object;
        Content *content = &twin->contents[root->id];
        CSymbol symbol;
        if (root->kind == ROOT_ARGUMENT) *content = content_of_argument(entry, twin, root);
        if (root->kind == ROOT_ARGUMENT || !root->size || !twin->code.has_taints) continue;
        if (!ctype_symbol(arena, root->variable->name, &symbol)) return error_no_memory(error);
        SizedType type =
            arrays_of_variable(entry, symbol.base_name, root->kind == ROOT_SHARED, root->size)
                .element;
        content->struct_size = struct_size_of(type);
        if (!content->struct_size && type.size > 1 && type.size <= sizeof(double))
            content->number_size = (uint8_t)type.size;
    }
    return true;
}

static bool load(TwinMaker *maker, const Launch *launch, Twin *twin, void **module, Error *error) {
    const Kernel *kernel = launch->kernel;
    Device *device = maker->device;
    if (!DEVICE_CALL(device, error, load, twin->code.ptx.data, module) ||
        !DEVICE_CALL(device, error, kernel, *module, kernel->entry->function->name,
                     &twin->kernel)) {
        if (error->kind != ERROR_COMPILE) return false;
        error->kind = ERROR_UNSUPPORTED;
        return error_prefix(error, "the checker's form of %s was refused: ", kernel->name);
    }
    twin->stack = stack_of_twin(launch, &twin->code, &twin->kernel);
    twin->first_place = kernel->uses_heap ? (uint32_t)maker->heap->places.count : 0;
    if (twin->code.uses_function_table &&
        !DEVICE_CALL(device, error, variable, kernel->module->handle, CHECK_FUNCTION_TABLE,
                     &twin->functions))
        return false;
    if (!kernel->uses_heap) return true;
    return heap_add_places(maker->heap, kernel, &twin->code, error);
}

static bool offer_way_out(const TwinMaker *maker, Error *error) {
    if (error->kind == ERROR_UNSUPPORTED)
        error_append(error, "\nUse %s to run this kernel unchecked.",
                     phrase_for(PHRASE_UNCHECKED, maker->device->whole_program));
    return false;
}

bool twin_load(TwinMaker *maker, const Launch *launch, Twin *twin, Error *error) {
    Backend *backend = maker->device->backend;
    void *module = NULL;
    if (!load(maker, launch, twin, &module, error)) {
        if (module) backend->ops->unload(backend, module);
        return offer_way_out(maker, error);
    }
    twin->module = module;
    text_free(&twin->code.ptx);
    return true;
}

/* `model` says which launches it is for. */
static Twin *make_twin(TwinMaker *maker, const Launch *launch, const Twin *model,
                       const uint8_t *proofs, Error *error) {
    const Kernel *kernel = launch->kernel;
    Twin *twin = calloc(1, sizeof *twin);
    if (twin && proofs)
        twin->proofs = arena_copy(&twin->code.arena, proofs, model->code.asked.count, 1);
    if (!twin || (proofs && !twin->proofs)) {
        free(twin);
        error_no_memory(error);
        return NULL;
    }
    twin->spills = model->spills;
    twin->leaves_tracks = model->leaves_tracks;
    twin->threads = model->threads;
    if (rewrite(maker, launch, twin, proofs ? model : NULL, error) &&
        find_variables(kernel->module, twin, error) && find_pointees(kernel->entry, twin, error) &&
        find_contents(kernel->entry, twin, error))
        return twin;
    offer_way_out(maker, error);
    twin_free(maker->device->backend, twin);
    return NULL;
}

static Twin *make_general(TwinMaker *maker, const Launch *launch, bool spills, bool leaves_tracks,
                          Error *error) {
    Twin model = {.threads = threads_to_serve(launch), spills, leaves_tracks};
    return make_twin(maker, launch, &model, NULL, error);
}

Twin *twin_make_lean(TwinMaker *maker, const Launch *launch, Twin *general, const uint8_t *proofs,
                     Error *error) {
    Twin *lean = make_twin(maker, launch, general, proofs, error);
    if (!lean || !twin_load(maker, launch, lean, error)) {
        twin_free(maker->device->backend, lean);
        return NULL;
    }
    lean->next = general->proving.lean;
    return general->proving.lean = lean;
}

SharedLayout twin_shared_layout(const Twin *twin, uint32_t dynamic_bytes) {
    if (!twin->code.shared_count) return (SharedLayout){dynamic_bytes, dynamic_bytes, 0};
    uint32_t used = twin->code.static_shared_bytes + dynamic_bytes;
    return (SharedLayout){used, (uint32_t)round_up(used, 16), (uint32_t)round_up(used, 64) / 4};
}

static bool is_given_host_memory(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    size_t size = kernel->entry->function->parameter_bytes;
    for (size_t at = 0; at + sizeof(Address) <= size; at += sizeof(Address)) {
        Address word;
        memcpy(&word, launch->arguments + at, sizeof word);
        if (footprint_wants(launch->footprint, ledger_find(&kernel->module->device->ledger, word)))
            return true;
    }
    return false;
}

/* What a kernel reaches by name, or by pointers that it loads, is known once it has a twin. */
static bool needs_tracks(const Launch *launch) {
    const Footprint *footprint = launch->footprint;
    const Twin *twin = launch->kernel->checked;
    if (!footprint) return false;
    if (footprint->wants_device_memory || is_given_host_memory(launch)) return true;
    for (size_t id = 0; twin && id < twin->code.objects.count; id++)
        if (footprint_wants(footprint, twin->variables[id])) return true;
    return twin && twin->code.searches && footprint->has_host_memory;
}

/* The limit for one block leaves out what the system reserves for it. */
static bool has_room_for_cells(const Launch *launch, SharedLayout layout) {
    uint64_t each = round_up(layout.cells + layout.cell_bytes, SHARED_STEP) + RESERVED_SHARED;
    return !layout.cell_bytes ||
           resident_blocks(launch) * each <=
               launch->kernel->module->device->info.max_shared_bytes + RESERVED_SHARED;
}

Twin *twin_for(TwinMaker *maker, const Launch *launch, Error *error) {
    Kernel *kernel = launch->kernel;
    if (!kernel->checked &&
        !(kernel->checked = make_general(maker, launch, false, needs_tracks(launch), error)))
        return NULL;
    bool leaves_tracks = needs_tracks(launch);
    SharedLayout layout = twin_shared_layout(kernel->checked, launch->shape.shared_bytes);
    bool spills = !has_room_for_cells(launch, layout);
    uint32_t threads = resident_threads(launch);
    Twin *first = kernel->checked, **twin = &first;
    while (*twin && ((*twin)->spills != spills || (*twin)->threads < threads ||
                     (*twin)->leaves_tracks < leaves_tracks))
        twin = &(*twin)->next;
    if (!*twin) *twin = make_general(maker, launch, spills, leaves_tracks, error);
    return *twin;
}
