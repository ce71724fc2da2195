/* Calls that name two devices. There is only one, which is no peer of its own. */
#include "cudart/process.h"
#include "cudart/runtime/copy.h"
#include "cudart/runtime/device.h"
#include "cudart/runtime/submit.h"

static bool refuse_peer(int ordinal, int peer, RuntimeCode code) {
    return app_check_ordinal(APP, ordinal) && app_check_ordinal(APP, peer) &&
           app_fail(APP, code, "device 0 is no peer of its own");
}

EXPORT RuntimeCode cudaDeviceCanAccessPeer(int *can, int ordinal, int peer) {
    return CALL(app_check_ordinal(APP, ordinal) && app_check_ordinal(APP, peer) && PUT(can, 0));
}

EXPORT RuntimeCode cudaDeviceEnablePeerAccess(int peer) {
    return CALL(refuse_peer(0, peer, CODE_PEER_ACCESS_UNSUPPORTED));
}

EXPORT RuntimeCode cudaDeviceDisablePeerAccess(int peer) {
    return CALL(refuse_peer(0, peer, CODE_PEER_ACCESS_NOT_ENABLED));
}

EXPORT RuntimeCode cudaDeviceGetP2PAttribute(int *value, int attribute, int ordinal, int peer) {
    (void)value;
    (void)attribute;
    return CALL(refuse_peer(ordinal, peer, CODE_INVALID_DEVICE));
}

static bool copy_between(int to, int from, CopyWork copy, void *stream) {
    if (!copy.extent.width) return true;
    return app_check_ordinal(APP, to) && app_check_ordinal(APP, from) &&
           app_submit(APP, stream, TASK(&copy_type, &copy));
}

EXPORT RuntimeCode cudaMemcpyPeer(void *target, int to, const void *source, int from, size_t size) {
    return CALL(copy_between(to, from, copy_of_bytes(target, source, size, INFERRED), NULL));
}

EXPORT RuntimeCode cudaMemcpyPeerAsync(void *target, int to, const void *source, int from,
                                       size_t size, void *stream) {
    CopyWork copy = copy_of_bytes(target, source, size, INFERRED);
    copy.is_async = true;
    return CALL(copy_between(to, from, copy, stream));
}
