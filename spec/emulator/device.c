/* The devices that the environment asks for. */
#include "ptx/ptx.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_DEVICES = 8 };

static Context devices[MAX_DEVICES];
static int device_count;

CUresult devices_configure(void) {
    const char *list = getenv("EMULATED_DEVICES"), *memory = getenv("EMULATED_MEMORY");
    for (list = list ? list : "90"; device_count < MAX_DEVICES;) {
        char *end;
        const int capability = (int)strtol(list, &end, 10);
        if (end == list)
            break;
        list = end;
        devices[device_count++] = (Context){
            .capability = capability,
            .memory_size = memory ? strtoull(memory, NULL, 10) : (size_t)4 << 30,
        };
    }
    return device_count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult device_find(CUdevice ordinal, Context **device) {
    if (ordinal < 0 || ordinal >= device_count)
        return refuse(CUDA_ERROR_INVALID_DEVICE, "there is no device %d", ordinal);
    *device = &devices[ordinal];
    return CUDA_SUCCESS;
}

static int most_shared_kilobytes(int capability) {
    switch (capability) {
    case 70:
    case 72: return 96;
    case 75: return 64;
    case 80:
    case 87: return 163;
    case 90:
    case 100:
    case 103: return 227;
    default: return capability < 70 ? 48 : 99;
    }
}

int device_attribute(const Context *device, CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return MAX_BLOCK_THREADS;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return UINT16_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return DEFAULT_SHARED_LIMIT;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return getenv("EMULATED_NO_OPT_IN") ? 0 : most_shared_kilobytes(device->capability) << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: return BLOCK_REGISTERS;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return WARP_SIZE;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 4;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return device->capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return device->capability % 10;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: return 0;
    default: return -1;
    }
}

CUresult cuDeviceGetCount(int *count) {
    ENTER_DRIVER();
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DRIVER();
    Context *found;
    TRY(device_find(ordinal, &found));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    ENTER_DRIVER();
    Context *device;
    TRY(device_find(dev, &device));
    if (len <= 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "there is no room for the name");
    snprintf(name, (size_t)len, "Emulated sm_%d", device->capability);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    ENTER_DRIVER();
    Context *device;
    TRY(device_find(dev, &device));
    if (device_attribute(device, attrib) < 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d is not emulated", (int)attrib);
    *pi = device_attribute(device, attrib);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    ENTER_DRIVER();
    Context *device;
    TRY(device_find(dev, &device));
    *bytes = device->memory_size;
    return CUDA_SUCCESS;
}
