/* The part of libzip that we use, all of which version 1.2 has. */
#ifndef LUA_GPU_FORMATS_NPZ_ZIP_API_H
#define LUA_GPU_FORMATS_NPZ_ZIP_API_H

#include "os/library.h"

#include <stdint.h>
#include <time.h>

/* clang-format off */
#define ZIP_CONSTANTS(X)                \
    X(ZIP_CREATE, 1)                    \
    X(ZIP_TRUNCATE, 8)                  \
    X(ZIP_RDONLY, 16)                   \
    X(ZIP_FL_ENC_GUESS, 0)              \
    X(ZIP_FL_ENC_RAW, 64)               \
    X(ZIP_FL_ENC_UTF_8, 2048)           \
    X(ZIP_ER_CRC, 7)                    \
    X(ZIP_ER_MEMORY, 14)                \
    X(ZIP_ER_INVAL, 18)                 \
    X(ZIP_ER_NOZIP, 19)                 \
    X(ZIP_CM_STORE, 0)                  \
    X(ZIP_CM_DEFLATE, 8)                \
    X(ZIP_EM_NONE, 0)                   \
    X(ZIP_STAT_SIZE, 0x4)               \
    X(ZIP_STAT_MTIME, 0x10)             \
    X(ZIP_SOURCE_OPEN, 0)               \
    X(ZIP_SOURCE_READ, 1)               \
    X(ZIP_SOURCE_CLOSE, 2)              \
    X(ZIP_SOURCE_STAT, 3)               \
    X(ZIP_SOURCE_ERROR, 4)              \
    X(ZIP_SOURCE_FREE, 5)               \
    X(ZIP_SOURCE_SEEK, 6)               \
    X(ZIP_SOURCE_TELL, 7)               \
    X(ZIP_SOURCE_BEGIN_WRITE, 8)        \
    X(ZIP_SOURCE_COMMIT_WRITE, 9)       \
    X(ZIP_SOURCE_ROLLBACK_WRITE, 10)    \
    X(ZIP_SOURCE_WRITE, 11)             \
    X(ZIP_SOURCE_SEEK_WRITE, 12)        \
    X(ZIP_SOURCE_TELL_WRITE, 13)        \
    X(ZIP_SOURCE_SUPPORTS, 14)          \
    X(ZIP_SOURCE_REMOVE, 15)            \
    X(ZIP_SOURCE_SUPPORTS_READABLE, 0x3F) \
    X(ZIP_SOURCE_SUPPORTS_WRITABLE, 0xFFFF)

/* An archive, an open entry, a source and an error are each a `void *`. */
#define ZIP_FUNCTIONS(X)                                                                                     \
    X(void *, zip_source_function_create, (int64_t (*)(void *, void *, uint64_t, int), void *, void *))      \
    X(void, zip_source_free, (void *))                                                                       \
    X(int64_t, zip_source_seek_compute_offset, (uint64_t, uint64_t, void *, uint64_t, void *))               \
    X(void *, zip_open_from_source, (void *, int, void *))                                                   \
    X(int, zip_close, (void *))                                                                              \
    X(void, zip_discard, (void *))                                                                           \
    X(void *, zip_get_error, (void *))                                                                       \
    X(void *, zip_file_get_error, (void *))                                                                  \
    X(const char *, zip_error_strerror, (void *))                                                            \
    X(void, zip_error_fini, (void *))                                                                        \
    X(int64_t, zip_get_num_entries, (void *, uint32_t))                                                      \
    X(const char *, zip_get_name, (void *, uint64_t, uint32_t))                                              \
    X(int, zip_stat_index, (void *, uint64_t, uint32_t, void *))                                             \
    X(void *, zip_fopen_index, (void *, uint64_t, uint32_t))                                                 \
    X(int64_t, zip_fread, (void *, void *, uint64_t))                                                        \
    X(int, zip_fclose, (void *))                                                                             \
    X(int64_t, zip_file_add, (void *, const char *, void *, uint32_t))                                       \
    X(int, zip_set_file_compression, (void *, uint64_t, int32_t, uint32_t))
/* clang-format on */

enum { ZIP_CONSTANTS(LIBRARY_ENUMERATOR) };

typedef struct ZipApi {
    ZIP_FUNCTIONS(LIBRARY_MEMBER)
} ZipApi;

/* These two are `struct zip_error` and `struct zip_stat`. */
typedef struct ZipError {
    int zip_err, sys_err;
    char *str;
} ZipError;

typedef struct ZipStat {
    uint64_t valid;
    const char *name;
    uint64_t index, size, comp_size;
    time_t mtime;
    uint32_t crc;
    uint16_t comp_method, encryption_method;
    uint32_t flags;
} ZipStat;

#endif
