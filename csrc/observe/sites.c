/* What the memory model, and the rewrite's account of which values are used, say of each site. */
#include "observe/sites.h"

#include "ptx/effects.h"
#include "ptx/tiles.h"

void sites_open(Sites *sites, const CheckUse *uses, size_t instruction_count) {
    for (; uses; uses = uses->next) {
        uint64_t *slot = number_map_at(&sites->uses[uses->kind], (uintptr_t)uses->statement);
        if (!watcher_has_memory(sites->watcher, slot)) return;
        *slot = (uintptr_t)uses;
    }
    sites->by_instruction = arena_alloc(&sites->arena, instruction_count + 1, sizeof(AccessSite *));
    watcher_has_memory(sites->watcher, sites->by_instruction);
}

void sites_free(Sites *sites) {
    for (size_t kind = 0; kind < COUNT_OF(sites->uses); kind++) number_map_free(&sites->uses[kind]);
    arena_free(&sites->arena);
    VEC_FREE(&sites->all);
}

static const PtxLocation *outermost(const PtxLocation *line) {
    while (line && line->inlined_at) line = line->inlined_at;
    return line;
}

/* The compiler may swap the arms of a branch, so the PTX only decides within a line. */
bool sites_in_order(const AccessSite *a, const AccessSite *b) {
    const PtxLocation *from = outermost(a->line), *to = outermost(b->line);
    if (from && to && from->file_index == to->file_index && from->line != to->line)
        return from->line < to->line;
    return a->statement->span.start < b->statement->span.start;
}

Scope sites_scope(const PtxStatement *statement) {
    PtxScope scope = ptx_scope(statement);
    return scope == PTX_SCOPE_BLOCK || scope == PTX_SCOPE_CLUSTER ? SCOPE_BLOCK : SCOPE_DEVICE;
}

bool sites_acquires(const PtxStatement *statement) {
    PtxOrder order = ptx_order(statement);
    return order == PTX_ORDER_ACQUIRE || order == PTX_ORDER_ACQ_REL || order == PTX_ORDER_SC;
}

bool sites_releases(const PtxStatement *statement) {
    PtxOrder order = ptx_order(statement);
    return order == PTX_ORDER_RELEASE || order == PTX_ORDER_ACQ_REL || order == PTX_ORDER_SC;
}

/* An atomic whose result is dropped has told its thread nothing, just as `red` has not. */
static void describe(AccessSite *site, const CheckUse *use, bool is_tritons) {
    const PtxStatement *statement = site->statement;
    PtxEffect effect = ptx_effect(statement);
    PtxAccess access = {0};
    PtxTile tile;
    site->element_size = site->size;
    if (ptx_takes_address(statement->opcode) && ptx_access(statement, &access))
        site->element_size = access.element_size;
    if (effect == PTX_EFFECT_TILE && ptx_tile(statement, &tile))
        site->element_size = tile.fragment.element_size;
    site->is_copy = effect == PTX_EFFECT_COPY;
    site->is_mbarrier = effect == PTX_EFFECT_MBARRIER;
    site->is_tile = effect == PTX_EFFECT_TILE;
    site->is_strong = ptx_order(statement) != PTX_ORDER_WEAK;
    site->is_atomic =
        effect == PTX_EFFECT_ATOMIC || (site->is_mbarrier && site->is_strong && site->writes);
    site->is_cas = site->is_atomic && ptx_has_modifier(statement, "cas");
    site->is_volatile = ptx_order(statement) == PTX_ORDER_VOLATILE;
    site->acquires = sites_acquires(statement);
    site->releases = sites_releases(statement);
    site->scope = sites_scope(statement);
    site->author = libraries_author(statement->location);

    bool is_used = ptx_has_result(statement) && (!use || use->used_bytes);
    site->observes = site->is_strong && (is_used || site->acquires);
    site->used_bytes = use && !site->writes ? use->used_bytes : (1u << site->size) - 1;
    bool may_be_spare = is_tritons && effect == PTX_EFFECT_LOAD && access.space == PTX_GLOBAL;
    site->may_be_discarded = (may_be_spare || (use && use->may_be_discarded)) && !site->is_strong;
    site->class = (uint32_t)site->writes | (uint32_t)site->may_be_discarded << 1;
    if (site->is_strong) site->class |= (site->element_size * SCOPES + site->scope) << 2;
}

AccessSite *sites_add(Sites *sites, const AccessEvent *event) {
    if (sites->all.count + 1 == 1 << SITE_BITS) {
        watcher_stop(sites->watcher, STOP_TABLE_FULL);
        return NULL;
    }
    AccessSite *site = arena_alloc(&sites->arena, 1, sizeof *site);
    if (!watcher_has_memory(sites->watcher, site && VEC_PUSH(&sites->all, site))) return NULL;
    const WarpEvent *at = &event->at;
    *site = (AccessSite){(uint32_t)sites->all.count,
                         at->statement,
                         at->line,
                         line_key(at->line),
                         sites->by_instruction[at->instruction],
                         .writes = event->writes,
                         .size = event->size};
    sites->by_instruction[at->instruction] = site;
    site->subword = sites_use(sites, USE_OF_SUBWORD, at->statement);
    describe(site, sites_use(sites, USE_OF_RESULT, at->statement), sites->is_tritons);
    return site;
}
