/* Special registers. */
#include <stddef.h>
#include <stdio.h>

#include "cpu/decoder.h"
#include "cpu/machine.h"

/* Reading the clock costs this many cycles, so that a loop that waits on it soon ends. */
enum { CLOCK_READ_CYCLES = 64 };

/* Those with one value for the whole warp. */
#define IN_WARP(field) BANK_WARP, offsetof(WarpValues, field)
#define IN_LAUNCH(field) BANK_LAUNCH, offsetof(LaunchValues, field)
static const struct {
    const char *name;
    Bank bank;
    size_t offset, size;
} uniforms[] = {
    {"%ctaid.x", IN_WARP(block[0]), 4},
    {"%ctaid.y", IN_WARP(block[1]), 4},
    {"%ctaid.z", IN_WARP(block[2]), 4},
    {"%ntid.x", IN_LAUNCH(block.x), 4},
    {"%ntid.y", IN_LAUNCH(block.y), 4},
    {"%ntid.z", IN_LAUNCH(block.z), 4},
    {"%nctaid.x", IN_LAUNCH(grid.x), 4},
    {"%nctaid.y", IN_LAUNCH(grid.y), 4},
    {"%nctaid.z", IN_LAUNCH(grid.z), 4},
    {"%warpid", IN_WARP(warp), 4},
    {"%smid", IN_WARP(multiprocessor), 4},
    {"%gridid", IN_LAUNCH(serial), 8},
    {"%dynamic_smem_size", IN_LAUNCH(dynamic_shared_bytes), 4},
    {"%total_smem_size", IN_LAUNCH(total_shared_bytes), 4},
};

static const struct {
    const char *name;
    uint32_t value;
} constants[] = {
    {"%nsmid", CPU_MULTIPROCESSORS},
    {"%nwarpid", CPU_THREADS_PER_MULTIPROCESSOR / WARP_SIZE},
    {"%current_graph_exec", 0},
    /* Of the shared memory that the system reserves, an H200 uses the first 288 bytes. */
    {"%reserved_smem_offset_begin", 0},
    {"%reserved_smem_offset_end", 288},
    {"%reserved_smem_offset_cap", CPU_RESERVED_SHARED_BYTES},
    {"%reserved_smem_offset_0", 0},
    {"%reserved_smem_offset_1", 0},
    {"%tid.w", 0},
    {"%ntid.w", 0},
    {"%ctaid.w", 0},
    {"%nctaid.w", 0},
};

static const struct {
    const char *name;
    RowKind kind;
    uint8_t shift;
} clocks[] = {
    {"%clock", ROW_32, 0},       {"%clock_hi", ROW_32, 32},      {"%clock64", ROW_64, 0},
    {"%globaltimer", ROW_64, 0}, {"%globaltimer_lo", ROW_32, 0}, {"%globaltimer_hi", ROW_32, 32},
};

static const Op *run_clock(Warp *warp, const Op *op, Lanes lanes) {
    Grid *grid = warp->grid;
    grid->work += CLOCK_READ_CYCLES;
    warp_set_lanes(warp, op->slots[0], lanes, (grid->machine->clock + grid->work) >> op->mode);
    return op + 1;
}

/* Those that depend on the lane alone. 0 for any other name. */
static Slot read_lane_constant(Decoder *decoder, const char *name) {
    static const char *const names[] = {"%laneid",      "%lanemask_eq", "%lanemask_lt",
                                        "%lanemask_le", "%lanemask_gt", "%lanemask_ge"};
    for (size_t which = 0; which < COUNT_OF(names); which++) {
        if (strcmp(name, names[which]) != 0) continue;
        uint32_t row[WARP_SIZE];
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
            uint32_t own = 1u << lane, below = own - 1;
            row[lane] = (uint32_t[]){lane, own, below, below | own, ~(below | own), ~below}[which];
        }
        return operand_literal_row(decoder, row);
    }
    return 0;
}

/* Those that an op must fetch. 0 for any other name. */
static Slot read_changing(Decoder *decoder, const char *name) {
    for (size_t index = 0; index < COUNT_OF(uniforms); index++) {
        if (strcmp(name, uniforms[index].name) != 0) continue;
        Slot value = operand_temporary(decoder, uniforms[index].size == 8 ? ROW_64 : ROW_32);
        move_broadcast(decoder, value, uniforms[index].bank, uniforms[index].offset,
                       uniforms[index].size);
        return value;
    }
    for (size_t index = 0; index < COUNT_OF(clocks); index++) {
        if (strcmp(name, clocks[index].name) != 0) continue;
        Slot value = operand_temporary(decoder, clocks[index].kind);
        EMIT(decoder, run_clock, 1, value)->mode = clocks[index].shift;
        return value;
    }
    return 0;
}

Slot special_read(Decoder *decoder, const char *name) {
    static const char colours[] = "rgba"; /* other names for x, y, z and w */
    const char *dot = strrchr(name, '.'),
               *colour = dot && dot[1] && !dot[2] ? strchr(colours, dot[1]) : NULL;
    char usual[64];
    if (colour) {
        snprintf(usual, sizeof usual, "%.*s.%c", (int)(dot - name), name, "xyzw"[colour - colours]);
        name = usual;
    }
    static const char *const thread_names[] = {"%tid.x", "%tid.y", "%tid.z"};
    for (size_t axis = 0; axis < COUNT_OF(thread_names); axis++)
        if (!strcmp(name, thread_names[axis]))
            return slot_make(BANK_WARP, ROW_32,
                             offsetof(WarpValues, thread) + axis * row_bytes(ROW_32));
    for (size_t index = 0; index < COUNT_OF(constants); index++)
        if (!strcmp(name, constants[index].name))
            return operand_literal(decoder, ROW_32, constants[index].value);
    /* Only a cooperative launch has these, and by then code/grid_workspace.c has replaced them. */
    if (!strncmp(name, "%envreg", strlen("%envreg"))) return operand_literal(decoder, ROW_32, 0);
    Slot slot = read_changing(decoder, name);
    if (!slot) slot = read_lane_constant(decoder, name);
    if (!slot)
        decode_unsupported(decoder,
                           "'%.60s', which is neither declared nor a known special register", name);
    return slot;
}
