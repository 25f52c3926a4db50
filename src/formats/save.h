/* Replacing a file in one step, so that a failure or a crash leaves the old one whole. */
#ifndef LUA_GPU_FORMATS_SAVE_H
#define LUA_GPU_FORMATS_SAVE_H

#include "formats/format.h"

/* A symbolic link stays, and the file that it leads to is replaced. That file keeps its permissions. */
bool save_file(const char *path, const Format *format, const Source *source, const FileOptions *options,
               Error *error);

#endif
