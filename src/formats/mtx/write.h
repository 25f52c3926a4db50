/* Saving Matrix Market files. */
#ifndef LUA_GPU_FORMATS_MTX_WRITE_H
#define LUA_GPU_FORMATS_MTX_WRITE_H

#include "formats/format.h"

bool mtx_write(FILE *file, const FileSource *source, const FileOptions *options, Error *error);

#endif
