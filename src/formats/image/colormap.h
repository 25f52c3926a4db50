/* The colours that stand for numbers in a picture of a matrix. */
#ifndef LUA_GPU_FORMATS_IMAGE_COLORMAP_H
#define LUA_GPU_FORMATS_IMAGE_COLORMAP_H

#include "base/error.h"

#include <stdint.h>

enum {
    COLORMAP_LEVELS = 256,
    COLORMAP_NAN = 0xff00ff, /* far from every map's colours */
};

typedef struct Colormap {
    const char *name;
    const uint32_t *colours; /* 0xRRGGBB for each level; NULL if the level itself is the grey to show */
} Colormap;

/* Gives NULL for an unknown name. */
const Colormap *colormap_find(const char *name, Error *error);

#endif
