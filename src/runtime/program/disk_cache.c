#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for mkostemp */
#endif

#include "runtime/program/disk_cache.h"

#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 4096, KEY_DIGITS = 32, MAX_CACHE_BYTES = 256 << 20 };

#define ENTRY_EXTENSION "kernel"

typedef struct Path {
    char text[PATH_SIZE];
} Path;

/* An entry is the driver's bytes, then this. It is seeded with the key, so a renamed entry fails too. */
typedef Digest Checksum;

static bool fits(int length) {
    if (length >= PATH_SIZE)
        errno = ENAMETOOLONG;
    return length > 0 && length < PATH_SIZE;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool find_folder(Path *folder) {
    const char *chosen = variable("LUA_GPU_CACHE");
    if (chosen)
        return strcmp(chosen, "off") != 0 && fits(snprintf(folder->text, PATH_SIZE, "%s", chosen));
    const char *caches = variable("XDG_CACHE_HOME");
    if (caches && caches[0] == '/')
        return fits(snprintf(folder->text, PATH_SIZE, "%s/lua-gpu", caches));
    const char *home = variable("HOME");
    return home && fits(snprintf(folder->text, PATH_SIZE, "%s/.cache/lua-gpu", home));
}

static bool name_file(Path *path, const Path *folder, Digest key, const char *extension) {
    return fits(snprintf(path->text, PATH_SIZE, "%s/%016" PRIx64 "%016" PRIx64 ".%s", folder->text, key.high,
                         key.low, extension));
}

static bool make_folder(const Path *folder) {
    Path parent = *folder;
    for (char *slash = strchr(parent.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(parent.text, S_IRWXU);
        *slash = '/';
    }
    return mkdir(folder->text, S_IRWXU) == 0 || errno == EEXIST;
}

/* Through a temporary name, so that another process sees all of the file or none. Unlike file_replace, this
 * follows no link, keeps the file private, and does not wait for the disk. */
static bool replace_file(const Path *path, const void *bytes, size_t size, const Checksum *checksum) {
    Path temporary;
    if (!fits(snprintf(temporary.text, PATH_SIZE, "%s.XXXXXX", path->text)))
        return false;
    int descriptor = mkostemp(temporary.text, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool was_blocked = file_limit_hold();
    FILE *file = fdopen(descriptor, "wb");
    bool ok = file && fwrite(bytes, 1, size, file) == size &&
              (!checksum || fwrite(checksum, sizeof *checksum, 1, file) == 1);
    ok = (file ? fclose(file) : close(descriptor)) == 0 && ok && rename(temporary.text, path->text) == 0;
    file_limit_release(was_blocked);
    if (!ok) {
        int cause = errno;
        (void)unlink(temporary.text);
        errno = cause;
    }
    return ok;
}

static void *read_entry(int descriptor, Digest key, size_t *size) {
    /* An entry is machine code that we run, so one that somebody else could have written is not trusted. */
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) || status.st_size <= (off_t)sizeof(Checksum) ||
        status.st_size > MAX_CACHE_BYTES)
        return NULL;
    unsigned char *bytes = malloc((size_t)status.st_size);
    if (bytes && read(descriptor, bytes, (size_t)status.st_size) == status.st_size) {
        Checksum checksum;
        *size = (size_t)status.st_size - sizeof checksum;
        memcpy(&checksum, bytes + *size, sizeof checksum);
        if (digest_equal(checksum, hash_bytes(key, bytes, *size)))
            return bytes;
    }
    free(bytes);
    return NULL;
}

void *disk_cache_load(Digest key, size_t *size) {
    Path folder, path;
    if (!find_folder(&folder) || !name_file(&path, &folder, key, ENTRY_EXTENSION))
        return NULL;
    int descriptor = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    void *bytes = read_entry(descriptor, key, size);
    if (bytes)
        (void)futimens(descriptor, NULL); /* pruning goes by this time */
    (void)close(descriptor);
    return bytes;
}

bool disk_cache_prepare(void) {
    Path folder;
    return find_folder(&folder) && make_folder(&folder) && access(folder.text, W_OK | X_OK) == 0;
}

/* The next entry or abandoned temporary. The folder may hold other files, which are not ours to touch. */
static const char *next_entry(DIR *listing, struct stat *status) {
    for (const struct dirent *file; (file = readdir(listing));) {
        const char *name = file->d_name;
        if (strspn(name, "0123456789abcdef") == KEY_DIGITS &&
            strncmp(name + KEY_DIGITS, "." ENTRY_EXTENSION, sizeof ENTRY_EXTENSION) == 0 &&
            fstatat(dirfd(listing), name, status, AT_SYMLINK_NOFOLLOW) == 0)
            return name;
    }
    return NULL;
}

/* A cache over its size loses the entries that were last used before the mean of those times. Gives whether
 * it lost any. */
static bool drop_older_entries(DIR *listing) {
    struct stat status;
    int64_t bytes = 0, times = 0, count = 0;
    for (rewinddir(listing); next_entry(listing, &status); count++) {
        bytes += status.st_size;
        times += status.st_mtime;
    }
    if (count == 0 || bytes <= MAX_CACHE_BYTES)
        return false;
    bool has_dropped = false;
    rewinddir(listing);
    for (const char *name; (name = next_entry(listing, &status));) {
        if (status.st_mtime <= times / count && unlinkat(dirfd(listing), name, 0) == 0)
            has_dropped = true;
    }
    return has_dropped;
}

static void prune(const Path *folder) {
    DIR *listing = opendir(folder->text);
    if (!listing)
        return;
    while (drop_older_entries(listing))
        continue;
    (void)closedir(listing);
}

void disk_cache_store(Digest key, const void *bytes, size_t size) {
    Path folder, path;
    if (!find_folder(&folder) || !name_file(&path, &folder, key, ENTRY_EXTENSION))
        return;
    prune(&folder);
    Checksum checksum = hash_bytes(key, bytes, size);
    (void)replace_file(&path, bytes, size, &checksum);
}

bool disk_dump_source(Digest key, const char *text, const char *extension, Error *error) {
    const char *chosen = variable("LUA_GPU_DUMP");
    Path folder, path;
    if (!chosen ||
        (fits(snprintf(folder.text, PATH_SIZE, "%s", chosen)) && make_folder(&folder) &&
         name_file(&path, &folder, key, extension) && replace_file(&path, text, strlen(text), NULL)))
        return true;
    return error_set(error, "LUA_GPU_DUMP: cannot write to '%.1000s': %s", chosen, strerror(errno));
}
