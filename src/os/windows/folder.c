#include "os/system.h"

#ifdef _WIN32

#include "os/folder.h"

#include "os/clock.h"
#include "os/environment.h"
#include "os/windows/access.h"
#include "os/windows/wide.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { MAX_NAMES_TRIED = 100, MAX_MATCHES = 64 };

/* A compiler runs in its scratch folder, and so must be able to name files there without a prefix. */
enum { LONGEST_SCRATCH_PATH = MAX_PATH - 40 };

bool folder_of_caches(char path[PATH_SIZE]) {
    const char *local = environment_get("LOCALAPPDATA");
    return local && snprintf(path, PATH_SIZE, "%s", local) < PATH_SIZE;
}

static bool make_with_parents(wchar_t *path, SECURITY_ATTRIBUTES *security) {
    wchar_t *end = path + wcslen(path);
    /* Each folder that has no parent is cut off the path, and then put back. */
    while (!CreateDirectoryW(path, security) && GetLastError() == ERROR_PATH_NOT_FOUND && wcschr(path, L'\\'))
        *wcsrchr(path, L'\\') = L'\0';
    while (path + wcslen(path) < end) {
        path[wcslen(path)] = L'\\';
        (void)CreateDirectoryW(path, security);
    }
    const DWORD cause = GetLastError();
    const bool exists = GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES;
    SetLastError(cause);
    return exists;
}

bool folder_make_private(const char *path, Error *error) {
    WidePath wide;
    PrivateAccess access;
    return (wide_path(path, &wide) && access_private(&access) &&
            make_with_parents(wide.text, &access.attributes)) ||
           wide_fail(GetLastError(), error);
}

static HANDLE open_folder(const char *path, DWORD rights) {
    WidePath wide;
    return wide_path(path, &wide)
               ? CreateFileW(wide.text, rights, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                             OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL)
               : INVALID_HANDLE_VALUE;
}

bool folder_is_writable_by_user(const char *path) {
    return folder_check_writable(path, &(Error){0});
}

bool folder_check_writable(const char *path, Error *error) {
    HANDLE folder = open_folder(path, FILE_ADD_FILE);
    return folder == INVALID_HANDLE_VALUE ? wide_fail(GetLastError(), error) : CloseHandle(folder) != 0;
}

/* Others who may only add to a folder cannot move what is ours in it. */
static bool check_parent(const char *parent, Error *error) {
    HANDLE folder = open_folder(parent, READ_CONTROL);
    if (folder == INVALID_HANDLE_VALUE)
        return wide_fail(GetLastError(), error);
    const bool is_exclusive = access_is_exclusive(folder, FILE_DELETE_CHILD);
    (void)CloseHandle(folder);
    return is_exclusive || error_set(error, "another user may change it");
}

bool folder_make_scratch(const char *parent, char path[PATH_SIZE], Error *error) {
    PrivateAccess access;
    if (!check_parent(parent, error))
        return false;
    for (int tries = 0; tries < MAX_NAMES_TRIED && access_private(&access); tries++) {
        const unsigned number =
            (unsigned)(clock_now() / 100) + GetCurrentThreadId() * 40503U + (unsigned)tries;
        WidePath wide;
        if (snprintf(path, PATH_SIZE, "%s/" SCRATCH_PREFIX "%06x", parent, number & 0xFFFFFF) >= PATH_SIZE ||
            !wide_path(path, &wide) || wcslen(wide.text) > LONGEST_SCRATCH_PATH)
            return error_set(error, "its name is too long");
        if (CreateDirectoryW(wide.text, &access.attributes))
            return true;
        if (GetLastError() != ERROR_ALREADY_EXISTS)
            break;
    }
    return wide_fail(GetLastError(), error);
}

/* A folder cannot go while it is a process's current one, and a compiler's console outlives it for a moment.
 */
static void remove_once_unused(const WidePath *folder) {
    enum { TRIES = 50, PAUSE_MILLISECONDS = 4 };
    for (int tries = 1;
         !RemoveDirectoryW(folder->text) && GetLastError() == ERROR_SHARING_VIOLATION && tries < TRIES;
         tries++)
        Sleep(PAUSE_MILLISECONDS);
}

/* What a link leads to is not ours. */
void folder_remove_scratch(const char *path) {
    WidePath wide;
    if (!wide_path(path, &wide))
        return;
    Folder *folder = GetFileAttributesW(wide.text) & FILE_ATTRIBUTE_REPARSE_POINT ? NULL : folder_open(path);
    for (const char *name; folder && (name = folder_next_name(folder));)
        (void)folder_remove(folder, name);
    if (folder)
        folder_close(folder);
    remove_once_unused(&wide);
}

FolderRoom folder_room(const char *path) {
    char inside[PATH_SIZE];
    WidePath wide;
    ULARGE_INTEGER bytes;
    const bool is_known = snprintf(inside, sizeof inside, "%s/", path) < PATH_SIZE &&
                          wide_path(inside, &wide) && GetDiskFreeSpaceExW(wide.text, &bytes, NULL, NULL);
    return (FolderRoom){.bytes = is_known ? bytes.QuadPart : UINT64_MAX, .files = UINT64_MAX};
}

struct Folder {
    char path[PATH_SIZE];
    WidePath pattern;
    HANDLE search; /* NULL before the first entry */
    WIN32_FIND_DATAW found;
    char name[3 * MAX_PATH];
};

static Folder *open_matches(const char *path, int length, const char *pattern) {
    Folder *folder = calloc(1, sizeof *folder);
    char whole[PATH_SIZE];
    if (folder && snprintf(whole, sizeof whole, "%.*s/%s", length, path, pattern) < PATH_SIZE &&
        wide_path(whole, &folder->pattern)) {
        memcpy(folder->path, path, (size_t)length);
        return folder;
    }
    free(folder);
    return NULL;
}

Folder *folder_open(const char *path) {
    return file_exists(path) ? open_matches(path, (int)strlen(path), "*") : NULL;
}

static void end_search(Folder *folder) {
    if (folder->search && folder->search != INVALID_HANDLE_VALUE)
        (void)FindClose(folder->search);
    folder->search = NULL;
}

static bool find_next(Folder *folder) {
    if (folder->search)
        return folder->search != INVALID_HANDLE_VALUE && FindNextFileW(folder->search, &folder->found);
    folder->search = FindFirstFileW(folder->pattern.text, &folder->found);
    return folder->search != INVALID_HANDLE_VALUE;
}

const char *folder_next_name(Folder *folder) {
    while (find_next(folder)) {
        if (wide_to_text(folder->found.cFileName, folder->name, sizeof folder->name))
            return folder->name;
    }
    return NULL;
}

bool folder_next(Folder *folder, bool (*is_wanted)(const char *name), FolderEntry *entry) {
    const WIN32_FIND_DATAW *found = &folder->found;
    for (const char *name; (name = folder_next_name(folder));) {
        if (is_wanted(name)) {
            *entry =
                (FolderEntry){.name = name,
                              .bytes = (int64_t)((uint64_t)found->nFileSizeHigh << 32 | found->nFileSizeLow),
                              .changed_at = wide_time(found->ftLastWriteTime)};
            return true;
        }
    }
    end_search(folder);
    return false;
}

static bool name_inside(const Folder *folder, const char *name, char path[PATH_SIZE]) {
    return snprintf(path, PATH_SIZE, "%s/%s", folder->path, name) < PATH_SIZE;
}

bool folder_remove(Folder *folder, const char *name) {
    char path[PATH_SIZE];
    WidePath wide;
    return name_inside(folder, name, path) && wide_path(path, &wide) && DeleteFileW(wide.text);
}

void folder_close(Folder *folder) {
    end_search(folder);
    free(folder);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void folder_visit_matches(const char *pattern, void (*visit)(void *context, const char *path),
                          void *context) {
    const char *slash = strrchr(pattern, '/');
    Folder *folder = slash ? open_matches(pattern, (int)(slash - pattern), slash + 1) : NULL;
    if (!folder)
        return;
    char *names[MAX_MATCHES], path[PATH_SIZE];
    size_t count = 0;
    for (const char *name; count < MAX_MATCHES && (name = folder_next_name(folder));) {
        names[count] = _strdup(name);
        count += names[count] != NULL;
    }
    qsort((void *)names, count, sizeof *names, compare_names);
    while (count-- > 0) {
        if (name_inside(folder, names[count], path))
            visit(context, path);
        free(names[count]);
    }
    folder_close(folder);
}

#endif
