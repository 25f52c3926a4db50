/* Building OpenCL program objects, from source or from a binary. */
#include "driver/opencl/opencl.h"

#include <stdio.h>
#include <stdlib.h>

/* -cl-unsafe-math-optimizations would turn a division into a product, and then floor(49 / 49) is 0. */
const char *opencl_options(DriverContext *context, bool fast) {
    if (opencl_context(context)->exact_divide)
        return fast ? "-w -cl-fp32-correctly-rounded-divide-sqrt -cl-mad-enable"
                    : "-w -cl-fp32-correctly-rounded-divide-sqrt";
    return fast ? "-w -cl-mad-enable" : "-w";
}

static void describe_build_failure(OpenclContext *self, void *program, Error *error) {
    size_t size = 0;
    (void)opencl_api.clGetProgramBuildInfo(program, self->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        (void)opencl_api.clGetProgramBuildInfo(program, self->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    error_format(error, ERROR_GENERAL, "the OpenCL compiler refused a kernel:\n%s", log ? log : "");
    free(log);
}

static bool check_build(int32_t status, const char *action, Error *error) {
    if (opencl_check(status, action, error))
        return true;
    if (opencl_lacks_resources(status))
        error->kind = ERROR_NO_MEMORY;
    return false;
}

void *opencl_build_program(DriverContext *context, const DriverSource *source, const unsigned char *binary,
                           size_t binary_size, Error *error) {
    OpenclContext *self = opencl_context(context);
    int32_t status = CL_SUCCESS;
    const char *text = source->text;
    void *program = binary ? opencl_api.clCreateProgramWithBinary(self->context, 1, &self->device,
                                                                  &binary_size, &binary, NULL, &status)
                           : opencl_api.clCreateProgramWithSource(self->context, 1, &text, NULL, &status);
    if (!check_build(status, "create a program", error))
        return NULL;
    char options[128];
    (void)snprintf(options, sizeof options, "%s%s", opencl_options(context, source->fast),
                   source->signatures ? " -cl-kernel-arg-info" : "");
    status = opencl_api.clBuildProgram(program, 1, &self->device, options, NULL, NULL);
    if (check_build(status, "build a program", error)) {
        if (!binary)
            self->has_library_to_load = false;
        return program;
    }
    if (status == CL_BUILD_PROGRAM_FAILURE && (!self->is_pocl || opencl_check_pocl_folder(error)))
        describe_build_failure(self, program, error);
    (void)opencl_api.clReleaseProgram(program);
    return NULL;
}
