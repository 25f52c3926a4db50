/* The part of libjpeg-turbo's TurboJPEG interface that we use, all of which version 2.0 has. Unlike libjpeg's
 * own, it has no struct whose layout depends on how the library was built. */
#ifndef LUA_GPU_FORMATS_IMAGE_JPEG_API_H
#define LUA_GPU_FORMATS_IMAGE_JPEG_API_H

#include "os/library.h"

#include <stdint.h>

/* clang-format off */
#define JPEG_CONSTANTS(X)               \
    X(TJPF_RGB, 0)                      \
    X(TJPF_GRAY, 6)                     \
    X(TJPF_CMYK, 11)                    \
    X(TJSAMP_444, 0)                    \
    X(TJSAMP_420, 2)                    \
    X(TJSAMP_GRAY, 3)                   \
    X(TJFLAG_ACCURATEDCT, 4096)         \
    X(TJFLAG_STOPONWARNING, 8192)       \
    X(TJFLAG_LIMITSCANS, 32768)

/* A handle is a `void *`. */
#define JPEG_FUNCTIONS(X)                                                                                    \
    X(void *, tjInitCompress, (void))                                                                        \
    X(void *, tjInitDecompress, (void))                                                                      \
    X(int, tjDestroy, (void *))                                                                              \
    X(int, tjCompress2, (void *, const uint8_t *, int, int, int, int, uint8_t **, unsigned long *, int, int, \
                         int))                                                                               \
    X(int, tjDecompress2, (void *, const uint8_t *, unsigned long, uint8_t *, int, int, int, int, int))      \
    X(void, tjFree, (uint8_t *))                                                                             \
    X(char *, tjGetErrorStr2, (void *))
/* clang-format on */

enum { JPEG_CONSTANTS(LIBRARY_ENUMERATOR) };

typedef struct JpegApi {
    JPEG_FUNCTIONS(LIBRARY_MEMBER)
} JpegApi;

#endif
