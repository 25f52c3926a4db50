/* What a JPEG says before its first scan. TurboJPEG tells nothing of Exif, and before version 3 it refuses to
 * describe files with unusual sampling, which it decodes well. */
#ifndef LUA_GPU_FORMATS_IMAGE_JPEG_HEADER_H
#define LUA_GPU_FORMATS_IMAGE_JPEG_HEADER_H

#include "formats/image/picture.h"

enum {
    MARKER_BASELINE = 0xC0,
    MARKER_PROGRESSIVE = 0xC2,
    MARKER_HUFFMAN_TABLES = 0xC4,
    MARKER_ARITHMETIC = 0xC9,
    MARKER_ARITHMETIC_PROGRESSIVE = 0xCA,
    MARKER_ARITHMETIC_TABLES = 0xCC,
    MARKER_FIRST_BARE = 0xD0, /* from here to the scan's, markers have no length */
    MARKER_LAST_RESTART = 0xD7,
    MARKER_START = 0xD8,
    MARKER_END = 0xD9,
    MARKER_SCAN = 0xDA,
    MARKER_QUANTIZATION_TABLES = 0xDB,
    MARKER_INTERVAL = 0xDD,
    MARKER_FIRST_APPLICATION = 0xE0, /* from here up, segments may hold anything */
    MARKER_EXIF = 0xE1,
    MARKER_ADOBE = 0xEE,
};

enum { COEFFICIENTS = 64 /* in a block */ };

/* Its bytes are those after its marker and length. */
typedef struct JpegSegment {
    int marker;
    const uint8_t *bytes;
    size_t size;
} JpegSegment;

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

/* Finds the first marker from `at` on, or `size` if there is none. Any number of bytes of 0xFF may stand
 * before it. */
size_t jpeg_find_marker(const uint8_t *bytes, size_t size, size_t at);

bool jpeg_is_frame(int marker);
/* The marker is a frame's. */
bool jpeg_is_progressive(int marker);
/* The coefficients of a block that get their last bit in that scan, summed over its components. */
int jpeg_count_finished(JpegSegment scan, bool is_progressive);
/* The size of the Huffman or quantization table that begins `size` bytes, or 0 if they hold none. */
size_t jpeg_table_size(int marker, const uint8_t *bytes, size_t size);

/* What those three bytes should be: coefficients 0 to 63, at full precision. */
#define JPEG_SEQUENTIAL_FIELDS "\0\77\0"

#endif
