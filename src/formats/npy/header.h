/* The header of a .npy file: a signature, a version, a length, and a Python dictionary. */
#ifndef LUA_GPU_FORMATS_NPY_HEADER_H
#define LUA_GPU_FORMATS_NPY_HEADER_H

#include "formats/raw.h"

/* Reads the header of a file of `size` bytes, and leaves `raw` ready to give its elements. */
bool npy_read_header(RawReader *raw, Reader *reader, RawInput input, int64_t size, Error *error);

typedef struct NpyHeader {
    char bytes[384]; /* eight sizes of 19 digits fit */
    size_t size;
} NpyHeader;

/* Fails for a dtype that NumPy lacks. */
bool npy_make_header(const FileLayout *layout, NpyHeader *header, Error *error);

#endif
