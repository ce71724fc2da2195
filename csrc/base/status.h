/* The CUDA driver's result codes, which both devices speak. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include <stdbool.h>

/* X(name after CUDA_ERROR_, code, whether it ends the context, meaning) */
#define STATUS_TABLE(X)                                                                            \
    X(INVALID_VALUE, 1, false, "invalid argument")                                                 \
    X(OUT_OF_MEMORY, 2, false, "out of memory")                                                    \
    X(NOT_INITIALIZED, 3, false, "initialization error")                                           \
    X(DEINITIALIZED, 4, false, "driver shutting down")                                             \
    X(STUB_LIBRARY, 34, false, "the CUDA driver is a stub library")                                \
    X(DEVICE_UNAVAILABLE, 46, false, "the GPU is busy or unavailable")                             \
    X(NO_DEVICE, 100, false, "no CUDA-capable device is detected")                                 \
    X(INVALID_DEVICE, 101, false, "invalid device ordinal")                                        \
    X(INVALID_IMAGE, 200, false, "device kernel image is invalid")                                 \
    X(INVALID_CONTEXT, 201, false, "invalid device context")                                       \
    X(NO_BINARY_FOR_GPU, 209, false, "no kernel image is available for this device")               \
    X(ECC_UNCORRECTABLE, 214, true, "uncorrectable ECC error encountered")                         \
    X(UNSUPPORTED_LIMIT, 215, false, "limit is not supported on this architecture")                \
    X(INVALID_PTX, 218, false, "a PTX JIT compilation failed")                                     \
    X(JIT_COMPILER_NOT_FOUND, 221, false, "PTX JIT compiler library not found")                    \
    X(UNSUPPORTED_PTX_VERSION, 222, false, "the PTX is newer than the driver")                     \
    X(CONTAINED, 226, true, "invalid access to a peer GPU's memory, or a hardware error")          \
    X(OPERATING_SYSTEM, 304, false, "an operating system call failed")                             \
    X(INVALID_HANDLE, 400, false, "invalid resource handle")                                       \
    X(NOT_FOUND, 500, false, "named symbol not found")                                             \
    X(NOT_READY, 600, false, "device not ready")                                                   \
    X(ILLEGAL_ADDRESS, 700, true, "an illegal memory access was encountered")                      \
    X(LAUNCH_OUT_OF_RESOURCES, 701, false, "too many resources requested for launch")              \
    X(LAUNCH_TIMEOUT, 702, true, "the launch timed out and was terminated")                        \
    X(CONTEXT_IS_DESTROYED, 709, false, "context is destroyed")                                    \
    X(ASSERT, 710, true, "device-side assert triggered")                                           \
    X(HOST_MEMORY_ALREADY_REGISTERED, 712, false, "the host memory is already registered")         \
    X(HOST_MEMORY_NOT_REGISTERED, 713, false, "the host memory is not registered")                 \
    X(HARDWARE_STACK_ERROR, 714, true, "hardware stack error")                                     \
    X(ILLEGAL_INSTRUCTION, 715, true, "an illegal instruction was encountered")                    \
    X(MISALIGNED_ADDRESS, 716, true, "misaligned address")                                         \
    X(INVALID_ADDRESS_SPACE, 717, true, "operation not supported on this address space")           \
    X(INVALID_PC, 718, true, "invalid program counter")                                            \
    X(LAUNCH_FAILED, 719, true, "unspecified launch failure")                                      \
    X(COOPERATIVE_LAUNCH_TOO_LARGE, 720, false, "too many blocks in cooperative launch")           \
    X(TENSOR_MEMORY_LEAK, 721, true, "tensor memory not completely freed")                         \
    X(NOT_PERMITTED, 800, false, "operation not permitted")                                        \
    X(NOT_SUPPORTED, 801, false, "operation not supported")                                        \
    X(SYSTEM_NOT_READY, 802, false, "system not yet initialized")                                  \
    X(SYSTEM_DRIVER_MISMATCH, 803, false, "the display driver and CUDA driver do not match")       \
    X(COMPAT_NOT_SUPPORTED_ON_DEVICE, 804, false, "this GPU has no forward compatibility")         \
    X(MPS_CLIENT_TERMINATED, 810, true, "the MPS server has ended this client")                    \
    X(EXTERNAL_DEVICE, 911, true, "a device outside CUDA has failed")                              \
    X(UNKNOWN, 999, false, "unknown error")

typedef enum {
    STATUS_SUCCESS = 0,
#define X(name, code, sticky, meaning) STATUS_##name = (code),
    STATUS_TABLE(X)
#undef X
} Status;

/* A code outside the table reads as STATUS_UNKNOWN. */
const char *status_name(Status status);
const char *status_meaning(Status status);
bool status_is_sticky(Status status);

#endif
