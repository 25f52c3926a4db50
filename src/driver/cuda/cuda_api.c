/* Starting the CUDA driver, and what its statuses mean to a user. */
#include "driver/cuda/cuda_api.h"

CudaApi cuda_api;

/* A bare libcuda.so is the toolkit's stub as often as not. */
#define DRIVER_NAME BY_SYSTEM("libcuda.so.1", "nvcuda.dll")

#define FAULT_ADVICE                                                                         \
    ". CUDA cannot recover from this: its arrays are lost, and it stays unusable until the " \
    "process is restarted"

static const char *advice_for(int status) {
    switch (status) {
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
        return ". The GPU is in exclusive mode and another process has it; see nvidia-smi";
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return ". Start the driver's daemons, such as nvidia-fabricmanager on a machine with NVSwitch";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return ". Update the NVIDIA driver, or install an NVRTC that is no newer than it";
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
        return ". This GPU is newer than NVRTC, so the driver has to compile PTX; install a newer NVRTC";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return FAULT_ADVICE
            ". A GPU that drives a display stops long kernels; split the work into several calls";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_LAUNCH_FAILED:
        return FAULT_ADVICE ". Look for a bad index in a kernel that is unchecked or hand-written";
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE: return FAULT_ADVICE;
    default: return "";
    }
}

void cuda_describe(int status, const char *action, Error *error) {
    /* The stub leaves these as they are, and a driver clears them for a status that it does not know. */
    const char *name = NULL, *meaning = NULL;
    (void)cuda_api.cuGetErrorName(status, &name);
    (void)cuda_api.cuGetErrorString(status, &meaning);
    error_format(error, status == CUDA_ERROR_OUT_OF_MEMORY ? ERROR_NO_MEMORY : ERROR_GENERAL,
                 "CUDA could not %s: %s (%s %d)%s", action, meaning ? meaning : "unknown error",
                 name ? name : "status", status, advice_for(status));
}

static bool load(Error *error) {
    if (cuda_api.cuInit)
        return true;
    Error cause;
    void *library = library_open_file(DRIVER_NAME, &cause);
    if (!library)
        return error_set(error,
                         "no NVIDIA driver was found (%s). If there is an NVIDIA GPU, install its driver",
                         cause.message);
    CudaApi loaded;
    if (!library_bind(library, LIBRARY_NAMES(CUDA_FUNCTIONS), &loaded, &cause))
        return error_set(error, "the NVIDIA driver is older than CUDA 11 (%s). Update it", cause.message);
    cuda_api = loaded;
    return true;
}

bool cuda_start(int *version, Error *error) {
    if (!load(error))
        return false;
    const int status = cuda_api.cuInit(0);
    switch (status) {
    case CUDA_ERROR_STUB_LIBRARY:
        return error_set(error,
                         DRIVER_NAME " is the CUDA toolkit's stub, which is only for linking. Take its "
                                     "'stubs' folder off the library path, and install the NVIDIA driver");
    case CUDA_ERROR_NO_DEVICE:
        return error_set(error, "the NVIDIA driver found no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES");
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return error_set(error,
                         DRIVER_NAME " does not match the NVIDIA kernel module (status %d). Restart after a "
                                     "driver update, and take any 'compat' folder off the library path",
                         status);
    case CUDA_ERROR_UNKNOWN:
        return error_set(error,
                         "the NVIDIA driver did not start (status %d). " BY_SYSTEM(
                             "See that the kernel module nvidia_uvm is loaded and /dev/nvidia-uvm can be "
                             "opened; after a suspend, load it again",
                             "Restart the computer, or install the driver again"),
                         status);
    case CUDA_ERROR_NOT_INITIALIZED:
        return error_set(error,
                         "the NVIDIA driver did not start, as happens in a process that was forked after "
                         "its parent had used CUDA");
    default:
        *version = 0;
        return cuda_check(status, "start", error) &&
               cuda_check(cuda_api.cuDriverGetVersion(version), "tell its version", error);
    }
}
