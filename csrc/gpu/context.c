/* Finding a GPU, and making its context current. */
#include "gpu/context.h"
#include "gpu/gpu.h"

enum { OLDEST_CAPABILITY = 75 };

bool context_enter(const Gpu *gpu, bool *pushed, Error *error) {
    void *current = NULL;
    if (!DRIVER_CALL(gpu->driver, error, cuCtxGetCurrent, &current)) return false;
    *pushed = current != gpu->context;
    return !*pushed || DRIVER_CALL(gpu->driver, error, cuCtxPushCurrent, gpu->context);
}

bool context_leave(const Gpu *gpu, bool pushed, bool result) {
    void *popped;
    if (pushed) gpu->driver->cuCtxPopCurrent(&popped);
    return result;
}

static bool read_attributes(const Driver *driver, int device, DeviceInfo *info, Error *error) {
    static const int wanted[] = {ATTRIBUTE_MAJOR,           ATTRIBUTE_MINOR,
                                 ATTRIBUTE_MULTIPROCESSORS, ATTRIBUTE_THREADS_PER_MULTIPROCESSOR,
                                 ATTRIBUTE_SHARED_OPT_IN,   ATTRIBUTE_L2_BYTES};
    int values[COUNT_OF(wanted)];
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!DRIVER_CALL(driver, error, cuDeviceGetAttribute, &values[i], wanted[i], device))
            return false;
    info->major = values[0];
    info->minor = values[1];
    info->multiprocessors = (uint32_t)values[2];
    info->threads_per_multiprocessor = (uint32_t)values[3];
    info->max_shared_bytes = (uint32_t)values[4];
    info->cache_bytes = (size_t)values[5];
    return DRIVER_CALL(driver, error, cuDeviceGetName, info->model, sizeof info->model, device);
}

bool gpu_count(int *count, Error *error) {
    const Driver *driver = driver_get(error);
    if (!driver || !DRIVER_CALL(driver, error, cuDeviceGetCount, count)) return false;
    return *count || error_cuda(error, STATUS_NO_DEVICE, "the driver sees no GPU");
}

static bool require_usable(const DeviceInfo *info, Error *error) {
    int mode = 0;
    if (info->major * 10 + info->minor < OLDEST_CAPABILITY)
        return error_cuda(error, STATUS_NOT_SUPPORTED,
                          "%s has compute capability %d.%d, and pycumem needs 7.5 or later",
                          info->model, info->major, info->minor);
    if (!gpu_attribute(info->ordinal, ATTRIBUTE_COMPUTE_MODE, &mode, error)) return false;
    return mode != COMPUTE_PROHIBITED ||
           error_cuda(error, STATUS_DEVICE_UNAVAILABLE,
                      "%s is in the compute mode \"prohibited\", so it runs no kernels",
                      info->model);
}

bool gpu_describe(int ordinal, DeviceInfo *info, Error *error) {
    int count = 0, device = 0;
    if (!gpu_count(&count, error)) return false;
    if (ordinal >= count)
        return error_cuda(error, STATUS_INVALID_DEVICE,
                          "there is no GPU %d: the driver sees %d, numbered from 0", ordinal,
                          count);
    const Driver *driver = driver_get(error);
    *info = (DeviceInfo){.is_gpu = true, .ordinal = ordinal, .driver_version = driver->version};
    return DRIVER_CALL(driver, error, cuDeviceGet, &device, ordinal) &&
           read_attributes(driver, device, info, error) && require_usable(info, error);
}

bool gpu_first_usable(int from, DeviceInfo *info, Error *error) {
    int count = 0;
    if (gpu_describe(from, info, error)) return true;
    Error flaw;
    if (!gpu_count(&count, &flaw)) return false;
    for (int ordinal = from + 1; ordinal < count; ordinal++) {
        if (gpu_describe(ordinal, info, &flaw)) return true;
        error_append(error, "; cuda:%d: %s", ordinal, flaw.message);
    }
    return false;
}

bool gpu_attribute(int ordinal, int attribute, int *value, Error *error) {
    const Driver *driver = driver_get(error);
    int device = 0;
    return driver && DRIVER_CALL(driver, error, cuDeviceGet, &device, ordinal) &&
           DRIVER_CALL(driver, error, cuDeviceGetAttribute, value, attribute, device);
}
