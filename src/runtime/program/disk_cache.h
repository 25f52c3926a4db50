/* The only files that the runtime writes: compiled kernels under LUA_GPU_CACHE, and sources under
 * LUA_GPU_DUMP. The cache is an optimisation, so any trouble with it is a miss and never an error. */
#ifndef LUA_GPU_RUNTIME_PROGRAM_DISK_CACHE_H
#define LUA_GPU_RUNTIME_PROGRAM_DISK_CACHE_H

#include "base/error.h"
#include "base/hash.h"

/* The caller frees the result, which is NULL unless the entry is whole and belongs to this user. */
void *disk_cache_load(Digest key, size_t *size);
/* Makes the folder, and gives false if the cache is off or cannot be written. */
bool disk_cache_prepare(void);
void disk_cache_store(Digest key, const void *bytes, size_t size);

/* Does nothing unless LUA_GPU_DUMP is set. */
bool disk_dump_source(Digest key, const char *text, const char *extension, Error *error);

#endif
