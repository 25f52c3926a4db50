/* Follows a JPEG's Huffman code without making pixels, to find where each run of it ends. A run is the code
 * of a scan, or of one restart interval. libjpeg knows that too, but only tells it roughly, and only once. */
#ifndef LUA_GPU_FORMATS_IMAGE_JPEG_CODE_H
#define LUA_GPU_FORMATS_IMAGE_JPEG_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct JpegCode JpegCode;

typedef struct JpegRun {
    size_t size;
    /* These describe the unused bits in its last byte, which an encoder should set. Both hold if there are
     * none. */
    bool ends_with_ones, ends_with_zeros;
    /* What follows it, up to the next marker, reads as more of the same code and ends as that would. */
    bool seems_to_go_on;
} JpegRun;

/* Gives NULL if there is no memory. */
JpegCode *jpeg_code_new(size_t file_size);
void jpeg_code_free(JpegCode *code);

/* Takes note of a whole segment, without its marker and length. False if the code cannot be followed. */
bool jpeg_code_note(JpegCode *code, int marker, const uint8_t *bytes, size_t size);
/* Whether the last scan that was noted has runs left. */
bool jpeg_code_has_run(const JpegCode *code);
/* Follows the next run. False if it is cut short, or is not what any encoder writes. */
bool jpeg_code_follow(JpegCode *code, const uint8_t *bytes, size_t size, JpegRun *run);

#endif
