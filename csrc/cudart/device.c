/* Choosing, describing and waiting for the device. */
#include "cudart/runtime/device.h"
#include "cudart/process.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/lifecycle.h"

enum { DEVICE_MAP_HOST = 8, DEVICE_FLAGS = 0xff, FLAGS_ARE_VALID = 1, FOUR_BYTE_BANKS = 1 };

EXPORT RuntimeCode cudaGetDeviceCount(int *count) {
    return CALL(PUT(count, 1));
}

EXPORT RuntimeCode cudaGetDevice(int *ordinal) {
    return CALL(PUT(ordinal, 0));
}
ALIAS(cudaChooseDevice, cudaGetDevice);

EXPORT RuntimeCode cudaSetDevice(int ordinal) {
    return CALL(app_check_ordinal(APP, ordinal));
}

static bool set_flags(unsigned flags) {
    return app_check_flags(APP, flags, DEVICE_FLAGS) && PUT(&APP->device_flags, flags);
}

EXPORT RuntimeCode cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags) {
    return CALL(app_check_ordinal(APP, ordinal) &&
                (!(flags & FLAGS_ARE_VALID) || set_flags(device_flags)));
}

EXPORT RuntimeCode cudaSetDeviceFlags(unsigned flags) {
    return CALL(set_flags(flags));
}

EXPORT RuntimeCode cudaGetDeviceFlags(unsigned *flags) {
    return CALL(PUT(flags, APP->device_flags | DEVICE_MAP_HOST));
}

EXPORT RuntimeCode cudaDeviceGetAttribute(int *value, int attribute, int ordinal) {
    return CALL(app_check_ordinal(APP, ordinal) && app_attribute(APP, attribute, value));
}

EXPORT RuntimeCode cudaDeviceCanAccessPeer(int *can, int ordinal, int peer) {
    return CALL(app_check_ordinal(APP, ordinal) && app_check_ordinal(APP, peer) && PUT(can, 0));
}

EXPORT RuntimeCode cudaDeviceSetLimit(int limit, size_t value) {
    return CALL(app_limit(APP, limit, true, &value));
}

EXPORT RuntimeCode cudaDeviceGetLimit(size_t *value, int limit) {
    return CALL(app_limit(APP, limit, false, value));
}

EXPORT RuntimeCode cudaDeviceSynchronize(void) {
    return CALL(capture_allows_waiting(APP) && app_wait(APP));
}

EXPORT RuntimeCode cudaDeviceReset(void) {
    return CALL(app_reset(APP));
}

EXPORT RuntimeCode cudaRuntimeGetVersion(int *version) {
    return CALL(PUT(version, APP->lines.runtime_version));
}

EXPORT RuntimeCode cudaDriverGetVersion(int *version) {
    return CALL(PUT(version, APP->device->info.is_gpu ? APP->device->info.driver_version
                                                      : APP->lines.runtime_version));
}

/* Preferences that a device is free to ignore, and a profiler that is not there. */
EXPORT RuntimeCode cudaDeviceSetCacheConfig(int preference) {
    return CALL(PUT(&APP->cache_preference, preference));
}

EXPORT RuntimeCode cudaDeviceGetCacheConfig(int *preference) {
    return CALL(PUT(preference, APP->cache_preference));
}

EXPORT RuntimeCode cudaDeviceSetSharedMemConfig(void) {
    return CODE_SUCCESS;
}
ALIAS(cudaProfilerStart, cudaDeviceSetSharedMemConfig);
ALIAS(cudaProfilerStop, cudaDeviceSetSharedMemConfig);

EXPORT RuntimeCode cudaDeviceGetSharedMemConfig(int *banks) {
    return CALL(PUT(banks, FOUR_BYTE_BANKS));
}
