/* Writing files so that a failure leaves the old one whole, and the process alive. */
#ifndef LUA_GPU_OS_FILE_H
#define LUA_GPU_OS_FILE_H

#include "base/error.h"

#include <stdio.h>

/* It need not flush, or look for errors of the stream. */
typedef bool (*FileWriter)(FILE *file, const void *context, Error *error);

/* A symbolic link stays, and the file that it leads to is replaced. That file keeps its permissions. */
bool file_replace(const char *path, FileWriter write_contents, const void *context, Error *error);

/* A write past the process's limit on the size of files raises a signal that ends the process. Between these
 * two, on this thread, it only fails. The second takes what the first gave, and keeps `errno`. */
bool file_limit_hold(void);
void file_limit_release(bool was_blocked);

#endif
