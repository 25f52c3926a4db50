/* Finding CUDA devices and reading their properties. */
#include "driver/cuda/cuda.h"

#include <stdio.h>

/* Every version allows this many. */
enum { MAX_PARAMETER_BYTES = 4096 };
/* The widest vector type needs this, and the process does not recover from a misaligned load. */
enum { VECTOR_ALIGNMENT = 32 };

/* Gives 0 if the driver does not answer. */
static int query(int device, int attribute) {
    int value = 0;
    return cuda_api.cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

/* No device has a limit of 0, so that means that the driver did not answer. */
static int query_limit(int device, int attribute, bool *has_all) {
    const int value = query(device, attribute);
    *has_all = *has_all && value > 0;
    return value;
}

static int query_architecture(int device) {
    return 10 * query(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           query(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

bool cuda_find_compiler(int device, Nvrtc *nvrtc, Error *error) {
    int version = 0;
    return cuda_check(cuda_api.cuDriverGetVersion(&version), "tell its version", error) &&
           nvrtc_find(version, query_architecture(device), nvrtc, error);
}

/* The name is filled in as early as can be, for the sake of the message. */
static bool describe(int ordinal, int driver_version, DeviceInfo *info, Error *error) {
    *info = (DeviceInfo){.backend = BACKEND_CUDA,
                         .kind = DEVICE_GPU,
                         .target = {.language = LANGUAGE_CUDA,
                                    .float_lanes = 1,
                                    .has_barriers = true,
                                    .rations_registers = true,
                                    .warp_size = CUDA_WARP_SIZE,
                                    .has_float64 = true,
                                    .divides_exactly = true,
                                    .has_wide_atomics = true,
                                    .can_be_stopped = true,
                                    .offsets_pointers = true,
                                    .max_argument_bytes = MAX_PARAMETER_BYTES},
                         .knows_kernel_block = true,
                         .part_alignment = VECTOR_ALIGNMENT};
    int device = 0;
    size_t memory = 0;
    Nvrtc nvrtc;
    if (!cuda_check(cuda_api.cuDeviceGet(&device, ordinal), "find a device", error) ||
        !cuda_check(cuda_api.cuDeviceGetName(info->name, (int)sizeof info->name - 1, device), "name a device",
                    error) ||
        !cuda_check(cuda_api.cuDeviceTotalMem_v2(&memory, device), "measure a device", error))
        return false;
    if (query(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED)
        return error_set(error, "its compute mode is 'prohibited'; see nvidia-smi");
    if (!cuda_find_compiler(device, &nvrtc, error))
        return false;

    bool has_limits = true;
    info->handle = cuda_handle((uint64_t)device);
    info->memory = info->max_allocation = memory;
    info->compute_units = query_limit(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &has_limits);
    info->max_block = query_limit(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &has_limits);
    for (int axis = 0; axis < GRID_AXES; axis++) {
        info->largest.block[axis] =
            (size_t)query_limit(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis, &has_limits);
        info->largest.groups[axis] =
            (size_t)query_limit(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis, &has_limits);
    }
    const int plain = query_limit(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &has_limits);
    /* A GPU that has no more to give may answer 0. */
    const int on_request = query(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    info->target.full_launch = full_launch_of(info->compute_units);
    info->target.shared_memory = (uint64_t)(on_request > plain ? on_request : plain);
    const int architecture = query_architecture(device);
    (void)snprintf(info->version, sizeof info->version, "CUDA %d.%d; NVRTC %d.%d; compute capability %d.%d",
                   CUDA_VERSION_PARTS(driver_version), CUDA_VERSION_PARTS(nvrtc.version), architecture / 10,
                   architecture % 10);
    return has_limits || error_set(error, "CUDA could not tell its limits");
}

bool cuda_list(DeviceInfo *devices, int capacity, int *count, Error *error) {
    int version = 0, present = 0;
    *count = 0;
    if (!cuda_start(&version, error) ||
        !cuda_check(cuda_api.cuDeviceGetCount(&present), "count devices", error))
        return false;
    if (present == 0)
        return cuda_check(CUDA_ERROR_NO_DEVICE, "find a GPU", error);
    bool has_all = true;
    for (int ordinal = 0; ordinal < present && *count < capacity; ordinal++) {
        DeviceInfo *info = &devices[*count];
        Error cause;
        if (describe(ordinal, version, info, &cause))
            ++*count;
        else if (has_all)
            has_all = error_set(error, "cannot use '%s': %s", info->name, cause.message);
    }
    return has_all;
}
