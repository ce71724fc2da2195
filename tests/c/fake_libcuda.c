/* A stand-in for the CUDA driver, for tests on a machine with no GPU. It has memory and errors, and
 * takes a kernel's arguments but runs none. Device memory is host memory. The `fake_` functions let
 * a test make a call fail and count what has not been given back. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

enum { MAX_BLOCKS = 4096, MAX_VARIABLES = 256, MAX_DEPTH = 16, TOTAL_BYTES = 1 << 30 };

/* Parameters are aligned in the constant bank, where on sm_90 the first may start here. */
enum { BANK_START = 0x210, BANK_BYTES = 40 << 10 };

typedef uint64_t Address;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(256) char variables[MAX_VARIABLES][256];
static struct {
    char *start;
    size_t size;
} blocks[MAX_BLOCKS] = {{variables[0], sizeof variables}};
static size_t used_bytes, limits[] = {1024, 1 << 20, 8 << 20};
static _Alignas(16) char bank[BANK_BYTES];
static _Atomic long calls, failing_call, resources;
static _Atomic Status failure, sticky;
static _Thread_local void *stack[MAX_DEPTH];
static _Thread_local int depth;
static char primary, handle;

/* Makes the `nth` call from now fail with `status`; 0 for none. Returns how many calls there
 * have been since this was last called. */
long fake_fail(long nth, Status status) {
    long made = calls;
    calls = 0;
    failing_call = nth;
    failure = status;
    return made;
}

long fake_resources(void) {
    return resources;
}

/* The constant bank as the last launch left it. */
const char *fake_bank(void) {
    return bank;
}

static Status next_call(void) {
    if (++calls != failing_call) return sticky;
    if (failure == STATUS_ILLEGAL_ADDRESS) sticky = failure;
    return failure;
}

/* Each entry point starts with one of these. A call that gives something back does so even when it
 * reports a failure, so that what `fake_resources` counts is only what was never offered. */
#define MAY_FAIL()                                                                                 \
    Status status = next_call();                                                                   \
    if (status) return status
#define NEEDS_CONTEXT()                                                                            \
    MAY_FAIL();                                                                                    \
    if (!depth) return STATUS_INVALID_CONTEXT

static Status acquire(void **slot, void *value) {
    resources++;
    *slot = value;
    return STATUS_SUCCESS;
}

static Status give_back(void) {
    resources--;
    return next_call();
}

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static void shut_down(void) {
    sticky = STATUS_DEINITIALIZED;
}

/* As NVIDIA's does, it shuts down in an exit handler. */
Status cuInit(unsigned flags) {
    atexit(shut_down);
    return flags ? STATUS_INVALID_VALUE : (Status)setting("FAKE_CUDA_INIT", 0);
}

Status cuDriverGetVersion(int *version) {
    *version = setting("FAKE_CUDA_VERSION", 13000);
    return STATUS_SUCCESS;
}

/* NVRTC asks any driver that it finds for this. */
Status cuGetExportTable(void) {
    return STATUS_NOT_SUPPORTED;
}

Status cuGetErrorName(Status status, const char **name) {
    (void)status;
    *name = NULL;
    return STATUS_INVALID_VALUE;
}

Status cuDeviceGetCount(int *count) {
    MAY_FAIL();
    *count = 1;
    return STATUS_SUCCESS;
}

Status cuDeviceGet(int *device, int ordinal) {
    MAY_FAIL();
    *device = ordinal;
    return ordinal ? STATUS_INVALID_DEVICE : STATUS_SUCCESS;
}

Status cuDeviceGetName(char *name, int capacity, int device) {
    MAY_FAIL();
    snprintf(name, (size_t)capacity, "Fake GPU %d", device);
    return STATUS_SUCCESS;
}

/* As 80 for 8.0. */
static int capability(int device) {
    (void)device;
    return 10 * setting("FAKE_CUDA_MAJOR", 8) + setting("FAKE_CUDA_MINOR", 0);
}

Status cuDeviceGetAttribute(int *value, int attribute, int device) {
    static const int values[148] = {[16] = 2, [38] = 1 << 20, [39] = 1024, [97] = 64 << 10};
    MAY_FAIL();
    if ((size_t)attribute >= sizeof values / sizeof *values) return STATUS_INVALID_VALUE;
    *value = attribute == 75   ? capability(device) / 10
             : attribute == 76 ? capability(device) % 10
                               : values[attribute];
    return device ? STATUS_INVALID_DEVICE : STATUS_SUCCESS;
}

Status cuDevicePrimaryCtxRetain(void **context, int device) {
    MAY_FAIL();
    return device ? STATUS_INVALID_DEVICE : acquire(context, &primary);
}

Status cuCtxPushCurrent_v2(void *context) {
    stack[depth++] = context;
    return STATUS_SUCCESS;
}

Status cuCtxPopCurrent_v2(void **context) {
    if (!depth) return STATUS_INVALID_CONTEXT;
    *context = stack[--depth];
    return STATUS_SUCCESS;
}

Status cuCtxGetCurrent(void **context) {
    *context = depth ? stack[depth - 1] : NULL;
    return STATUS_SUCCESS;
}

Status cuCtxCreate_v2(void **context, unsigned flags, int device) {
    MAY_FAIL();
    if (flags || device) return STATUS_INVALID_VALUE;
    acquire(context, &handle);
    return cuCtxPushCurrent_v2(*context);
}

Status cuCtxGetLimit(size_t *value, int limit) {
    NEEDS_CONTEXT();
    *value = limits[limit];
    return STATUS_SUCCESS;
}

Status cuCtxSetLimit(int limit, size_t value) {
    NEEDS_CONTEXT();
    if (value > TOTAL_BYTES) return STATUS_OUT_OF_MEMORY;
    limits[limit] = value;
    return STATUS_SUCCESS;
}

/* The block that holds the whole range, or -1. A null address finds an unused block. */
static int find(Address address, size_t size) {
    for (int i = 0; i < MAX_BLOCKS; i++) {
        size_t offset = address - (uintptr_t)blocks[i].start;
        if (offset <= blocks[i].size && size <= blocks[i].size - offset) return i;
    }
    return -1;
}

static void *reach(Address address, size_t size) {
    pthread_mutex_lock(&lock);
    bool valid = address && find(address, size) >= 0;
    pthread_mutex_unlock(&lock);
    return valid ? (void *)(uintptr_t)address : NULL;
}

Status cuMemAlloc_v2(Address *address, size_t size) {
    NEEDS_CONTEXT();
    if (!size) return STATUS_INVALID_VALUE;
    pthread_mutex_lock(&lock);
    int i = find(0, 0);
    char *start = i >= 0 && size <= TOTAL_BYTES - used_bytes ? calloc(size, 1) : NULL;
    if (start) {
        blocks[i].start = start;
        used_bytes += blocks[i].size = size;
    }
    pthread_mutex_unlock(&lock);
    return start ? acquire((void **)address, start) : STATUS_OUT_OF_MEMORY;
}

Status cuMemFree_v2(Address address) {
    pthread_mutex_lock(&lock);
    int i = find(address, 1);
    bool is_start = i >= 0 && (uintptr_t)blocks[i].start == address;
    if (is_start) {
        free(blocks[i].start);
        used_bytes -= blocks[i].size;
        memset(&blocks[i], 0, sizeof blocks[i]);
    }
    pthread_mutex_unlock(&lock);
    return is_start ? give_back() : STATUS_INVALID_VALUE;
}

Status cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    NEEDS_CONTEXT();
    *free_bytes = TOTAL_BYTES - used_bytes;
    *total_bytes = TOTAL_BYTES;
    return STATUS_SUCCESS;
}

Status cuMemGetAddressRange_v2(Address *start, size_t *size, Address address) {
    NEEDS_CONTEXT();
    int i = find(address, 1);
    if (i < 0) return STATUS_NOT_FOUND;
    *start = (uintptr_t)blocks[i].start;
    *size = blocks[i].size;
    return STATUS_SUCCESS;
}

Status cuMemHostAlloc(void **host, size_t size, unsigned flags) {
    return flags ? STATUS_INVALID_VALUE : cuMemAlloc_v2((Address *)host, size);
}

Status cuMemFreeHost(void *host) {
    return cuMemFree_v2((uintptr_t)host);
}

Status cuMemHostGetDevicePointer_v2(Address *address, void *host, unsigned flags) {
    NEEDS_CONTEXT();
    *address = (uintptr_t)host;
    return flags ? STATUS_INVALID_VALUE : STATUS_SUCCESS;
}

static Status move(void *target, const void *source, size_t size) {
    NEEDS_CONTEXT();
    if (!target || !source) return STATUS_INVALID_VALUE;
    memmove(target, source, size);
    return STATUS_SUCCESS;
}

Status cuMemcpyHtoD_v2(Address target, const void *source, size_t size) {
    return move(reach(target, size), source, size);
}

Status cuMemcpyDtoH_v2(void *target, Address source, size_t size) {
    return move(target, reach(source, size), size);
}

Status cuMemcpyDtoD_v2(Address target, Address source, size_t size) {
    return move(reach(target, size), reach(source, size), size);
}

Status cuMemcpyHtoDAsync_v2(Address target, const void *source, size_t size) {
    return cuMemcpyHtoD_v2(target, source, size);
}

Status cuMemcpyDtoHAsync_v2(void *target, Address source, size_t size) {
    return cuMemcpyDtoH_v2(target, source, size);
}

static Status set(Address address, const void *value, size_t width, size_t count) {
    NEEDS_CONTEXT();
    char *target = reach(address, width * count);
    if (!target || address % width) return STATUS_INVALID_VALUE;
    if (width == 1) memset(target, *(const char *)value, count);
    for (size_t i = 0; width > 1 && i < count; i++) memcpy(target + i * width, value, width);
    return STATUS_SUCCESS;
}

Status cuMemsetD8_v2(Address target, uint8_t value, size_t count) {
    return set(target, &value, sizeof value, count);
}

Status cuMemsetD16_v2(Address target, uint16_t value, size_t count) {
    return set(target, &value, sizeof value, count);
}

Status cuMemsetD32_v2(Address target, uint32_t value, size_t count) {
    return set(target, &value, sizeof value, count);
}

/* Appends the text and a NUL to the file that FAKE_CUDA_LOG names. */
static void log_module(const char *ptx) {
    const char *path = getenv("FAKE_CUDA_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log) return;
    fwrite(ptx, 1, strlen(ptx) + 1, log);
    fclose(log);
}

/* A module is a copy of its text. */
static Status keep_text(void **module, const char *ptx) {
    char *text = strdup(ptx);
    return text ? acquire(module, text) : STATUS_OUT_OF_MEMORY;
}

/* A card that was given a capability refuses PTX for a later one. Otherwise any target loads. */
static bool is_for_later_card(const char *ptx) {
    const char *target = strstr(ptx, ".target sm_");
    return target && getenv("FAKE_CUDA_MAJOR") &&
           strtol(target + strlen(".target sm_"), NULL, 10) > capability(0);
}

/* The driver for CUDA M.N takes PTX up to (M - 4).N. */
Status cuModuleLoadDataEx(void **module, const char *ptx) {
    NEEDS_CONTEXT();
    log_module(ptx);
    int version = setting("FAKE_CUDA_VERSION", 13000);
    const char *stamp = strstr(ptx, ".version");
    if (!stamp || is_for_later_card(ptx)) return STATUS_INVALID_PTX;
    char *dot;
    long major = strtol(stamp + strlen(".version"), &dot, 10), minor = strtol(dot + 1, NULL, 10);
    return (major + 4) * 1000 + minor * 10 > version ? STATUS_UNSUPPORTED_PTX_VERSION
                                                     : keep_text(module, ptx);
}

Status cuModuleUnload(void *module) {
    free(module);
    return give_back();
}

/* A function is the place in its module's text where its name ends. */
Status cuModuleGetFunction(const char **function, const char *module, const char *name) {
    NEEDS_CONTEXT();
    size_t length = strlen(name);
    for (const char *at = module; (at = strstr(at, ".entry"));) {
        at += strlen(".entry");
        at += strspn(at, " \t\n");
        *function = at + length;
        if (!strncmp(at, name, length) && strchr("( \t\n{", at[length])) return STATUS_SUCCESS;
    }
    return STATUS_NOT_FOUND;
}

typedef struct {
    size_t size, alignment;
} Parameter;

/* Reads one of ".param .u64 a," or ".param .align 32 .b8 b[64])", and moves `*at` past it. */
static bool next_parameter(const char **at, Parameter *parameter) {
    char text[4096], *words;
    size_t length = strcspn(*at, ",){");
    snprintf(text, sizeof text, "%.*s", (int)length, *at);
    *at += length + ((*at)[length] == ',');
    if (!strstr(text, ".param")) return false;
    *parameter = (Parameter){0};
    size_t count = strchr(text, '[') ? strtoul(strchr(text, '[') + 1, NULL, 10) : 1;
    for (char *word = strtok_r(text, " \t\n", &words); word; word = strtok_r(NULL, " \t\n", &words))
        if (!strcmp(word, ".align") && !parameter->size) /* a later one is of what it points to */
            parameter->alignment = strtoul(words, NULL, 10);
        else if (*word == '.' && !parameter->size)
            parameter->size = strtoul(word + 2, NULL, 10) / 8;
    if (parameter->alignment < parameter->size) parameter->alignment = parameter->size;
    parameter->size *= count;
    return true;
}

/* Fills the bank from `pointers`, or from the block in `extra`, which must be the right size. */
Status cuLaunchKernel(const char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      void *stream, void **pointers, void **extra) {
    NEEDS_CONTEXT();
    if (!grid_x || !grid_y || !grid_z || !block_x || !block_y || !block_z || stream ||
        shared_bytes > 64 << 10 || (pointers && extra))
        return STATUS_INVALID_VALUE;
    size_t end = BANK_START;
    pthread_mutex_lock(&lock);
    for (Parameter parameter; next_parameter(&function, &parameter); end += parameter.size) {
        end += -end & (parameter.alignment - 1);
        if (pointers) memcpy(bank + end, *pointers++, parameter.size);
    }
    size_t size = extra ? *(size_t *)extra[3] : 0;
    bool fits = pointers || size == end - BANK_START;
    if (extra && fits) memcpy(bank + BANK_START, extra[1], size);
    pthread_mutex_unlock(&lock);
    return fits ? STATUS_SUCCESS : STATUS_LAUNCH_OUT_OF_RESOURCES;
}

/* Its configuration starts with the grid, the block and the shared bytes. */
Status cuLaunchKernelEx(const unsigned *how, const char *function, void **pointers, void **extra) {
    return cuLaunchKernel(function, how[0], how[1], how[2], how[3], how[4], how[5], how[6], NULL,
                          pointers, extra);
}

/* Any name is a variable, and gets the next slot. */
Status cuModuleGetGlobal_v2(Address *address) {
    static _Atomic size_t next;
    NEEDS_CONTEXT();
    *address = (uintptr_t)variables[next++ % MAX_VARIABLES];
    return STATUS_SUCCESS;
}

Status cuFuncGetAttribute(int *value, int attribute) {
    NEEDS_CONTEXT();
    *value = attribute ? 0 : 1024;
    return STATUS_SUCCESS;
}

Status cuEventCreate(void **event) {
    NEEDS_CONTEXT();
    return acquire(event, &handle);
}

Status cuStreamCreate(void **stream) {
    return cuEventCreate(stream);
}

Status cuEventElapsedTime(float *milliseconds) {
    NEEDS_CONTEXT();
    *milliseconds = 0;
    return STATUS_SUCCESS;
}

Status cuMemHostRegister_v2(void) {
    NEEDS_CONTEXT();
    resources++;
    return STATUS_SUCCESS;
}

/* The rest ignore their arguments. */
#define GIVES_BACK(name)                                                                           \
    Status name(void) {                                                                            \
        return give_back();                                                                        \
    }
#define DOES_NOTHING(name)                                                                         \
    Status name(void) {                                                                            \
        NEEDS_CONTEXT();                                                                           \
        return STATUS_SUCCESS;                                                                     \
    }
GIVES_BACK(cuDevicePrimaryCtxRelease_v2)
GIVES_BACK(cuCtxDestroy_v2)
GIVES_BACK(cuMemHostUnregister)
GIVES_BACK(cuEventDestroy_v2)
GIVES_BACK(cuStreamDestroy_v2)
DOES_NOTHING(cuCtxSynchronize)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuStreamIsCapturing)
DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventSynchronize)

/* It has no arrays, textures or surfaces. */
#define LACKS(name)                                                                                \
    Status name(void) {                                                                            \
        return STATUS_NOT_SUPPORTED;                                                               \
    }
LACKS(cuMemcpy3D_v2)
LACKS(cuArray3DCreate_v2)
LACKS(cuArrayDestroy)
LACKS(cuMipmappedArrayCreate)
LACKS(cuMipmappedArrayGetLevel)
LACKS(cuMipmappedArrayDestroy)
LACKS(cuTexObjectCreate)
LACKS(cuTexObjectDestroy)
LACKS(cuSurfObjectCreate)
LACKS(cuSurfObjectDestroy)
LACKS(cuDeviceGetTexture1DLinearMaxWidth)
