/* The table of phrases: for Python, then for a whole program. */
#include "messages/phrases.h"

static const char *const phrases[][2] = {
    [PHRASE_UNCHECKED] = {"Device(check=False)", "--no-check"},
    [PHRASE_DEBUG] = {"debug=True", "--debug"},
    [PHRASE_ALL_RACES] = {"Device(races=\"all\")", "--races all"},
    [PHRASE_CPU_DEVICE] = {"Device(\"cpu\")", "--device cpu"},
    [PHRASE_NEW_DEVICE] = {"open a new one", "call cudaDeviceReset between them"},
    [PHRASE_CLEARING] = {"memset(0) or by making it with dev.zeros", "cudaMemset"},
    [PHRASE_DEEPER_STACK] = {"use a loop: a GPU's stack is 1 KiB",
                             "raise cudaLimitStackSize or use a loop"},
    [PHRASE_COOPERATIVE] = {"Launch it cooperatively from a whole program",
                            "Launch it with cudaLaunchCooperativeKernel"},
    [PHRASE_WRAPPING] = {" If it points into another library's array, dev.wrap that first.", ""},
    [PHRASE_GPU_LOST] = {"\nThis ends CUDA for the whole process: restart it (in a notebook, "
                         "restart the kernel).",
                         ""},
    [PHRASE_CPU_LOST] = {"\nThis ends the device: open a new one. On a GPU, the whole process "
                         "would have to restart.",
                         ""},
    [PHRASE_SURVIVING] = {" Device(check=True) names such faults and survives them.", ""},
    [PHRASE_HEAP_SIZE] = {"open the device with heap_size=",
                          "call cudaDeviceSetLimit(cudaLimitMallocHeapSize, "},
    [PHRASE_HEAP_SIZE_END] = {"", ") before the first launch"},
    [PHRASE_SHARED_SIZE] = {"[grid, block, ", "<<<grid, block, "},
    [PHRASE_SHARED_SIZE_END] = {"]", ">>>"},
};

const char *phrase_for(Phrase phrase, bool whole_program) {
    return phrases[phrase][whole_program];
}

const char *phrase_in(Phrase phrase, Dialect dialect, bool whole_program) {
    bool is_numba = dialect == DIALECT_NUMBA;
    if (dialect == DIALECT_OWN) return phrase_for(phrase, whole_program);
    switch (phrase) {
    case PHRASE_DEBUG: return "a debug build";
    case PHRASE_ALL_RACES: return "--races all, or cm.checking(races=\"all\")";
    case PHRASE_CLEARING:
        return is_numba ? "cuda.to_device(np.zeros(...))" : "zeros in place of empty";
    case PHRASE_WRAPPING: return "";
    case PHRASE_SHARED_SIZE: return is_numba ? "[grid, block, 0, " : " with a shared size of ";
    case PHRASE_SHARED_SIZE_END: return is_numba ? "]" : "";
    default: return phrase_for(phrase, false);
    }
}
