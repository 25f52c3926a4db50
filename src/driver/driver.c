#include "driver/driver.h"

#include "driver/cuda.h"
#include "driver/opencl.h"

const Driver *driver_for(Backend backend) {
    static const Driver *const drivers[BACKEND_COUNT] = {
        [BACKEND_CUDA] = &cuda_driver, [BACKEND_OPENCL] = &opencl_driver};
    return drivers[backend];
}
