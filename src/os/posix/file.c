#include "os/system.h"

#ifndef _WIN32

#include "os/file.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_NAMES_TRIED = 100, PERMISSIONS = 0777, NEW_FILE_MODE = 0666 };

typedef struct Destination {
    char path[PATH_SIZE]; /* not a link */
    bool exists;
    struct stat status;
} Destination;

static bool fail_with(int cause, Error *error) {
    return error_set(error, "%s", strerror(cause));
}

static bool check_regular(const struct stat *status, Error *error) {
    return S_ISREG(status->st_mode) ||
           error_set(error, S_ISDIR(status->st_mode) ? "it is a folder" : "it is not a regular file");
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

FILE *file_open_regular(const char *path, int64_t *size, Error *error) {
    /* Opening a pipe would otherwise wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        (void)file_fail(error);
    } else if (check_regular(&status, error)) {
        *size = status.st_size;
        FILE *file = fdopen(descriptor, "rb");
        if (file)
            return file;
        (void)file_fail(error);
    }
    if (descriptor >= 0)
        (void)close(descriptor);
    return NULL;
}

/* Puts `name` in place of the path's last part, or of all of it if `name` is absolute. */
static bool rename_last_part(char path[PATH_SIZE], const char *name, Error *error) {
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    size_t kept = slash ? (size_t)(slash - path) + 1 : 0, length = strlen(name);
    if (kept + length >= PATH_SIZE)
        return fail_with(ENAMETOOLONG, error);
    memcpy(path + kept, name, length + 1);
    return true;
}

/* This does not use realpath, which fails for a link to a file that is yet to be made. */
static bool follow_links(const char *path, Destination *target, Error *error) {
    target->path[0] = '\0';
    if (!rename_last_part(target->path, path, error))
        return false;
    for (int links = 0; links <= MAX_LINKS; links++) {
        target->exists = lstat(target->path, &target->status) == 0;
        if (!target->exists)
            return errno == ENOENT || file_fail(error);
        if (!S_ISLNK(target->status.st_mode))
            return true;
        char next[PATH_SIZE + 1];
        ssize_t length = readlink(target->path, next, PATH_SIZE);
        if (length < 0)
            return file_fail(error);
        next[length] = '\0';
        if (!rename_last_part(target->path, next, error))
            return false;
    }
    return fail_with(ELOOP, error);
}

/* A rename needs only the folder's permission, so it would replace what the user has made read-only. */
static bool check_replaceable(const Destination *target, Error *error) {
    if (!target->exists)
        return true;
    if (!check_regular(&target->status, error))
        return false;
    return faccessat(AT_FDCWD, target->path, W_OK, AT_EACCESS) == 0 || file_fail(error);
}

/* This does not use mkstemp, whose mode ignores the umask and the folder's default access list. */
static bool create_beside(const Destination *target, char path[PATH_SIZE], int *descriptor, Error *error) {
    for (int tries = 0; tries < MAX_NAMES_TRIED; tries++) {
        char name[64];
        (void)snprintf(name, sizeof name, ".lua-gpu-%ld-%" PRIx64 ".tmp", (long)getpid(),
                       (uint64_t)clock_now() + (uint64_t)tries);
        memcpy(path, target->path, PATH_SIZE);
        if (!rename_last_part(path, name, error))
            return false;
        *descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                           target->exists ? S_IRUSR | S_IWUSR : NEW_FILE_MODE);
        if (*descriptor >= 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    return file_fail(error);
}

/* They are kept as far as the user and the file system allow. What the old group might do is not granted to
 * another. */
static void keep_permissions(int descriptor, const struct stat *old) {
    bool has_group =
        fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & PERMISSIONS;
    (void)fchmod(descriptor, has_group ? mode : (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3);
}

static bool flush_to_disk(FILE *file, Error *error) {
    return file_flush(file, error) && (fsync(fileno(file)) == 0 || errno == EINVAL || file_fail(error));
}

static sigset_t limit_signal(void) {
    sigset_t set;
    (void)sigemptyset(&set);
    (void)sigaddset(&set, SIGXFSZ);
    return set;
}

/* A write past the process's limit on the size of files raises a signal that ends the process. While this
 * thread blocks the signal, the write only fails. */
static bool hold_limit_signal(void) {
    const sigset_t set = limit_signal();
    sigset_t before;
    return pthread_sigmask(SIG_BLOCK, &set, &before) != 0 || sigismember(&before, SIGXFSZ) == 1;
}

/* The signal goes to the thread that wrote, so no other can take it between these two calls. */
static void release_limit_signal(bool was_blocked) {
    if (was_blocked)
        return;
    const sigset_t set = limit_signal();
    sigset_t pending;
    int taken = 0;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGXFSZ) == 1)
        (void)sigwait(&set, &taken);
    (void)pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static bool fill_and_close(int descriptor, FileWriter write_contents, const void *context,
                           bool waits_for_disk, Error *error) {
    const bool was_blocked = hold_limit_signal();
    FILE *file = fdopen(descriptor, "wb");
    bool ok = file ? write_contents(file, context, error) && (!waits_for_disk || flush_to_disk(file, error))
                   : file_fail(error);
    if ((file ? fclose(file) : close(descriptor)) != 0 && ok)
        ok = file_fail(error);
    release_limit_signal(was_blocked);
    return ok;
}

/* Writes and closes the temporary file, which then either takes the place of `path` or is removed. */
static bool fill_and_rename(int descriptor, const char *temporary, const char *path,
                            FileWriter write_contents, const void *context, bool waits_for_disk,
                            Error *error) {
    const bool ok = fill_and_close(descriptor, write_contents, context, waits_for_disk, error) &&
                    (rename(temporary, path) == 0 || file_fail(error));
    if (!ok)
        (void)unlink(temporary);
    return ok;
}

static bool begin_replacing(const char *path, Destination *target, char temporary[PATH_SIZE], int *descriptor,
                            Error *error) {
    if (!follow_links(path, target, error) || !check_replaceable(target, error) ||
        !create_beside(target, temporary, descriptor, error))
        return false;
    if (target->exists)
        keep_permissions(*descriptor, &target->status);
    return true;
}

bool file_replace(const char *path, FileWriter write_contents, const void *context, Error *error) {
    Destination target = {0};
    char temporary[PATH_SIZE];
    int descriptor = -1;
    return begin_replacing(path, &target, temporary, &descriptor, error) &&
           fill_and_rename(descriptor, temporary, target.path, write_contents, context, true, error);
}

bool file_begin_draft(const char *path, char draft[PATH_SIZE], Error *error) {
    int descriptor = -1;
    if (!begin_replacing(path, &(Destination){0}, draft, &descriptor, error))
        return false;
    (void)close(descriptor);
    return true;
}

/* Without O_DSYNC, Linux's client of NFS widens a write to all of a page that it has cached, and so would
 * undo what another machine has written next to it. */
bool file_write_draft(const char *draft, FileWriter write_contents, const void *context, Error *error) {
    const int descriptor = open(draft, O_WRONLY | O_DSYNC | O_NOFOLLOW | O_CLOEXEC);
    return descriptor < 0 ? file_fail(error)
                          : fill_and_close(descriptor, write_contents, context, true, error);
}

bool file_commit_draft(const char *draft, const char *path, Error *error) {
    Destination target = {0};
    const bool ok = follow_links(path, &target, error) && check_replaceable(&target, error) &&
                    (rename(draft, target.path) == 0 || file_fail(error));
    if (!ok)
        file_remove(draft);
    return ok;
}

void file_remove(const char *path) {
    (void)unlink(path);
}

bool file_replace_private(const char *path, FileWriter write_contents, const void *context, Error *error) {
    char temporary[PATH_SIZE];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= PATH_SIZE)
        return fail_with(ENAMETOOLONG, error);
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return file_fail(error);
    return fill_and_rename(descriptor, temporary, path, write_contents, context, false, error);
}

void *file_read_private(const char *path, size_t least, size_t most, size_t *size) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    void *bytes = NULL;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)) && status.st_size >= (off_t)least &&
        status.st_size <= (off_t)most) {
        *size = (size_t)status.st_size;
        bytes = malloc(*size);
    }
    if (bytes && read(descriptor, bytes, *size) != status.st_size) {
        free(bytes);
        bytes = NULL;
    }
    (void)close(descriptor);
    return bytes;
}

void file_touch(const char *path) {
    (void)utimensat(AT_FDCWD, path, NULL, 0);
}

#endif
