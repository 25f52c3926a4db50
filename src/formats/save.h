/* Saving an array or a sparse matrix in a format. */
#ifndef LUA_GPU_FORMATS_SAVE_H
#define LUA_GPU_FORMATS_SAVE_H

#include "formats/format.h"

/* This goes through file_replace, so a failure leaves the old file whole. */
bool save_file(const char *path, const Format *format, const FileSource *source, const FileOptions *options,
               Error *error);

#endif
