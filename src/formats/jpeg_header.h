/* What a JPEG says before its first scan. TurboJPEG tells nothing of Exif, and before version 3 it refuses to
 * describe files with unusual sampling, which it decodes well. */
#ifndef LUA_GPU_FORMATS_JPEG_HEADER_H
#define LUA_GPU_FORMATS_JPEG_HEADER_H

#include "formats/picture.h"

typedef struct JpegHeader {
    int width, height;
    int components;  /* 1, 3 or 4 */
    int orientation; /* Exif's, from 1 to 8 */
    /* Where a sequential scan's header has three wrong bytes that only a progressive one uses; otherwise 0.
     */
    size_t unused_scan_fields;
} JpegHeader;

/* Refuses what cannot be decoded, and a size that the file cannot hold. Allocates nothing. */
bool jpeg_header_read(const uint8_t *bytes, size_t size, JpegHeader *header, Error *error);

/* What those three bytes should be: coefficients 0 to 63, at full precision. */
#define JPEG_SEQUENTIAL_FIELDS "\0\77\0"

#endif
