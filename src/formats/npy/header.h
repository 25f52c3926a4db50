/* The header of a .npy file: a signature, a version, a length, and a Python dictionary. */
#ifndef LUA_GPU_FORMATS_NPY_HEADER_H
#define LUA_GPU_FORMATS_NPY_HEADER_H

#include "formats/format.h"

typedef struct NpyType {
    char kind; /* 'f', 'i', 'u' or 'b' */
    int size;
    bool is_swapped; /* against this machine's byte order */
} NpyType;

typedef struct NpyHeader {
    NpyType type;
    bool is_fortran_order;
    int rank; /* may be 0 */
    int64_t shape[MAX_RANK];
    int64_t size; /* of the header, in bytes */
} NpyHeader;

NpyType npy_type_of(DType dtype);

bool npy_read_header(FILE *file, NpyHeader *header, Error *error);
bool npy_write_header(FILE *file, const FileLayout *layout, Error *error);

#endif
