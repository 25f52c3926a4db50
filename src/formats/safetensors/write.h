#ifndef LUA_GPU_FORMATS_SAFETENSORS_WRITE_H
#define LUA_GPU_FORMATS_SAFETENSORS_WRITE_H

#include "formats/format.h"

#define SAFETENSORS_METADATA "__metadata__"

enum {
    SAFETENSORS_LENGTH_BYTES = 8,
    SAFETENSORS_MAX_HEADER = 100000000, /* the limit of the safetensors package */
};

bool safetensors_write(FILE *file, const FileEntry *entries, int count, const FileOptions *options,
                       Error *error);

#endif
