// Mistakes with textures, surfaces and arrays, each on a line of its own. With an argument, it runs only what is correct.
#include <stdio.h>

const int W = 8, H = 4;
const cudaMemcpyKind H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost;
cudaChannelFormatDesc real = cudaCreateChannelDesc<float>();
alignas(512) float host[H][W];
float *out;

#define KERNEL(name, parameters, ...) \
    __global__ void name parameters { int x = threadIdx.x, y = threadIdx.y, i = y * W + x; __VA_ARGS__; }
#define RUN(name, ...) name<<<1, dim3(W, H)>>>(__VA_ARGS__)
typedef unsigned long long Handle;

cudaResourceDesc over(cudaArray_t array) {
    cudaResourceDesc resource = {};
    resource.res.array.array = array;
    return resource;
}

cudaResourceDesc over(float *start, size_t bytes) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {start, real, bytes};
    return resource;
}

Handle texture(cudaResourceDesc resource, cudaTextureDesc sampling = {}) {
    Handle handle = 0;
    cudaCreateTextureObject(&handle, &resource, &sampling, NULL);
    return handle;
}

Handle surface(cudaResourceDesc resource) {
    Handle handle = 0;
    cudaCreateSurfaceObject(&handle, &resource);
    return handle;
}

cudaArray_t filled_array(size_t row_bytes = sizeof host[0]) {
    cudaArray_t array;
    cudaMallocArray(&array, &real, W, H, cudaArraySurfaceLoadStore);
    cudaMemcpy2DToArray(array, 0, 0, host, sizeof host[0], row_bytes, H, H2D);
    return array;
}

float *filled_buffer(size_t bytes = sizeof host) {
    float *buffer;
    cudaMalloc(&buffer, sizeof host);
    cudaMemcpy(buffer, host, bytes, H2D);
    return buffer;
}

KERNEL(from_freed_buffer, (Handle t, float *out), out[i] = tex1Dfetch<float>(t, i)) // expect: use-after-free
KERNEL(from_freed_array, (Handle t, float *out), out[i] = tex2D<float>(t, x, y))    // expect: use-after-free
KERNEL(to_freed_array, (Handle s), surf2Dwrite(1.0f, s, 4 * x, y))                  // expect: use-after-free
KERNEL(from_destroyed, (Handle t, float *out), out[i] = tex2D<float>(t, x, y))      // expect: use-after-free
KERNEL(from_zero, (Handle t, float *out), out[i] = tex2D<float>(t, x, y))           // expect: null-pointer
KERNEL(from_junk, (Handle t, float *out), out[i] = tex2D<float>(t, x, y))           // expect: wild-pointer
KERNEL(to_texture, (Handle s), surf2Dwrite(1.0f, s, 4 * x, y))                      // expect: wild-pointer

void lifetimes() {
    float *old = filled_buffer();
    Handle stale = texture(over(old, sizeof host));
    cudaFree(old);
    float *successor = filled_buffer();
    RUN(from_freed_buffer, stale, out);

    cudaArray_t gone = filled_array(), image = filled_array();
    Handle t = texture(over(gone)), s = surface(over(gone)), destroyed = texture(over(image));
    cudaFreeArray(gone);
    RUN(from_freed_array, t, out);
    RUN(to_freed_array, s);
    cudaDestroyTextureObject(destroyed);
    Handle next = texture(over(image));
    RUN(from_destroyed, destroyed, out);
    RUN(from_zero, 0, out);
    RUN(from_junk, 0x7fff12345678, out);
    RUN(to_texture, next);
    cudaMemcpy2DToArray(gone, 0, 0, host, 32, 32, H, H2D); // expect: use-after-free
    cudaFreeArray(gone);                                   // expect: invalid-free
    cudaFree(image);                                       // expect: invalid-free
    cudaFreeArray((cudaArray_t)successor);                 // expect: invalid-free
    cudaFreeArray(image);
    cudaFree(successor);
    cudaMallocArray(&image, &real, W, H); // expect: leak
}

KERNEL(past_the_row, (Handle s), surf2Dwrite(1.0f, s, 4 * (x + 1), y))                  // expect: out-of-bounds
KERNEL(above, (Handle s, float *out), out[i] = surf2Dread<float>(s, 4 * x, y - 1))      // expect: out-of-bounds
KERNEL(in_texels, (Handle s, float *out), out[i] = surf2Dread<float>(s, x, y))          // expect: misaligned
KERNEL(in_place, (Handle s), surf2Dwrite(surf2Dread<float>(s, 4 * (7 - x), y), s, 4 * x, 3 - y)) // expect: data-race
KERNEL(smooth, (Handle t, float *cells), cells[i] = tex1Dfetch<float>(t, i + 1) + 1)    // expect: data-race

void edges_and_races() {
    cudaArray_t canvas = filled_array();
    Handle s = surface(over(canvas));
    RUN(past_the_row, s);
    RUN(above, s, out);
    RUN(in_texels, s, out);
    RUN(in_place, s);
    float *cells = filled_buffer();
    RUN(smooth, texture(over(cells, sizeof host)), cells);
    cudaMemcpy2DToArray(canvas, 0, 1, host, 32, 32, H, H2D); // expect: api-error
    cudaFreeArray(canvas);
    cudaFree(cells);
}

KERNEL(past_the_buffer, (Handle t, float *out), out[i] = tex1Dfetch<float>(t, i + 1))      // expect: out-of-bounds
KERNEL(past_the_rows, (Handle t, float *out), out[i] = tex2D<float>(t, x, y + 0.75f))      // expect: out-of-bounds
KERNEL(from_the_host, (Handle t, float *out), out[i] = tex1Dfetch<float>(t, i))            // expect: wild-pointer
KERNEL(within_the_rows, (Handle t, float *out), out[i] = tex2D<float>(t, x + 0.5f, y + 0.5f))

void wrong_memory() {
    float *small = filled_buffer();
    RUN(past_the_buffer, texture(over(small, 1 << 30)), out);
    cudaResourceDesc tall = {cudaResourceTypePitch2D};
    tall.res.pitch2D = {small, real, W, 60000, sizeof host[0]};
    cudaTextureDesc filtered = {};
    filtered.filterMode = cudaFilterModeLinear;
    RUN(past_the_rows, texture(tall, filtered), out);
    RUN(within_the_rows, texture(tall, filtered), out);
    RUN(from_the_host, texture(over(&host[0][0], sizeof host)), out);
    cudaFree(small);
}

KERNEL(half_a_buffer, (Handle t, float *out), out[i] = tex1Dfetch<float>(t, i))                      // expect: uninitialized-read
KERNEL(narrow_copy, (Handle t, float *out), out[i] = tex2D<float>(t, (x + 0.5f) / W + 1, y / 4.0f))  // expect: uninitialized-read
KERNEL(undrawn, (Handle s, float *out), out[i] = surf2Dread<float>(s, 4 * x, y))                     // expect: uninitialized-read

void unwritten() {
    float *half = filled_buffer(sizeof host / 2);
    RUN(half_a_buffer, texture(over(half, sizeof host)), out);
    cudaArray_t narrow = filled_array(W);
    cudaTextureDesc sampling = {};
    sampling.normalizedCoords = 1, sampling.filterMode = cudaFilterModeLinear;
    RUN(narrow_copy, texture(over(narrow), sampling), out);
    RUN(undrawn, surface(over(narrow)), out);
    cudaMemcpy2DFromArray(host, 32, narrow, 0, 0, 32, H, D2H); // expect: unwritten-copy
    cudaFreeArray(narrow);
    cudaFree(half);
}

KERNEL(draw, (Handle s), surf2Dwrite((float)i, s, 4 * x, y))
KERNEL(show, (Handle t, float *out), out[i] = tex2D<float>(t, x, y))

void waits() {
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaArray_t frame = filled_array();
    Handle s = surface(over(frame)), t = texture(over(frame));
    draw<<<1, dim3(W, H), 0, first>>>(s);
    show<<<1, dim3(W, H), 0, second>>>(t, out); // expect: missing-sync
    cudaDeviceSynchronize();
    cudaFreeArray(frame);
}

__device__ __noinline__ float far_outside(Handle t, int i) {
    return tex2D<float>(t, -1e9f * i, 1e9f) + tex2D<float>(t, i % 2, nanf(""));
}
KERNEL(outside, (const Handle *t, float *out), out[i] = far_outside(t[i % 2], i) + tex1Dfetch<float>(t[2], i * 1000 - 1))
KERNEL(left_part, (Handle t, float *out), out[i] = tex2D<float>(t, x % 2, y))
KERNEL(never, (Handle t, float *out), if (t) out[i] = tex2D<float>(t, x, y))

// Coordinates may lie anywhere, a kernel may keep to what is written, and streams may share a texture.
void correct() {
    cudaArray_t whole = filled_array(), part = filled_array(8);
    float *buffer = filled_buffer();
    Handle handles[] = {texture(over(whole)), texture(over(whole)), texture(over(buffer, sizeof host))}, *table;
    cudaMalloc(&table, sizeof handles);
    cudaMemcpy(table, handles, sizeof handles, H2D);
    RUN(outside, table, out);
    RUN(left_part, texture(over(part)), out);
    RUN(never, 0, out);
    RUN(draw, surface(over(part)));
    RUN(show, texture(over(part)), out);
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    show<<<1, dim3(W, H), 0, streams[0]>>>(handles[0], out);
    show<<<1, dim3(W, H), 0, streams[1]>>>(handles[0], buffer);
    for (int i = 0; i < 600; i++) cudaDestroyTextureObject(texture(over(whole)));
    for (int i = 0; i < 300; i++) cudaFreeArray(filled_array());
    cudaMemcpy2DArrayToArray(whole, 0, 0, part, 0, 0, 32, H);
    RUN(show, handles[1], out);
    cudaMemcpy(host, out, sizeof host, D2H);
    printf("%g %g\n", host[0][1], host[3][7]);
    cudaFreeArray(whole), cudaFreeArray(part), cudaFree(buffer), cudaFree(table);
}

int main(int argc, char **) {
    cudaMalloc(&out, sizeof host);
    if (argc == 1) lifetimes(), edges_and_races(), wrong_memory(), unwritten(), waits();
    correct();
    cudaFree(out);
}
