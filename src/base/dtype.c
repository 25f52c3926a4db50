#include "base/dtype.h"

#include <string.h>

const DTypeInfo dtype_table[DTYPE_COUNT] = {
    [DTYPE_FLOAT32] = {"float32", 4, true, false, 0, 0},
    [DTYPE_FLOAT64] = {"float64", 8, true, false, 0, 0},
    [DTYPE_INT8] = {"int8", 1, false, true, INT8_MIN, INT8_MAX},
    [DTYPE_INT16] = {"int16", 2, false, true, INT16_MIN, INT16_MAX},
    [DTYPE_INT32] = {"int32", 4, false, true, INT32_MIN, INT32_MAX},
    [DTYPE_INT64] = {"int64", 8, false, true, INT64_MIN, INT64_MAX},
    [DTYPE_UINT8] = {"uint8", 1, false, true, 0, UINT8_MAX},
    [DTYPE_UINT16] = {"uint16", 2, false, true, 0, UINT16_MAX},
    [DTYPE_UINT32] = {"uint32", 4, false, true, 0, UINT32_MAX},
    [DTYPE_BOOL] = {"bool", 1, false, false, 0, 1},
};

DType dtype_from_name(const char *name) {
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (strcmp(dtype_table[dtype].name, name) == 0)
            return (DType)dtype;
    }
    return DTYPE_NONE;
}
