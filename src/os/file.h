/* Reading files, and writing them so that a failure leaves the old one whole and the process alive. A message
 * gives the cause alone, and the caller adds the path. */
#ifndef LUA_GPU_OS_FILE_H
#define LUA_GPU_OS_FILE_H

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

enum { PATH_SIZE = 4096 };

/* Fails with the system's words for `errno`. */
bool file_fail(Error *error);

bool file_exists(const char *path);

/* Opens a file for reading, and refuses anything but a regular one. Gives NULL on failure. */
FILE *file_open_regular(const char *path, int64_t *size, Error *error);

/* Reads exactly `bytes`, so a file that ends sooner is a failure. */
bool file_read(FILE *file, void *to, size_t bytes, Error *error);
bool file_write(FILE *file, const void *from, size_t bytes, Error *error);
/* These two count from the file's start, in 64 bits even where `long` has 32. */
bool file_seek(FILE *file, int64_t position, Error *error);
bool file_tell(FILE *file, int64_t *position, Error *error);
/* Also fails if any earlier write has. */
bool file_flush(FILE *file, Error *error);

typedef bool (*FileWriter)(FILE *file, const void *context, Error *error);

/* Saves a user's file under a temporary name, and renames it once it is on the disk. A symbolic link stays,
 * and the file that it leads to is replaced and keeps its permissions. The writer need not flush, or look for
 * errors of the stream. */
bool file_replace(const char *path, FileWriter write_contents, const void *context, Error *error);
/* These do the same in steps, so that several processes can each write a part. The first makes the draft, and
 * gives its path. The second writes into it from its start, unless the writer seeks, and waits for the disk.
 * The third puts it in place of `path`, or else removes it. */
bool file_begin_draft(const char *path, char draft[PATH_SIZE], Error *error);
bool file_write_draft(const char *draft, FileWriter write_contents, const void *context, Error *error);
bool file_commit_draft(const char *draft, const char *path, Error *error);
void file_remove(const char *path);
/* Saves a file of our own, which another process sees whole or not at all. This follows no link, lets only
 * the user read the file, and does not wait for the disk. The writer must check its writes. */
bool file_replace_private(const char *path, FileWriter write_contents, const void *context, Error *error);
/* Gives the bytes of a regular file that belongs to the user, and that nobody else can write. The caller
 * frees them. For any other file, or one whose size is outside the bounds, it gives NULL. */
void *file_read_private(const char *path, size_t least, size_t most, size_t *size);
/* Sets the time of the file's last change to now. */
void file_touch(const char *path);

#endif
