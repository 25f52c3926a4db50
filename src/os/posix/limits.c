/* The part of process.h that reads the process's limits. */
#include "os/system.h"

#ifndef _WIN32

#include "os/process.h"

#include <fcntl.h>
#include <sys/resource.h>

bool process_may_write_file_of(uint64_t bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= bytes;
}

/* Descriptors are given out lowest first, so the free ones are soonest found from the top. This opens none,
 * which another thread might need. */
bool process_may_open_files(int count) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > INT32_MAX)
        return true;
    int spare = 0;
    for (int descriptor = (int)limit.rlim_cur - 1; descriptor >= 0 && spare < count; descriptor--)
        spare += fcntl(descriptor, F_GETFD) < 0;
    return spare == count;
}

#endif
