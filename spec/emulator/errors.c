/* The names of the codes that the emulator gives, or can be told to. */
#include "emulator.h"

#define CODE(name, text) \
    { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }

static const struct {
    CUresult code;
    const char *name, *text;
} CODES[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    CODE(INVALID_VALUE, "invalid argument"),
    CODE(OUT_OF_MEMORY, "out of memory"),
    CODE(NOT_INITIALIZED, "the driver is not initialised"),
    CODE(DEINITIALIZED, "the driver is shutting down"),
    CODE(DEVICE_UNAVAILABLE, "the device is busy or unavailable"),
    CODE(NO_DEVICE, "no device was found"),
    CODE(INVALID_DEVICE, "no such device"),
    CODE(INVALID_IMAGE, "the image is invalid"),
    CODE(INVALID_CONTEXT, "invalid context"),
    CODE(NO_BINARY_FOR_GPU, "the image has no code for this device"),
    CODE(ECC_UNCORRECTABLE, "the memory has an error that ECC cannot correct"),
    CODE(INVALID_PTX, "the PTX could not be compiled"),
    CODE(UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
    CODE(INVALID_HANDLE, "invalid handle"),
    CODE(NOT_FOUND, "no such symbol"),
    CODE(NOT_READY, "not ready"),
    CODE(ILLEGAL_ADDRESS, "an illegal address was accessed"),
    CODE(LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    CODE(CONTEXT_IS_DESTROYED, "the context is destroyed"),
    CODE(ASSERT, "an assertion failed on the device"),
    CODE(MISALIGNED_ADDRESS, "a misaligned address was accessed"),
    CODE(LAUNCH_FAILED, "the launch failed"),
    CODE(NOT_SUPPORTED, "not supported"),
    CODE(SYSTEM_NOT_READY, "the system is not ready"),
    CODE(SYSTEM_DRIVER_MISMATCH, "the library and the kernel module do not match"),
    CODE(COMPAT_NOT_SUPPORTED_ON_DEVICE, "the device does not support forward compatibility"),
    CODE(UNKNOWN, "unknown error"),
};

static CUresult describe(CUresult code, bool by_name, const char **words) {
    *words = NULL;
    for (size_t i = 0; i < sizeof CODES / sizeof *CODES; i++) {
        if (CODES[i].code == code)
            *words = by_name ? CODES[i].name : CODES[i].text;
    }
    return *words ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    return describe(error, true, pStr);
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    return describe(error, false, pStr);
}
