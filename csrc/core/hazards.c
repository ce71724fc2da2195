/* From the detector's threads, sites and addresses to the user's coordinates, lines and buffers. */
#include "core/hazards.h"

#include "base/shape.h"
#include "checker/for_replay.h"
#include "core/arrays_reached.h"
#include "messages/barrier.h"
#include "messages/race.h"

static Site site_of(const PtxLocation *line) {
    return line ? (Site){line->file, line->line} : (Site){0};
}

static bool is_same_site(Site a, Site b) {
    return a.line == b.line && (!a.line || (a.file && b.file && !strcmp(a.file, b.file)));
}

static bool is_same_name(const char *a, const char *b) {
    return a == b || (a && b && !strcmp(a, b));
}

static SourceSlice source_at(const Launch *launch, Site site) {
    if (!site.line) return (SourceSlice){0};
    return program_source_line(launch->kernel->entry->program, site.file, site.line);
}

static bool is_silenced(Hazards *hazards, Finding finding, SourceSlice line,
                        SourceSlice other_line) {
    finding.source = line.length ? arena_string(&hazards->arena, line.start, line.length) : "";
    finding.other.source =
        other_line.length ? arena_string(&hazards->arena, other_line.start, other_line.length) : "";
    hazards->lacked_memory |= !finding.source || !finding.other.source;
    return finding_is_ignored(&finding);
}

static OtherHalf half_at(const Launch *launch, const PtxLocation *line, uint32_t block,
                         uint32_t thread) {
    return (OtherHalf){.site = site_of(line),
                       .has_thread = true,
                       .block = observed_block_index(launch->shape.grid, block),
                       .thread = dim3_coordinates(thread, launch->shape.block)};
}

static Finding outline(const Launch *launch, FindingKind kind, OtherHalf own, OtherHalf other) {
    return (Finding){kind,
                     .kernel = launch->kernel->name,
                     .dialect = launch->kernel->entry->program->dialect,
                     .site = own.site,
                     .access = own.access,
                     .has_thread = true,
                     .block = own.block,
                     .thread = own.thread,
                     .other = other,
                     .barriers = own.barriers};
}

static OtherHalf race_half(const Launch *launch, const Detector *detector, RaceHalf half) {
    unsigned bits = detector->order.block_bits;
    OtherHalf result =
        half_at(launch, half.site->line, half.thread >> bits, half.thread & ((1u << bits) - 1));
    result.access = half.site->is_atomic ? "atomic" : half.site->writes ? "write" : "read";
    if (half.stretch) result.barriers = (BarrierLines){half.stretch->before, half.stretch->after};
    return result;
}

static void find_shared_subject(Hazards *hazards, const Detector *detector, const Race *race,
                                SubjectUse use, RaceFacts *facts) {
    VEC_EACH(shared, &detector->launch.shared) {
        if (shared->offset != race->buffer) continue;
        facts->has_subject =
            reached_shared(shared, facts->shape, use, &hazards->arena, &facts->subject);
        hazards->lacked_memory |= !facts->has_subject;
        return;
    }
}

/* Addresses in shared memory and in the replay's own heap mean nothing outside the replay. */
static void find_subject(Hazards *hazards, const Launch *launch, const Detector *detector,
                         const Race *race, RaceFacts *facts) {
    SubjectUse use = {launch->kernel->entry, NULL, facts->line, race->second.site->element_size};
    const Allocation *allocation =
        race->is_shared ? NULL : reached_allocation(launch, facts->address, &use, facts->aliases);
    Address start;
    size_t size;
    bool is_in_old_block =
        checker_locate_heap(launch->kernel->module->device->checker, race->address, &start, &size);
    facts->finding.space = race->is_shared                        ? "shared"
                           : race->block_start || is_in_old_block ? "heap"
                                                                  : "global";
    facts->has_subject = allocation || race->block_start;
    if (race->is_shared)
        find_shared_subject(hazards, detector, race, use, facts);
    else if (allocation)
        facts->subject = subject_of_allocation(allocation, use);
    else if (race->block_start)
        facts->subject = subject_of_unnamed(race->block_start, race->block_size, use);
    if (facts->has_subject) subject_place(&facts->subject, race->address, &facts->finding);
    facts->finding.address = race->is_shared || race->block_start ? 0 : race->address;
}

static bool has_same_lines(const Finding *a, const Finding *b) {
    return (is_same_site(a->site, b->site) && is_same_site(a->other.site, b->other.site)) ||
           (is_same_site(a->site, b->other.site) && is_same_site(a->other.site, b->site));
}

/* The detector's buffers are the mirror's regions, and one of ours may lie in several. */
static void add_race(Hazards *hazards, const RaceFacts *facts) {
    VEC_EACH(known, &hazards->races) {
        bool is_same_buffer = known->subject.name ? known->subject.start == facts->subject.start
                                                  : !facts->subject.name;
        if (!is_same_buffer || !has_same_lines(&known->finding, &facts->finding) ||
            strcmp(known->finding.space, facts->finding.space) != 0)
            continue;
        known->finding.count += facts->finding.count;
        return;
    }
    hazards->lacked_memory |= !VEC_PUSH(&hazards->races, *facts);
}

static bool is_within(const PtxLocation *inner, const PtxLocation *line) {
    while (inner && line_key(inner) != line_key(line)) inner = inner->inlined_at;
    return inner != NULL;
}

static Site common_statement(const PtxLocation *a, const PtxLocation *b) {
    if (is_within(a, b)) return site_of(b);
    return is_within(b, a) ? site_of(a) : (Site){0};
}

static void describe_race(Hazards *hazards, const Launch *launch, const Detector *detector,
                          const Race *race) {
    RaceFacts facts = {.finding = outline(launch, FINDING_DATA_RACE,
                                          race_half(launch, detector, race->second),
                                          race_half(launch, detector, race->first)),
                       .shape = launch->shape,
                       .kind = race->kind,
                       .reach = race->reach,
                       .cure = races_cure(&detector->races, race, detector->order.block_bits),
                       .lacks_wait = race->lacks_wait,
                       .has_mbarriers = detector->has_mbarriers,
                       .address = race->address};
    facts.line = source_at(launch, facts.finding.site);
    facts.other_line = source_at(launch, facts.finding.other.site);
    if (is_silenced(hazards, facts.finding, facts.line, facts.other_line)) return;
    facts.finding.size = race->second.site->size;
    facts.finding.count = race->count;
    facts.statement = common_statement(race->first.site->line, race->second.site->line);
    facts.may_be_overrun = race->first.site->reaches_several || race->second.site->reaches_several;
    find_subject(hazards, launch, detector, race, &facts);
    add_race(hazards, &facts);
    if (race->found_at > hazards->found_at) hazards->found_at = race->found_at;
}

static void describe_misuse(Hazards *hazards, const Launch *launch, const Misuse *misuse) {
    Party party = misuse->party, other = misuse->other;
    OtherHalf other_half = {.site = {0}};
    if (misuse->has_other) other_half = half_at(launch, other.line, other.block, other.thread);
    BarrierFacts facts = {.finding = outline(launch, FINDING_BARRIER_MISUSE,
                                             half_at(launch, party.line, party.block, party.thread),
                                             other_half),
                          .shape = launch->shape,
                          .kind = misuse->kind,
                          .operand = party.operand,
                          .other_operand = other.operand,
                          .use = site_of(misuse->use)};
    facts.line = source_at(launch, facts.finding.site);
    facts.other_line = source_at(launch, facts.finding.other.site);
    facts.finding.count = misuse->count;
    if (is_silenced(hazards, facts.finding, facts.line, facts.other_line)) return;
    hazards->lacked_memory |= !VEC_PUSH(&hazards->misuses, facts);
    if (misuse->found_at > hazards->found_at) hazards->found_at = misuse->found_at;
}

bool hazards_describe(Hazards *hazards, const Launch *launch, const Examination *examination,
                      Error *error) {
    VEC_EACH(misuse, &examination->misuses.all)
        if (misuse->is_certain) describe_misuse(hazards, launch, misuse);
    VEC_EACH(race, &examination->detector.races.all)
        describe_race(hazards, launch, &examination->detector, race);
    return !hazards->lacked_memory || error_no_memory(error);
}

static bool explains(const RaceFacts *race, const Finding *unwritten) {
    const Finding *own = &race->finding;
    if (race->kind != RACE_PLAIN || !is_same_name(own->buffer, unwritten->buffer)) return false;
    return (is_same_site(own->site, unwritten->site) &&
            is_same_name(own->access, unwritten->access)) ||
           (is_same_site(own->other.site, unwritten->site) &&
            is_same_name(own->other.access, unwritten->access));
}

bool hazards_screen(void *context, const Finding *finding) {
    Hazards *hazards = context;
    if (finding_is_invalid(finding) || finding->was_skipped) {
        hazards->lacked_memory |= !VEC_PUSH(&hazards->invalid_lines, finding->site);
        hazards->has_silenced_fault |= finding_is_ignored(finding);
    }
    VEC_EACH(race, &hazards->races)
        if (finding->kind == FINDING_UNINITIALIZED_READ && explains(race, finding)) return false;
    return true;
}

/* The replay carries out an overrun that lands in another buffer, which the checker skips. So its
 * threads may also have gone where the launch's never did. */
static bool follows_from_invalid_access(const Hazards *hazards, const RaceFacts *facts) {
    const Finding *race = &facts->finding;
    if (facts->may_be_overrun && hazards->invalid_lines.count) return true;
    VEC_EACH(site, &hazards->invalid_lines)
        if (is_same_site(*site, race->site) || is_same_site(*site, race->other.site)) return true;
    return false;
}

bool hazards_report(const Hazards *hazards, Findings *findings, Error *error) {
    if (hazards->lacked_memory) return error_no_memory(error);
    VEC_EACH(misuse, &hazards->misuses)
        if (!barrier_report(findings, misuse, error)) return false;
    VEC_EACH(race, &hazards->races)
        if (!follows_from_invalid_access(hazards, race) && !race_report(findings, race, error))
            return false;
    return true;
}

void hazards_free(Hazards *hazards) {
    VEC_FREE(&hazards->races);
    VEC_FREE(&hazards->misuses);
    VEC_FREE(&hazards->invalid_lines);
    arena_free(&hazards->arena);
}
