#include "os/system.h"

#ifndef _WIN32

#include "os/folder.h"

#include "os/environment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool folder_of_caches(char path[PATH_SIZE]) {
    const char *caches = environment_get("XDG_CACHE_HOME"), *home = environment_get("HOME");
    if (caches && caches[0] == '/')
        return snprintf(path, PATH_SIZE, "%s", caches) < PATH_SIZE;
    return home && snprintf(path, PATH_SIZE, "%s/.cache", home) < PATH_SIZE;
}

/* A umask that is meant for files, such as 177, would leave a folder that even its owner cannot enter. */
static bool make_one(const char *path) {
    if (mkdir(path, S_IRWXU) != 0)
        return false;
    (void)chmod(path, S_IRWXU);
    return true;
}

bool folder_make_private(const char *path, Error *error) {
    char parent[PATH_SIZE];
    (void)snprintf(parent, sizeof parent, "%s", path);
    for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)make_one(parent);
        *slash = '/';
    }
    return make_one(path) || errno == EEXIST || file_fail(error);
}

bool folder_is_writable_by_user(const char *path) {
    return access(path, W_OK | X_OK) == 0;
}

bool folder_check_writable(const char *path, Error *error) {
    return faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0 || file_fail(error);
}

static bool forbids_running(const char *path) {
#ifdef ST_NOEXEC
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && (disk.f_flag & ST_NOEXEC);
#else
    (void)path;
    return false;
#endif
}

bool folder_make_scratch(const char *parent, char path[PATH_SIZE], Error *error) {
    struct stat status;
    if (stat(parent, &status) != 0)
        return file_fail(error);
    const bool is_own = status.st_uid == geteuid(), is_sticky = status.st_mode & S_ISVTX;
    if (is_own ? (status.st_mode & (S_IWGRP | S_IWOTH)) && !is_sticky : !is_sticky)
        return error_set(error, "another user may change it");
    if (forbids_running(parent))
        return error_set(error, "its disk is mounted with noexec");
    if (snprintf(path, PATH_SIZE, "%s/" SCRATCH_PREFIX "XXXXXX", parent) >= PATH_SIZE)
        return error_set(error, "its name is too long");
    if (!mkdtemp(path))
        return file_fail(error);
    (void)chmod(path, S_IRWXU);
    return true;
}

void folder_remove_scratch(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    for (const struct dirent *file; listing && (file = readdir(listing));)
        (void)unlinkat(descriptor, file->d_name, 0);
    if (listing)
        (void)closedir(listing);
    else if (descriptor >= 0)
        (void)close(descriptor);
    (void)rmdir(path);
}

FolderRoom folder_room(const char *path) {
    FolderRoom room = {.bytes = UINT64_MAX, .files = UINT64_MAX};
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || (disk.f_flag & ST_RDONLY))
        return room;
    const bool is_root = geteuid() == 0;
    if (disk.f_blocks > 0)
        room.bytes = (uint64_t)(is_root ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    if (disk.f_files > 0)
        room.files = is_root ? disk.f_ffree : disk.f_favail;
    return room;
}

void folder_visit_matches(const char *pattern, void (*visit)(void *context, const char *path),
                          void *context) {
    glob_t matches;
    if (glob(pattern, 0, NULL, &matches) != 0)
        return;
    for (size_t i = matches.gl_pathc; i > 0; i--)
        visit(context, matches.gl_pathv[i - 1]);
    globfree(&matches);
}

Folder *folder_open(const char *path) {
    return (Folder *)opendir(path);
}

bool folder_next(Folder *folder, bool (*is_wanted)(const char *name), FolderEntry *entry) {
    DIR *listing = (DIR *)folder;
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat status;
        if (is_wanted(file->d_name) &&
            fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            *entry =
                (FolderEntry){.name = file->d_name, .bytes = status.st_size, .changed_at = status.st_mtime};
            return true;
        }
    }
    rewinddir(listing);
    return false;
}

const char *folder_next_name(Folder *folder) {
    const struct dirent *file = readdir((DIR *)folder);
    return file ? file->d_name : NULL;
}

bool folder_remove(Folder *folder, const char *name) {
    return unlinkat(dirfd((DIR *)folder), name, 0) == 0;
}

void folder_close(Folder *folder) {
    (void)closedir((DIR *)folder);
}

#endif
