/* Naming an instruction that the executor does not run, and the GPU that it takes. */
#include "cpu/decoder.h"

/* What sm_80 lacks. A row holds for the instructions of one of its `names` that have one of its
 * `modifiers`, and NULL stands for any. The first that holds counts. */
static const struct {
    const char *names, *modifiers, *target;
} later[] = {
    {"tcgen05 clusterlaunchcontrol", NULL, "sm_100"},
    {"redux", "f32", "sm_100"},
    {NULL, "f32x2 e2m* e3m* ue8m0* kind::*", "sm_100"},
    {"tensormap", "cp_fenceproxy", "sm_90"},
    {"wgmma tensormap setmaxnreg", NULL, "sm_90a"},
    {"stmatrix elect mapa getctarank griddepcontrol multimem", NULL, "sm_90"},
    {NULL, "e4m3* e5m2*", "sm_89"},
    {NULL, "bulk cluster shared::cluster tensormap* oob s16x2 u16x2", "sm_90"},
    {"add sub mul set setp ex2 tanh atom red", "bf16 bf16x2", "sm_90"},
    {"cvt", "bf16 tf32", "sm_90"},
    {"min max", "relu", "sm_90"},
    {"atom red", "v2 v4 v8 b128", "sm_90"},
    {"st red fence membar", "async* mbarrier_init", "sm_90"},
    {"mbarrier", "try_wait expect_tx complete_tx", "sm_90"},
};

static const char *later_target(const Decoder *decoder) {
    for (size_t row = 0; row < COUNT_OF(later); row++)
        if ((!later[row].names || form_position(later[row].names, decoder->statement->name) >= 0) &&
            (!later[row].modifiers || form_choice(decoder, later[row].modifiers) >= 0))
            return later[row].target;
    return NULL;
}

void refusal_name(Decoder *decoder) {
    const char *target = later_target(decoder);
    char spelling[160];
    ptx_spell(decoder->statement, spelling, sizeof spelling);
    if (target)
        decode_unsupported(decoder, "the instruction '%s', which needs %s", spelling, target);
    else
        decode_unsupported(decoder, "the instruction '%s'", spelling);
}
