/* A .npy file in parts, for processes that each hold some of its rows. Rows count from 0. */
#ifndef LUA_GPU_FORMATS_NPY_NPY_H
#define LUA_GPU_FORMATS_NPY_NPY_H

#include "formats/format.h"

extern const Format format_npy;

/* Makes a reader that has just been opened give only those rows, and changes its layout to theirs. */
bool npy_keep_rows(Reader *reader, int64_t first, int64_t count, Error *error);

/* Makes a draft for file_commit_draft, with the header and the size of the finished file. */
bool npy_begin_draft(const char *path, const FileLayout *layout, char draft[PATH_SIZE], Error *error);
/* Several processes may do this at once, with different rows. */
bool npy_write_rows(const char *draft, int64_t first, const FileSource *source, Error *error);

#endif
