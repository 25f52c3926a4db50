/* Makes a picture of an array. */
#ifndef LUA_GPU_FORMATS_IMAGE_PAINT_H
#define LUA_GPU_FORMATS_IMAGE_PAINT_H

#include "formats/format.h"
#include "formats/image/picture.h"

/* The picture's size, channels and depth, without samples. Refuses a shape that is no picture's. */
bool paint_plan(const FileLayout *layout, const FileOptions *options, Picture *picture, Error *error);
/* Gives a planned picture its samples, which the caller frees even after a failure. The caller may have
 * cleared `is_deep`. */
bool paint(const FileSource *source, const FileOptions *options, Picture *picture, Error *error);

#endif
