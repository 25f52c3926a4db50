/* Pictures in host memory, and the codecs between them and the bytes of a file. */
#ifndef LUA_GPU_FORMATS_IMAGE_PICTURE_H
#define LUA_GPU_FORMATS_IMAGE_PICTURE_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A file of a few hundred bytes can hold a picture of any size. */
#define PICTURE_MAX_PIXELS (INT64_C(1) << 29)

typedef struct Picture {
    int64_t height, width;
    int channels; /* grey; grey and alpha; red, green and blue; those and alpha */
    bool is_deep; /* a sample is a uint16_t, in the host's byte order, and not a uint8_t */
    void *samples;
} Picture;

static inline size_t picture_sample_count(const Picture *picture) {
    return (size_t)picture->height * (size_t)picture->width * (size_t)picture->channels;
}

static inline size_t picture_row_bytes(const Picture *picture) {
    return (size_t)picture->width * (size_t)picture->channels * (picture->is_deep ? 2 : 1);
}

static inline uint32_t picture_big_endian(const uint8_t *bytes, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* Refuses a picture without pixels, or with too many. */
bool picture_check_size(const Picture *picture, Error *error);
/* Checks the size, and gives the picture its samples. */
bool picture_allocate(Picture *picture, Error *error);

/* A decoder is given a file with its format's signature, and a zeroed picture, whose samples the caller frees
 * even after a failure. */
bool png_decode(const uint8_t *bytes, size_t size, Picture *picture, Error *error);
bool jpeg_decode(const uint8_t *bytes, size_t size, Picture *picture, Error *error);
bool pnm_decode(const uint8_t *bytes, size_t size, Picture *picture, Error *error);

/* The digit after the P of a Netpbm file, or 0 for any other. */
int pnm_variant(const uint8_t *bytes, size_t size);

bool png_encode(const Picture *picture, FILE *file, Error *error);
/* The picture has 8 bits and no alpha. */
bool jpeg_encode(const Picture *picture, int quality, FILE *file, Error *error);
/* The picture has no alpha. `channels` is 1 for PGM and 3 for PPM, and no less than the picture's. */
bool pnm_encode(const Picture *picture, int channels, FILE *file, Error *error);

#endif
