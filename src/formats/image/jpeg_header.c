#include "formats/image/jpeg_header.h"

#include <string.h>

enum { TAG_ORIENTATION = 0x112, TYPE_LONG = 4, ENTRY_BYTES = 12 };

static uint32_t exif_number(const uint8_t *tiff, size_t at, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | tiff[at + (size_t)(tiff[0] == 'M' ? i : size - 1 - i)];
    return value;
}

/* Gives 0 if there is none. Viewers ignore Exif that they cannot read, and so do we. */
static int exif_orientation(JpegSegment segment) {
    if (segment.size < 16 ||
        (memcmp(segment.bytes, "Exif\0\0II*\0", 10) != 0 && memcmp(segment.bytes, "Exif\0\0MM\0*", 10) != 0))
        return 0;
    const uint8_t *tiff = segment.bytes + 6;
    size_t size = segment.size - 6, at = exif_number(tiff, 4, 4);
    if (at > size - 2)
        return 0;
    uint32_t count = exif_number(tiff, at, 2);
    for (at += 2; count > 0 && size - at >= ENTRY_BYTES; count--, at += ENTRY_BYTES)
        if (exif_number(tiff, at, 2) == TAG_ORIENTATION) {
            uint32_t value = exif_number(tiff, at + 8, exif_number(tiff, at + 2, 2) == TYPE_LONG ? 4 : 2);
            return value <= 8 ? (int)value : 0;
        }
    return 0;
}

bool jpeg_is_frame(int marker) {
    return (marker & 0xF0) == MARKER_BASELINE && marker != MARKER_HUFFMAN_TABLES &&
           marker != MARKER_ARITHMETIC_TABLES;
}

bool jpeg_is_progressive(int marker) {
    return marker == MARKER_PROGRESSIVE || marker == MARKER_ARITHMETIC_PROGRESSIVE;
}

int jpeg_count_finished(JpegSegment scan, bool is_progressive) {
    const uint8_t *fields = scan.bytes + scan.size - 3;
    if (!is_progressive)
        return scan.bytes[0] * COEFFICIENTS;
    return fields[2] % 16 == 0 ? scan.bytes[0] * (fields[1] - fields[0] + 1) : 0;
}

size_t jpeg_table_size(int marker, const uint8_t *bytes, size_t size) {
    enum { CODE_LENGTHS = 16, MOST_SYMBOLS = 256 };
    if (size <= CODE_LENGTHS || bytes[0] >> 4 > 1 || (bytes[0] & 15) > 3)
        return 0;
    size_t symbols = 0;
    for (int i = 1; i <= CODE_LENGTHS; i++)
        symbols += bytes[i];
    const bool is_huffman = marker == MARKER_HUFFMAN_TABLES;
    const size_t length = 1 + (is_huffman ? CODE_LENGTHS + symbols : (size_t)COEFFICIENTS << (bytes[0] >> 4));
    return length > size || (is_huffman && symbols > MOST_SYMBOLS) ? 0 : length;
}

/* The blocks of 8 x 8 samples in all components, rounded down. */
static int64_t count_blocks(JpegSegment frame, const JpegHeader *header) {
    int widest = 1, tallest = 1, area = 0;
    for (int i = 0; i < header->components; i++) {
        int across = frame.bytes[7 + 3 * i] >> 4, down = frame.bytes[7 + 3 * i] & 15;
        widest = across > widest ? across : widest;
        tallest = down > tallest ? down : tallest;
        area += across * down;
    }
    return (int64_t)header->width * header->height * area / (64 * widest * tallest);
}

static bool read_frame(JpegSegment frame, size_t scan_bytes, JpegHeader *header, Error *error) {
    if (frame.size < 6 || frame.size != 6 + 3 * (size_t)frame.bytes[5])
        return error_set(error, "the JPEG is damaged: it does not give its size");
    bool is_huffman = frame.marker <= MARKER_PROGRESSIVE;
    if (!is_huffman && frame.marker != MARKER_ARITHMETIC && frame.marker != MARKER_ARITHMETIC_PROGRESSIVE)
        return error_set(error, "lossless and hierarchical JPEG are not supported; convert the file to PNG");
    if (frame.bytes[0] != 8)
        return error_set(error, "JPEG with %d bits in a sample is not supported; convert the file to PNG",
                         frame.bytes[0]);
    header->height = (int)picture_big_endian(frame.bytes + 1, 2);
    header->width = (int)picture_big_endian(frame.bytes + 3, 2);
    header->components = frame.bytes[5];
    if (header->components != 1 && header->components != 3 && header->components != 4)
        return error_set(error, "JPEG with %d components is not supported", header->components);
    if (!picture_check_size(&(Picture){.height = header->height, .width = header->width}, error))
        return false;
    /* A Huffman code spends at least a bit on each block. An arithmetic one has no such floor. */
    if (is_huffman && (uint64_t)count_blocks(frame, header) / 8 > scan_bytes)
        return error_set(error,
                         "the header claims %d x %d pixels, more than %zu bytes of compressed data can hold",
                         header->width, header->height, scan_bytes);
    return true;
}

/* Stricter than libjpeg about what lies between segments, so the two cannot find different frames. */
static bool next_segment(const uint8_t *bytes, size_t size, size_t *at, JpegSegment *segment, Error *error) {
    size_t start = *at;
    while (*at < size && bytes[*at] == 0xFF)
        ++*at;
    if (size - *at >= 3) {
        size_t length = picture_big_endian(bytes + *at + 1, 2);
        int marker = bytes[*at];
        if (*at == start || marker < MARKER_BASELINE ||
            (marker >= MARKER_FIRST_BARE && marker < MARKER_SCAN) || length < 2)
            return error_set(error, "the JPEG is damaged: a segment before its pixels is not valid");
        if (length < size - *at) {
            *segment = (JpegSegment){.marker = marker, .bytes = bytes + *at + 3, .size = length - 2};
            *at += 1 + length;
            return true;
        }
    }
    return error_set(error, "the JPEG is cut short: it ends before its pixels start");
}

size_t jpeg_find_marker(const uint8_t *bytes, size_t size, size_t at) {
    for (const uint8_t *found; at + 1 < size && (found = memchr(bytes + at, 0xFF, size - at - 1)); at++) {
        at = (size_t)(found - bytes);
        if (found[1] >= MARKER_BASELINE && found[1] != 0xFF)
            return at;
    }
    return size;
}

/* libjpeg does not miss the scans that never come, and gives a blurred or colourless picture. `at` is the
 * first scan's marker. */
static bool has_every_scan(const uint8_t *bytes, size_t size, size_t at, int components,
                           bool is_progressive) {
    int64_t finished = 0; /* coefficients that have had their last bit */
    while (finished < COEFFICIENTS * components && (at = jpeg_find_marker(bytes, size, at)) < size) {
        JpegSegment segment;
        if (bytes[at + 1] >= MARKER_FIRST_BARE && bytes[at + 1] < MARKER_SCAN) {
            at += 2;
        } else if (!next_segment(bytes, size, &at, &segment, &(Error){0})) {
            return false;
        } else if (segment.marker == MARKER_SCAN && segment.size > 3) {
            finished += jpeg_count_finished(segment, is_progressive);
        }
    }
    return finished >= COEFFICIENTS * components;
}

bool jpeg_header_read(const uint8_t *bytes, size_t size, JpegHeader *header, Error *error) {
    *header = (JpegHeader){0};
    JpegSegment frame = {0}, segment = {0};
    bool is_adobe = false;
    size_t at = 2;
    while (segment.marker != MARKER_SCAN) {
        if (!next_segment(bytes, size, &at, &segment, error))
            return false;
        if (jpeg_is_frame(segment.marker) && !frame.marker)
            frame = segment;
        else if (segment.marker == MARKER_EXIF && !header->orientation)
            header->orientation = exif_orientation(segment);
        else if (segment.marker == MARKER_ADOBE && segment.size >= 5)
            is_adobe |= memcmp(segment.bytes, "Adobe", 5) == 0;
    }
    if (!read_frame(frame, size - at, header, error))
        return false;
    if (header->components == 4 && !is_adobe)
        return error_set(error, "this CMYK JPEG lacks Adobe's marker, so it is not clear whether 0 is full "
                                "ink or none; convert it to RGB");
    if (!header->orientation)
        header->orientation = 1;
    const bool is_progressive = jpeg_is_progressive(frame.marker);
    if (!is_progressive && segment.size > 3 && memcmp(bytes + at - 3, JPEG_SEQUENTIAL_FIELDS, 3) != 0)
        header->unused_scan_fields = at - 3;
    return has_every_scan(bytes, size, at - segment.size - 4, header->components, is_progressive) ||
           error_set(error, "the JPEG is cut short or damaged: it lacks some of its scans");
}
