// Linked into a PyTorch extension that is built under the checker: see extensions.py.
//
// The linker's --wrap sends the extension's own calls of the CUDA runtime here. They go on to the
// real runtime unless `pycumem_hook` is set and takes the launch, so the extension also works after
// the checking has ended. Nothing here needs a constructor, since registration may come first.
#include <cstddef>

namespace {

struct Dim3 {
    unsigned x, y, z;
};

struct Symbol {
    const void *host, *handle; // a kernel's stub or a variable's shadow; and its cudaKernel_t
    const char *name;
    const Symbol *binary; // the fat binary that it is in, whose `host` is its wrapper
    Symbol *next;
};

Symbol *symbols;

Symbol *find(const void *key) {
    Symbol *symbol = symbols;
    while (symbol && symbol->host != key && symbol->handle != key) symbol = symbol->next;
    return symbol;
}

void add(const void *host, const void *handle, const char *name, const Symbol *binary) {
    symbols = new Symbol{host, handle, name, binary, symbols};
}

// The start of a cudaLaunchConfig_t.
struct Config {
    Dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    const void *attributes;
    unsigned attribute_count;
};

// As extensions.py reads it.
struct Request {
    const void *binary;
    const char *name;
    Config config;
    void **arguments;
    int is_cooperative, was_taken;
};

} // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))
#define WRAP(result, name, ...)                                                                    \
    extern "C" result __real_##name(__VA_ARGS__) __attribute__((weak));                            \
    extern "C" __attribute__((visibility("hidden"))) result __wrap_##name(__VA_ARGS__)

extern "C" int cudaGetSymbolAddress(void **address, const void *symbol);

extern "C" {
__attribute__((visibility("default"))) void (*pycumem_hook)(Request *request);
}

// Where the runtime keeps a variable of that fat binary, or null.
EXPORT void *pycumem_locate(const void *binary, const char *name) {
    void *address = nullptr;
    for (const Symbol *symbol = symbols; symbol; symbol = symbol->next)
        if (symbol->binary && symbol->binary->host == binary &&
            !__builtin_strcmp(symbol->name, name))
            cudaGetSymbolAddress(&address, symbol->host);
    return address;
}

static bool is_taken(const void *kernel, Config config, void **arguments, bool is_per_thread,
                     bool is_cooperative = false) {
    const Symbol *symbol = pycumem_hook && kernel ? find(kernel) : nullptr;
    if (!symbol || !symbol->binary) return false;
    if (is_per_thread && !config.stream) config.stream = reinterpret_cast<void *>(2);
    Request request{symbol->binary->host, symbol->name, config, arguments, is_cooperative, false};
    pycumem_hook(&request);
    return request.was_taken;
}

WRAP(void *, __cudaRegisterFatBinary, void *wrapper) {
    void *handle = __real___cudaRegisterFatBinary(wrapper);
    add(wrapper, handle, nullptr, nullptr);
    return handle;
}

WRAP(void, __cudaRegisterFunction, void *binary, const void *host, char *own, const char *name,
     int limit, void *a, void *b, void *c, void *d, void *e) {
    add(host, nullptr, name, find(binary));
    __real___cudaRegisterFunction(binary, host, own, name, limit, a, b, c, d, e);
}

WRAP(void, __cudaRegisterVar, void *binary, void *host, char *own, const char *name, int is_extern,
     size_t size, int is_constant, int is_global) {
    add(host, nullptr, name, find(binary));
    __real___cudaRegisterVar(binary, host, own, name, is_extern, size, is_constant, is_global);
}

// From CUDA 13 on, <<<>>> launches a handle.
WRAP(int, __cudaGetKernel, void **handle, const void *host) {
    int status = __real___cudaGetKernel(handle, host);
    Symbol *symbol = find(host);
    if (symbol && !status) symbol->handle = *handle;
    return status;
}

#define WRAP_LAUNCH(name, is_per_thread, is_cooperative)                                           \
    WRAP(int, name, const void *kernel, Dim3 grid, Dim3 block, void **arguments, size_t shared,    \
         void *stream) {                                                                           \
        Config config{grid, block, shared, stream, nullptr, 0};                                    \
        if (is_taken(kernel, config, arguments, is_per_thread, is_cooperative)) return 0;          \
        return __real_##name(kernel, grid, block, arguments, shared, stream);                      \
    }

#define WRAP_CONFIGURED_LAUNCH(name, is_per_thread)                                                \
    WRAP(int, name, const Config *config, const void *kernel, void **arguments) {                  \
        if (config && is_taken(kernel, *config, arguments, is_per_thread)) return 0;               \
        return __real_##name(config, kernel, arguments);                                           \
    }

WRAP_LAUNCH(cudaLaunchKernel, false, false)
WRAP_LAUNCH(cudaLaunchKernel_ptsz, true, false)
WRAP_LAUNCH(__cudaLaunchKernel, false, false)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz, true, false)
WRAP_LAUNCH(cudaLaunchCooperativeKernel, false, true)
WRAP_LAUNCH(cudaLaunchCooperativeKernel_ptsz, true, true)
WRAP_CONFIGURED_LAUNCH(cudaLaunchKernelExC, false)
WRAP_CONFIGURED_LAUNCH(cudaLaunchKernelExC_ptsz, true)
