#include "os/system.h"

#ifdef _WIN32

#include "os/windows/wide.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

/* A folder's path must leave room for a short name below it. */
enum { LONGEST_PLAIN_PATH = MAX_PATH - 13 };

bool wide_from_text(const char *text, wchar_t *wide, size_t capacity) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, (int)capacity) > 0;
}

bool wide_to_text(const wchar_t *wide, char *text, size_t size) {
    return WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, text, (int)size, NULL, NULL) > 0;
}

/* Behind the prefix, the system no longer reads slashes or dots, so the path is made whole first. */
bool wide_path(const char *path, WidePath *wide) {
    WidePath given;
    if (!wide_from_text(path, given.text, PATH_SIZE))
        return false;
    const DWORD length = GetFullPathNameW(given.text, PATH_SIZE, wide->text, NULL);
    if (length == 0 || length >= PATH_SIZE) {
        SetLastError(length > 0 ? ERROR_FILENAME_EXCED_RANGE
                     : *path    ? ERROR_INVALID_NAME
                                : ERROR_PATH_NOT_FOUND);
        return false;
    }
    const bool is_remote = wide->text[0] == L'\\';
    if (length <= LONGEST_PLAIN_PATH || (is_remote && wcschr(L"?.", wide->text[2]) && wide->text[3] == L'\\'))
        return true;
    const wchar_t *prefix = is_remote ? L"\\\\?\\UNC" : L"\\\\?\\";
    wmemmove(wide->text + wcslen(prefix), wide->text + is_remote, length + 1 - is_remote);
    wmemcpy(wide->text, prefix, wcslen(prefix));
    return true;
}

wchar_t *wide_last_part(wchar_t *path) {
    wchar_t *slash = wcsrchr(path, L'\\');
    return slash ? slash + 1 : path;
}

bool wide_is_path(const char *name) {
    return strpbrk(name, "/\\:") != NULL;
}

static bool is_absolute(const char *path) {
    return (path[0] && path[1] == ':' && strspn(path + 2, "/\\") > 0) || strspn(path, "/\\") >= 2;
}

/* A folder may be in quotes, and may then hold a semicolon. A relative one would lead to the current folder.
 */
bool wide_next_folder(const char **list, char folder[PATH_SIZE]) {
    while (*list && **list) {
        size_t length = 0;
        for (bool is_quoted = false; **list && (is_quoted || **list != ';'); ++*list) {
            if (**list == '"')
                is_quoted = !is_quoted;
            else if (length < PATH_SIZE - 1)
                folder[length++] = **list;
        }
        *list += **list == ';';
        folder[length] = '\0';
        if (length < PATH_SIZE - 1 && is_absolute(folder))
            return true;
    }
    return false;
}

int64_t wide_time(FILETIME time) {
    const int64_t ticks_in_second = 10000000, seconds_from_1601 = 11644473600;
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) / ticks_in_second -
           seconds_from_1601;
}

/* The usual causes get the words that Lua's own `io.open` gives them, and that other systems do. */
static const char *usual_words(DWORD code) {
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND: return strerror(ENOENT);
    case ERROR_ACCESS_DENIED: return strerror(EACCES);
    case ERROR_DISK_FULL: return strerror(ENOSPC);
    case ERROR_INSUFFICIENT_BUFFER:
    case ERROR_FILENAME_EXCED_RANGE: return "File name too long";
    case ERROR_SHARING_VIOLATION: return "another program has it open";
    case ERROR_NO_UNICODE_TRANSLATION: return "its name is not UTF-8";
    case ERROR_BAD_EXE_FORMAT: return "it is not built for this kind of Windows";
    default: return NULL;
    }
}

bool wide_fail(DWORD code, Error *error) {
    if (usual_words(code))
        return error_set(error, "%s", usual_words(code));
    wchar_t wide[256];
    char words[3 * sizeof wide / sizeof *wide];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, code, 0, wide, sizeof wide / sizeof *wide, NULL);
    while (length > 0 && wcschr(L" .\r\n", wide[length - 1]))
        length--;
    wide[length] = L'\0';
    return error_set(error, "%s (Windows error %lu)",
                     length > 0 && wide_to_text(wide, words, sizeof words) ? words : "it failed", code);
}

#endif
