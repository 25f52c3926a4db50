#include "driver/opencl/opencl_api.h"

OpenclApi opencl_api;

bool opencl_load(Error *error) {
    static const char *const names[] = {
        ON_POSIX("libOpenCL.so.1", "libOpenCL.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL")
            ON_WINDOWS("OpenCL.dll"),
        NULL};
    if (opencl_api.clGetPlatformIDs)
        return true;
    OpenclApi loaded;
    Error cause;
    if (!library_load(names, LIBRARY_NAMES(OPENCL_FUNCTIONS), &loaded, &cause))
        return error_set(error,
                         "cannot load the OpenCL library (%s). " BY_SYSTEM(
                             "Install it (Debian: ocl-icd-libopencl1) and your GPU's OpenCL driver, or PoCL "
                             "to run on the CPU (Debian: pocl-opencl-icd)",
                             "It comes with the driver from your GPU's maker; install that"),
                         cause.message);
    opencl_api = loaded;
    return true;
}

static const char *status_name(int32_t status) {
#define CASE(name, value) \
    case name: return #name;
    switch (status) {
        OPENCL_STATUSES(CASE)
    default: return "error";
    }
#undef CASE
}

void opencl_describe(int32_t status, const char *action, Error *error) {
    bool no_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
    error_format(error, no_memory ? ERROR_NO_MEMORY : ERROR_GENERAL, "OpenCL could not %s: %s (%d)", action,
                 status_name(status), (int)status);
}
