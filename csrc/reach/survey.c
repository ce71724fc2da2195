/* A survey's memory, its patience, and its state. */
#include "reach/survey.h"

enum { MAX_NANOSECONDS = 50 * 1000 * 1000 };

void survey_charge(Survey *survey, uint64_t nanoseconds) {
    survey->work += nanoseconds;
    if (survey->work > MAX_NANOSECONDS) longjmp(survey->escape, SURVEY_TOO_LONG);
}

void *survey_new(Survey *survey, size_t count, size_t size) {
    survey_charge(survey, count * size / 2);
    void *memory = arena_alloc(&survey->arena, count ? count : 1, size);
    if (!memory) longjmp(survey->escape, SURVEY_NO_MEMORY);
    return memory;
}

const Linear *survey_keep(Survey *survey, Linear linear) {
    return memcpy(survey_new(survey, 1, sizeof linear), &linear, sizeof linear);
}

void survey_learn(Survey *survey, Fact fact) {
    fact.older = survey->state.facts;
    fact.depth = fact.older ? fact.older->depth + 1 : 1;
    survey->state.facts = memcpy(survey_new(survey, 1, sizeof fact), &fact, sizeof fact);
}

Content *survey_register(Survey *survey, uint32_t reg) {
    uint32_t slot = survey->plan->registers[reg].slot;
    return slot ? &survey->state.slots[slot - 1] : &survey->registers[reg];
}

State survey_copy(Survey *survey, State state) {
    size_t count = survey->plan->slot_count;
    Content *slots = survey_new(survey, count, sizeof *slots);
    return (State){state.facts, memcpy(slots, state.slots, count * sizeof *slots)};
}
