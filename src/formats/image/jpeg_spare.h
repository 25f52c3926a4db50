/* Copies a JPEG without its spare bytes. libjpeg passes over some, but with a warning, and it reports no
 * damage after its first warning. `to` has room for `size` bytes, and each function gives the size of the
 * copy. */
#ifndef LUA_GPU_FORMATS_IMAGE_JPEG_SPARE_H
#define LUA_GPU_FORMATS_IMAGE_JPEG_SPARE_H

#include <stddef.h>
#include <stdint.h>

/* Drops what lies between segments, and after the picture's end. */
size_t jpeg_drop_gaps(uint8_t *to, const uint8_t *bytes, size_t size);

/* Also drops what follows each run of Huffman code, which takes about as long as decoding. Gives 0 if the
 * code is not whole, or if damage may have left those bytes over. */
size_t jpeg_drop_padding(uint8_t *to, const uint8_t *bytes, size_t size);

#endif
