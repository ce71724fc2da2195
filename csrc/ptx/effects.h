/* What an instruction does, as the table in opcodes.h and its own modifiers say: its results, the
 * memory that it reaches, and the order and scope of that. */
#ifndef PTX_EFFECTS_H
#define PTX_EFFECTS_H

#include "ptx/ptx.h"

PtxOpcode ptx_opcode_named(const char *name);

/* PTX_EFFECT_UNKNOWN for an opcode that is not in the table, and for a form that has an address
 * which its row does not account for. */
PtxEffect ptx_effect(const PtxStatement *statement);
bool ptx_has_trait(const PtxStatement *statement, PtxTrait trait);

/* Whether the opcode is a load, a store, an atomic or a prefetch. */
bool ptx_takes_address(PtxOpcode opcode);

/* Whether the first operand is where its results go. All other operands are inputs. */
bool ptx_has_result(const PtxStatement *statement);

/* Whether it says how to round, as in `add.rn`. Only arithmetic that does not may be fused. */
bool ptx_has_rounding(const PtxStatement *statement);

/* Whether ptxas makes a branch of it, and so moves and fuses nothing across it. */
bool ptx_branches(const PtxStatement *statement);

/* The operand that names the lanes which a shuffle, a vote or the like waits for; or NULL. */
const PtxOperand *ptx_member_mask(const PtxStatement *statement);

/* Whether it promises that all lanes of a warp come to this very instruction. */
bool ptx_is_aligned(const PtxStatement *statement);

/* The memory model's qualifiers, with PTX's defaults filled in. */
typedef enum {
    PTX_ORDER_WEAK,
    PTX_ORDER_VOLATILE,
    PTX_ORDER_RELAXED,
    PTX_ORDER_ACQUIRE,
    PTX_ORDER_RELEASE,
    PTX_ORDER_ACQ_REL,
    PTX_ORDER_SC,
} PtxOrder;

typedef enum {
    PTX_SCOPE_NONE, /* of a weak access */
    PTX_SCOPE_BLOCK,
    PTX_SCOPE_CLUSTER,
    PTX_SCOPE_DEVICE,
    PTX_SCOPE_SYSTEM,
} PtxScope;

/* Of a fence, or of anything that reaches memory. */
PtxOrder ptx_order(const PtxStatement *statement);
PtxScope ptx_scope(const PtxStatement *statement);

enum { PTX_MAX_ACCESS_BYTES = 16 };

/* The memory that a load, a store or an atomic reaches: one value, or the elements of a vector. */
typedef struct {
    PtxSpace space;
    const PtxOperand *base; /* a register, a variable or an integer */
    int64_t offset;
    const PtxOperand *elements; /* the results, or else the values that are stored */
    uint32_t element_count, element_size;
} PtxAccess;

/* False for a form that this cannot describe: one that is asynchronous, wider than 16 bytes, in
 * another block's shared memory, or malformed. */
bool ptx_access(const PtxStatement *statement, PtxAccess *access);

#endif
