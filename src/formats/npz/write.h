#ifndef LUA_GPU_FORMATS_NPZ_WRITE_H
#define LUA_GPU_FORMATS_NPZ_WRITE_H

#include "formats/format.h"

/* An entry's name in the zip archive ends with this. */
#define NPZ_SUFFIX ".npy"

bool npz_write(FILE *file, const FileEntry *entries, int count, const FileOptions *options, Error *error);

#endif
