/* Editing the text of PTX that reads the registers, and finding the traps that test them. */
#include "code/grid_workspace.h"

#include <string.h>

#include "base/vec.h"

#define REGISTER "%envreg"
#define MOVE "mov.u32"
#define LAST_DIRECTIVE "\n.address_size 64"
#define HEADER "/cooperative_groups.h"

/* Where the statement starts if `use` ends "mov.u32 %r1, %envreg1;" or the same with 2; or NULL. */
static const char *move_from(const char *text, const char *use) {
    const char *number = use + strlen(REGISTER), *line = use;
    if ((number[0] != '1' && number[0] != '2') || number[1] != ';') return NULL;
    while (line > text && line[-1] != '\n') line--;
    return memmem(line, (size_t)(use - line), MOVE, strlen(MOVE));
}

/* Register 1 is the high half of the address. */
static void add_with_loads(Text *edited, const char *rest) {
    for (const char *use = rest; (use = strstr(use, REGISTER)); use += strlen(REGISTER)) {
        const char *move = move_from(rest, use), *number = use + strlen(REGISTER);
        if (!move) continue;
        text_append(edited, rest, (size_t)(move - rest));
        move += strlen(MOVE);
        text_format(edited, "ld.global.u32%.*s[" GRID_WORKSPACE "+%d]", (int)(use - move), move,
                    *number == '1' ? 4 : 0);
        rest = number + 1;
    }
    text_add(edited, rest);
}

bool grid_workspace_declare(Text *ptx, Error *error) {
    const char *text = text_string(ptx);
    const char *rest = strstr(text, REGISTER) ? strstr(text, LAST_DIRECTIVE) : NULL;
    if (!rest) return true;
    rest += strlen(LAST_DIRECTIVE);
    Text edited = {0};
    text_append(&edited, text, (size_t)(rest - text));
    text_format(&edited, " .visible .global .align 8 .b8 " GRID_WORKSPACE "[%zu];",
                sizeof(GridWorkspace));
    add_with_loads(&edited, rest);
    text_free(ptx);
    *ptx = edited;
    return text_check(ptx, error);
}

static bool is_from_header(const PtxLocation *location) {
    const char *name = location && location->file ? strrchr(location->file, '/') : NULL;
    return name && !strcmp(name, HEADER);
}

/* Without optimisation, the trap is behind a call: to __trap, or to a function of the grid's. */
static bool may_trap_for_grid(const PtxStatement *statement) {
    if (statement->kind != PTX_INSTRUCTION) return false;
    if (statement->opcode == PTX_OP_TRAP) return is_from_header(statement->location);
    if (statement->opcode != PTX_OP_CALL) return false;
    VEC_EACH(operand, &statement->operands) {
        const char *callee = operand->kind == PTX_FUNCTION ? operand->function->name : "";
        if (!strcmp(callee, "__trap")) return is_from_header(statement->location);
        if (strstr(callee, "grid_group") && (strstr(callee, "4sync") || strstr(callee, "barrier_")))
            return true;
    }
    return false;
}

/* A statement with no line of the user's has that of the one before it. */
static bool traps_at(const PtxFunction *function, const char *file, uint32_t line) {
    const PtxLocation *user = NULL;
    VEC_EACH(statement, &function->body) {
        const PtxLocation *own = ptx_user_location(statement->location);
        if (own) user = own;
        if (user && user->line == line && may_trap_for_grid(statement) && !strcmp(user->file, file))
            return true;
    }
    return false;
}

bool grid_workspace_is_missed(const PtxModule *module, const char *file, uint32_t line) {
    if (!file || (!ptx_variable(module, GRID_WORKSPACE) && !strstr(module->text, REGISTER)))
        return false;
    VEC_EACH(function, &module->functions)
        if (traps_at(*function, file, line)) return true;
    return false;
}
