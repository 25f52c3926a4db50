#include "runtime/program/disk_cache.h"

#include "driver/driver.h"
#include "os/environment.h"
#include "os/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { KEY_DIGITS = 32, TAG_DIGITS = 16, MAX_CACHE_BYTES = 256 << 20 };

#define ENTRY_EXTENSION "kernel"

/* An entry is the driver's bytes, then this. It is seeded with the key, so a renamed entry fails too. */
typedef Digest Checksum;

static bool fits(int length) {
    if (length >= PATH_SIZE)
        errno = ENAMETOOLONG;
    return length > 0 && length < PATH_SIZE;
}

static bool find_folder(CachePath *folder) {
    const char *chosen = environment_get("LUA_GPU_CACHE");
    if (chosen)
        return strcmp(chosen, "off") != 0 && fits(snprintf(folder->text, PATH_SIZE, "%s", chosen));
    char caches[PATH_SIZE];
    return folder_of_caches(caches) && fits(snprintf(folder->text, PATH_SIZE, "%s/lua-gpu", caches));
}

static bool name_file(CachePath *path, const CachePath *folder, Digest key, const char *extension) {
    return fits(snprintf(path->text, PATH_SIZE, "%s/%016" PRIx64 "%016" PRIx64 ".%s", folder->text, key.high,
                         key.low, extension));
}

static bool name_entry(CachePath *path, const CachePath *folder, CacheKey key) {
    char extension[sizeof ENTRY_EXTENSION + 1 + TAG_DIGITS] = ENTRY_EXTENSION;
    if (key.compiler != 0)
        (void)snprintf(extension, sizeof extension, ENTRY_EXTENSION "-%016" PRIx64, key.compiler);
    return name_file(path, folder, key.digest, extension);
}

/* This takes an entry or an abandoned temporary. The folder may hold other files, which are not ours to
 * touch. */
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, "." ENTRY_EXTENSION, sizeof ENTRY_EXTENSION) == 0;
}

static bool is_tagged(const char *name) {
    return is_ours(name) && strlen(name) == KEY_DIGITS + sizeof ENTRY_EXTENSION + 1 + TAG_DIGITS;
}

/* Gives the tag of an entry whose name starts so, or 0. */
static uint64_t find_tag(const CachePath *path, const char *start) {
    Folder *folder = folder_open(path->text);
    const char *name = NULL;
    while (folder && (name = folder_next_name(folder)) &&
           !(is_tagged(name) && strncmp(name, start, strlen(start)) == 0))
        continue;
    const uint64_t tag = name ? strtoull(name + strlen(name) - TAG_DIGITS, NULL, 16) : 0;
    if (folder)
        folder_close(folder);
    return tag;
}

bool disk_cache_has_tagged_entry(void) {
    CachePath folder;
    return find_folder(&folder) && find_tag(&folder, "") != 0;
}

typedef struct CacheContents {
    const void *bytes;
    size_t size;
    const Checksum *checksum; /* NULL for a dumped source */
} CacheContents;

static bool write_contents(FILE *file, const void *context, Error *error) {
    const CacheContents *contents = context;
    return file_write(file, contents->bytes, contents->size, error) &&
           (!contents->checksum || file_write(file, contents->checksum, sizeof(Checksum), error));
}

/* An entry is machine code that we run, so one that somebody else could have written is not trusted. */
void *disk_cache_load(CacheKey key, size_t *size) {
    CachePath folder, path;
    Checksum checksum;
    if (!find_folder(&folder) || !name_file(&path, &folder, key.digest, ENTRY_EXTENSION))
        return NULL;
    if (key.compiler == ANY_COMPILER)
        key.compiler = find_tag(&folder, strrchr(path.text, '/') + 1);
    if (!name_entry(&path, &folder, key))
        return NULL;
    unsigned char *bytes = file_read_private(path.text, sizeof checksum + 1, MAX_CACHE_BYTES, size);
    if (!bytes)
        return NULL;
    *size -= sizeof checksum;
    memcpy(&checksum, bytes + *size, sizeof checksum);
    if (!digest_equal(checksum, hash_bytes(key.digest, bytes, *size))) {
        free(bytes);
        return NULL;
    }
    file_touch(path.text); /* Pruning goes by this time. */
    return bytes;
}

bool disk_cache_prepare(CachePath *folder) {
    Error ignored;
    return find_folder(folder) && folder_make_private(folder->text, &ignored) &&
           folder_is_writable_by_user(folder->text);
}

/* A cache over its size loses the entries that were last used before the mean of those times. Gives whether
 * it lost any. */
static bool drop_older_entries(Folder *folder) {
    FolderEntry entry;
    int64_t bytes = 0, times = 0, count = 0;
    for (; folder_next(folder, is_ours, &entry); count++) {
        bytes += entry.bytes;
        times += entry.changed_at;
    }
    if (count == 0 || bytes <= MAX_CACHE_BYTES)
        return false;
    bool has_dropped = false;
    while (folder_next(folder, is_ours, &entry)) {
        if (entry.changed_at <= times / count && folder_remove(folder, entry.name))
            has_dropped = true;
    }
    return has_dropped;
}

void disk_cache_prune(void) {
    CachePath path;
    Folder *folder = find_folder(&path) ? folder_open(path.text) : NULL;
    if (!folder)
        return;
    folder_remove_old_scratch(path.text);
    while (drop_older_entries(folder))
        continue;
    folder_close(folder);
}

void disk_cache_store(CacheKey key, const void *bytes, size_t size) {
    CachePath folder, path;
    if (!find_folder(&folder) || !name_entry(&path, &folder, key))
        return;
    const Checksum checksum = hash_bytes(key.digest, bytes, size);
    const CacheContents contents = {.bytes = bytes, .size = size, .checksum = &checksum};
    Error ignored;
    (void)file_replace_private(path.text, write_contents, &contents, &ignored);
}

bool disk_dump_source(Digest key, const char *text, const char *extension, Error *error) {
    const char *chosen = environment_get("LUA_GPU_DUMP");
    if (!chosen)
        return true;
    const CacheContents contents = {.bytes = text, .size = strlen(text)};
    CachePath folder, path;
    Error cause;
    if (!fits(snprintf(folder.text, PATH_SIZE, "%s", chosen)) || !name_file(&path, &folder, key, extension))
        (void)file_fail(&cause);
    else if (folder_make_private(folder.text, &cause) &&
             file_replace_private(path.text, write_contents, &contents, &cause))
        return true;
    return error_set(error, "LUA_GPU_DUMP: cannot write to '%.1000s': %s", chosen, cause.message);
}
