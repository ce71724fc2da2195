/* Choosing, describing and waiting for the device. */
#include "cudart/runtime/device.h"

#include <stdio.h>

#include "cudart/process.h"
#include "cudart/runtime/capture.h"
#include "cudart/runtime/lifecycle.h"
#include "gpu/gpu.h"

enum { DEVICE_SCHEDULES = 7, DEVICE_MAP_HOST = 8, DEVICE_UNUSED = 0x60, DEVICE_FLAGS = 0xff };
enum { FLAGS_ARE_VALID = 1, FOUR_BYTE_BANKS = 1 };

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

static bool check_ordinals(const int *ordinals, int count) {
    if (count < 0 || (count && !ordinals))
        return app_fail(APP, CODE_INVALID_VALUE, "it has no list of %d devices", count);
    for (int i = 0; i < count; i++)
        if (!app_check_ordinal(APP, ordinals[i])) return false;
    return true;
}

EXPORT RuntimeCode cudaSetValidDevices(const int *ordinals, int count) {
    return CALL(check_ordinals(ordinals, count));
}

static bool set_flags(unsigned flags) {
    if (__builtin_popcount(flags & DEVICE_SCHEDULES) > 1)
        return app_fail(APP, CODE_INVALID_VALUE, "%#x names more than one cudaDeviceSchedule",
                        flags);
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
    return CALL(PUT(flags, (APP->device_flags & ~DEVICE_UNUSED) | DEVICE_MAP_HOST));
}

EXPORT RuntimeCode cudaDeviceGetAttribute(int *value, int attribute, int ordinal) {
    return CALL(app_check_ordinal(APP, ordinal) && app_attribute(APP, attribute, value));
}

static bool spell_bus_id(char *text, size_t room) {
    int domain = 0, bus = 0, device = 0;
    return app_attribute(APP, ATTRIBUTE_PCI_DOMAIN, &domain) &&
           app_attribute(APP, ATTRIBUTE_PCI_BUS, &bus) &&
           app_attribute(APP, ATTRIBUTE_PCI_DEVICE, &device) &&
           ((size_t)snprintf(text, room, "%04X:%02X:%02X.0", domain, bus, device) < room ||
            app_fail(APP, CODE_INVALID_VALUE, "the id needs 13 bytes, and has %zu", room));
}

EXPORT RuntimeCode cudaDeviceGetPCIBusId(char *text, int room, int ordinal) {
    return CALL(app_check_ordinal(APP, ordinal) && app_require(APP, text) &&
                spell_bus_id(text, room > 0 ? (size_t)room : 0));
}

/* "domain:bus:device.function", in which the first and the last may be left out. */
static bool read_bus_id(const char *text, unsigned long parts[3]) {
    parts[0] = parts[1] = parts[2] = 0;
    for (int count = 1; text && count <= 3; count++) {
        char *end;
        memmove(parts, parts + 1, 2 * sizeof *parts);
        parts[2] = strtoul(text, &end, 16);
        if (end == text) break;
        if (count > 1 && *end != ':') return true;
        text = *end == ':' ? end + 1 : NULL;
    }
    return app_fail(APP, CODE_INVALID_VALUE, "its id is not of the form 0000:3B:00.0");
}

static bool check_bus_id(const char *text) {
    char own_text[32];
    unsigned long own[3], wanted[3];
    if (!read_bus_id(text, wanted) || !spell_bus_id(own_text, sizeof own_text) ||
        !read_bus_id(own_text, own))
        return false;
    return !memcmp(own, wanted, sizeof own) ||
           app_fail(APP, CODE_INVALID_DEVICE, "the one device is at %s", own_text);
}

EXPORT RuntimeCode cudaDeviceGetByPCIBusId(int *ordinal, const char *text) {
    return CALL(check_bus_id(text) && PUT(ordinal, 0));
}

EXPORT RuntimeCode cudaDeviceSetLimit(int limit, size_t value) {
    return CALL(app_limit(APP, limit, true, &value) && app_wait(APP));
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
    return CALL(app_check_cache_preference(APP, preference) &&
                PUT(&APP->cache_preference, preference));
}

EXPORT RuntimeCode cudaDeviceGetCacheConfig(int *preference) {
    return CALL(PUT(preference, APP->cache_preference));
}

/* Old names, which CUDA 12 still has. */
ALIAS(cudaThreadSynchronize, cudaDeviceSynchronize);
ALIAS(cudaThreadExit, cudaDeviceReset);
ALIAS(cudaThreadSetLimit, cudaDeviceSetLimit);
ALIAS(cudaThreadGetLimit, cudaDeviceGetLimit);
ALIAS(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig);
ALIAS(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig);

EXPORT RuntimeCode cudaDeviceSetSharedMemConfig(void) {
    return CODE_SUCCESS;
}
ALIAS(cudaProfilerStart, cudaDeviceSetSharedMemConfig);
ALIAS(cudaProfilerStop, cudaDeviceSetSharedMemConfig);

EXPORT RuntimeCode cudaDeviceGetSharedMemConfig(int *banks) {
    return CALL(PUT(banks, FOUR_BYTE_BANKS));
}
