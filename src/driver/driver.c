#include "driver/driver.h"

#include "driver/opencl.h"

const Driver *driver_for(Backend backend) {
    static const Driver *const drivers[BACKEND_COUNT] = {[BACKEND_OPENCL] = &opencl_driver};
    return drivers[backend];
}
