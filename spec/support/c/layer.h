/* The entry points of a layer for the OpenCL loader. The one file that includes this defines layer_functions.
 */
#ifndef LUA_GPU_SPEC_LAYER_H
#define LUA_GPU_SPEC_LAYER_H

#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl_layer.h>
#include <string.h>

static const cl_icd_dispatch *below;

static const cl_icd_dispatch *layer_functions(void);

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

/* The loader fills the empty entries from the table below. */
cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                   const cl_icd_dispatch **layer_dispatch_ret) {
    const cl_uint count = sizeof *below / sizeof(void *);
    below = target_dispatch;
    *num_entries_ret = num_entries < count ? num_entries : count;
    *layer_dispatch_ret = layer_functions();
    return CL_SUCCESS;
}

#endif
