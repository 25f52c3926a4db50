/* Finding OpenCL devices and reading their properties. */
#include "base/number.h"
#include "base/text.h"
#include "driver/opencl/opencl.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PLATFORMS = 32, MAX_PLATFORM_DEVICES = 64, TEXT_SIZE = 1024, EXTENSIONS_SIZE = 16384 };

/* NVIDIA's driver has been seen to keep up to 12 bytes of a block's shared memory for itself. */
enum { NVIDIA_OWN_SHARED_BYTES = 16 };

typedef int32_t (*Query)(void *, uint32_t, size_t, void *, size_t *);

typedef struct DeviceSurvey {
    void *platform, *device;
    const char *platform_name;
    int32_t trouble; /* the status of a query that the driver had no resources for */
} DeviceSurvey;

/* A driver need not know every property, but one that was short of resources has not told what it knows. */
static bool is_answered(DeviceSurvey *survey, int32_t status) {
    if (opencl_lacks_resources(status))
        survey->trouble = status;
    return status == CL_SUCCESS;
}

/* The text is empty if the driver does not answer. */
static void query_text(DeviceSurvey *survey, Query query, void *object, uint32_t property,
                       char text[TEXT_SIZE]) {
    if (!is_answered(survey, query(object, property, TEXT_SIZE, text, NULL)))
        text[0] = '\0';
    text[TEXT_SIZE - 1] = '\0';
}

/* Reads any unsigned property of 4 or 8 bytes, and gives 0 if the driver does not answer. */
static uint64_t query_number(DeviceSurvey *survey, uint32_t property) {
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    size_t size = 0;
    if (!is_answered(survey,
                     opencl_api.clGetDeviceInfo(survey->device, property, sizeof value, &value, &size)))
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

static bool has_extension(DeviceSurvey *survey, const char *name) {
    char names[EXTENSIONS_SIZE] = "";
    return is_answered(survey, opencl_api.clGetDeviceInfo(survey->device, CL_DEVICE_EXTENSIONS,
                                                          sizeof names - 1, names, NULL)) &&
           strstr(names, name);
}

static int positive_int(uint64_t value) {
    return value < 1 ? 1 : value > INT32_MAX ? INT32_MAX : (int)value;
}

static DeviceKind query_kind(DeviceSurvey *survey) {
    /* Simulators claim to be every kind at once. */
    switch (query_number(survey, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) {
    case CL_DEVICE_TYPE_GPU: return DEVICE_GPU;
    case CL_DEVICE_TYPE_CPU: return DEVICE_CPU;
    default: return DEVICE_OTHER;
    }
}

/* OpenCL sets no limit on the number of groups. These are CUDA's limits on its first axis. */
static Grid query_largest(DeviceSurvey *survey) {
    size_t sizes[16] = {0};
    (void)is_answered(survey, opencl_api.clGetDeviceInfo(survey->device, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                                         sizeof sizes, sizes, NULL));
    Grid largest;
    for (int axis = 0; axis < GRID_AXES; axis++) {
        largest.groups[axis] = INT32_MAX;
        largest.block[axis] = (size_t)positive_int(sizes[axis]);
    }
    return largest;
}

/* Why the device cannot be used, or NULL. */
static const char *find_defect(DeviceSurvey *survey) {
    char version[TEXT_SIZE];
    query_text(survey, opencl_api.clGetDeviceInfo, survey->device, CL_DEVICE_VERSION, version);
    if (strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0)
        return "has a device older than OpenCL 1.2";
    if (!query_number(survey, CL_DEVICE_AVAILABLE))
        return "has a device that is not available";
    if (!query_number(survey, CL_DEVICE_COMPILER_AVAILABLE))
        return "has a device without a compiler";
    if ((query_number(survey, CL_DEVICE_ENDIAN_LITTLE) != 0) != host_is_little_endian())
        return "has a device whose byte order is not the host's";
    return NULL;
}

static Target query_target(DeviceSurvey *survey, const DeviceInfo *info) {
    const bool is_cpu = info->kind == DEVICE_CPU;
    return (Target){
        .language = LANGUAGE_OPENCL,
        .is_cpu = is_cpu,
        .has_vectors = true,
        .simulates_gpu = is_cpu && strcmp(survey->platform_name, "rusticl") == 0,
        .float_lanes = positive_int(query_number(survey, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)),
        .full_launch = full_launch_of(info->compute_units),
        .has_barriers = !is_cpu,
        .may_flush_denormals = !is_cpu,
        .needs_last_barrier = true,
        .has_float64 = query_number(survey, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
        .divides_exactly =
            (query_number(survey, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
        .has_wide_atomics = has_extension(survey, "cl_khr_int64_base_atomics"),
        .can_be_stopped = is_cpu,
        .max_argument_bytes = positive_int(query_number(survey, CL_DEVICE_MAX_PARAMETER_SIZE)),
        .shared_memory = query_number(survey, CL_DEVICE_LOCAL_MEM_SIZE),
    };
}

static void describe(DeviceSurvey *survey, DeviceInfo *info) {
    *info = (DeviceInfo){
        .backend = BACKEND_OPENCL,
        .kind = query_kind(survey),
        .compiles_at_launch = true,
        .compute_units = positive_int(query_number(survey, CL_DEVICE_MAX_COMPUTE_UNITS)),
        .max_block = positive_int(query_number(survey, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
        .largest = query_largest(survey),
        .part_alignment = (size_t)positive_int(query_number(survey, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8),
        .memory = query_number(survey, CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_allocation = query_number(survey, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .handle = survey->device,
    };
    info->target = query_target(survey, info);
    if (strcmp(survey->platform_name, "NVIDIA CUDA") == 0 &&
        info->target.shared_memory > NVIDIA_OWN_SHARED_BYTES)
        info->own_shared_memory = NVIDIA_OWN_SHARED_BYTES;
    info->target.shared_memory -= info->own_shared_memory;
    char name[TEXT_SIZE], platform_version[TEXT_SIZE], device_version[TEXT_SIZE], driver_version[TEXT_SIZE];
    query_text(survey, opencl_api.clGetDeviceInfo, survey->device, CL_DEVICE_NAME, name);
    query_text(survey, opencl_api.clGetPlatformInfo, survey->platform, CL_PLATFORM_VERSION, platform_version);
    query_text(survey, opencl_api.clGetDeviceInfo, survey->device, CL_DEVICE_VERSION, device_version);
    query_text(survey, opencl_api.clGetDeviceInfo, survey->device, CL_DRIVER_VERSION, driver_version);
    (void)snprintf(info->name, sizeof info->name, "%.255s", name);
    (void)snprintf(info->version, sizeof info->version, "%.200s; %.200s; %.100s", platform_version,
                   device_version, driver_version);
}

/* Gives the reason why this platform may have added nothing. */
static const char *list_platform(DeviceSurvey *survey, DeviceInfo *devices, int capacity, int *count) {
    void *found[MAX_PLATFORM_DEVICES];
    uint32_t found_count = 0;
    const char *reason = "has no device";
    if (!is_answered(survey, opencl_api.clGetDeviceIDs(survey->platform, CL_DEVICE_TYPE_ALL,
                                                       MAX_PLATFORM_DEVICES, found, &found_count)))
        return reason;
    for (uint32_t i = 0; i < found_count && i < MAX_PLATFORM_DEVICES && *count < capacity; i++) {
        DeviceSurvey one = {
            .platform = survey->platform, .device = found[i], .platform_name = survey->platform_name};
        const char *defect = find_defect(&one);
        if (defect)
            reason = defect;
        else
            describe(&one, &devices[*count]);
        if (one.trouble != CL_SUCCESS)
            survey->trouble = one.trouble;
        else if (!defect)
            ++*count;
    }
    return reason;
}

bool opencl_list(DeviceInfo *devices, int capacity, int *count, Error *error) {
    *count = 0;
    if (!opencl_load(error))
        return false;
    void *platforms[MAX_PLATFORMS];
    uint32_t platform_count = 0;
    DeviceSurvey survey = {0};
    if (!is_answered(&survey, opencl_api.clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count)))
        platform_count = 0;
    char reasons[TEXT_SIZE] = "";
    bool has_all = true;
    for (uint32_t i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        char name[TEXT_SIZE];
        survey.platform = platforms[i];
        query_text(&survey, opencl_api.clGetPlatformInfo, platforms[i], CL_PLATFORM_NAME, name);
        survey.platform_name = name;
        const bool is_pocl = strcmp(name, "Portable Computing Language") == 0;
        if (is_pocl && !opencl_check_pocl_memory(error)) {
            has_all = false;
            continue;
        }
        const char *reason = list_platform(&survey, devices, capacity, count);
        const char *hint =
            is_pocl ? " (PoCL has none if it cannot make its cache folder; see POCL_CACHE_DIR)" : "";
        string_append(reasons, sizeof reasons, "%s'%.80s' %s%s", i ? ", " : "", name, reason, hint);
    }
    if (!has_all || !opencl_check(survey.trouble, "list its devices", error))
        return false;
    if (*count > 0)
        return true;
    return error_set(error,
                     "%s. Install your GPU's OpenCL driver" ON_POSIX(
                         ", or PoCL to run on the CPU (Debian: pocl-opencl-icd)"),
                     platform_count ? reasons : "the OpenCL library loaded, but it found no platform");
}
