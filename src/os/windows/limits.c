/* The part of process.h that reads the limits of a process. Windows has neither of them. */
#include "os/system.h"

#ifdef _WIN32

#include "os/process.h"

bool process_may_write_file_of(uint64_t bytes) {
    (void)bytes;
    return true;
}

bool process_may_open_files(int count) {
    (void)count;
    return true;
}

#endif
