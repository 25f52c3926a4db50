/* Builds and launches what gpu.translate gave, with the vendors' headers and libraries and nothing of ours.
 * It knows of a kernel's parameters only what docs/api.md says of their roles. Define FOR_CUDA for CUDA.
 *
 *   standalone DEVICE_NAME SOURCE_FILE ENTRY SHARED_BYTES <COMMANDS
 *
 *   parameter ROLE DTYPE OF DIMENSION BYTES      the next one, with - and 0 for what it lacks
 *   number NAME VALUE
 *   array NAME DTYPE FIRST_KEY OFFSET RANK {SIZE STRIDE}... LENGTH VALUE...
 *   launch NUMBER COUNT GRID_X _Y _Z BLOCK_X _Y _Z
 *
 * After a launch it prints the failure record, with its values as integers and then as doubles, and all
 * the memory of each output, a line for each. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ITEMS = 64, MAX_RANK = 4, MAX_SOURCE = 1 << 20, WORD = 64 };

static _Noreturn void stop(const char *what, const char *detail) {
    fprintf(stderr, "%s: %s\n", what, detail);
    exit(1);
}

#define CHECK(call) ((call) == 0 ? (void)0 : stop("failed", #call))

static char build_log[MAX_SOURCE];

#ifdef FOR_CUDA
#include <cuda.h>
#include <nvrtc.h>

typedef CUdeviceptr Memory;
static CUfunction kernel;

static CUdevice find_device(const char *wanted) {
    CUdevice device;
    char name[256];
    CHECK(cuInit(0));
    for (int i = 0; cuDeviceGet(&device, i) == CUDA_SUCCESS; i++) {
        CHECK(cuDeviceGetName(name, sizeof name, device));
        if (strcmp(name, wanted) == 0)
            return device;
    }
    stop("no such device", wanted);
}

static void build(const char *device_name, const char *source, const char *entry, int shared_bytes) {
    const CUdevice device = find_device(device_name);
    CUcontext context;
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxPushCurrent(context));

    nvrtcProgram program;
    size_t size;
    CHECK(nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL));
    if (nvrtcCompileProgram(program, 0, NULL) != NVRTC_SUCCESS) {
        CHECK(nvrtcGetProgramLog(program, build_log));
        stop("cannot compile", build_log);
    }
    CHECK(nvrtcGetPTXSize(program, &size));
    char *ptx = malloc(size);
    CUmodule module;
    CHECK(nvrtcGetPTX(program, ptx));
    CHECK(cuModuleLoadDataEx(&module, ptx, 0, NULL, NULL));
    CHECK(cuModuleGetFunction(&kernel, module, entry));
    CHECK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes));
    free(ptx);
}

static CUstream stream(void) {
    static CUstream made;
    if (!made)
        CHECK(cuStreamCreate(&made, CU_STREAM_NON_BLOCKING));
    return made;
}

static Memory upload(void *bytes, size_t size) {
    Memory memory;
    CHECK(cuMemAlloc(&memory, size));
    CHECK(cuMemcpyHtoDAsync(memory, bytes, size, stream()));
    CHECK(cuStreamSynchronize(stream()));
    return memory;
}

static void download(Memory memory, void *bytes, size_t size) {
    CHECK(cuMemcpyDtoHAsync(bytes, memory, size, stream()));
    CHECK(cuStreamSynchronize(stream()));
}

static void enqueue(int count, void **values, const size_t *sizes, const size_t *grid, const size_t *block,
                    int shared_bytes) {
    (void)count, (void)sizes;
    CHECK(cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes,
                         stream(), values, NULL));
}
#else
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

typedef cl_mem Memory;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

static cl_device_id find_device(const char *wanted) {
    cl_platform_id platforms[MAX_ITEMS];
    cl_uint platform_count;
    CHECK(clGetPlatformIDs(MAX_ITEMS, platforms, &platform_count));
    for (cl_uint i = 0; i < platform_count; i++) {
        cl_device_id devices[MAX_ITEMS];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_ITEMS, devices, &count);
        for (cl_uint j = 0; j < count; j++) {
            char name[256];
            CHECK(clGetDeviceInfo(devices[j], CL_DEVICE_NAME, sizeof name, name, NULL));
            if (strstr(name, wanted))
                return devices[j];
        }
    }
    stop("no such device", wanted);
}

static void build(const char *device_name, const char *source, const char *entry, int shared_bytes) {
    cl_device_id device = find_device(device_name);
    cl_int status;
    CHECK(shared_bytes);
    CHECK((context = clCreateContext(NULL, 1, &device, NULL, NULL, &status), status));
    CHECK((queue = clCreateCommandQueue(context, device, 0, &status), status));
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) {
        CHECK(
            clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof build_log, build_log, NULL));
        stop("cannot build", build_log);
    }
    CHECK((kernel = clCreateKernel(program, entry, &status), status));
}

static Memory upload(void *bytes, size_t size) {
    cl_int status;
    Memory memory = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, size, bytes, &status);
    CHECK(status);
    return memory;
}

static void download(Memory memory, void *bytes, size_t size) {
    CHECK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
}

static void enqueue(int count, void **values, const size_t *sizes, const size_t *grid, const size_t *block,
                    int shared_bytes) {
    (void)shared_bytes;
    for (int i = 0; i < count; i++)
        CHECK(clSetKernelArg(kernel, i, sizes[i], values[i]));
    const size_t threads[] = {grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]};
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, threads, block, 0, NULL, NULL));
}
#endif

/* Dtypes */

#define DTYPES(X)     \
    X(bool, uint8_t)  \
    X(uint8, uint8_t) \
    X(int16, int16_t) X(int32, int32_t) X(int64, int64_t) X(float32, float) X(float64, double)

/* Gives the size of an element. */
static size_t store(const char *dtype, void *elements, size_t index, double value) {
#define STORE(name, type)          \
    if (strcmp(dtype, #name) == 0) \
        return ((type *)elements)[index] = (type)value, sizeof(type);
    DTYPES(STORE)
    stop("unknown dtype", dtype);
}

static double load(const char *dtype, const void *elements, size_t index) {
#define LOAD(name, type)           \
    if (strcmp(dtype, #name) == 0) \
        return (double)((const type *)elements)[index];
    DTYPES(LOAD)
    stop("unknown dtype", dtype);
}

/* Commands */

typedef struct Parameter {
    char role[WORD], dtype[WORD], of[WORD];
    int dimension;
    size_t bytes;
} Parameter;

typedef struct Value {
    char name[WORD], dtype[WORD];
    double number, first_key, offset, sizes[MAX_RANK], strides[MAX_RANK];
    size_t length, bytes;
    void *elements;
    Memory memory;
} Value;

typedef struct Failure {
    int32_t launch, message;
    int64_t element;
    union {
        int64_t int64;
        double float64;
    } values[3];
} Failure;

static Parameter parameters[MAX_ITEMS];
static Value values[MAX_ITEMS];
static int parameter_count, value_count;
static Memory failure;

static void read_word(char word[WORD]) {
    CHECK(scanf("%63s", word) != 1);
}

static double read_number(void) {
    double number;
    CHECK(scanf("%lf", &number) != 1);
    return number;
}

static Value *find_value(const char *name) {
    for (int i = value_count - 1; i >= 0; i--) {
        if (strcmp(values[i].name, name) == 0)
            return &values[i];
    }
    stop("the kernel asks for an unknown value", name);
}

static Value *read_name(void) {
    CHECK(value_count == MAX_ITEMS);
    read_word(values[value_count].name);
    return &values[value_count++];
}

static void read_array(Value *array) {
    read_word(array->dtype);
    array->first_key = read_number();
    array->offset = read_number();
    for (int dimension = 0, rank = (int)read_number(); dimension < rank; dimension++) {
        array->sizes[dimension] = read_number();
        array->strides[dimension] = read_number();
    }
    array->length = (size_t)read_number();
    array->elements = calloc(array->length, sizeof(double));
    for (size_t i = 0; i < array->length; i++)
        array->bytes += store(array->dtype, array->elements, i, read_number());
    array->memory = upload(array->elements, array->bytes);
}

static void read_parameter(void) {
    CHECK(parameter_count == MAX_ITEMS);
    Parameter *parameter = &parameters[parameter_count++];
    read_word(parameter->role);
    read_word(parameter->dtype);
    read_word(parameter->of);
    parameter->dimension = (int)read_number();
    parameter->bytes = (size_t)read_number();
    if (strcmp(parameter->role, "failure") == 0) {
        void *zeros = calloc(parameter->bytes, 1);
        failure = upload(zeros, parameter->bytes);
        free(zeros);
    }
}

static int is(const Parameter *parameter, const char *role) {
    return strcmp(parameter->role, role) == 0;
}

static double number_for(const Parameter *parameter, double launch, double count) {
    if (is(parameter, "launch") || is(parameter, "count"))
        return is(parameter, "launch") ? launch : count;
    const Value *value = find_value(parameter->of);
    if (is(parameter, "size") || is(parameter, "stride"))
        return (is(parameter, "size") ? value->sizes : value->strides)[parameter->dimension - 1];
    if (is(parameter, "offset") || is(parameter, "first_key"))
        return is(parameter, "offset") ? value->offset : value->first_key;
    if (is(parameter, "value") || is(parameter, "length"))
        return is(parameter, "value") ? value->number : value->sizes[0];
    stop("unknown role", parameter->role);
}

static void print_results(void) {
    Failure record;
    download(failure, &record, sizeof record);
    printf("failure %d %d %lld", record.launch, record.message, (long long)record.element);
    for (int i = 0; i < 3; i++)
        printf(" %lld", (long long)record.values[i].int64);
    for (int i = 0; i < 3; i++)
        printf(" %.17g", record.values[i].float64);
    for (const Parameter *parameter = parameters; parameter < parameters + parameter_count; parameter++) {
        if (!is(parameter, "output"))
            continue;
        const Value *array = find_value(parameter->of);
        download(array->memory, array->elements, array->bytes);
        printf("\n%s", array->name);
        for (size_t i = 0; i < array->length; i++)
            printf(" %.17g", load(array->dtype, array->elements, i));
    }
    printf("\n\n");
}

static void launch(int shared_bytes) {
    const double number = read_number(), count = read_number();
    size_t shape[6], sizes[MAX_ITEMS];
    void *arguments[MAX_ITEMS];
    for (int i = 0; i < 6; i++)
        shape[i] = (size_t)read_number();
    for (int i = 0; i < parameter_count; i++) {
        const Parameter *parameter = &parameters[i];
        arguments[i] = malloc(sizeof(double));
        sizes[i] = sizeof(Memory);
        if (is(parameter, "failure")) {
            *(Memory *)arguments[i] = failure;
        } else if (is(parameter, "input") || is(parameter, "output")) {
            CHECK(strcmp(find_value(parameter->of)->dtype, parameter->dtype));
            *(Memory *)arguments[i] = find_value(parameter->of)->memory;
        } else {
            sizes[i] = store(parameter->dtype, arguments[i], 0, number_for(parameter, number, count));
        }
    }
    enqueue(parameter_count, arguments, sizes, shape, shape + 3, shared_bytes);
    print_results();
    for (int i = 0; i < parameter_count; i++)
        free(arguments[i]);
}

int main(int count, char **arguments) {
    static char source[MAX_SOURCE];
    CHECK(count != 5);
    FILE *file = fopen(arguments[2], "r");
    CHECK(!file || fread(source, 1, sizeof source - 1, file) == 0);
    const int shared_bytes = atoi(arguments[4]);
    build(arguments[1], source, arguments[3], shared_bytes);
    for (char command[WORD]; scanf("%63s", command) == 1;) {
        if (strcmp(command, "parameter") == 0) {
            read_parameter();
        } else if (strcmp(command, "number") == 0) {
            Value *value = read_name();
            value->number = read_number();
        } else if (strcmp(command, "array") == 0) {
            read_array(read_name());
        } else {
            CHECK(strcmp(command, "launch"));
            launch(shared_bytes);
        }
    }
    return 0;
}
