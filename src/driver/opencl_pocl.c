/* PoCL builds through files in a cache of its own, and its compiler ends the process if it cannot write one.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for POSIX 2008 */
#endif

#include "driver/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The largest of those files is the preprocessed source, of about 1 MiB. */
enum { ROOM_MEBIBYTES = 4, ROOM = ROOM_MEBIBYTES << 20 };

enum { PATH_SIZE = 4096 };

bool opencl_is_pocl(const DeviceInfo *info) {
    return strstr(info->version, "PoCL") || strstr(info->version, "pocl");
}

/* PoCL has made it by the time that it has a device. */
static const char *find_folder(char path[PATH_SIZE]) {
    const char *chosen = getenv("POCL_CACHE_DIR"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen)
        return chosen;
    if (caches && *caches)
        (void)snprintf(path, PATH_SIZE, "%s/pocl", caches);
    else
        (void)snprintf(path, PATH_SIZE, home ? "%s/.cache/pocl" : "%s/pocl", home ? home : "/tmp");
    return path;
}

/* Some file systems tell no size at all. */
static bool is_full(const char *folder) {
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && disk.f_blocks > 0 &&
           (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize < ROOM;
}

bool opencl_check_pocl_room(Error *error) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < ROOM)
        return error_set(error,
                         "PoCL cannot build a kernel while files are limited to under %d MiB; see ulimit -f",
                         ROOM_MEBIBYTES);
    char path[PATH_SIZE];
    const char *folder = find_folder(path);
    return !is_full(folder) || error_set(error,
                                         "PoCL cannot build a kernel with under %d MiB free in '%.1000s'; "
                                         "make room, or set POCL_CACHE_DIR to another folder",
                                         ROOM_MEBIBYTES, folder);
}
