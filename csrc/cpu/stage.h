/* Where a warp's lanes pool their registers, for an instruction that works on a tile.
 *
 * Such an instruction has more operands than an op has slots, and its lanes may come to it apart.
 * So they put their inputs on the warp's stage and gather. One op then computes the whole result,
 * and they take their parts of it off again. On the stage, rows simply follow each other.
 */
#ifndef CPU_STAGE_H
#define CPU_STAGE_H

#include "cpu/decoder.h"
#include "cpu/labels.h"
#include "ptx/tiles.h"

enum { STAGE_FRAGMENT_BYTES = PTX_MAX_FRAGMENT_REGISTERS * sizeof(uint32_t) * WARP_SIZE };
enum { STAGE_FETCH_ROWS = 11 };

typedef struct StageLabels StageLabels;

struct Stage {
    _Alignas(ROW_ALIGNMENT) char inputs[3][STAGE_FRAGMENT_BYTES];
    char result[STAGE_FRAGMENT_BYTES];
    uint32_t fetch[STAGE_FETCH_ROWS][WARP_SIZE]; /* each lane's own: see texture.c */
    StageLabels *labels;                         /* NULL unless its block has had them */
    Lanes due; /* the lanes that have yet to pass the op which has computed `result` */
};

struct StageLabels {
    Label inputs[3][STAGE_FRAGMENT_BYTES], result[STAGE_FRAGMENT_BYTES];
};

/* The start of every plan. It says how to compute the result from the inputs. */
typedef struct StagePlan {
    void (*compute)(const struct StagePlan *plan, Stage *stage);
    /* The same for the labels of their bytes, which are laid out as the bytes are. */
    void (*follow)(const struct StagePlan *plan, Warp *warp, StageLabels *labels);
    uint32_t work; /* in a replay: about how many simple ops take as long */
} StagePlan;

/* The plan of `size` bytes for instructions that are spelt like this one. It is zeroed if this is
 * the first, and NULL after a failure. */
void *stage_plan(Decoder *decoder, size_t size);

/* Where on the stage a fragment's element is, in elements: see PtxFragment for its number. */
uint16_t stage_position(const PtxFragment *fragment, uint32_t number);

/* The slots of a fragment's registers. */
void stage_read_fragment(Decoder *decoder, const PtxFragment *fragment, Slot *slots);
void stage_write_fragment(Decoder *decoder, const PtxFragment *fragment, Slot *slots);

/* These emit the ops that put rows on the stage as its input number `input`, and those that do all
 * the rest. */
void stage_emit_input(Decoder *decoder, unsigned input, const Slot *rows, size_t count);
void stage_emit_result(Decoder *decoder, const StagePlan *plan, const Slot *rows, size_t count);
/* Those that put the inputs of a fetch from a texture there. */
void stage_emit_fetch(Decoder *decoder, const Slot *rows, size_t count);

#endif
