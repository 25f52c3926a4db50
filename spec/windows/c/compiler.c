/* Stands for gcc.exe or clang.exe, by handing its arguments to the cross compiler whose command COMPILER
 * lists. A Linux program cannot write to a pipe of Wine's, so its output goes through a file. */
#include "unix.h"

#include <stdio.h>

enum { MAX_ARGUMENTS = 100, ARGUMENT_BYTES = 1000 };

int wmain(int count, wchar_t **given);

int wmain(int count, wchar_t **given) {
    static char texts[MAX_ARGUMENTS][ARGUMENT_BYTES];
    const char *arguments[2 * MAX_ARGUMENTS] = {"/bin/sh", "-c", "exec \"$@\" >log 2>&1", "sh", COMPILER};
    const char **next = arguments;
    while (*next)
        next++;
    for (int i = 1; i < count && i < MAX_ARGUMENTS; i++) {
        WideCharToMultiByte(CP_UTF8, 0, given[i], -1, texts[i], ARGUMENT_BYTES, NULL, NULL);
        *next++ = texts[i];
    }
    const int status = unix_run(arguments);
    FILE *log = fopen("log", "r");
    for (int byte; log && (byte = getc(log)) != EOF;)
        putc(byte, stderr);
    return status;
}
