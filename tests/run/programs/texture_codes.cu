// Prints what the calls for arrays, textures and surfaces return, right and wrong. texture_codes.out holds
// what it printed with NVIDIA's own runtime on an H200 (CUDA 13.0).
#include <stdio.h>
#include <string.h>

#define TRY(...) (printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__)), cudaGetLastError())
#define SHOW(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

const cudaMemcpyKind H2H = cudaMemcpyHostToHost, H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost,
                     D2D = cudaMemcpyDeviceToDevice, ANY = cudaMemcpyDefault;
const cudaChannelFormatKind S = cudaChannelFormatKindSigned, U = cudaChannelFormatKindUnsigned,
                            F = cudaChannelFormatKindFloat;
enum { LAYERED = 1, SURFACE = 2, CUBE = 4, GATHER = 8 };

cudaChannelFormatDesc real = {32, 0, 0, 0, F}, bytes = {8, 0, 0, 0, U}, whole = {32, 0, 0, 0, S};
char host[4096], back[4096], *d, *pinned, *managed;
cudaArray_t a, line, flat, narrow, solid, layers, plain;
cudaMipmappedArray_t m;
cudaTextureObject_t t;

// Just its number, where a table has many.
void mark(cudaError_t code) {
    code ? printf(" %d", code) : printf(" .");
    cudaGetLastError();
}

void describe(cudaArray_t array) {
    cudaChannelFormatDesc f = {};
    cudaExtent e = {};
    unsigned flags = 99;
    mark(cudaArrayGetInfo(&f, &e, &flags, array));
    printf(" %d %d %d %d %d, %zu %zu %zu, %u\n", f.x, f.y, f.z, f.w, f.f, e.width, e.height, e.depth, flags);
}

void formats() {
    int sizes[][4] = {{8}, {16}, {32}, {64}, {0}, {24}, {-8}, {8, 8}, {16, 16}, {32, 32}, {8, 16}, {8, 0, 8},
                      {0, 8}, {8, 8, 8}, {32, 32, 32}, {8, 8, 8, 8}, {16, 16, 16, 16}, {32, 32, 32, 32}, {8, 8, 0, 8}};
    for (int *bits : sizes) {
        printf("%d %d %d %d:", bits[0], bits[1], bits[2], bits[3]);
        for (int kind : {0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 99}) {
            cudaChannelFormatDesc f = cudaCreateChannelDesc(bits[0], bits[1], bits[2], bits[3], (cudaChannelFormatKind)kind);
            cudaError_t code = cudaMallocArray(&a, &f, 4, 4);
            mark(code);
            if (!code) cudaFreeArray(a);
        }
        puts("");
    }
}

void shapes() {
    cudaExtent extents[] = {{0, 0, 0}, {0, 4, 0}, {0, 4, 4}, {4, 0, 0}, {4, 4, 0}, {4, 0, 4}, {4, 4, 4}, {4, 4, 6}, {4, 5, 6},
        {4, 4, 12}, {4, 0, 6}, {4, 1, 1}, {32768, 0, 0}, {32769, 0, 0}, {131072, 0, 0}, {131073, 0, 0}, {32769, 1, 0}, {131072, 1, 0},
        {131073, 1, 0}, {1, 32769, 0}, {1, 65536, 0}, {1, 65537, 0}, {16384, 1, 1}, {16385, 1, 1}, {32769, 1, 1}, {1, 16385, 1}, {1, 1, 2048},
        {1, 1, 2049}, {1, 1, 16385}, {1, 1, 32769}, {1, 0, 2049}, {32769, 0, 1}, {1, 1, 2046}, {1, 1, 2052}, {(size_t)-1, 1, 0}};
    for (cudaExtent e : extents) {
        printf("%zu %zu %zu:", e.width, e.height, e.depth);
        for (unsigned flags : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 256}) {
            cudaError_t code = cudaMalloc3DArray(&a, &bytes, e, flags);
            mark(code);
            if (!code) cudaFreeArray(a);
        }
        printf(", mipmapped:");
        for (unsigned flags : {0, 1, 2, 4, 8}) {
            cudaError_t code = cudaMallocMipmappedArray(&m, &bytes, e, 2, flags);
            mark(code);
            if (!code) cudaFreeMipmappedArray(m);
        }
        puts("");
    }
}

void arrays() {
    TRY(cudaMallocArray(NULL, &real, 4, 4));
    TRY(cudaMallocArray(&a, NULL, 4, 4));
    a = flat;
    TRY(cudaMallocArray(&a, &real, 0, 4));
    SHOW(a == NULL);
    TRY(cudaMallocArray(&a, &real, 4, 4, LAYERED));
    TRY(cudaMallocArray(&a, &real, 4, 4, CUBE));
    TRY(cudaMalloc3DArray(&a, &real, {16384, 16384, 16384}));
    TRY(cudaFreeArray(NULL));
    TRY(cudaFreeMipmappedArray(NULL));
    for (cudaArray_t array : {line, flat, narrow, solid, layers, (cudaArray_t)NULL}) describe(array);
    TRY(cudaArrayGetInfo(NULL, NULL, NULL, flat));
    cudaChannelFormatDesc f;
    TRY(cudaGetChannelDesc(&f, narrow));
    SHOW(f.x);
    TRY(cudaGetChannelDesc(NULL, narrow));
    TRY(cudaGetChannelDesc(&f, NULL));
    for (unsigned levels : {0, 1, 3, 99}) {
        TRY(cudaMallocMipmappedArray(&m, &real, {20, 5, 0}, levels));
        for (unsigned level = 0; level < 7; level++) {
            cudaError_t code = cudaGetMipmappedArrayLevel(&a, m, level);
            mark(code);
            if (!code) describe(a);
        }
        TRY(cudaFreeMipmappedArray(m));
    }
    for (unsigned flags : {0, 1}) {
        TRY(cudaMallocMipmappedArray(&m, &real, {4, 2, 16}, 9, flags));
        for (unsigned level = 0; level < 6; level++) {
            cudaError_t code = cudaGetMipmappedArrayLevel(&a, m, level);
            mark(code);
            if (!code) describe(a);
        }
        TRY(cudaGetMipmappedArrayLevel(NULL, m, 0));
        TRY(cudaFreeMipmappedArray(m));
    }
    TRY(cudaGetMipmappedArrayLevel(&a, NULL, 0));
    size_t width;
    TRY(cudaDeviceGetTexture1DLinearMaxWidth(&width, &real, 0));
    SHOW(width);
    TRY(cudaDeviceGetTexture1DLinearMaxWidth(&width, &bytes, 0));
    SHOW(width);
    TRY(cudaDeviceGetTexture1DLinearMaxWidth(&width, &bytes, 9));
}

void show_flat() {
    cudaMemcpy2DFromArray(back, 32, flat, 0, 0, 32, 4, D2H);
    for (int i = 0; i < 128; i++) printf("%02x%s", back[i] & 255, i % 32 == 31 ? "\n" : "");
    cudaMemcpy2DToArray(flat, 0, 0, host + 2048, 32, 32, 4, H2D);
}

void copies() {
    for (int kind = 0; kind < 5; kind++) {
        cudaMemcpyKind k = (cudaMemcpyKind)kind;
        printf("direction %d:", kind);
        for (char *p : {host, d, pinned, managed, (char *)NULL}) {
            mark(cudaMemcpy2DToArray(flat, 0, 0, p, 32, 32, 4, k));
            mark(cudaMemcpy2DFromArray(p == host ? back : p, 32, flat, 0, 0, 32, 4, k));
            mark(cudaMemcpyToArray(flat, 0, 0, p, 32, k));
            mark(cudaMemcpyFromArray(p == host ? back : p, flat, 0, 0, 32, k));
            printf(",");
        }
        mark(cudaMemcpy2DArrayToArray(flat, 0, 0, plain, 0, 0, 32, 4, k));
        mark(cudaMemcpyArrayToArray(flat, 0, 0, plain, 0, 0, 32, k));
        puts("");
    }
    TRY(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 36, 1, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 0, host, 16, 32, 1, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 0, host, 16, 32, 2, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 0, host, 0, 32, 1, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 0, host, 0, 32, 2, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 0, host, 64, 36, 2, H2D));
    TRY(cudaMemcpy2DToArray(flat, 4, 0, host, 32, 32, 2, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 3, host, 32, 32, 2, H2D));
    TRY(cudaMemcpy2DToArray(flat, 99, 99, host, 32, 0, 2, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 32, 0, H2D));
    TRY(cudaMemcpy2DToArray(NULL, 0, 0, host, 32, 32, 2, H2D));
    TRY(cudaMemcpy2DToArray(NULL, 0, 0, host, 32, 0, 0, H2D));
    TRY(cudaMemcpy2DToArray(flat, 0, 0, d, 8192, 32, 4, D2D));
    TRY(cudaMemcpy2DToArray(line, 0, 0, host, 32, 32, 1, H2D));
    TRY(cudaMemcpy2DToArray(line, 0, 0, host, 32, 32, 2, H2D));
    TRY(cudaMemcpy2DToArray(solid, 0, 0, host, 32, 32, 4, H2D));
    TRY(cudaMemcpy2DToArray(solid, 0, 0, host, 32, 32, 8, H2D));
    TRY(cudaMemcpy2DToArray(layers, 0, 0, host, 32, 32, 4, H2D));
    TRY(cudaMemcpy2DFromArray(back, 16, flat, 0, 0, 32, 2, D2H));
    TRY(cudaMemcpy2DFromArray(back, 32, flat, 0, 0, 32, 5, D2H));
    TRY(cudaMemcpy2DFromArray(back, 32, NULL, 0, 0, 32, 2, D2H));
    TRY(cudaMemcpy2DArrayToArray(flat, 0, 0, narrow, 0, 0, 32, 4));
    TRY(cudaMemcpy2DArrayToArray(flat, 0, 1, plain, 0, 0, 32, 4));
    TRY(cudaMemcpy2DArrayToArray(flat, 0, 0, NULL, 0, 0, 32, 4));
    TRY(cudaMemcpyToArray(flat, 0, 0, host, 132, H2D));
    TRY(cudaMemcpyToArray(flat, 4, 0, host, 128, H2D));
    TRY(cudaMemcpyToArray(flat, 0, 4, host, 4, H2D));
    TRY(cudaMemcpyToArray(flat, 0, 0, host, 0, H2D));
    TRY(cudaMemcpyToArray(NULL, 0, 0, host, 4, H2D));
    TRY(cudaMemcpyToArray(line, 0, 0, host, 32, H2D));
    TRY(cudaMemcpyToArray(line, 0, 0, host, 36, H2D));
    TRY(cudaMemcpyToArray(solid, 0, 0, host, 128, H2D));
    TRY(cudaMemcpyToArray(solid, 0, 0, host, 256, H2D));
    TRY(cudaMemcpyFromArray(back, flat, 0, 0, 132, D2H));
    TRY(cudaMemcpyArrayToArray(flat, 0, 0, plain, 0, 0, 132));
    cudaMemcpy2DToArray(flat, 0, 0, host + 2048, 32, 32, 4, H2D);
    TRY(cudaMemcpy2DToArray(flat, 1, 0, host, 32, 4, 2, H2D)), show_flat();
    TRY(cudaMemcpy2DToArray(flat, 4, 0, host, 32, 5, 2, H2D)), show_flat();
    TRY(cudaMemcpy2DToArrayAsync(flat, 8, 1, host, 20, 12, 3, H2D)), show_flat();
    TRY(cudaMemcpyToArray(flat, 1, 0, host, 4, H2D)), show_flat();
    TRY(cudaMemcpyToArray(flat, 0, 0, host, 5, H2D)), show_flat();
    TRY(cudaMemcpyToArray(flat, 36, 0, host, 4, H2D)), show_flat();
    TRY(cudaMemcpyToArrayAsync(flat, 24, 0, host, 84, H2D)), show_flat();
    TRY(cudaMemcpyArrayToArray(flat, 8, 1, plain, 28, 0, 60)), show_flat();
    TRY(cudaMemcpy2DArrayToArray(flat, 8, 1, plain, 4, 2, 12, 2)), show_flat();
    TRY(cudaMemcpyFromArrayAsync(back, plain, 28, 1, 40, D2H));
    TRY(cudaMemcpy2DFromArrayAsync(back + 40, 8, plain, 4, 1, 8, 2, D2H));
    cudaDeviceSynchronize();
    SHOW(back[0] + back[39] * 1000 + back[55] * 1000000);
}

// From the host to the whole of `solid`, but for the changes.
#define COPY_3D(...) do { \
        cudaMemcpy3DParms p = {}; \
        p.srcPtr = {host, 32, 8, 4}, p.dstArray = solid, p.extent = {8, 4, 3}, p.kind = H2D; \
        __VA_ARGS__; \
        printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaMemcpy3D(&p))), cudaGetLastError(); \
    } while (0)

void copies_3d() {
    COPY_3D();
    COPY_3D(p.extent.width = 32);
    COPY_3D(p.extent.width = 9, p.srcPtr.pitch = 64);
    COPY_3D(p.extent.height = 5);
    COPY_3D(p.extent.height = 5, p.srcPtr.ysize = 5);
    COPY_3D(p.extent.depth = 4);
    COPY_3D(p.extent.depth = 0);
    COPY_3D(p.dstPos.x = 1);
    COPY_3D(p.dstPos.z = 1);
    COPY_3D(p.srcPos.x = 4);
    COPY_3D(p.srcPos.y = 1);
    COPY_3D(p.srcPos.z = 1);
    COPY_3D(p.srcPtr.pitch = 8);
    COPY_3D(p.srcPtr.pitch = 8, p.extent = {8, 1, 1});
    COPY_3D(p.srcPtr.pitch = 0, p.extent = {8, 1, 1});
    COPY_3D(p.srcPtr.ysize = 2);
    COPY_3D(p.srcPtr.ysize = 0);
    COPY_3D(p.srcPtr.ysize = 0, p.extent.depth = 1);
    COPY_3D(p.srcPtr.xsize = 0);
    COPY_3D(p.srcPtr.ptr = NULL);
    COPY_3D(p.dstPtr = p.srcPtr);
    COPY_3D(p.dstArray = NULL);
    for (int kind = 0; kind < 6; kind++) {
        COPY_3D(p.kind = (cudaMemcpyKind)kind);
        COPY_3D(p.kind = (cudaMemcpyKind)kind, p.srcPtr.ptr = d);
        COPY_3D(p.kind = (cudaMemcpyKind)kind, p.srcPtr = {}, p.srcArray = layers);
        COPY_3D(p.kind = (cudaMemcpyKind)kind, p.dstPtr = {back, 32, 8, 4}, p.srcPtr = {}, p.srcArray = solid, p.dstArray = NULL);
    }
    COPY_3D(p.srcPtr = {}, p.srcArray = narrow, p.kind = D2D, p.extent.depth = 1);
    COPY_3D(p.dstArray = line, p.extent = {8, 1, 1});
    COPY_3D(p.dstArray = flat, p.extent = {8, 4, 2});
    COPY_3D(p.dstArray = layers, p.extent = {8, 4, 4});
    COPY_3D(p.dstArray = flat, p.extent = {3, 2, 1}, p.dstPos = {2, 1, 0}, p.srcPos = {4, 1, 1});
    show_flat();
    memset(back, 0, sizeof back);
    COPY_3D(p.srcPtr = {}, p.srcArray = plain, p.dstArray = NULL, p.dstPtr = {back, 32, 8, 4}, p.dstPos.x = 4, p.extent = {2, 2, 1}, p.kind = D2H);
    SHOW(back[4] + 1000 * back[16]);
    cudaMalloc3DArray(&a, &real, {8, 0, 3}, LAYERED);
    COPY_3D(p.dstArray = a, p.extent = {8, 1, 3});
    COPY_3D(p.dstArray = a, p.extent = {8, 3, 1});
    cudaFreeArray(a);
}

void describe(const cudaResourceDesc &r) {
    auto &p = r.res.pitch2D;
    printf("resource %d", r.resType);
    if (r.resType < 2) printf(" %d\n", r.res.array.array == plain || r.res.mipmap.mipmap == m);
    else printf(" %d, %d %d %d, %zu %zu %zu\n", p.devPtr == d, p.desc.x, p.desc.y, p.desc.f, p.width, p.height, p.pitchInBytes);
}

// Without a view, the runtime gives junk for one.
void describe(cudaError_t code, bool has_view) {
    printf("%s\n", cudaGetErrorName(code));
    if (cudaGetLastError()) return;
    cudaResourceDesc r = {};
    cudaTextureDesc s = {};
    cudaResourceViewDesc v = {};
    mark(cudaGetTextureObjectResourceDesc(&r, t));
    mark(cudaGetTextureObjectTextureDesc(&s, t));
    mark(cudaGetTextureObjectResourceViewDesc(&v, t));
    if (!has_view || r.resType > cudaResourceTypeMipmappedArray) v = {};
    printf(" %d%d%d %d %d %d %d %u %d %g %g %g %d %d, view %d %zu, ", s.addressMode[0], s.addressMode[1], s.addressMode[2],
           s.filterMode, s.readMode, s.sRGB, s.normalizedCoords, s.maxAnisotropy, s.mipmapFilterMode, s.mipmapLevelBias,
           s.minMipmapLevelClamp, s.maxMipmapLevelClamp, s.disableTrilinearOptimization, s.seamlessCubemap, v.format, v.width);
    describe(r);
    cudaDestroyTextureObject(t);
}

cudaResourceDesc over(cudaArray_t array) {
    cudaResourceDesc r = {};
    r.res.array.array = array;
    return r;
}

cudaResourceDesc over(void *start, cudaChannelFormatDesc format, size_t size) {
    cudaResourceDesc r = {cudaResourceTypeLinear};
    r.res.linear = {start, format, size};
    return r;
}

cudaResourceDesc over(void *start, cudaChannelFormatDesc format, size_t width, size_t height, size_t pitch) {
    cudaResourceDesc r = {cudaResourceTypePitch2D};
    r.res.pitch2D = {start, format, width, height, pitch};
    return r;
}

#define TEXTURE(resource, ...) do { \
        cudaResourceDesc r = resource; \
        cudaTextureDesc s = {}; \
        cudaResourceViewDesc v = {cudaResViewFormatFloat1, 8, 4}, *view = NULL; \
        __VA_ARGS__; \
        printf("%s %s: ", #resource, #__VA_ARGS__), describe(cudaCreateTextureObject(&t, &r, &s, view), view); \
    } while (0)

void textures() {
    TEXTURE(over(plain));
    TEXTURE(over(NULL));
    TEXTURE(over(plain), r.resType = (cudaResourceType)4);
#if CUDART_VERSION >= 13000
    TEXTURE(over(plain), r.flags = 1);
#endif
    TEXTURE(over(plain), s = {{cudaAddressModeMirror, cudaAddressModeBorder}, cudaFilterModeLinear, cudaReadModeElementType, 1, {1, 2}, 5, 99, cudaFilterModeLinear, .3f, 1, 2, 7, 0});
    TEXTURE(over(plain), s.addressMode[1] = (cudaTextureAddressMode)4);
    TEXTURE(over(plain), s.filterMode = (cudaTextureFilterMode)2);
    TEXTURE(over(plain), s.mipmapFilterMode = (cudaTextureFilterMode)2);
    TEXTURE(over(plain), s.readMode = (cudaTextureReadMode)2);
    TEXTURE(over(plain), s.readMode = cudaReadModeNormalizedFloat);
    TEXTURE(over(plain), s.seamlessCubemap = 1);
    TEXTURE(over(narrow), s.readMode = cudaReadModeNormalizedFloat);
    TEXTURE(over(narrow), s.filterMode = cudaFilterModeLinear);
    TEXTURE(over(narrow), s.mipmapFilterMode = cudaFilterModeLinear);
    TEXTURE(over(plain), view = &v);
    TEXTURE(over(plain), view = &v, v.format = cudaResViewFormatNone);
    TEXTURE(over(plain), view = &v, v.format = cudaResViewFormatUnsignedChar4);
    TEXTURE(over(plain), view = &v, v.format = cudaResViewFormatFloat2);
    TEXTURE(over(plain), view = &v, v.width = 4);
    TEXTURE(over(plain), view = &v, v.lastLayer = 1);
    TEXTURE(over(plain), view = &v, v.lastMipmapLevel = 1);
    TEXTURE(over(layers), view = &v, v.depth = 3, v.firstLayer = 1, v.lastLayer = 2);
    TEXTURE(over(layers), view = &v, v.depth = 3, v.lastLayer = 3);
    TEXTURE(over(d, real, 32), view = &v);
    TEXTURE(over(d, real, 4096));
    TEXTURE(over(d, real, 4100));
    TEXTURE(over(d, real, 1 << 24));
    TEXTURE(over(d, real, (size_t)1 << 33));
    TEXTURE(over(d, real, 0));
    TEXTURE(over(d, real, 2));
    TEXTURE(over(d, real, 6));
    for (int offset : {4, 16, 32, 256, 512}) TEXTURE(over(d + offset, real, 64));
    TEXTURE(over(NULL, real, 64));
    TEXTURE(over(NULL, real, 0));
    TEXTURE(over((char *)((size_t)(host + 512) & ~511), real, 64));
    TEXTURE(over(pinned, real, 64));
    TEXTURE(over(managed, real, 64));
    TEXTURE(over(d, {}, 64));
    TEXTURE(over(d, {32, 32, 32, 0, F}, 96));
    TEXTURE(over(d, real, 64), s.filterMode = cudaFilterModeLinear, s.normalizedCoords = 1, s.addressMode[0] = cudaAddressModeMirror);
    TEXTURE(over(d, whole, 64), s.filterMode = cudaFilterModeLinear);
    TEXTURE(over(d, whole, 64), s.readMode = cudaReadModeNormalizedFloat);
    TEXTURE(over(d, real, 8, 4, 32));
    TEXTURE(over(d, real, 8, 4, 48));
    TEXTURE(over(d, real, 9, 4, 32));
    TEXTURE(over(d, real, 8, 4, 0));
    TEXTURE(over(d, real, 0, 4, 32));
    TEXTURE(over(d, real, 8, 0, 32));
    TEXTURE(over(d, real, 8, 129, 32));
    TEXTURE(over(d, real, 8, 65001, 32));
    TEXTURE(over(d, real, 8, 65537, 32));
    TEXTURE(over(d, bytes, 131073, 1, 1 << 18));
    TEXTURE(over(d, real, 8, 1, 1 << 21));
    TEXTURE(over(d + 32, real, 8, 4, 32));
    TEXTURE(over(d + 256, real, 8, 4, 32));
    TEXTURE(over(NULL, real, 8, 4, 32));
    cudaMallocMipmappedArray(&m, &real, {8, 4, 0}, 3, SURFACE);
    TEXTURE(over((cudaArray_t)m), r.resType = cudaResourceTypeMipmappedArray);
    TEXTURE(over((cudaArray_t)m), r.resType = cudaResourceTypeMipmappedArray, view = &v, v.firstMipmapLevel = 1, v.lastMipmapLevel = 2);
    TEXTURE(over(NULL), r.resType = cudaResourceTypeMipmappedArray);
    cudaResourceDesc r = over(plain);
    cudaTextureDesc s = {};
    TRY(cudaCreateTextureObject(NULL, &r, &s, NULL));
    TRY(cudaCreateTextureObject(&t, NULL, &s, NULL));
    TRY(cudaCreateTextureObject(&t, &r, NULL, NULL));
    TRY(cudaCreateTextureObject(&t, &r, &s, NULL));
    TRY(cudaGetTextureObjectResourceDesc(NULL, t));
    TRY(cudaDestroyTextureObject(t));
    TRY(cudaDestroyTextureObject(t));
    TRY(cudaGetTextureObjectResourceDesc(&r, t));
    TRY(cudaGetTextureObjectTextureDesc(&s, t));
    TRY(cudaDestroyTextureObject(0));
    TRY(cudaDestroyTextureObject(12345));
    TRY(cudaGetTextureObjectResourceDesc(&r, 0));
}

void surfaces() {
    cudaResourceDesc mipmapped = over((cudaArray_t)m);
    mipmapped.resType = cudaResourceTypeMipmappedArray;
    cudaGetMipmappedArrayLevel(&a, m, 1);
    for (cudaResourceDesc r : {over(flat), over(plain), over(a), over(NULL), over(d, real, 64), over(d, real, 8, 4, 32), mipmapped}) {
        if (TRY(cudaCreateSurfaceObject(&t, &r)), !t) continue;
        TRY(cudaGetSurfaceObjectResourceDesc(&r, t));
        TRY(cudaDestroySurfaceObject(t));
        t = 0;
    }
    cudaResourceDesc r = over(flat);
    TRY(cudaCreateSurfaceObject(NULL, &r));
    TRY(cudaCreateSurfaceObject(&t, NULL));
    TRY(cudaCreateSurfaceObject(&t, &r));
    TRY(cudaDestroySurfaceObject(t));
    TRY(cudaDestroySurfaceObject(t));
    TRY(cudaGetSurfaceObjectResourceDesc(&r, t));
    TRY(cudaDestroySurfaceObject(0));
    TRY(cudaDestroySurfaceObject(12345));
    TRY(cudaFreeMipmappedArray(m));
}

void limits() {
    for (int attribute : {14, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 42, 43, 45, 46, 47, 48, 49, 51, 52, 53, 54, 55, 56, 57, 58, 59,
                          60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 77}) {
        int value = 0;
        cudaDeviceGetAttribute(&value, (cudaDeviceAttr)attribute, 0);
        printf("attribute %d = %d\n", attribute, value);
    }
}

int main() {
    for (int i = 0; i < 2048; i++) host[i] = i + 1;
    cudaMalloc(&d, 4096);
    cudaMemset(d, 0, 4096);
    cudaMallocHost(&pinned, 4096);
    cudaMallocManaged(&managed, 4096);
    memset(managed, 0, 4096);
    cudaMallocArray(&line, &real, 8);
    cudaMallocArray(&flat, &real, 8, 4, SURFACE);
    cudaMallocArray(&plain, &real, 8, 4);
    cudaMallocArray(&narrow, &bytes, 32, 4);
    cudaMalloc3DArray(&solid, &real, {8, 4, 3});
    cudaMalloc3DArray(&layers, &real, {8, 4, 3}, LAYERED);
    for (cudaArray_t array : {flat, plain, narrow}) cudaMemcpy2DToArray(array, 0, 0, host, 32, 32, 4, H2D);
    formats(), shapes(), arrays(), copies(), copies_3d(), textures(), surfaces(), limits();
}
