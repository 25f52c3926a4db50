/* Takes spare bytes out of a JPEG, in place. libjpeg passes over them, but with a warning, and it reports no
 * damage after its first warning. Each function gives the new size. */
#ifndef LUA_GPU_FORMATS_JPEG_SPARE_H
#define LUA_GPU_FORMATS_JPEG_SPARE_H

#include <stddef.h>
#include <stdint.h>

/* Drops what lies between segments, and after the picture's end. */
size_t jpeg_drop_gaps(uint8_t *bytes, size_t size);

/* Also drops the zeros that end each run of compressed data. A few of them may have been data, and the
 * decoder then finds the run cut short. */
size_t jpeg_drop_zeros(uint8_t *bytes, size_t size);

/* Drops the `count` bytes before the final marker that the decoder had no use for, but only if they are
 * padding. Damage also leaves bytes over, and those look like compressed data. */
size_t jpeg_drop_padding(uint8_t *bytes, size_t size, size_t count);

#endif
