/* The table of spellings. A hint that needs more than new words has its own branch for Triton. */
#include "messages/dialect.h"

#include <string.h>

/* Where one is the start of another, the longer comes first. NULL leaves it as it is. */
static const struct {
    const char *cuda, *numba, *triton;
} spellings[] = {
    {"__syncthreads()", "cuda.syncthreads()", "tl.debug_barrier()"},
    {"__syncwarp()", "cuda.syncwarp()", "tl.debug_barrier()"},
    {"__threadfence()", "cuda.threadfence()", "an atomic with sem=\"acq_rel\""},
    {"__threadfence_block()", "cuda.threadfence_block()", "tl.debug_barrier()"},
    {"__ballot_sync", "cuda.ballot_sync", NULL},
    {"atomicAdd, say, and not atomicAdd_block", NULL, "scope=\"gpu\", and not \"cta\""},
    {"atomicAdd", "cuda.atomic.add", "tl.atomic_add"},
    {"atomicMax", "cuda.atomic.max", "tl.atomic_max"},
    {"atomicOr", "cuda.atomic.or_", "tl.atomic_or"},
    {"atomicExch", "cuda.atomic.exch", "tl.atomic_xchg"},
    {"blockIdx.x * blockDim.x + threadIdx.x", "cuda.grid(1)", NULL},
    {"blockIdx", NULL, "tl.program_id"},
    {"if (i < n)", "if i < n", NULL},
    {"if (i > 0)", "if i > 0", NULL},
    {"if (i < n - 1)", "if i < n - 1", NULL},
    {"if (x < width && y < height)", "if x < width and y < height", NULL},
    {"(n + threads - 1) / threads", "(n + threads - 1) // threads", NULL},
    {"(width + 15) / 16", "(width + 15) // 16", NULL},
    {"An extern __shared__ array", "A cuda.shared.array of size 0", NULL},
    {"// pycumem:", "# pycumem:", "# pycumem:"},
    {"each block", NULL, "each program"},
    {"one block", NULL, "one program"},
    {"blocks'", NULL, "programs'"},
};

/* Adds the translation of what `at` starts with, if it has one, and gives its length; or else 0. */
static size_t translate_start(Text *translated, const char *at, Dialect dialect) {
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const char *own = dialect == DIALECT_NUMBA ? spellings[i].numba : spellings[i].triton;
        size_t length = strlen(spellings[i].cuda);
        if (!own || strncmp(at, spellings[i].cuda, length) != 0) continue;
        text_add(translated, own);
        return length;
    }
    return 0;
}

void dialect_translate(Text *hint, Dialect dialect) {
    if (!hint->length || (dialect != DIALECT_NUMBA && dialect != DIALECT_TRITON)) return;
    Text translated = {.failed = hint->failed};
    for (const char *at = hint->data; *at;) {
        size_t length = translate_start(&translated, at, dialect);
        if (length)
            at += length;
        else
            text_append(&translated, at++, 1);
    }
    text_free(hint);
    *hint = translated;
}
