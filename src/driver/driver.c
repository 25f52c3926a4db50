#include "driver/driver.h"

const Driver *driver_for(Backend backend) {
#define ADDRESS(backend, driver) &(driver),
    static const Driver *const drivers[BACKEND_COUNT] = {BACKENDS(ADDRESS)};
#undef ADDRESS
    return drivers[backend];
}
