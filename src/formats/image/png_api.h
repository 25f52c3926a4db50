/* The part of libpng 1.6 that we use. */
#ifndef LUA_GPU_FORMATS_IMAGE_PNG_API_H
#define LUA_GPU_FORMATS_IMAGE_PNG_API_H

#include "os/library.h"

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#define PNG_CONSTANTS(X)                \
    X(PNG_COLOR_TYPE_GRAY, 0)           \
    X(PNG_COLOR_TYPE_RGB, 2)            \
    X(PNG_COLOR_TYPE_PALETTE, 3)        \
    X(PNG_COLOR_TYPE_GRAY_ALPHA, 4)     \
    X(PNG_COLOR_TYPE_RGB_ALPHA, 6)      \
    X(PNG_INFO_tRNS, 0x10)              \
    X(PNG_HANDLE_CHUNK_NEVER, 1)

/* A reader, a writer and their information are each a `void *`. A palette has three bytes for a colour. */
#define PNG_FUNCTIONS(X)                                                                                     \
    X(void *, png_create_read_struct, (const char *, void *, void (*)(void *, const char *),                 \
                                       void (*)(void *, const char *)))                                      \
    X(void *, png_create_write_struct, (const char *, void *, void (*)(void *, const char *),                \
                                        void (*)(void *, const char *)))                                     \
    X(void *, png_create_info_struct, (const void *))                                                        \
    X(void, png_destroy_read_struct, (void **, void **, void **))                                            \
    X(void, png_destroy_write_struct, (void **, void **))                                                    \
    X(void *, png_get_error_ptr, (const void *))                                                             \
    X(void, png_set_read_fn, (void *, void *, void (*)(void *, uint8_t *, size_t)))                          \
    X(void, png_set_write_fn, (void *, void *, void (*)(void *, uint8_t *, size_t), void (*)(void *)))       \
    X(void, png_set_user_limits, (void *, uint32_t, uint32_t))                                               \
    X(void, png_set_chunk_malloc_max, (void *, size_t))                                                      \
    X(void, png_set_keep_unknown_chunks, (void *, int, const uint8_t *, int))                                \
    X(void, png_set_benign_errors, (void *, int))                                                            \
    X(void, png_set_expand, (void *))                                                                        \
    X(void, png_set_packing, (void *))                                                                       \
    X(void, png_set_swap, (void *))                                                                          \
    X(int, png_set_interlace_handling, (void *))                                                             \
    X(void, png_read_info, (void *, void *))                                                                 \
    X(void, png_read_update_info, (void *, void *))                                                          \
    X(uint32_t, png_get_valid, (const void *, const void *, uint32_t))                                       \
    X(uint32_t, png_get_PLTE, (const void *, void *, void **, int *))                                        \
    X(uint32_t, png_get_tRNS, (const void *, void *, uint8_t **, int *, void **))                            \
    X(size_t, png_get_rowbytes, (const void *, const void *))                                                \
    X(void, png_read_row, (void *, uint8_t *, uint8_t *))                                                    \
    X(void, png_read_end, (void *, void *))                                                                  \
    X(void, png_set_IHDR, (const void *, void *, uint32_t, uint32_t, int, int, int, int, int))               \
    X(void, png_set_compression_level, (void *, int))                                                        \
    X(void, png_write_info, (void *, const void *))                                                          \
    X(void, png_write_row, (void *, const uint8_t *))                                                        \
    X(void, png_write_end, (void *, void *))
/* clang-format on */

enum { PNG_CONSTANTS(LIBRARY_ENUMERATOR) };

typedef struct PngApi {
    PNG_FUNCTIONS(LIBRARY_MEMBER)
} PngApi;

#endif
