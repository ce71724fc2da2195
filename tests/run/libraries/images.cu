// NPP, with its own allocator, a stream in a context, and a table of planes.
#include <npp.h>

#include "results.h"

int main() {
    NppStreamContext context = {};
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    cudaStreamCreate(&context.hStream);
    context.nMultiProcessorCount = device.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
    context.nSharedMemPerBlock = device.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = device.major;
    context.nCudaDevAttrComputeCapabilityMinor = device.minor;

    int step, plane_step;
    const NppiSize size = {200, 4};
    const Npp32f colour[] = {1, 2, 3};
    Npp32f *image = nppiMalloc_32f_C3(size.width, size.height, &step), *planes[3];
    Npp32f *signal = nppsMalloc_32f(5);
    for (Npp32f *&plane : planes) plane = nppiMalloc_32f_C1(size.width, size.height, &plane_step);
    printf("steps %d %d\n", step, plane_step);
    OK(nppiSet_32f_C3R_Ctx(colour, image, step, size, context));
    OK(nppiCopy_32f_C3P3R_Ctx(image, step, planes, plane_step, size, context));
    show("blue", planes[2], size.width);
    peek<<<1, 1>>>(signal, image);
    for (Npp32f *plane : planes) nppiFree(plane);
    nppiFree(image);
    nppsFree(signal);
    cudaStreamDestroy(context.hStream);
    free_all();
}
