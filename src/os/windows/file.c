#include "os/system.h"

#ifdef _WIN32

#include "os/file.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/windows/access.h"
#include "os/windows/wide.h"

#include <aclapi.h>
#include <fcntl.h>
#include <inttypes.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, MAX_NAMES_TRIED = 100 };

/* A virus scanner or an indexer often has a new file open for a moment. */
enum { RENAME_TRIES = 20, RENAME_PAUSE_MILLISECONDS = 25 };

enum { KEPT_ATTRIBUTES = FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_ENCRYPTED };

/* It opens a folder too, so that the caller can say what is wrong. */
static HANDLE open_existing(const WidePath *path, DWORD rights) {
    return CreateFileW(path->text, rights, SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

static HANDLE open_named(const char *path, DWORD rights) {
    WidePath wide;
    return wide_path(path, &wide) ? open_existing(&wide, rights) : INVALID_HANDLE_VALUE;
}

static bool check_regular(HANDLE file, BY_HANDLE_FILE_INFORMATION *status, Error *error) {
    if (GetFileType(file) != FILE_TYPE_DISK)
        return error_set(error, "it is not a regular file");
    if (!GetFileInformationByHandle(file, status))
        return wide_fail(GetLastError(), error);
    return !(status->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) || error_set(error, "it is a folder");
}

static int64_t size_of(const BY_HANDLE_FILE_INFORMATION *status) {
    return (int64_t)((uint64_t)status->nFileSizeHigh << 32 | status->nFileSizeLow);
}

/* The stream takes the handle, which is closed if there is to be none. */
static FILE *open_stream(HANDLE handle, bool writes, Error *error) {
    const int descriptor =
        _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT | (writes ? 0 : _O_RDONLY));
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, writes ? "wb" : "rb");
    if (file)
        return file;
    (void)file_fail(error);
    if (descriptor < 0)
        (void)CloseHandle(handle);
    else
        (void)_close(descriptor);
    return NULL;
}

bool file_exists(const char *path) {
    WidePath wide;
    return wide_path(path, &wide) && GetFileAttributesW(wide.text) != INVALID_FILE_ATTRIBUTES;
}

FILE *file_open_regular(const char *path, int64_t *size, Error *error) {
    HANDLE handle = open_named(path, GENERIC_READ);
    BY_HANDLE_FILE_INFORMATION status;
    if (handle == INVALID_HANDLE_VALUE) {
        (void)wide_fail(GetLastError(), error);
        return NULL;
    }
    if (!check_regular(handle, &status, error)) {
        (void)CloseHandle(handle);
        return NULL;
    }
    *size = size_of(&status);
    return open_stream(handle, false, error);
}

typedef struct Replacement {
    WidePath path; /* not a link */
    WidePath temporary;
    SECURITY_ATTRIBUTES security;
    DWORD attributes;
    bool is_users; /* and not a file of our own */
} Replacement;

static bool follow_links(HANDLE old, WidePath *path, Error *error) {
    const DWORD attributes = GetFileAttributesW(path->text);
    if (attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_REPARSE_POINT))
        return true;
    const DWORD length = GetFinalPathNameByHandleW(old, path->text, PATH_SIZE, FILE_NAME_OPENED);
    return (length > 0 && length < PATH_SIZE) ||
           wide_fail(length > 0 ? ERROR_FILENAME_EXCED_RANGE : GetLastError(), error);
}

/* Wine lets the superuser open such a file for writing. */
static bool check_writable(const BY_HANDLE_FILE_INFORMATION *status, Error *error) {
    return !(status->dwFileAttributes & FILE_ATTRIBUTE_READONLY) || wide_fail(ERROR_ACCESS_DENIED, error);
}

/* A rename needs no right to write, so it would replace what the user has protected. The caller frees the
 * descriptor, which the new file is to get. */
static bool inspect_old(Replacement *self, Error *error) {
    HANDLE old = open_existing(&self->path, FILE_WRITE_DATA | FILE_READ_ATTRIBUTES | READ_CONTROL);
    if (old == INVALID_HANDLE_VALUE) {
        const DWORD cause = GetLastError(), attributes = GetFileAttributesW(self->path.text);
        if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY))
            return error_set(error, "it is a folder");
        if (cause != ERROR_FILE_NOT_FOUND)
            return wide_fail(cause, error);
        return attributes == INVALID_FILE_ATTRIBUTES ||
               error_set(error, "it is a link to a file that is missing");
    }
    BY_HANDLE_FILE_INFORMATION status = {0};
    const bool ok = check_regular(old, &status, error) && check_writable(&status, error) &&
                    follow_links(old, &self->path, error);
    self->attributes = status.dwFileAttributes & KEPT_ATTRIBUTES;
    if (ok && GetSecurityInfo(old, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, NULL, NULL,
                              &self->security.lpSecurityDescriptor) != ERROR_SUCCESS)
        self->security.lpSecurityDescriptor = NULL;
    (void)CloseHandle(old);
    return ok;
}

/* Our own file's temporary starts with its name, by which the cache knows one that was abandoned. */
static bool name_temporary(Replacement *self, int tries) {
    char name[PATH_SIZE];
    self->temporary = self->path;
    if (self->is_users)
        *wide_last_part(self->temporary.text) = L'\0';
    if (!wide_to_text(self->temporary.text, name, sizeof name))
        return false;
    string_append(name, sizeof name, ".lua-gpu-%lu-%" PRIx64 ".tmp", GetCurrentProcessId(),
                  (uint64_t)clock_now() + (uint64_t)tries);
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return strlen(name) < sizeof name - 1 && wide_path(name, &self->temporary);
}

static HANDLE create_temporary(Replacement *self) {
    HANDLE handle = INVALID_HANDLE_VALUE;
    for (int tries = 0; tries < MAX_NAMES_TRIED && name_temporary(self, tries); tries++) {
        handle = CreateFileW(self->temporary.text, GENERIC_WRITE, 0, &self->security, CREATE_NEW,
                             self->attributes ? self->attributes : FILE_ATTRIBUTE_NORMAL, NULL);
        if (handle != INVALID_HANDLE_VALUE || GetLastError() != ERROR_FILE_EXISTS)
            break;
    }
    return handle;
}

/* This does not use ReplaceFile, which may fail when the old file has already lost its name. A file that is
 * open elsewhere cannot be replaced, and the system calls that a matter of access. */
static bool rename_temporary(const Replacement *self, Error *error) {
    const DWORD flags = MOVEFILE_REPLACE_EXISTING | (self->is_users ? MOVEFILE_WRITE_THROUGH : 0);
    for (int tries = 1; !MoveFileExW(self->temporary.text, self->path.text, flags); tries++) {
        const DWORD cause = GetLastError();
        if (cause != ERROR_ACCESS_DENIED && cause != ERROR_SHARING_VIOLATION)
            return wide_fail(cause, error);
        if (tries == RENAME_TRIES)
            return error_set(error, "it is open elsewhere, or its folder does not allow replacing it");
        Sleep(RENAME_PAUSE_MILLISECONDS);
    }
    return true;
}

static bool flush_to_disk(FILE *file, HANDLE handle, Error *error) {
    return file_flush(file, error) && (FlushFileBuffers(handle) || GetLastError() == ERROR_INVALID_FUNCTION ||
                                       wide_fail(GetLastError(), error));
}

static bool fill_and_close(HANDLE handle, FileWriter write_contents, const void *context, bool waits_for_disk,
                           Error *error) {
    FILE *file = open_stream(handle, true, error);
    bool ok = file && write_contents(file, context, error) &&
              (!waits_for_disk || flush_to_disk(file, handle, error));
    if (file && fclose(file) != 0 && ok)
        ok = file_fail(error);
    return ok;
}

static bool replace(Replacement *self, FileWriter write_contents, const void *context, Error *error) {
    HANDLE handle = create_temporary(self);
    if (handle == INVALID_HANDLE_VALUE)
        return wide_fail(GetLastError(), error);
    const bool ok = fill_and_close(handle, write_contents, context, self->is_users, error) &&
                    rename_temporary(self, error);
    if (!ok)
        (void)DeleteFileW(self->temporary.text);
    return ok;
}

static bool begin_replacing(Replacement *self, const char *path, Error *error) {
    *self = (Replacement){.security = {.nLength = sizeof self->security}, .is_users = true};
    return wide_path(path, &self->path) ? inspect_old(self, error) : wide_fail(GetLastError(), error);
}

bool file_replace(const char *path, FileWriter write_contents, const void *context, Error *error) {
    Replacement self;
    const bool ok = begin_replacing(&self, path, error) && replace(&self, write_contents, context, error);
    (void)LocalFree(self.security.lpSecurityDescriptor);
    return ok;
}

bool file_begin_draft(const char *path, char draft[PATH_SIZE], Error *error) {
    Replacement self;
    bool ok = begin_replacing(&self, path, error);
    if (ok) {
        HANDLE handle = create_temporary(&self);
        ok = (handle != INVALID_HANDLE_VALUE && CloseHandle(handle) &&
              wide_to_text(self.temporary.text, draft, PATH_SIZE)) ||
             wide_fail(GetLastError(), error);
    }
    (void)LocalFree(self.security.lpSecurityDescriptor);
    return ok;
}

bool file_write_draft(const char *draft, FileWriter write_contents, const void *context, Error *error) {
    HANDLE handle = open_named(draft, GENERIC_WRITE);
    return handle == INVALID_HANDLE_VALUE ? wide_fail(GetLastError(), error)
                                          : fill_and_close(handle, write_contents, context, true, error);
}

bool file_commit_draft(const char *draft, const char *path, Error *error) {
    Replacement self;
    const bool ok = begin_replacing(&self, path, error) &&
                    (wide_path(draft, &self.temporary) ? rename_temporary(&self, error)
                                                       : wide_fail(GetLastError(), error));
    (void)LocalFree(self.security.lpSecurityDescriptor);
    if (!ok)
        file_remove(draft);
    return ok;
}

void file_remove(const char *path) {
    WidePath wide;
    if (wide_path(path, &wide))
        (void)DeleteFileW(wide.text);
}

bool file_replace_private(const char *path, FileWriter write_contents, const void *context, Error *error) {
    PrivateAccess access;
    if (!access_private(&access))
        return wide_fail(GetLastError(), error);
    Replacement self = {.security = access.attributes};
    return wide_path(path, &self.path) ? replace(&self, write_contents, context, error)
                                       : wide_fail(GetLastError(), error);
}

void *file_read_private(const char *path, size_t least, size_t most, size_t *size) {
    HANDLE handle = open_named(path, GENERIC_READ);
    if (handle == INVALID_HANDLE_VALUE)
        return NULL;
    BY_HANDLE_FILE_INFORMATION status;
    Error ignored;
    void *bytes = NULL;
    if (check_regular(handle, &status, &ignored) && size_of(&status) >= (int64_t)least &&
        size_of(&status) <= (int64_t)most &&
        access_is_exclusive(handle, FILE_WRITE_DATA | FILE_APPEND_DATA | GENERIC_WRITE)) {
        *size = (size_t)size_of(&status);
        bytes = malloc(*size);
    }
    DWORD count = 0;
    if (bytes && (!ReadFile(handle, bytes, (DWORD)*size, &count, NULL) || count != *size)) {
        free(bytes);
        bytes = NULL;
    }
    (void)CloseHandle(handle);
    return bytes;
}

void file_touch(const char *path) {
    HANDLE handle = open_named(path, FILE_WRITE_ATTRIBUTES);
    if (handle == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    (void)SetFileTime(handle, NULL, NULL, &now);
    (void)CloseHandle(handle);
}

#endif
