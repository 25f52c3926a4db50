/* What PoCL needs of the system. It builds through files in a cache of its own, and runs a linker. If one of
 * those steps fails, PoCL 3 ends the process, and PoCL 7 takes the kernel to have run. */
#include "driver/opencl/opencl.h"
#include "os/command.h"
#include "os/folder.h"
#include "os/memory.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The largest of those files is the preprocessed source, of about 1 MiB. */
enum { ROOM_MEBIBYTES = 4, ROOM = ROOM_MEBIBYTES << 20 };

/* A build makes about 12 files and folders. The linker opens as many, on top of those that it inherits. */
enum { SPARE_FILES = 32 };

/* A build takes up to about 100 MiB. The first of a context also loads the library of built-in functions and
 * keeps it, which after PoCL 3 takes some 200 more. */
enum { BUILD_MEBIBYTES = 128, LIBRARY_MEBIBYTES = 256 };

/* To measure a binary, it writes that into this much memory, without looking whether it got any. */
enum { SAVING_MEBIBYTES = 256 };

/* Arrays are small beside those, up to this much in all. */
enum { UNCOUNTED_BYTES = 1 << 20 };

/* On Windows it has other folders and another linker, and none of these limits. */
enum { USES_POSIX_FILES = BY_SYSTEM(true, false) };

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

static bool check_file_size(Error *error) {
    return process_may_write_file_of(ROOM) ||
           error_set(error,
                     "PoCL cannot build a kernel while files are limited to under %d MiB; see ulimit -f",
                     ROOM_MEBIBYTES);
}

static bool check_room(Error *error) {
    char path[PATH_SIZE];
    const char *folder = find_folder(path);
    const FolderRoom room = folder_room(folder);
    const bool lacks_bytes = room.bytes < ROOM;
    return (!lacks_bytes && room.files >= SPARE_FILES) ||
           error_set(error,
                     "PoCL cannot build a kernel with under %d %s free in '%.1000s'; make room, or set "
                     "POCL_CACHE_DIR to another folder",
                     lacks_bytes ? ROOM_MEBIBYTES : SPARE_FILES, lacks_bytes ? "MiB" : "inodes", folder);
}

static bool check_descriptors(Error *error) {
    return process_may_open_files(SPARE_FILES) ||
           error_set(error,
                     "PoCL cannot build a kernel while under %d more files may be opened; see ulimit -n",
                     SPARE_FILES);
}

/* Unlike command_find, PoCL tries no folder if PATH is not set. */
static bool check_linker(Error *error) {
    return (getenv("PATH") && command_find("ld", &(Executable){0})) ||
           error_set(error,
                     "PoCL cannot build a kernel without the linker, ld, in a folder of PATH. Set PATH, "
                     "or install it (Debian: binutils)");
}

static bool has_memory(int mebibytes) {
    return memory_has_room((size_t)mebibytes << 20);
}

static bool check_memory(int mebibytes, Error *error) {
    return has_memory(mebibytes) ||
           error_set_kind(error, ERROR_NO_MEMORY,
                          "not enough host memory: PoCL needs %d MiB to spare; see ulimit -v", mebibytes);
}

bool opencl_check_pocl_memory(Error *error) {
    return check_memory(BUILD_MEBIBYTES, error);
}

static int next_build_mebibytes(const OpenclContext *self) {
    return BUILD_MEBIBYTES + (self->has_library_to_load ? LIBRARY_MEBIBYTES : 0);
}

/* The compiler keeps much of what it takes, so there has to be room for a second build. */
bool opencl_spares_compiler(OpenclContext *self, size_t bytes) {
    if (!self->is_pocl || !self->is_cpu)
        return true;
    const size_t uncounted = self->uncounted_bytes + bytes;
    if (uncounted > UNCOUNTED_BYTES && !has_memory(next_build_mebibytes(self) + BUILD_MEBIBYTES))
        return false;
    self->uncounted_bytes = uncounted > UNCOUNTED_BYTES ? 0 : uncounted;
    return true;
}

bool opencl_can_save(const OpenclContext *self) {
    return !self->is_pocl || has_memory(BUILD_MEBIBYTES + SAVING_MEBIBYTES);
}

bool opencl_check_compiler(DriverContext *context, Error *error) {
    const OpenclContext *self = opencl_context(context);
    return !self->is_pocl || !USES_POSIX_FILES ||
           (check_file_size(error) && check_room(error) && check_descriptors(error) &&
            check_memory(next_build_mebibytes(self), error) && (!self->is_cpu || check_linker(error)));
}

bool opencl_check_pocl_folder(Error *error) {
    char path[PATH_SIZE];
    const char *folder = find_folder(path);
    Error cause;
    return !USES_POSIX_FILES || folder_check_writable(folder, &cause) ||
           error_set(
               error,
               "PoCL cannot build a kernel, since it cannot write to '%.1000s': %s; set POCL_CACHE_DIR to "
               "another folder",
               folder, cause.message);
}
