#include "formats/jpeg_header.h"

#include <string.h>

enum {
    MARKER_BASELINE = 0xC0,
    MARKER_SEQUENTIAL = 0xC1,
    MARKER_PROGRESSIVE = 0xC2,
    MARKER_HUFFMAN_TABLES = 0xC4,
    MARKER_ARITHMETIC = 0xC9,
    MARKER_ARITHMETIC_PROGRESSIVE = 0xCA,
    MARKER_ARITHMETIC_TABLES = 0xCC,
    MARKER_FIRST_BARE = 0xD0, /* from here to the scan's, markers have no length */
    MARKER_SCAN = 0xDA,
    MARKER_EXIF = 0xE1,
    MARKER_ADOBE = 0xEE,
};

enum { TAG_ORIENTATION = 0x112, TYPE_LONG = 4, ENTRY_BYTES = 12 };

typedef struct Segment {
    int marker;
    const uint8_t *bytes;
    size_t size;
} Segment;

static uint32_t exif_number(const uint8_t *tiff, size_t at, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | tiff[at + (size_t)(tiff[0] == 'M' ? i : size - 1 - i)];
    return value;
}

/* 0 if there is none. Viewers ignore Exif that they cannot read, and so do we. */
static int exif_orientation(Segment segment) {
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

static bool is_frame(int marker) {
    return (marker & 0xF0) == MARKER_BASELINE && marker != MARKER_HUFFMAN_TABLES &&
           marker != MARKER_ARITHMETIC_TABLES;
}

/* The blocks of 8 x 8 samples in all components, rounded down. */
static int64_t count_blocks(Segment frame, const JpegHeader *header) {
    int widest = 1, tallest = 1, area = 0;
    for (int i = 0; i < header->components; i++) {
        int across = frame.bytes[7 + 3 * i] >> 4, down = frame.bytes[7 + 3 * i] & 15;
        widest = across > widest ? across : widest;
        tallest = down > tallest ? down : tallest;
        area += across * down;
    }
    return (int64_t)header->width * header->height * area / (64 * widest * tallest);
}

static bool read_frame(Segment frame, size_t scan_bytes, JpegHeader *header, Error *error) {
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
static bool next_segment(const uint8_t *bytes, size_t size, size_t *at, Segment *segment, Error *error) {
    size_t start = *at;
    while (*at < size && bytes[*at] == 0xFF)
        ++*at;
    if (size - *at >= 3) {
        size_t length = picture_big_endian(bytes + *at + 1, 2);
        int marker = bytes[*at];
        if (*at == start || marker < MARKER_BASELINE ||
            (marker >= MARKER_FIRST_BARE && marker < MARKER_SCAN) || length < 2)
            return error_set(error, "the JPEG is damaged: no segment starts at byte %zu", start + 1);
        if (length < size - *at) {
            *segment = (Segment){marker, bytes + *at + 3, length - 2};
            *at += 1 + length;
            return true;
        }
    }
    return error_set(error, "the JPEG is cut short: its %zu bytes end before its pixels start", size);
}

bool jpeg_header_read(const uint8_t *bytes, size_t size, JpegHeader *header, Error *error) {
    *header = (JpegHeader){0};
    Segment frame = {0}, segment = {0};
    bool is_adobe = false;
    size_t at = 2;
    while (segment.marker != MARKER_SCAN) {
        if (!next_segment(bytes, size, &at, &segment, error))
            return false;
        if (is_frame(segment.marker) && !frame.marker)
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
    bool is_progressive = frame.marker == MARKER_PROGRESSIVE || frame.marker == MARKER_ARITHMETIC_PROGRESSIVE;
    if (!is_progressive && segment.size > 3 && memcmp(bytes + at - 3, JPEG_SEQUENTIAL_FIELDS, 3) != 0)
        header->unused_scan_fields = at - 3;
    return true;
}
