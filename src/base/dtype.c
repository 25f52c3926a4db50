#include "base/dtype.h"

enum { KIND_FLOAT, KIND_INTEGER, KIND_BOOL };

const DTypeInfo dtype_table[DTYPE_COUNT] = {
#define DTYPE(constant, text, kind, type, least, greatest, computed, in_opencl, in_cuda) \
    {.name = (text),                                                                     \
     .opencl = (in_opencl),                                                              \
     .cuda = (in_cuda),                                                                  \
     .size = sizeof(type),                                                               \
     .is_float = KIND_##kind == KIND_FLOAT,                                              \
     .is_integer = KIND_##kind == KIND_INTEGER,                                          \
     .min = (least),                                                                     \
     .max = (greatest)},
#include "base/dtypes.def"
};

DType dtype_from_name(const char *name) {
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (strcmp(dtype_table[dtype].name, name) == 0)
            return (DType)dtype;
    }
    return DTYPE_NONE;
}
