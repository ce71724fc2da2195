/* Keeping ptxas's answer with its kernel. */
#include "device/assembly.h"

#include "base/numbers.h"

enum { H100 = 90, REGISTER_FILE = 65536, REGISTER_STEP = 8, BLOCK_STEP = 128 };
enum { FEW_REGISTERS = 12 };

bool assembly_of_text(const Kernel *kernel, const char *ptx, Assembly *assembly, Error *error) {
    const DeviceInfo *info = &kernel->module->device->info;
    int target = info->is_gpu ? 10 * info->major + info->minor : H100;
    return ptxas_assemble(ptx, kernel->entry->function->name, target, assembly, error);
}

const Assembly *assembly_of(Kernel *kernel) {
    Device *device = kernel->module->device;
    Error error;
    if (!kernel->was_assembled &&
        !assembly_of_text(kernel, kernel->entry->program->ptx->text, &kernel->assembly, &error) &&
        device->checked)
        gap_report(&device->gaps, kernel->name, "%s was not held to a GPU's limits on %s: %s.",
                   kernel->name, device->info.is_gpu ? "the stack" : "registers and the stack",
                   error.message);
    kernel->was_assembled = true;
    return kernel->assembly.registers ? &kernel->assembly : NULL;
}

/* Such as the empty kernel that CUB asks about, in a module that may take ptxas seconds to read. */
static bool is_slight(const PtxFunction *kernel) {
    VEC_EACH(statement, &kernel->body)
        if (statement->kind == PTX_INSTRUCTION && statement->opcode == PTX_OP_CALL) return false;
    return kernel->registers.count <= FEW_REGISTERS;
}

/* Each quarter of the register file holds whole warps. */
void assembly_count_registers(Kernel *kernel) {
    if (kernel->module->device->info.is_gpu || is_slight(kernel->entry->function)) return;
    const Assembly *assembly = assembly_of(kernel);
    if (!assembly) return;
    uint32_t threads = REGISTER_FILE / (uint32_t)round_up(assembly->registers, REGISTER_STEP);
    threads -= threads % BLOCK_STEP;
    kernel->plain.registers = assembly->registers;
    if (threads < kernel->plain.max_threads) kernel->plain.max_threads = threads;
}
