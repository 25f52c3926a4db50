/* Lets a program under Wine start one of the Linux machine around it. */
#ifndef SPEC_WINDOWS_UNIX_H
#define SPEC_WINDOWS_UNIX_H

#include <windows.h>

/* Waits for the program, and gives its exit status. */
static inline int unix_run(const char *const *arguments) {
    typedef LONG(WINAPI * Spawn)(const char *const *arguments, int waits);
    const FARPROC spawn = GetProcAddress(GetModuleHandleA("ntdll.dll"), "__wine_unix_spawnvp");
    return spawn ? ((Spawn)(void (*)(void))spawn)(arguments, 1) : -1;
}

#endif
