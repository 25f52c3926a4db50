/* os/ is the only folder that knows which operating system this is, so a port replaces its C files and
 * nothing else. Each function is named for what its caller wants, and holds no policy: the disk cache decides
 * which entries to drop, and `folder_remove` only drops one. No header here shows a type of the system. A
 * handle is a pointer to an incomplete struct, or a `FILE *`.
 *
 * Every C file of the folder includes this header first, since it chooses what the system's headers declare.
 */
#ifndef LUA_GPU_OS_SYSTEM_H
#define LUA_GPU_OS_SYSTEM_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for POSIX 2008, dladdr, madvise, mkostemp and on_exit */
#endif

#endif
