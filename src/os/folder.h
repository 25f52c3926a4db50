/* Making, measuring and listing folders. */
#ifndef LUA_GPU_OS_FOLDER_H
#define LUA_GPU_OS_FOLDER_H

#include "os/file.h"

/* Finds where the user's programs keep their caches. That folder may not exist yet. */
bool folder_of_caches(char path[PATH_SIZE]);

/* Makes the folder and any that are missing above it, for the user alone. One that exists is left as it is.
 */
bool folder_make_private(const char *path, Error *error);
/* Whether the user who started the process may make files there. A privileged process may have more rights.
 */
bool folder_is_writable_by_user(const char *path);
/* Fails unless the process itself may. */
bool folder_check_writable(const char *path, Error *error);

/* A scratch folder's name is this and six more characters. */
#define SCRATCH_PREFIX "lua-gpu-build-"

/* Makes a new folder for the user alone inside `parent`. It refuses a
 * parent in which somebody else could put another in its place, or where files cannot be run. */
bool folder_make_scratch(const char *parent, char path[PATH_SIZE], Error *error);
/* Removes such a folder, with the files in it. */
void folder_remove_scratch(const char *path);
/* Removes those that were left there long ago, by processes that were killed. */
void folder_remove_old_scratch(const char *parent);

/* What may still be written there. A figure is UINT64_MAX if the disk does not tell it, or is read-only. */
typedef struct FolderRoom {
    uint64_t bytes, files;
} FolderRoom;

FolderRoom folder_room(const char *path);

/* Visits each path that matches a shell's pattern, from the last in sorted order to the first. Only its
 * last part may have a wildcard. */
void folder_visit_matches(const char *pattern, void (*visit)(void *context, const char *path), void *context);

typedef struct Folder Folder;

typedef struct FolderEntry {
    const char *name;          /* lasts until the next entry is read */
    int64_t bytes, changed_at; /* the time is in seconds */
} FolderEntry;

/* Gives NULL if the folder cannot be listed. */
Folder *folder_open(const char *path);
/* Reads the next entry whose name is wanted, without following a link. After the last it gives false, and the
 * listing starts again. */
bool folder_next(Folder *folder, bool (*is_wanted)(const char *name), FolderEntry *entry);
/* Reads only the next name, which lasts as long; or gives NULL after the last. */
const char *folder_next_name(Folder *folder);
bool folder_remove(Folder *folder, const char *name);
void folder_close(Folder *folder);

#endif
