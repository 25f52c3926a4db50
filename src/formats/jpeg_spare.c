#include "formats/jpeg_spare.h"

#include "formats/jpeg_header.h"

#include <string.h>

enum { MARKER_BYTES = 2, READ_AHEAD = 16 /* bytes that the decoder may take without using them */ };

/* A zero after 0xFF belongs to it. */
static size_t size_without_zeros(const uint8_t *data, size_t size) {
    while (size > 1 && data[size - 1] == 0 && data[size - 2] != 0xFF)
        size--;
    return size;
}

/* With its marker, and cut to the `room` that is left. */
static size_t segment_size(const uint8_t *segment, size_t room) {
    if (segment[1] >= MARKER_FIRST_BARE && segment[1] < MARKER_SCAN)
        return MARKER_BYTES;
    size_t size = room < MARKER_BYTES + 2 ? room : MARKER_BYTES + picture_big_endian(segment + 2, 2);
    return size < room ? size : room;
}

static size_t drop_spare_bytes(uint8_t *bytes, size_t size, bool drops_zeros) {
    size_t kept = 0;
    for (size_t at = 0, marker = 0; at < size && marker != MARKER_END;) {
        size_t next = jpeg_find_marker(bytes, size, at), between = next - at;
        if (marker == MARKER_SCAN || (marker >= MARKER_FIRST_BARE && marker <= MARKER_LAST_RESTART))
            between = drops_zeros ? size_without_zeros(bytes + at, between) : between;
        else
            between = 0;
        memmove(bytes + kept, bytes + at, between);
        kept += between;
        if (next == size)
            break;
        marker = bytes[next + 1];
        size_t length = segment_size(bytes + next, size - next);
        memmove(bytes + kept, bytes + next, length);
        kept += length;
        at = next + length;
    }
    return kept;
}

size_t jpeg_drop_gaps(uint8_t *bytes, size_t size) {
    return drop_spare_bytes(bytes, size, false);
}

size_t jpeg_drop_zeros(uint8_t *bytes, size_t size) {
    return drop_spare_bytes(bytes, size, true);
}

size_t jpeg_drop_padding(uint8_t *bytes, size_t size, size_t count) {
    size_t end = size - 1;
    while (end > 0 && bytes[end - 1] == 0xFF)
        end--;
    /* Compressed data is seldom all alike or all ASCII for long. Where the decoder has used a long run as
     * data, the file was cut short and filled up. */
    size_t alike = 0, ascii = 0;
    while (alike < end && bytes[end - 1 - alike] == bytes[end - 1])
        alike++;
    while (ascii < end && bytes[end - 1 - ascii] < 0x80)
        ascii++;
    if (bytes[size - 1] != MARKER_END || (alike < count && ascii < count) || alike > count + READ_AHEAD)
        return size;
    memmove(bytes + end - count, bytes + end, size - end);
    return size - count;
}
