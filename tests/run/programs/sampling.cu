// Fetches from textures of each shape, format and mode at scattered coordinates, and goes over the edges of surfaces.
// Each line has a hash of all the bits that came back. sampling.out holds what it printed with NVIDIA's own runtime
// on an H200 (CUDA 13.0, compute_80). It has no fault.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

const int N = 256, MAX_BYTES = 1 << 16;
enum Way { D1, D2, D3, LAYERS1, LAYERS2, CUBE, CUBES, BUFFER, GATHER, LEVEL1, LEVEL2, LEVEL3, GRADIENT };

__global__ void fetch(cudaTextureObject_t t, Way way, const float4 *points, float4 *out) {
    float4 p = points[threadIdx.x], &r = out[threadIdx.x];
    int layer = threadIdx.x % 4;
    switch (way) {
    case D1: r = tex1D<float4>(t, p.x); break;
    case D2: r = tex2D<float4>(t, p.x, p.y); break;
    case D3: r = tex3D<float4>(t, p.x, p.y, p.z); break;
    case LAYERS1: r = tex1DLayered<float4>(t, p.x, layer); break;
    case LAYERS2: r = tex2DLayered<float4>(t, p.x, p.y, layer); break;
    case CUBE: r = texCubemap<float4>(t, p.x - 0.5f, p.y - 0.5f, p.z - 0.5f); break;
    case CUBES: r = texCubemapLayered<float4>(t, p.x - 0.5f, p.y - 0.5f, p.z - 0.5f, layer); break;
    case BUFFER: r = tex1Dfetch<float4>(t, (int)threadIdx.x - 9); break;
    case GATHER: r = layer ? tex2Dgather<float4>(t, p.x, p.y, 2) : tex2Dgather<float4>(t, p.x, p.y, 0); break;
    case LEVEL1: r = tex1DLod<float4>(t, p.x, p.w); break;
    case LEVEL2: r = tex2DLod<float4>(t, p.x, p.y, p.w); break;
    case LEVEL3: r = tex3DLod<float4>(t, p.x, p.y, p.z, p.w); break;
    case GRADIENT: r = tex2DGrad<float4>(t, p.x, p.y, {p.w / 8, 0}, {0, 0}); break;
    }
}

// Each thread has a place of its own, and writes only if that is inside or the write is dropped.
template <typename T> __global__ void visit(cudaSurfaceObject_t s, Way way, bool writes, float4 *out) {
    const auto zero = cudaBoundaryModeZero, clamp = cudaBoundaryModeClamp;
    int i = threadIdx.x, x = (i % 8 - 1) * sizeof(T), y = i / 8 % 8 - 1, z = i / 64;
    T both[2];
    memset(both, i, sizeof both);
    if (writes && i % 3) return;
    if (way == D1 && writes && i < 8) surf1Dwrite(both[0], s, x, zero);
    if (way == D2 && writes && !z) surf2Dwrite(both[0], s, x, y, zero);
    if (way == D3 && writes) surf3Dwrite(both[0], s, x, y, z, zero);
    if (way == LAYERS1 && writes && !y && z < 3) surf1DLayeredwrite(both[0], s, x, z, zero);
    if (way == LAYERS2 && writes && z < 3) surf2DLayeredwrite(both[0], s, x, y, z, zero);
    if (way == CUBE && writes) surfCubemapwrite(both[0], s, x, y, z, zero);
    if (writes) return;
    if (way == D1) surf1Dread(both, s, x, zero), surf1Dread(both + 1, s, x, clamp);
    if (way == D2) surf2Dread(both, s, x, y, zero), surf2Dread(both + 1, s, x, y, clamp);
    if (way == D3) surf3Dread(both, s, x, y, z, zero), surf3Dread(both + 1, s, x, y, z, clamp);
    if (way == LAYERS1) surf1DLayeredread(both, s, x, z % 3, zero), surf1DLayeredread(both + 1, s, x, z % 3, clamp);
    if (way == LAYERS2) surf2DLayeredread(both, s, x, y, z % 3, zero), surf2DLayeredread(both + 1, s, x, y, z % 3, clamp);
    if (way == CUBE) surfCubemapread(both, s, x, y, z, zero), surfCubemapread(both + 1, s, x, y, z, clamp);
    out[i] = {};
    memcpy(&out[i], &both[i / 2 % 2], sizeof(T));
}

uint32_t state;
uint32_t draw() { return (state = state * 1664525 + 1013904223) >> 8; }
float between(float low, float high) { return low + (high - low) * (draw() / 16777216.0f); }

struct Format {
    const char *name;
    cudaChannelFormatDesc channels;
    bool normalized, srgb;
    size_t size() const { return (channels.x + channels.y + channels.z + channels.w) / 8; }
    bool gives_floats() const { return normalized || channels.f == cudaChannelFormatKindFloat; }
};
const auto S = cudaChannelFormatKindSigned, U = cudaChannelFormatKindUnsigned, F = cudaChannelFormatKindFloat;
const Format formats[] = {
    {"float4", {32, 32, 32, 32, F}}, {"float", {32, 0, 0, 0, F}}, {"half2", {16, 16, 0, 0, F}},
    {"unorm8x4", {8, 8, 8, 8, U}, true}, {"snorm8", {8, 0, 0, 0, S}, true}, {"unorm16", {16, 0, 0, 0, U}, true},
    {"snorm16x2", {16, 16, 0, 0, S}, true}, {"srgb", {8, 8, 8, 8, U}, true, true},
    {"char2", {8, 8, 0, 0, S}}, {"ushort", {16, 0, 0, 0, U}}, {"int4", {32, 32, 32, 32, S}}};

struct Shape {
    const char *name;
    Way way;
    cudaExtent extent;
    unsigned flags, levels;
    cudaResourceType type;
};
const Shape shapes[] = {
    {"1D", D1, {37}}, {"2D", D2, {7, 5}}, {"3D", D3, {7, 5, 3}}, {"1D layers", LAYERS1, {7, 0, 3}, cudaArrayLayered},
    {"2D layers", LAYERS2, {7, 5, 3}, cudaArrayLayered}, {"cube", CUBE, {4, 4, 6}, cudaArrayCubemap},
    {"cubes", CUBES, {4, 4, 24}, cudaArrayCubemap | cudaArrayLayered}, {"gather", GATHER, {7, 5}, cudaArrayTextureGather},
    {"buffer", BUFFER, {200}, 0, 0, cudaResourceTypeLinear}, {"pitched", D2, {7, 5}, 0, 0, cudaResourceTypePitch2D},
    {"1D levels", LEVEL1, {37}, 0, 4, cudaResourceTypeMipmappedArray}, {"2D levels", LEVEL2, {20, 9}, 0, 4, cudaResourceTypeMipmappedArray},
    {"3D levels", LEVEL3, {8, 8, 4}, 0, 3, cudaResourceTypeMipmappedArray}, {"gradient", GRADIENT, {16, 16}, 0, 4, cudaResourceTypeMipmappedArray}};

alignas(16) char texels[MAX_BYTES], *memory;
float4 *points, *results;

void draw_texels(const Format &format) {
    for (int at = 0; at < MAX_BYTES; at += 2) {
        uint16_t bits = draw();
        if (format.channels.f == F && format.channels.x == 16) bits &= 0xbfff;
        if (format.channels.f == F && format.channels.x == 32 && at % 4) bits = (bits & 0x83ff) | 0x3c00;
        memcpy(texels + at, &bits, 2);
    }
}

// To the array from `texels` at `offset`, or back. Returns the bytes.
size_t copy(cudaArray_t array, const Format &format, size_t offset, cudaMemcpyKind kind) {
    cudaMemcpy3DParms p = {};
    cudaArrayGetInfo(NULL, &p.extent, NULL, array);
    p.extent.height += !p.extent.height, p.extent.depth += !p.extent.depth, p.kind = kind;
    (kind == cudaMemcpyHostToDevice ? p.dstArray : p.srcArray) = array;
    (kind == cudaMemcpyHostToDevice ? p.srcPtr : p.dstPtr) =
        make_cudaPitchedPtr(texels + offset, p.extent.width * format.size(), 0, p.extent.height);
    cudaMemcpy3D(&p);
    return p.extent.width * format.size() * p.extent.height * p.extent.depth;
}

cudaResourceDesc make(const Shape &shape, const Format &format, unsigned flags = 0) {
    cudaResourceDesc r = {shape.type};
    state = 1;
    draw_texels(format);
    if (shape.type == cudaResourceTypeArray) {
        cudaMalloc3DArray(&r.res.array.array, &format.channels, shape.extent, shape.flags | flags);
        copy(r.res.array.array, format, 0, cudaMemcpyHostToDevice);
    } else if (shape.type == cudaResourceTypeMipmappedArray) {
        cudaMallocMipmappedArray(&r.res.mipmap.mipmap, &format.channels, shape.extent, shape.levels, flags);
        for (size_t level = 0, offset = 0; level < shape.levels; level++) {
            cudaArray_t array;
            cudaGetMipmappedArrayLevel(&array, r.res.mipmap.mipmap, level);
            offset += copy(array, format, offset, cudaMemcpyHostToDevice);
        }
    } else {
        cudaMemcpy(memory, texels, MAX_BYTES, cudaMemcpyHostToDevice);
        r.res.pitch2D = {memory, format.channels, shape.extent.width, shape.extent.height, 128};
        if (shape.type == cudaResourceTypeLinear) r.res.linear = {memory, format.channels, shape.extent.width * format.size()};
    }
    return r;
}

uint32_t hash(const void *bytes, size_t size, uint32_t sum = 2166136261) {
    for (size_t at = 0; at < size; at++) sum = (sum ^ ((const uint8_t *)bytes)[at]) * 16777619;
    return sum;
}

uint32_t hash_results(uint32_t sum) {
    float4 back[N];
    cudaMemcpy(back, results, sizeof back, cudaMemcpyDeviceToHost);
    return hash(back, sizeof back, sum);
}

uint32_t sample(const Shape &shape, const cudaResourceDesc &resource, const cudaTextureDesc &sampling, uint32_t sum,
                const cudaResourceViewDesc *view = NULL) {
    float4 at[N];
    for (float4 &p : at) {
        p = {between(-0.7f, 1.7f), between(-0.7f, 1.7f), between(-0.7f, 1.7f), between(-0.5f, 4)};
        if (!sampling.normalizedCoords) p.x *= shape.extent.width, p.y *= shape.extent.height, p.z *= shape.extent.depth;
    }
    cudaTextureObject_t texture = 0;
    cudaMemcpy(points, at, sizeof at, cudaMemcpyHostToDevice);
    cudaCreateTextureObject(&texture, &resource, &sampling, view);
    fetch<<<1, N>>>(texture, shape.way, points, results);
    sum = hash_results(sum);
    cudaDestroyTextureObject(texture);
    return sum;
}

// A hash for each filter, over each address mode with and without normalized coordinates.
void try_texture(const Shape &shape, const Format &format) {
    cudaResourceDesc resource = make(shape, format);
    printf("%s, %s:", shape.name, format.name);
    for (int filter = 0; filter <= (format.gives_floats() && shape.way != BUFFER); filter++) {
        uint32_t sum = 0;
        for (int mode = 0; mode < 8; mode++) {
            cudaTextureDesc s = {};
            for (int axis = 0; axis < 3; axis++) s.addressMode[axis] = cudaTextureAddressMode((mode + axis) % 4);
            s.filterMode = s.mipmapFilterMode = cudaTextureFilterMode(filter);
            s.readMode = cudaTextureReadMode(format.normalized), s.sRGB = format.srgb;
            s.normalizedCoords = mode / 4, s.maxMipmapLevelClamp = 9, s.disableTrilinearOptimization = mode % 2;
            if (format.gives_floats()) s.borderColor[0] = 0.25f, s.borderColor[1] = -0.3f, s.borderColor[3] = 7;
            if (s.normalizedCoords || !(shape.levels || shape.flags & cudaArrayCubemap)) sum = sample(shape, resource, s, sum);
        }
        printf(" %08x", sum);
    }
    puts("");
    if (shape.type == cudaResourceTypeArray) cudaFreeArray(resource.res.array.array);
    if (shape.levels) cudaFreeMipmappedArray(resource.res.mipmap.mipmap);
}

template <typename T> void try_surface(const Shape &shape, const Format &format) {
    cudaResourceDesc resource = make(shape, format, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface = 0;
    cudaCreateSurfaceObject(&surface, &resource);
    for (bool writes : {true, false}) visit<T><<<1, N>>>(surface, shape.way, writes, results);
    size_t size = copy(resource.res.array.array, format, 0, cudaMemcpyDeviceToHost);
    printf("%s surface, %s by %zu: %08x %08x\n", shape.name, format.name, sizeof(T), hash(texels, size), hash_results(0));
    cudaDestroySurfaceObject(surface);
    cudaFreeArray(resource.res.array.array);
}

void try_views() {
    const Shape &layers = shapes[4], &levels = shapes[11];
    cudaTextureDesc s = {};
    s.normalizedCoords = 1, s.maxMipmapLevelClamp = 9;
    cudaResourceDesc r = make(layers, formats[1]);
    cudaResourceViewDesc some = {cudaResViewFormatFloat1, 7, 5, 3, 0, 0, 1, 2}, bytes = {cudaResViewFormatSignedChar4, 7, 5, 3, 0, 0, 0, 2};
    printf("view, layers: %08x\n", sample(layers, r, s, 0, &some));
    printf("view, format: %08x\n", sample(layers, r, s, 0, &bytes));
    cudaFreeArray(r.res.array.array);
    r = make(levels, formats[1]);
    some = {cudaResViewFormatFloat1, 20, 9, 0, 1, 2};
    printf("view, levels: %08x\n", sample(levels, r, s, 0, &some));
    cudaFreeMipmappedArray(r.res.mipmap.mipmap);
}

// A texture sees what a kernel has written through a surface over one of its levels.
void try_drawn_level() {
    const Shape &levels = shapes[11];
    cudaResourceDesc r = make(levels, formats[1], cudaArraySurfaceLoadStore), level = {};
    cudaGetMipmappedArrayLevel(&level.res.array.array, r.res.mipmap.mipmap, 1);
    cudaSurfaceObject_t surface = 0;
    cudaCreateSurfaceObject(&surface, &level);
    visit<int><<<1, N>>>(surface, D2, true, results);
    cudaTextureDesc s = {};
    s.normalizedCoords = 1, s.maxMipmapLevelClamp = 9;
    printf("drawn, level: %08x\n", sample(levels, r, s, 0));
    cudaDestroySurfaceObject(surface);
    cudaFreeMipmappedArray(r.res.mipmap.mipmap);
}

// At a cube's edges and corners, whose texels count from 1. `fetch` takes 0.5 off each direction.
void try_seams() {
    float4 at[N] = {{-0.5, -0.5, 1}, {-0.5, 1, 1.5}, {-0.5, 1.5, -0.5}, {1, -0.5, -0.5}, {1.5, 1.5, 0.5}, {1.5, 1.5, 1.5}};
    cudaResourceDesc r = make(shapes[5], formats[1]);
    for (int i = 0; i < 96; i++) ((float *)texels)[i] = i + 1;
    copy(r.res.array.array, formats[1], 0, cudaMemcpyHostToDevice);
    cudaTextureDesc s = {{cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
    s.normalizedCoords = s.seamlessCubemap = 1;
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &r, &s, NULL);
    cudaMemcpy(points, at, sizeof at, cudaMemcpyHostToDevice);
    fetch<<<1, N>>>(texture, CUBE, points, results);
    cudaMemcpy(at, results, sizeof at, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 6; i++) printf("seam %d: %.8f\n", i, at[i].x);
    cudaDestroyTextureObject(texture);
    cudaFreeArray(r.res.array.array);
}

void try_host_memory() {
    for (bool is_managed : {false, true}) {
        char *start;
        is_managed ? cudaMallocManaged(&start, 800) : cudaMallocHost(&start, 800);
        memcpy(start, texels, 800);
        cudaResourceDesc r = {cudaResourceTypeLinear};
        r.res.linear = {start, formats[1].channels, 800};
        printf("buffer, %s: %08x\n", is_managed ? "managed" : "pinned", sample(shapes[8], r, {}, 0));
        is_managed ? cudaFree(start) : cudaFreeHost(start);
    }
}

int main() {
    cudaMalloc(&memory, MAX_BYTES);
    cudaMalloc(&points, N * sizeof(float4));
    cudaMalloc(&results, N * sizeof(float4));
    for (const Shape &shape : shapes) {
        for (const Format &format : formats) try_texture(shape, format);
        if (shape.way > CUBE || shape.type != cudaResourceTypeArray) continue;
        try_surface<float4>(shape, formats[0]);
        try_surface<int>(shape, formats[1]);
        try_surface<char>(shape, formats[4]);
        try_surface<short>(shape, formats[1]);
        try_surface<int2>(shape, formats[1]);
    }
    try_views(), try_drawn_level(), try_host_memory(), try_seams();
    for (void *buffer : {(void *)memory, (void *)points, (void *)results}) cudaFree(buffer);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
}
