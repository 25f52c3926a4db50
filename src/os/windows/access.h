/* Who may change a file or a folder. The system and its administrators always may, as root does elsewhere. */
#ifndef LUA_GPU_OS_WINDOWS_ACCESS_H
#define LUA_GPU_OS_WINDOWS_ACCESS_H

#include <stdbool.h>
#include <windows.h>

/* Its parts point at each other, so it must not move. */
typedef struct PrivateAccess {
    SECURITY_ATTRIBUTES attributes;
    SECURITY_DESCRIPTOR descriptor;
    DWORD list[(sizeof(ACL) + 2 * (sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE)) / sizeof(DWORD)];
} PrivateAccess;

/* Gives the attributes of a new file or folder that is for the user alone; or NULL. */
SECURITY_ATTRIBUTES *access_private(PrivateAccess *access);
/* Whether it belongs to the user, and nobody else has any of these rights or may grant them. The handle needs
 * READ_CONTROL. */
bool access_is_exclusive(HANDLE file, DWORD rights);

#endif
