/* A libFuzzer target: no PTX, however wrong, may crash or hang the CPU device, or reach the host's
 * memory through it. `fuzz.sh executor` runs it. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "ptx/ptx.h"

enum { BUFFER_BYTES = 32 << 10, ARGUMENT_WORDS = 4096, MAX_KERNELS = 2, MAX_PIECE_BYTES = 200 };

/* Mapped, and so bordered by the sanitizer's red zones, which device memory is not. */
static _Alignas(16) uint8_t buffer[BUFFER_BYTES];

/* Every pointer parameter gets the buffer. The block is a whole warp and part of another. */
static bool launch(Backend *cpu, void *module, const char *name, Error *error) {
    static uint64_t arguments[ARGUMENT_WORDS];
    for (size_t index = 0; index < ARGUMENT_WORDS && !arguments[index]; index++)
        arguments[index] = (uintptr_t)buffer;
    BackendKernel kernel = {0};
    BackendLaunch request = {&kernel, {{2, 1, 1}, {40, 1, 1}, 256}, arguments, sizeof arguments, 0};
    return cpu->ops->kernel(cpu, module, name, &kernel, error) &&
           cpu->ops->launch(cpu, &request, error);
}

static void execute(const PtxModule *ptx) {
    Error error = {0};
    Text output = {0};
    void *module;
    Backend *cpu = cpu_open(&(BackendOptions){.timeout = 0.01, .output = &output}, &error);
    if (!cpu || !cpu->ops->map(cpu, buffer, sizeof buffer, &error)) abort();
    for (size_t index = 0; index < sizeof buffer; index++)
        buffer[index] = (uint8_t)(index % 8 < index / 8 % 9 ? index * 37 >> 3 : 0);
    int launches = cpu->ops->load(cpu, ptx->text, &module, &error) ? MAX_KERNELS : 0;
    for (size_t index = 0; index < ptx->functions.count && launches && !error.sticky; index++) {
        const PtxFunction *function = ptx->functions.items[index];
        if (!function->is_kernel) continue;
        launches--;
        if (!launch(cpu, module, function->name, &error) && !*error.message) abort();
    }
    cpu->ops->close(cpu);
    text_free(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error;
    char *text = strndup(size ? (const char *)data : "", size);
    PtxModule *ptx = text ? ptx_parse(text, &error) : NULL;
    if (ptx) execute(ptx), ptx_free(ptx);
    free(text);
    return 0;
}

typedef struct {
    size_t start, length;
} Piece;

static bool continues(uint8_t letter, bool whole_line) {
    return whole_line ? letter != '\n' : isalnum(letter) || letter == '%' || letter == '_';
}

static Piece piece_around(const uint8_t *data, size_t size, size_t at, bool whole_line) {
    size_t start = at, end = at;
    while (start && continues(data[start - 1], whole_line)) start--;
    while (end < size && continues(data[end], whole_line)) end++;
    return (Piece){start, end - start};
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Changed bytes seldom get past the parser, so mostly one word or line replaces another. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    int choice = rand_r(&seed) % 4;
    if (!size || !choice) return LLVMFuzzerMutate(data, size, max_size);
    Piece from = piece_around(data, size, (size_t)rand_r(&seed) % size, choice == 1);
    Piece to = piece_around(data, size, (size_t)rand_r(&seed) % size, choice == 1);
    if (!from.length || !to.length || from.length > MAX_PIECE_BYTES ||
        size - to.length + from.length > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    uint8_t copy[MAX_PIECE_BYTES];
    memcpy(copy, data + from.start, from.length);
    memmove(data + to.start + from.length, data + to.start + to.length,
            size - to.start - to.length);
    memcpy(data + to.start, copy, from.length);
    return size - to.length + from.length;
}
