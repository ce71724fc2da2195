/* The second half of the rewrite: writing the twin's PTX. A file calls only those above it here.
 *
 * Operands and registers go around as their spellings, in the rewriter's arena. Scopes are
 * flattened, and every name that the rewrite adds starts with "%_" or "$_".
 */
#ifndef REWRITE_EMISSION_H
#define REWRITE_EMISSION_H

#include "rewrite/analysis.h"

/* What a function declares or computes once, at first use. Each is NULL until then. */
typedef struct {
    const char *thread;        /* the address of the CheckThread */
    const char *is_awake;      /* whether that has been set up */
    const char *outer_extents; /* the thread's list of extents on entry */
    const char *watched;       /* a loop's copy of CheckHeader.watched */
    const char *turns;         /* counts the turns of loops that wait */
    const char *source;        /* where the last pointer was loaded from */
    const char *no_origin;
    const char *lane;
    const char *partial_arrays, *barriers;     /* see whole_arrays.c */
    const char *index[sizeof(CheckIndex) / 4]; /* its fields, by word */
    const char *textures, *texture_mask;       /* as in CheckLaunch */
    const char *fragment;                      /* a local variable with room for one */
    const char *is_carrying;                   /* whether the thread has met a taint */
    const char *callers;                       /* the peers that a function was entered with */
    const char *peers; /* the lanes that would be with this one in the plain kernel */
    const char *header[sizeof(CheckHeader) / 4]; /* its fields, by word */
    const char *shared[2][2];                    /* [as a shared address][in 64 bits] */
    const char *first_cell[2], *cells[2];        /* of shared memory: [in 64 bits] */
    const char *incoming[CHECK_PASSED_WORDS], *outgoing[CHECK_PASSED_WORDS]; /* origins */
    const char **variables; /* the new names of the function's own, by index */
    const char **addresses; /* of the module's variables, by index */
    const char **targets;   /* the .calltargets of the runtime's functions, by index */
} Kept;

/* One function of the twin, in the four parts that grow side by side. */
typedef struct Output {
    Text declarations, prologue, body;
    Text tail;                       /* the slow paths, out of the way after the last `ret` */
    Text *to;                        /* the part that is being written */
    Text line;                       /* the operands that are being put together */
    uint32_t temporaries[3], labels; /* how many so far: of 1, 32 and 64 bits; and labels */
    uint32_t remembered_lookups, inline_lookups; /* likewise: see lookups.c */
    bool is_together; /* the peers have met, and no label or call has come since */
    bool is_whole;    /* likewise, all lanes of the warp */
    Kept kept;
} Output;

/* emit.c: new instructions, registers and labels. */
void emit(Function *function, const char *format, ...) PRINTF_LIKE(2);
const char *emit_name(Function *function, const char *format, ...) PRINTF_LIKE(2);
/* Sends what follows to `part`, and returns where it went before. */
Text *emit_into(Function *function, Text *part);
/* A new register of 1, 32 or 64 bits. */
const char *emit_temporary(Function *function, uint32_t bits);
/* A new register, set by `operation` on the operands that `format` spells. An operation that ends
 * in a type's letter, such as "add.s", gets the width added. */
const char *emit_value(Function *function, uint32_t bits, const char *operation, const char *format,
                       ...) PRINTF_LIKE(4);
/* `value` plus a constant: a new register, unless that is 0. */
const char *emit_plus(Function *function, uint32_t bits, const char *value, int64_t constant);
/* A new register with the generic address of a variable on the stack. */
const char *emit_local_address(Function *function, const char *variable);

/* `*predicate |= a comparison b`, where the predicate may be NULL and `type` is 's' or 'u'. */
void emit_condition(Function *function, const char **predicate, const char *comparison, char type,
                    uint32_t bits, const char *a, const char *b);
/* The register in `slot`, which starts as 0 or false when the function is entered. */
const char *emit_zeroed(Function *function, uint32_t bits, const char **slot);
const char *emit_new_label(Function *function);
void emit_label(Function *function, const char *label);
/* What is written between these two runs only if `condition` holds, and is kept out of the way. */
typedef struct {
    const char *back;
    bool is_in_tail;
} Aside;
Aside emit_aside(Function *function, const char *condition);
void emit_return(Function *function, Aside aside);
/* The twin's names for the function's own registers and variables. */
const char *emit_register(Function *function, uint32_t reg);
const char *emit_companion(Function *function, uint32_t reg); /* which holds its origin */
const char *emit_variable(Function *function, const PtxVariable *variable);
const char *emit_register_like(Function *function, const char *name, uint32_t reg); /* a new one */
void emit_declaration(Text *text, const PtxVariable *variable, const char *name);

/* Evaluates `make` once, at the end of the prologue, and keeps its register in `slot`. */
#define EMIT_ONCE(function, slot, make)                                                            \
    do {                                                                                           \
        Text *before = emit_into(function, &(function)->output->prologue);                         \
        if (!*(slot)) *(slot) = (make);                                                            \
        emit_into(function, before);                                                               \
    } while (0)

/* launch_values.c: registers that hold what the launch, or the caller, says. */
const char *values_thread(Function *function); /* the address of the CheckThread */
const char *values_lane(Function *function);
const char *values_active_lanes(Function *function); /* as they are just here */
/* The step's place, or the caller's if it has none. `step` may be NULL. */
const char *values_place(Function *function, const Step *step);
/* A word of CheckThread.passed: as it is just here, and as it was on entry. */
const char *values_passed_origin(Function *function, uint32_t word);
const char *values_parameter_origin(Function *function, uint32_t word);
/* One field of the CheckHeader, of the CheckLaunch, or of a root's CheckBounds. */
#define VALUES_HEADER(function, field)                                                             \
    values_header(function, offsetof(CheckHeader, field), 8 * sizeof((CheckHeader *)0)->field)
#define VALUES_LAUNCH(function, field)                                                             \
    values_launch(function, offsetof(CheckLaunch, field), 8 * sizeof((CheckLaunch *)0)->field)
#define VALUES_BOUNDS(function, root, field)                                                       \
    values_bounds(function, root, offsetof(CheckBounds, field))
const char *values_header(Function *function, size_t offset, uint32_t bits);
const char *values_launch(Function *function, size_t offset, uint32_t bits);
const char *values_bounds(Function *function, Root *root, size_t offset);
/* The number of the root's bounds among the kernel's arguments, or -1. */
int values_bounds_number(Function *function, Root *root);
/* The address of the bounds of an origin, which are closed unless that is an object. */
const char *values_bounds_of(Function *function, const char *origin);
/* New registers with the `begin` and the `end` of the CheckBounds at that address. */
void values_load_ends(Function *function, const char *bounds, const char **begin, const char **end);
const char *values_object(Function *function, Root *root); /* the address of its CheckObject */
/* Where a root other than an argument starts, as an address of `space` with `bits` bits. */
const char *values_address(Function *function, Root *root, PtxSpace space, uint32_t bits);
/* Likewise, where shared memory starts. */
const char *values_shared(Function *function, PtxSpace space, uint32_t bits);
/* The first cell of shared memory: 32 bits in the shared space, or 64 generic ones. */
const char *values_first_shared_cell(Function *function, uint32_t bits);
/* That, as CheckBounds.cells would give it. */
const char *values_shared_cells(Function *function, uint32_t bits);
/* The address that the plain module has for a function. */
const char *values_function_address(Function *function, const PtxFunction *target);

/* spell.c: the user's own instructions, with their names brought up to date. */
const char *spell_operand(Function *function, const PtxOperand *operand);
/* A register that holds the base of an access, in the access's space, with `bits` bits. */
const char *spell_base(Function *function, const PtxOperand *base, PtxSpace space, uint32_t bits);
/* The address of an access, in its own space and in 64 bits. */
const char *spell_access_address(Function *function, const Access *access);
/* An address that a tile's instruction names, moved on to the lane's share. `tile` may be NULL. */
const char *spell_share(Function *function, const PtxTile *tile, const char *address,
                        uint32_t bits);
/* Sends all but the warp's first `lanes` to the label. */
void spell_skip_unless_lane(Function *function, uint32_t lanes, const char *label);
/* A predicate: the copy of this access reads its source. NULL if the access is sure. */
const char *spell_copy_reads(Function *function, const Access *access);
/* The step as it was, with its guard or without. */
void spell_instruction(Function *function, const Step *step, bool guarded);
/* The step ahead of its time, into `step->preview`. */
void spell_preview(Function *function, Step *step);

/* stack.c: the thread's list of extents. */
bool stack_changes_extents(const Function *function);
void stack_enter(Function *function);
void stack_leave(Function *function);
void stack_list_extent(Function *function, const char *record, const char *begin, const char *size,
                       uint32_t kind); /* `kind` is the last word of a CheckExtent */
const char *stack_origin(Function *function, const Root *root); /* of a pointer into an extent */

/* runtime_calls.c: calling the device runtime. */
void runtime_enter(Function *function);
/* Sets up the CheckThread, if that has been put off. */
void runtime_wake(Function *function);
/* The name of the runtime's __pycumem_`name`, which will now be copied into the twin. */
const char *runtime_function(Function *function, const char *name);
/* Calls that with the thread, then the arguments that `format` spells. `result` may be NULL. */
void runtime_call(Function *function, const char *result, const char *name, const char *format, ...)
    PRINTF_LIKE(4);
const char *runtime_judge(const Function *function); /* the name that judges an access */
/* Records a fault and ends the thread. */
void runtime_stop(Function *function, const Step *step, CheckFault fault, const char *address);

/* frame_origins.c: the origins of pointers on the stack of a debug build. */
void frame_origins_enter(Function *function);
void frame_origins_keep(Function *function, const Step *store, uint32_t element,
                        const char *pointer, const char *origin);
/* If there is a note of a loaded pointer, this sets `origin` and goes to `found`. */
void frame_origins_recall(Function *function, const Definition *definition, const char *source,
                          const char *origin, const char *found);

/* carrying.c: taints at run time. */
const char *carrying_is_on(Function *function); /* a predicate: the thread has met a taint */
void carrying_enter(Function *function);
void carrying_after_call(Function *function);
void carrying_move(Function *function, const Step *step); /* before any step but an access */
void carrying_before_access(Function *function, const Step *step);
void carrying_after_access(Function *function, const Step *step);

/* lookups.c: the origins of loaded pointers. */
/* Whether a pointer lies in the bounds of an origin, `at_start` or further on. */
const char *lookups_is_inside(Function *function, const char *pointer, const char *origin,
                              bool at_start);
/* Sets the companion of a pointer that has just been loaded from `source`. */
void lookups_search(Function *function, const Definition *definition, const char *source);

/* companions.c: origins at run time. */
const char *companions_origin(Function *function, Origin origin);
const char *companions_operand(Function *function, const PtxOperand *operand);
const char *companions_source(Function *function); /* where a pointer to look up came from */
/* The first comes before a step. The others come after it, and set its results' companions. */
void companions_note_stores(Function *function, const Step *step);
void companions_update(Function *function, const Definition *definition);
void companions_look_up(Function *function, const Step *step);

/* passing.c: calls, and the origins that cross them. */
void passing_gather(Function *function, const Step *step); /* the origins of an st.param */
/* Hands the origins that have been gathered to the other side. */
void passing_hand_over(Function *function, uint32_t words);
/* Whether an st.param or ld.param is written with its call, and not in its own place. */
bool passing_goes_with_call(const Function *function, const Step *step);
void passing_write_call(Function *function, const Step *call);

/* deferred.c: loads whose unwritten bytes count only if they are used. */
void deferred_keep(Function *function, const Step *load, const char *verdict, const char *address,
                   const char *origin);
void deferred_dismiss(Function *function, const Step *load); /* nothing of it is in question */
/* Before a step. `passed` is the segment whose fast test it comes after, if any. */
void deferred_check_uses(Function *function, const Step *step, const Segment *passed);

/* slow_path.c: the runtime judges one access. */
void slow_path_note_subword(Function *function, const Subword *subword);
/* Gives one of a step's accesses its site, and returns its facts. */
CheckAccess slow_path_number(Function *function, const Step *step, Access *access);
/* The verdict of the runtime's `judge`, whose arguments between origin and place are `facts`. */
const char *slow_path_ask(Function *function, const Step *step, const Access *access,
                          const char *judge, const char *facts);
void slow_path_clear(Function *function, uint32_t reg); /* a result of a step that is skipped */
void slow_path_access(Function *function, const Step *step);

/* cell_bits.c: which bits of the cells stand for which bytes. `address` is `bits` wide. */
uint32_t cell_bits_of(uint32_t bytes); /* in a run of cells, for a bit for each byte */
const char *cell_bits_address(Function *function, const char *cells, const char *address,
                              uint32_t bits); /* of its cell, with `cells` as in CheckBounds */
/* `address & mask`, in 32 bits. */
const char *cell_bits_low(Function *function, const char *address, uint32_t bits, int mask);
/* A register with `pattern` moved to where `address` is among its aligned four cells. */
const char *cell_bits_at(Function *function, const char *address, uint32_t bits, uint32_t pattern);

/* byte_marks.c: each lane has stored `length` bytes, up to 16, at a multiple of `alignment`. */
typedef struct {
    const char *address, *cells; /* `bits` wide */
    const char *space;           /* of the cells, as a modifier */
    uint32_t bits, length, alignment;
    bool is_near; /* all are in one object, and less than 2^32 apart */
} ByteMarks;
void byte_marks_write(Function *function, ByteMarks marks);

/* whole_arrays.c: shared arrays whose cells need no more looks. */
const char *whole_arrays_include(Function *function, uint32_t bits); /* a predicate: all of these */
void whole_arrays_look(Function *function, const Step *step);        /* after any step */

/* A group while its test is being written. */
typedef struct {
    const Group *group;
    Root *root;         /* NULL if the origin is dynamic */
    const char *anchor; /* `bits` wide, in the space of `cells` */
    const char *cells;  /* NULL if it can have none */
    const char *space;  /* of the cells, as a modifier */
    const char *object; /* the address of its CheckObject, if the origin is dynamic */
    const char *is_due; /* a predicate, if the group is a copy's source that may go unread */
    uint32_t bits;
    bool may_lack_cells; /* `cells` may be 0 at run time */
    uint32_t scan_bit;   /* see whole_arrays.c */
} Subject;

/* cells.c: the cells of a group whose place has passed its test. */
void cells_test(Function *function, const Subject *subject, const char **failed); /* a predicate */
void cells_mark(Function *function, const Subject *subject);

/* tracks.c: marks the bytes of a group that has passed its test. `object` holds the address of its
 * CheckObject, and `is_due` is NULL or a predicate. */
void tracks_leave(Function *function, const Group *group, const char *anchor, const char *object,
                  const char *is_due);

/* fast_path.c: goes on if all of a segment's accesses are fine, and otherwise to `slow`. */
void fast_path_test(Function *function, Segment *segment, const char *slow);

/* reconverge.c: keeping lanes together. */
void reconverge_barrier(Function *function, const Step *step); /* before any step that may be one */
void reconverge_warp(Function *function, const Step *step); /* before any that may take all lanes */
/* A predicate that is the same in the whole warp: all 32 lanes are there, and for each `holds`. */
const char *reconverge_all_agree(Function *function, const char *holds);
/* These do nothing in a function that needs no meetings. */
void reconverge_enter(Function *function);
void reconverge_before(Function *function, const Step *step); /* for a label, just after it */
void reconverge_after(Function *function, const Step *step);
void reconverge_leave(Function *function); /* of a function other than the kernel */

/* compound_path.c: the slow path of a step that is no plain access. */
void compound_path_write(Function *function, const Step *step);

/* texture_path.c: a step that goes through a texture or a surface, without its guard. */
void texture_path_write(Function *function, const Step *step);

/* frame.c: a function's entry, exit and outline. */
void frame_enter(Function *function);
void frame_leave(Function *function);
void frame_write(Function *function, Text *text);
void frame_write_prototype(Function *function, Text *text);
void frame_free(Function *function);

/* body.c: all of a function, into its Output. */
void body_write(Function *function);

#endif
