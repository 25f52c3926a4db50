/* Between our UTF-8 and the UTF-16 of Windows: text, paths and the system's errors. */
#ifndef LUA_GPU_OS_WINDOWS_WIDE_H
#define LUA_GPU_OS_WINDOWS_WIDE_H

#include "os/file.h"

#include <windows.h>

/* What is short of PATH_SIZE bytes has no more units than that. The rest is for a prefix. */
typedef struct WidePath {
    wchar_t text[PATH_SIZE + 8];
} WidePath;

/* These three leave the cause of a failure to GetLastError. */

bool wide_from_text(const char *text, wchar_t *wide, size_t capacity);
bool wide_to_text(const wchar_t *wide, char *text, size_t size);
/* Makes the path absolute. One that is too long for the older calls gets the prefix that lifts their limit.
 */
bool wide_path(const char *path, WidePath *wide);

/* Gives the place after the last backslash. */
wchar_t *wide_last_part(wchar_t *path);
/* Whether the name has a folder or a drive in it. */
bool wide_is_path(const char *name);
/* Gives the next absolute folder of a list such as PATH, and moves past it. The list may be NULL. */
bool wide_next_folder(const char **list, char folder[PATH_SIZE]);
/* In seconds since 1970. */
int64_t wide_time(FILETIME time);

/* Fails with words for a code of GetLastError. */
bool wide_fail(DWORD code, Error *error);

#endif
