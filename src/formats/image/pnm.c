/* PGM and PPM: a header of words, then samples as words too ("plain") or as bytes ("raw"). */
#include "formats/format.h"
#include "formats/image/picture.h"

#include <string.h>

enum { SHOWN_BYTES = 20 };

typedef struct Scanner {
    const uint8_t *start, *next, *end;
    Error *error;
} Scanner;

static size_t bytes_left(const Scanner *scanner) {
    return (size_t)(scanner->end - scanner->next);
}

static bool is_blank(uint8_t byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool ends_word(const uint8_t *at, const uint8_t *end) {
    return at == end || is_blank(*at) || *at == '#';
}

static void skip_comment(Scanner *scanner) {
    if (bytes_left(scanner) && *scanner->next == '#')
        while (bytes_left(scanner) && *scanner->next != '\n' && *scanner->next != '\r')
            scanner->next++;
}

static void skip_blanks(Scanner *scanner) {
    for (skip_comment(scanner); bytes_left(scanner) && is_blank(*scanner->next); skip_comment(scanner))
        scanner->next++;
}

static int read_variant(Scanner *scanner) {
    if (bytes_left(scanner) >= 3 && memcmp(scanner->next, "\xEF\xBB\xBF", 3) == 0)
        scanner->next += 3;
    skip_blanks(scanner);
    const uint8_t *word = scanner->next;
    if (bytes_left(scanner) < 2 || word[0] != 'P' || word[1] < '1' || word[1] > '7' ||
        !ends_word(word + 2, scanner->end))
        return 0;
    scanner->next += 2;
    return word[1] - '0';
}

int pnm_variant(const uint8_t *bytes, size_t size) {
    return read_variant(&(Scanner){.start = bytes, .next = bytes, .end = bytes + size});
}

static void describe_bad_word(const Scanner *scanner, const char *what, int64_t low, int64_t high) {
    size_t line = 1;
    const uint8_t *line_start = scanner->start;
    for (const uint8_t *at = scanner->start; at < scanner->next; at++)
        if (*at == '\n' || (*at == '\r' && (at + 1 == scanner->end || at[1] != '\n')))
            line++, line_start = at + 1;
    char found[SHOWN_BYTES + 3] = "'";
    size_t length = 1;
    for (const uint8_t *at = scanner->next; length <= SHOWN_BYTES && !ends_word(at, scanner->end); at++)
        found[length++] = *at > ' ' && *at <= '~' ? (char)*at : '?';
    found[length] = '\'';
    error_format(scanner->error, ERROR_GENERAL,
                 "line %zu, column %zu: expected %s from %lld to %lld, found %s", line,
                 (size_t)(scanner->next - line_start) + 1, what, (long long)low, (long long)high,
                 bytes_left(scanner) ? found : "the end of the file");
}

static bool read_number(Scanner *scanner, const char *what, int64_t low, int64_t high, int64_t *number) {
    skip_blanks(scanner);
    const uint8_t *at = scanner->next;
    int64_t value = 0;
    for (; at < scanner->end && *at >= '0' && *at <= '9' && value <= high; at++)
        value = value * 10 + (*at - '0');
    if (at == scanner->next || !ends_word(at, scanner->end) || value < low || value > high) {
        describe_bad_word(scanner, what, low, high);
        return false;
    }
    scanner->next = at;
    *number = value;
    return true;
}

/* A file may hold several pictures. Anything else after the first means that its size was misread. */
static bool expect_end(Scanner *scanner) {
    skip_blanks(scanner);
    return !bytes_left(scanner) || read_variant(scanner) ||
           error_set(
               scanner->error,
               "there is more data after the last pixel: the header's size is wrong, or the file is damaged");
}

/* Stretches 0..maximum over the whole of the dtype. */
static void store(Picture *picture, size_t index, uint32_t value, uint32_t maximum) {
    uint32_t full = picture->is_deep ? UINT16_MAX : UINT8_MAX;
    if (maximum != full)
        value = (value * full + maximum / 2) / maximum;
    if (picture->is_deep)
        ((uint16_t *)picture->samples)[index] = (uint16_t)value;
    else
        ((uint8_t *)picture->samples)[index] = (uint8_t)value;
}

static bool read_plain(Scanner *scanner, Picture *picture, uint32_t maximum) {
    size_t count = picture_sample_count(picture);
    if (count > bytes_left(scanner) / 2)
        return error_set(scanner->error,
                         "the header claims %zu samples, more than the %zu bytes after it can hold", count,
                         bytes_left(scanner));
    if (!picture_allocate(picture, scanner->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        if (!read_number(scanner, "a sample", 0, maximum, &value))
            return false;
        store(picture, i, (uint32_t)value, maximum);
    }
    return expect_end(scanner);
}

/* One blank ends the header, since a sample may look like one. But a header with CRLF line ends has two. */
static void skip_header_end(Scanner *scanner, uint64_t raster_bytes) {
    skip_comment(scanner);
    bool is_crlf = false;
    if (bytes_left(scanner) >= 2 && memcmp(scanner->next, "\r\n", 2) == 0) {
        is_crlf = bytes_left(scanner) == 2 + raster_bytes;
        for (const uint8_t *at = scanner->start; at < scanner->next; at++)
            is_crlf |= memcmp(at, "\r\n", 2) == 0;
    }
    scanner->next += is_crlf ? 2 : bytes_left(scanner) > 0;
}

static bool read_raw(Scanner *scanner, Picture *picture, uint32_t maximum) {
    size_t count = picture_sample_count(picture);
    int sample_bytes = picture->is_deep ? 2 : 1;
    uint64_t size = (uint64_t)count * (uint64_t)sample_bytes;
    skip_header_end(scanner, size);
    if (size > bytes_left(scanner))
        return error_set(scanner->error, "the header claims %llu bytes of pixels, but only %zu follow it",
                         (unsigned long long)size, bytes_left(scanner));
    const uint8_t *raster = scanner->next;
    scanner->next += size;
    if (ends_word(raster, scanner->end) && bytes_left(scanner) && ends_word(scanner->next, scanner->end))
        return error_set(
            scanner->error,
            "there are blanks both before and after the pixels, so it is not clear where they start");
    if (!expect_end(scanner) || !picture_allocate(picture, scanner->error))
        return false;
    if (maximum == UINT8_MAX) {
        memcpy(picture->samples, raster, count);
        return true;
    }
    for (size_t i = 0; i < count; i++, raster += sample_bytes) {
        uint32_t value = picture_big_endian(raster, sample_bytes);
        if (value > maximum)
            return error_set(scanner->error, "the sample at byte %zu is %u, above the header's maximum of %u",
                             (size_t)(raster - scanner->start) + 1, value, maximum);
        store(picture, i, value, maximum);
    }
    return true;
}

bool pnm_decode(const uint8_t *bytes, size_t size, Picture *picture, Error *error) {
    Scanner scanner = {.start = bytes, .next = bytes, .end = bytes + size, .error = error};
    int variant = read_variant(&scanner);
    int64_t maximum;
    if (!read_number(&scanner, "a width", 1, INT32_MAX, &picture->width) ||
        !read_number(&scanner, "a height", 1, INT32_MAX, &picture->height) ||
        !read_number(&scanner, "a maximum sample", 1, UINT16_MAX, &maximum) ||
        !picture_check_size(picture, error))
        return false;
    picture->channels = variant == 3 || variant == 6 ? 3 : 1;
    picture->is_deep = maximum > UINT8_MAX;
    return (variant <= 3 ? read_plain : read_raw)(&scanner, picture, (uint32_t)maximum);
}

bool pnm_encode(const Picture *picture, int channels, FILE *file, Error *error) {
    uint8_t piece[6 * 2048]; /* whole pixels of any kind */
    size_t size = (size_t)snprintf((char *)piece, sizeof piece, "P%d\n%lld %lld\n%d\n", channels == 1 ? 5 : 6,
                                   (long long)picture->width, (long long)picture->height,
                                   picture->is_deep ? UINT16_MAX : UINT8_MAX);
    if (!file_write(file, piece, size, error))
        return false;
    size_t count = picture_sample_count(picture);
    int copies = channels / picture->channels;
    if (copies == 1 && !picture->is_deep)
        return file_write(file, picture->samples, count, error);
    for (size_t i = 0; i < count;) {
        for (size = 0; size < sizeof piece && i < count; i++) {
            unsigned value = picture->is_deep ? ((const uint16_t *)picture->samples)[i]
                                              : ((const uint8_t *)picture->samples)[i];
            for (int copy = 0; copy < copies; copy++) {
                if (picture->is_deep)
                    piece[size++] = (uint8_t)(value >> 8);
                piece[size++] = (uint8_t)value;
            }
        }
        if (!file_write(file, piece, size, error))
            return false;
    }
    return true;
}
