#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for POSIX 2008 */
#endif

#include "os/file.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 4096, MAX_LINKS = 40, MAX_NAMES_TRIED = 100, PERMISSIONS = 0777, NEW_FILE_MODE = 0666 };

typedef struct Target {
    char path[PATH_SIZE]; /* not a link */
    bool exists;
    struct stat status;
} Target;

static bool fail_with(int cause, Error *error) {
    return error_set(error, "%s", strerror(cause));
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

/* Not realpath, which fails for a link to a file that is yet to be made. */
static bool follow_links(const char *path, Target *target, Error *error) {
    target->path[0] = '\0';
    if (!rename_last_part(target->path, path, error))
        return false;
    for (int links = 0; links <= MAX_LINKS; links++) {
        target->exists = lstat(target->path, &target->status) == 0;
        if (!target->exists)
            return errno == ENOENT || fail_with(errno, error);
        if (!S_ISLNK(target->status.st_mode))
            return true;
        char next[PATH_SIZE + 1];
        ssize_t length = readlink(target->path, next, PATH_SIZE);
        if (length < 0)
            return fail_with(errno, error);
        next[length] = '\0';
        if (!rename_last_part(target->path, next, error))
            return false;
    }
    return fail_with(ELOOP, error);
}

/* A rename needs only the folder's permission, so it would replace what the user has made read-only. */
static bool check_replaceable(const Target *target, Error *error) {
    if (!target->exists)
        return true;
    if (!S_ISREG(target->status.st_mode))
        return error_set(error,
                         S_ISDIR(target->status.st_mode) ? "it is a folder" : "it is not a regular file");
    return faccessat(AT_FDCWD, target->path, W_OK, AT_EACCESS) == 0 || fail_with(errno, error);
}

/* Not mkstemp, whose mode ignores the umask and the folder's default access list. */
static bool create_beside(const Target *target, char path[PATH_SIZE], int *descriptor, Error *error) {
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
    return fail_with(errno, error);
}

/* As far as the user and the file system allow. What the old group might do is not granted to another. */
static void keep_permissions(int descriptor, const struct stat *old) {
    bool has_group =
        fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t mode = old->st_mode & PERMISSIONS;
    (void)fchmod(descriptor, has_group ? mode : (mode & ~(mode_t)S_IRWXG) | (mode & S_IRWXO) << 3);
}

static bool flush_to_disk(FILE *file, Error *error) {
    if (fflush(file) != 0)
        return fail_with(errno, error);
    if (ferror(file))
        return error_set(error, "a part of the file could not be written");
    return fsync(fileno(file)) == 0 || errno == EINVAL || fail_with(errno, error);
}

static sigset_t limit_signal(void) {
    sigset_t set;
    (void)sigemptyset(&set);
    (void)sigaddset(&set, SIGXFSZ);
    return set;
}

bool file_limit_hold(void) {
    const sigset_t set = limit_signal();
    sigset_t before;
    return pthread_sigmask(SIG_BLOCK, &set, &before) != 0 || sigismember(&before, SIGXFSZ) == 1;
}

/* The signal goes to the thread that wrote, so no other can take it between these two calls. */
void file_limit_release(bool was_blocked) {
    if (was_blocked)
        return;
    const int cause = errno;
    const sigset_t set = limit_signal();
    sigset_t pending;
    int taken = 0;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGXFSZ) == 1)
        (void)sigwait(&set, &taken);
    (void)pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    errno = cause;
}

bool file_replace(const char *path, FileWriter write_contents, const void *context, Error *error) {
    Target target = {0};
    char temporary[PATH_SIZE];
    int descriptor = -1;
    if (!follow_links(path, &target, error) || !check_replaceable(&target, error) ||
        !create_beside(&target, temporary, &descriptor, error))
        return false;
    if (target.exists)
        keep_permissions(descriptor, &target.status);

    const bool was_blocked = file_limit_hold();
    FILE *file = fdopen(descriptor, "wb");
    bool ok =
        file ? write_contents(file, context, error) && flush_to_disk(file, error) : fail_with(errno, error);
    if ((file ? fclose(file) : close(descriptor)) != 0 && ok)
        ok = fail_with(errno, error);
    file_limit_release(was_blocked);
    ok = ok && (rename(temporary, target.path) == 0 || fail_with(errno, error));
    if (!ok)
        (void)unlink(temporary);
    return ok;
}
