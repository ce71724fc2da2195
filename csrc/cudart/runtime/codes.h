/* The CUDA runtime's result codes. Where the driver has the same error, it has the same number. */
#ifndef CUDART_RUNTIME_CODES_H
#define CUDART_RUNTIME_CODES_H

/* Those that pycumem gives by itself. */
typedef enum {
    CODE_SUCCESS = 0,
    CODE_INVALID_VALUE = 1,
    CODE_OUT_OF_MEMORY = 2,
    CODE_NOT_INITIALIZED = 3,
    CODE_UNLOADING = 4,
    CODE_INVALID_PITCH = 12,
    CODE_INVALID_SYMBOL = 13,
    CODE_INVALID_DIRECTION = 21,
    CODE_MISSING_CONFIGURATION = 52,
    CODE_INVALID_DEVICE = 101,
    CODE_UNSUPPORTED_LIMIT = 215,
    CODE_PEER_ACCESS_UNSUPPORTED = 217,
    CODE_INVALID_HANDLE = 400,
    CODE_ILLEGAL_STATE = 401,
    CODE_PEER_ACCESS_NOT_ENABLED = 705,
    CODE_ALREADY_REGISTERED = 712,
    CODE_NOT_REGISTERED = 713,
    CODE_COOPERATIVE_TOO_LARGE = 720,
    CODE_NOT_SUPPORTED = 801,
    CODE_CAPTURE_FORBIDS = 900,
    CODE_CAPTURE_SPOILT = 901,
    CODE_CAPTURE_MERGE = 902,
    CODE_CAPTURE_UNMATCHED = 903,
    CODE_CAPTURE_UNJOINED = 904,
    CODE_CAPTURE_ISOLATED = 905,
    CODE_CAPTURE_IMPLICIT = 906,
    CODE_CAPTURED_EVENT = 907,
    CODE_CAPTURE_OF_OTHER_THREAD = 908,
    CODE_UPDATE_FAILED = 910,
} RuntimeCode;

/* As cudaGetErrorName and cudaGetErrorString, for any number. */
const char *app_code_name(RuntimeCode code);
const char *app_code_meaning(RuntimeCode code);

#endif
