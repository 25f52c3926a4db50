#include "formats/image/jpeg_spare.h"

#include "formats/image/jpeg_code.h"
#include "formats/image/jpeg_header.h"

#include <string.h>

enum {
    MARKER_BYTES = 2,
    HEAD_BYTES = 4, /* a marker and a length */
    RESTARTS = 8,
    /* Compressed data is seldom all alike or all text for so many bytes. */
    LONG_ALIKE = 3,
    LONG_TEXT = 10,
    /* Damage seldom leaves so many runs that each end as an encoder ends them. */
    HABITUAL_RUNS = 4,
};

typedef struct Copy {
    const uint8_t *bytes;
    size_t size, at;
    uint8_t *to;
    size_t kept;
    bool is_progressive;
    int64_t unfinished; /* coefficients that still need a scan */
    int64_t padded_runs;
    bool is_doubtful;
} Copy;

/* Segments */

static bool is_restart(int marker) {
    return marker >= MARKER_FIRST_BARE && marker <= MARKER_LAST_RESTART;
}

static bool holds_tables(int marker, const uint8_t *bytes, size_t size) {
    for (size_t length; size > 0; bytes += length, size -= length) {
        length = jpeg_table_size(marker, bytes, size);
        if (length == 0)
            return false;
    }
    return true;
}

/* The tables of arithmetic code are pairs of a table's number and a value. */
static bool holds_conditions(const uint8_t *bytes, size_t size) {
    size_t at = 0;
    while (at < size && bytes[at] < 32)
        at += 2;
    return at == size;
}

/* The segments of applications begin with a name: "Exif", "MPF", "ICC_PROFILE". */
static bool begins_with_name(const uint8_t *bytes, size_t size) {
    size_t letters = 0;
    while (letters < size && letters < 4 && (bytes[letters] | 0x20) >= 'a' && (bytes[letters] | 0x20) <= 'z')
        letters++;
    return letters == 4 || (letters == 3 && size > 3 && (bytes[3] == 0 || bytes[3] == '_'));
}

/* Spare bytes may look like a marker, so one only counts if what follows suits it. Gives the size with the
 * marker, or else 0. */
static size_t segment_size(const Copy *copy, size_t at) {
    const uint8_t *head = copy->bytes + at, *body = head + MARKER_BYTES;
    const size_t room = copy->size - at;
    const int marker = head[1];
    if (at == 0)
        return MARKER_BYTES;
    if (marker == MARKER_END)
        return copy->unfinished <= 0 ? MARKER_BYTES : 0;
    if (room < HEAD_BYTES || is_restart(marker))
        return 0;
    if (marker == MARKER_START)
        return body[0] == 0xFF && body[1] >= MARKER_BASELINE ? MARKER_BYTES : 0;
    const size_t size = MARKER_BYTES + picture_big_endian(body, 2);
    if (size < HEAD_BYTES)
        return 0;
    body = head + HEAD_BYTES;
    const size_t length = (size < room ? size : room) - HEAD_BYTES;
    bool suits = false;
    if (marker >= MARKER_FIRST_APPLICATION)
        suits = begins_with_name(body, length) ||
                (size + MARKER_BYTES <= room && head[size] == 0xFF && head[size + 1] >= MARKER_BASELINE);
    else if (size > room || length == 0)
        return 0;
    else if (marker == MARKER_HUFFMAN_TABLES || marker == MARKER_QUANTIZATION_TABLES)
        suits = holds_tables(marker, body, length);
    else if (marker == MARKER_ARITHMETIC_TABLES)
        suits = holds_conditions(body, length);
    else if (marker == MARKER_INTERVAL)
        suits = length == 2;
    else if (marker == MARKER_SCAN)
        suits = length == 4 + 2 * (size_t)body[0];
    else if (jpeg_is_frame(marker))
        suits = length >= 6 && length == 6 + 3 * (size_t)body[5];
    return suits ? HEAD_BYTES + length : 0;
}

/* A segment of tables has a marker, a length and contents, and damage to one leaves the other two. If it were
 * dropped, the decoder would silently use earlier tables or standard ones. */
static bool ends_in_damaged_tables(const uint8_t *bytes, size_t size) {
    for (; size > HEAD_BYTES; bytes++, size--) {
        const bool has_marker =
            bytes[0] == 0xFF && (bytes[1] == MARKER_HUFFMAN_TABLES || bytes[1] == MARKER_QUANTIZATION_TABLES);
        const bool has_length = MARKER_BYTES + picture_big_endian(bytes + MARKER_BYTES, 2) == size;
        if (!has_marker && !has_length)
            continue;
        if ((has_marker && has_length) ||
            holds_tables(MARKER_HUFFMAN_TABLES, bytes + HEAD_BYTES, size - HEAD_BYTES) ||
            holds_tables(MARKER_QUANTIZATION_TABLES, bytes + HEAD_BYTES, size - HEAD_BYTES))
            return true;
    }
    return false;
}

/* Gives the file's size if there is none, or if damage lies on the way. */
static size_t find_segment(const Copy *copy, size_t from) {
    size_t at = from;
    while ((at = jpeg_find_marker(copy->bytes, copy->size, at)) < copy->size && segment_size(copy, at) == 0)
        at++;
    return at < copy->size && ends_in_damaged_tables(copy->bytes + from, at - from) ? copy->size : at;
}

static void keep(Copy *copy, size_t count) {
    memcpy(copy->to + copy->kept, copy->bytes + copy->at, count);
    copy->kept += count;
    copy->at += count;
}

/* The marker is 0 if the picture has no more. */
static JpegSegment keep_segment(Copy *copy) {
    copy->at = find_segment(copy, copy->at);
    if (copy->at == copy->size)
        return (JpegSegment){0};
    const uint8_t *head = copy->bytes + copy->at;
    const size_t size = segment_size(copy, copy->at), skipped = size < HEAD_BYTES ? size : HEAD_BYTES;
    const JpegSegment segment = {
        .marker = head[1] == MARKER_END ? 0 : head[1], .bytes = head + skipped, .size = size - skipped};
    keep(copy, size);
    if (jpeg_is_frame(segment.marker)) {
        copy->is_progressive = jpeg_is_progressive(segment.marker);
        copy->unfinished = COEFFICIENTS * segment.bytes[5];
    }
    if (segment.marker == MARKER_SCAN)
        copy->unfinished -= jpeg_count_finished(segment, copy->is_progressive);
    return segment;
}

static Copy begin_copy(uint8_t *to, const uint8_t *bytes, size_t size) {
    return (Copy){.bytes = bytes, .size = size, .to = to, .unfinished = COEFFICIENTS};
}

/* The first marker that cannot stand in a scan. */
static size_t end_of_code(const uint8_t *bytes, size_t size, size_t at) {
    while ((at = jpeg_find_marker(bytes, size, at)) < size && is_restart(bytes[at + 1]))
        at += MARKER_BYTES;
    return at;
}

size_t jpeg_drop_gaps(uint8_t *to, const uint8_t *bytes, size_t size) {
    Copy copy = begin_copy(to, bytes, size);
    for (JpegSegment segment; (segment = keep_segment(&copy)).marker != 0;) {
        if (segment.marker == MARKER_SCAN)
            keep(&copy, end_of_code(bytes, size, copy.at) - copy.at);
    }
    return copy.kept;
}

/* Runs of code */

static bool is_text(uint8_t byte) {
    return (byte >= ' ' && byte <= '~') || byte == 0 || byte == '\n' || byte == '\r' || byte == '\t';
}

/* Judges the `count` bytes after the run that begins at `bytes`. False if they are surely the mark of damage.
 */
static bool judge_padding(Copy *copy, const uint8_t *bytes, JpegRun run, size_t count) {
    size_t end = run.size + count, alike = 0, text = 0;
    /* Any marker may have these before it. */
    for (; count > 0 && bytes[end - 1] == 0xFF; count--)
        end--;
    if (count == 0)
        return true;
    while (alike < end && bytes[end - 1 - alike] == bytes[end - 1])
        alike++;
    while (text < end && is_text(bytes[end - 1 - text]))
        text++;
    const bool is_alike = alike >= count && (count >= LONG_ALIKE || bytes[end - 1] == 0);
    const bool is_filler = is_alike || (text >= count && count >= LONG_TEXT);
    /* Where the code has run on into the filler, the file may have been cut short and filled up. */
    const bool is_entered = is_alike ? alike > count + 1 : text >= count + LONG_TEXT;
    copy->padded_runs++;
    /* What damage leaves of a progressive scan seldom reads as code, so there only a few bytes that are all
     * alike or all text are trusted, and only after the last scan. */
    const bool is_trusted =
        !copy->is_progressive || (copy->unfinished <= 0 && (alike >= count || text >= count));
    const bool may_be_code = run.seems_to_go_on || !is_trusted;
    copy->is_doubtful |= is_filler ? is_entered : may_be_code && end_of_code(bytes, end, run.size) == end;
    return run.ends_with_ones || (run.ends_with_zeros && is_filler && alike <= count && !is_entered);
}

static size_t find_restart(const Copy *copy, size_t at, int marker) {
    while ((at = jpeg_find_marker(copy->bytes, copy->size, at)) < copy->size && copy->bytes[at + 1] != marker)
        at++;
    return at;
}

static bool keep_runs(Copy *copy, JpegCode *code) {
    for (int restart = 0;; restart = (restart + 1) % RESTARTS) {
        const uint8_t *start = copy->bytes + copy->at;
        const int marker = MARKER_FIRST_BARE + restart;
        JpegRun run;
        if (!jpeg_code_follow(code, start, copy->size - copy->at, &run))
            return false;
        keep(copy, run.size);
        const bool is_last = !jpeg_code_has_run(code);
        const size_t next = is_last ? find_segment(copy, copy->at) : find_restart(copy, copy->at, marker);
        if (next == copy->size || !judge_padding(copy, start, run, next - copy->at))
            return false;
        /* More intervals than the frame has room for mean that its size is wrong. */
        if (is_last)
            return next - copy->at <= MARKER_BYTES || start[run.size] != 0xFF ||
                   start[run.size + 1] != marker;
        copy->at = next;
        keep(copy, MARKER_BYTES);
    }
}

size_t jpeg_drop_padding(uint8_t *to, const uint8_t *bytes, size_t size) {
    Copy copy = begin_copy(to, bytes, size);
    JpegCode *code = jpeg_code_new(size);
    bool ok = code != NULL;
    for (JpegSegment segment; ok && (segment = keep_segment(&copy)).marker != 0;)
        ok = jpeg_code_note(code, segment.marker, segment.bytes, segment.size) &&
             (segment.marker != MARKER_SCAN || keep_runs(&copy, code));
    jpeg_code_free(code);
    return ok && (!copy.is_doubtful || copy.padded_runs >= HABITUAL_RUNS) ? copy.kept : 0;
}
