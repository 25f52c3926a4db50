/* os/ is the only folder that knows which operating system this is. Its C files hold what all systems share,
 * and those of posix/ and windows/ the rest. A file for another system compiles to nothing, so a build takes
 * them all. Each function is named for what its caller wants, and holds no policy: the disk cache decides
 * which entries to drop, and `folder_remove` only drops one. No header here shows a type of the system. A
 * handle is a pointer to an incomplete struct, or a `FILE *`. Paths and other text are UTF-8 on Windows.
 *
 * Every C file of the folder includes this header first, since it chooses what the system's headers declare.
 */
#ifndef LUA_GPU_OS_SYSTEM_H
#define LUA_GPU_OS_SYSTEM_H

#ifdef _WIN32
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0602 /* Windows 8 */
#define WIN32_LEAN_AND_MEAN
#elif !defined(_GNU_SOURCE)
#define _GNU_SOURCE /* for POSIX 2008, dladdr, madvise, mkostemp and on_exit */
#endif

/* C does not allow a file without any declaration. */
#include <stddef.h>

#endif
