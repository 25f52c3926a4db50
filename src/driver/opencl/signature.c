/* The signatures of hand-written OpenCL kernels.
 *
 * The driver names each parameter's type as the source did. If some names are the source's own, a second
 * build with kernels/probes/opencl.cl behind it tells what they stand for. If that does not compile, they
 * remain unknown. A lack of resources is an error instead, since signatures are cached, and an unknown type
 * is never checked. */
#include "driver/opencl/opencl.h"
#include "driver/probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TYPE_NAME_SIZE = 128, MAX_TYPEDEFS = 64 };

/* Until it is resolved, the `size` of a parameter with such a type is the name's place here, from 1. */
typedef struct Typedefs {
    char names[MAX_TYPEDEFS][TYPE_NAME_SIZE];
    int count;
} Typedefs;

/* Fails only for a lack of resources: a driver need not answer every question. */
static bool check_query(int32_t status, Error *error) {
    return !opencl_lacks_resources(status) || opencl_check(status, "inspect a kernel", error);
}

static uint16_t note_typedef(Typedefs *typedefs, const char name[TYPE_NAME_SIZE]) {
    int place = 0;
    while (place < typedefs->count && strcmp(typedefs->names[place], name) != 0)
        place++;
    if (place == MAX_TYPEDEFS)
        return 0;
    if (place == typedefs->count)
        memcpy(typedefs->names[typedefs->count++], name, TYPE_NAME_SIZE);
    return (uint16_t)(place + 1);
}

/* "float*" and "float[16]*" give "float", "unsigned int" gives "uint", and "struct point" gives "struct". */
static void simplify(char *name) {
    size_t length = strcspn(name, "*[(");
    while (length > 0 && name[length - 1] == ' ')
        length--;
    name[length] = '\0';
    if (strncmp(name, "unsigned ", 9) == 0)
        memmove(name + 1, name + 9, length - 8);
    else if (strncmp(name, "struct ", 7) == 0 || strncmp(name, "union ", 6) == 0)
        memcpy(name, "struct", sizeof "struct");
}

static bool read_parameter(void *kernel, uint32_t index, Typedefs *typedefs, RealParameter *parameter,
                           Error *error) {
    uint32_t space = 0, access = 0;
    char name[TYPE_NAME_SIZE] = "";
    *parameter = (RealParameter){.kind = PARAMETER_UNKNOWN, .dtype = DTYPE_NONE, .size = 0};
    int32_t status = opencl_api.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                                   sizeof space, &space, NULL);
    if (status == CL_SUCCESS)
        status = opencl_api.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access,
                                               &access, NULL);
    if (status != CL_SUCCESS)
        return check_query(status, error);
    status =
        opencl_api.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof name - 1, name, NULL);
    /* Only images and pipes have an access qualifier. */
    const bool is_object =
        access != CL_KERNEL_ARG_ACCESS_NONE && !strchr(name, '*') && space != CL_KERNEL_ARG_ADDRESS_PRIVATE;
    if (is_object)
        parameter->kind = PARAMETER_OTHER;
    else if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
        parameter->kind = PARAMETER_VALUE;
    else
        parameter->kind = space == CL_KERNEL_ARG_ADDRESS_LOCAL ? PARAMETER_SHARED : PARAMETER_POINTER;
    simplify(name);
    if (!is_object && *name && !parameter_set_type(parameter, name))
        parameter->size = note_typedef(typedefs, name);
    return check_query(status, error);
}

static bool read_kernel(const OpenclContext *self, void *kernel, Typedefs *typedefs, Signatures *signatures,
                        Error *error) {
    char name[KERNEL_NAME_SIZE + 1] = "";
    uint32_t count = 0;
    int32_t status =
        opencl_api.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, KERNEL_NAME_SIZE, name, NULL);
    /* A name that does not fit is one that nobody can ask for. */
    if (status != CL_SUCCESS)
        return check_query(status, error);
    RealSignature *signature = signatures_add(signatures, name, strlen(name), error);
    if (!signature)
        return false;
    status = opencl_api.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (status == CL_SUCCESS)
        status = opencl_api.clGetKernelWorkGroupInfo(kernel, self->device, CL_KERNEL_LOCAL_MEM_SIZE,
                                                     sizeof signature->shared_bytes, &signature->shared_bytes,
                                                     NULL);
    signature->count = (int)count;
    bool ok = opencl_check(status, "inspect a kernel", error);
    for (uint32_t i = 0; ok && i < count && i < DRIVER_MAX_ARGUMENTS; i++)
        ok = read_parameter(kernel, i, typedefs, &signature->parameters[i], error);
    return ok;
}

static bool read_kernels(const OpenclContext *self, void *program, Typedefs *typedefs, Signatures *signatures,
                         Error *error) {
    uint32_t count = 0;
    const int32_t status = opencl_api.clCreateKernelsInProgram(program, 0, NULL, &count);
    /* That is Mesa's answer for a program that was built, and has no kernel. */
    if (status != CL_INVALID_PROGRAM_EXECUTABLE && !opencl_check(status, "list kernels", error))
        return false;
    if (count == 0)
        return true;
    void **kernels = (void **)calloc(count, sizeof *kernels);
    if (!kernels)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    const bool has_kernels = opencl_check(opencl_api.clCreateKernelsInProgram(program, count, kernels, NULL),
                                          "list kernels", error);
    bool ok = has_kernels;
    for (uint32_t i = 0; has_kernels && i < count; i++) {
        ok = ok && read_kernel(self, kernels[i], typedefs, signatures, error);
        (void)opencl_api.clReleaseKernel(kernels[i]);
    }
    free((void *)kernels);
    return ok;
}

/* The caller frees the result. */
static char *write_probe(const char *source, const Typedefs *typedefs) {
    Probe probe = probe_begin(source, "probes/opencl.cl");
    for (int i = 0; i < typedefs->count; i++)
        probe_add(&probe, "LUA_GPU_PROBE(lua_gpu_probe_%d, %s)\n", i, typedefs->names[i]);
    return probe.text;
}

/* Replaces a name with the one that it stands for, or empties it. */
static bool resolve(const OpenclContext *self, void *probe, int place, char name[TYPE_NAME_SIZE],
                    Error *error) {
    static const char *const NAMES[] = {"",      "struct", "float", "double", "char", "uchar",
                                        "short", "ushort", "int",   "uint",   "long", "ulong"};
    size_t answer[GRID_AXES] = {0};
    char entry[32];
    (void)snprintf(entry, sizeof entry, "lua_gpu_probe_%d", place);
    int32_t status = CL_SUCCESS;
    void *kernel = probe ? opencl_api.clCreateKernel(probe, entry, &status) : NULL;
    if (kernel) {
        status = opencl_api.clGetKernelWorkGroupInfo(kernel, self->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                                     sizeof answer, answer, NULL);
        (void)opencl_api.clReleaseKernel(kernel);
    }
    (void)snprintf(name, TYPE_NAME_SIZE, "%s%s",
                   answer[0] < sizeof NAMES / sizeof *NAMES ? NAMES[answer[0]] : "",
                   answer[1] == 2 ? "2" : "");
    return check_query(status, error);
}

static bool resolve_all(DriverContext *context, const char *source, Typedefs *typedefs, Error *error) {
    char *text = write_probe(source, typedefs);
    if (!text)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    void *probe = opencl_build_program(context, &(DriverSource){.text = text}, NULL, 0, error);
    free(text);
    bool ok = probe || error->kind != ERROR_NO_MEMORY;
    for (int i = 0; ok && i < typedefs->count; i++)
        ok = resolve(opencl_context(context), probe, i, typedefs->names[i], error);
    if (probe)
        (void)opencl_api.clReleaseProgram(probe);
    return ok;
}

bool opencl_read_signatures(DriverContext *context, const char *source, void *program, Signatures *signatures,
                            Error *error) {
    const OpenclContext *self = opencl_context(context);
    Typedefs typedefs = {.count = 0};
    if (!read_kernels(self, program, &typedefs, signatures, error))
        return false;
    if (typedefs.count == 0)
        return true;
    if (!resolve_all(context, source, &typedefs, error))
        return false;
    for (int kernel = 0; kernel < signatures->count; kernel++) {
        for (int i = 0; i < DRIVER_MAX_ARGUMENTS; i++) {
            RealParameter *parameter = &signatures->items[kernel].parameters[i];
            if (parameter->size > 0)
                (void)parameter_set_type(parameter, typedefs.names[parameter->size - 1]);
            parameter->size = 0;
        }
    }
    return true;
}
