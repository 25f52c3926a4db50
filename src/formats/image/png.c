/* PNG, through libpng. */
#include "base/number.h"
#include "formats/format.h"
#include "formats/image/picture.h"
#include "formats/image/png_api.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>

/* libpng compares only the first two numbers with its own. */
#define VERSION "1.6.0"

enum {
    SIGNATURE_BYTES = 8,
    CHUNK_OVERHEAD = 12, /* length, type and checksum */
    HEADER_BYTES = 13,
    DEFLATE_MAX_RATIO = 1032, /* two bits for a match of 258 bytes */
    COMPRESSION_LEVEL = 4,    /* half the time of zlib's default, for files a few percent larger */
};

typedef struct Codec {
    PngApi api;
    void *png, *info;
    jmp_buf escape;
    Error *error;
    const char *failure; /* what libpng's messages are introduced with */
    const uint8_t *next, *end;
    FILE *file;
} Codec;

typedef struct Header {
    int depth, colour_type;
    bool has_transparency; /* by a tRNS chunk */
} Header;

/* libpng's callbacks have no other way to their Codec, so this one function is kept outside it. */
static void *(*_Atomic get_error_ptr)(const void *png);

static Codec *codec_of(const void *png) {
    return atomic_load(&get_error_ptr)(png);
}

/* The library is loaded for each file, which costs microseconds and needs no lock. */
static bool load_library(PngApi *api, Error *error) {
    static const char *const names[] = {
        ON_POSIX("libpng16.so.16", "libpng16.so", "libpng16.16.dylib", "/opt/homebrew/lib/libpng16.16.dylib")
            ON_WINDOWS("libpng16.dll", "libpng16-16.dll"),
        NULL};
    Error cause;
    if (!library_load(names, LIBRARY_NAMES(PNG_FUNCTIONS), api, &cause))
        return error_set(
            error,
            "PNG needs libpng 1.6, which cannot be loaded (%s). Install it (" BY_SYSTEM(
                "Debian: libpng16-16",
                "MSYS2: mingw-w64-ucrt-x86_64-libpng") "), "
                                                       "or use .ppm or .pgm, which need no library",
            cause.message);
    atomic_store(&get_error_ptr, api->png_get_error_ptr);
    return true;
}

static void on_error(void *png, const char *message) {
    Codec *codec = codec_of(png);
    bool no_memory = strstr(message, "ut of memory") || strstr(message, "nsufficient memory");
    if (no_memory)
        error_format(codec->error, ERROR_NO_MEMORY, "not enough memory for libpng");
    else
        error_format(codec->error, ERROR_GENERAL, "%s (libpng: %s)", codec->failure, message);
    longjmp(codec->escape, 1);
}

static void on_warning(void *png, const char *message) {
    (void)png, (void)message;
}

static void on_read(void *png, uint8_t *to, size_t size) {
    Codec *codec = codec_of(png);
    if (size > (size_t)(codec->end - codec->next))
        on_error(png, "read past the end");
    memcpy(to, codec->next, size);
    codec->next += size;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libpng's
static void on_write(void *png, uint8_t *from, size_t size) {
    Codec *codec = codec_of(png);
    if (!file_write(codec->file, from, size, codec->error))
        longjmp(codec->escape, 1);
}

static void on_flush(void *png) {
    (void)png;
}

/* Walks the chunks, so that a file which cannot hold its picture is refused before anything is allocated. */
static bool read_header(const uint8_t *bytes, size_t size, Header *header, Picture *picture, Error *error) {
    const uint8_t *fields = bytes + SIGNATURE_BYTES + 8;
    uint64_t compressed = 0;
    bool has_trns = false;
    for (size_t at = SIGNATURE_BYTES;;) {
        if (size < at + CHUNK_OVERHEAD || picture_big_endian(bytes + at, 4) > size - at - CHUNK_OVERHEAD)
            return error_set(
                error, "the PNG is cut short or damaged: its %zu bytes end before its last chunk does", size);
        size_t length = picture_big_endian(bytes + at, 4);
        const uint8_t *type = bytes + at + 4;
        if (at == SIGNATURE_BYTES && memcmp(type, "CgBI", 4) == 0)
            return error_set(error,
                             "this is Apple's variant of PNG for apps (CgBI); export it as a standard PNG");
        if (at == SIGNATURE_BYTES && (memcmp(type, "IHDR", 4) != 0 || length != HEADER_BYTES))
            return error_set(error, "the PNG is damaged: it does not start with a header");
        if (memcmp(type, "IEND", 4) == 0)
            break;
        compressed += memcmp(type, "IDAT", 4) == 0 ? length : 0;
        has_trns |= memcmp(type, "tRNS", 4) == 0;
        at += CHUNK_OVERHEAD + length;
    }

    picture->width = picture_big_endian(fields, 4);
    picture->height = picture_big_endian(fields + 4, 4);
    header->depth = fields[8];
    header->colour_type = fields[9];
    bool is_palette = header->colour_type == PNG_COLOR_TYPE_PALETTE;
    bool has_alpha = header->colour_type & PNG_COLOR_TYPE_GRAY_ALPHA;
    int colours = header->colour_type & PNG_COLOR_TYPE_RGB ? 3 : 1;
    header->has_transparency = has_trns && !has_alpha;
    picture->channels = colours + (has_alpha || has_trns);
    picture->is_deep = header->depth == 16;
    if (!picture_check_size(picture, error))
        return false;
    uint64_t bits =
        (uint64_t)(picture->width * picture->height * header->depth) * (is_palette ? 1 : colours + has_alpha);
    if (bits / 8 > compressed * DEFLATE_MAX_RATIO)
        return error_set(
            error, "the header claims %lld x %lld pixels, more than %llu bytes of compressed data can hold",
            (long long)picture->width, (long long)picture->height, (unsigned long long)compressed);
    return true;
}

/* Each row starts with its indices. libpng would turn one that is past the palette into black. */
static bool apply_palette(Codec *codec, Picture *picture) {
    void *palette = NULL;
    uint8_t *alphas = NULL;
    int count = 0, alpha_count = 0;
    codec->api.png_get_PLTE(codec->png, codec->info, &palette, &count);
    codec->api.png_get_tRNS(codec->png, codec->info, &alphas, &alpha_count, NULL);
    for (int64_t y = 0; y < picture->height; y++) {
        uint8_t *row = (uint8_t *)picture->samples + (size_t)y * picture_row_bytes(picture);
        for (int64_t x = picture->width - 1; x >= 0; x--) {
            int index = row[x];
            if (index >= count)
                return error_set(codec->error,
                                 "the PNG is damaged: row %lld, column %lld has colour %d of a palette of %d",
                                 (long long)y + 1, (long long)x + 1, index + 1, count);
            uint8_t *pixel = row + x * picture->channels;
            memcpy(pixel, (const uint8_t *)palette + 3 * index, 3);
            if (picture->channels == 4)
                pixel[3] = index < alpha_count ? alphas[index] : UINT8_MAX;
        }
    }
    return true;
}

static bool read_picture(Codec *codec, const Header *header, Picture *picture) {
    const PngApi *api = &codec->api;
    if (setjmp(codec->escape))
        return false;
    void *png = codec->png = api->png_create_read_struct(VERSION, codec, on_error, on_warning);
    void *info = codec->info = api->png_create_info_struct(png);
    if (!info)
        return error_set_kind(codec->error, ERROR_NO_MEMORY, "not enough memory for libpng");
    api->png_set_read_fn(png, NULL, on_read);
    api->png_set_user_limits(png, INT32_MAX, INT32_MAX);
    /* Text, profiles and the like are skipped unread, so neither their size nor their faults matter. */
    api->png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    api->png_set_chunk_malloc_max(png, INT32_MAX);
    api->png_read_info(png, info);
    if (header->has_transparency && !api->png_get_valid(png, info, PNG_INFO_tRNS))
        return error_set(codec->error, "the PNG is damaged: its transparency (tRNS) cannot be read");

    bool is_palette = header->colour_type == PNG_COLOR_TYPE_PALETTE;
    if (is_palette)
        api->png_set_packing(png);
    else
        api->png_set_expand(png);
    if (host_is_little_endian())
        api->png_set_swap(png);
    int passes = api->png_set_interlace_handling(png);
    api->png_read_update_info(png, info);
    size_t row_bytes = picture_row_bytes(picture);
    if (api->png_get_rowbytes(png, info) != (is_palette ? (size_t)picture->width : row_bytes))
        return error_set(codec->error, "the PNG is damaged: its rows are not as its header says");
    if (!picture_allocate(picture, codec->error))
        return false;

    /* By default, libpng only warns of a wrong checksum of the pixels, or of more of them than should be. */
    api->png_set_benign_errors(png, false);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < picture->height; y++)
            api->png_read_row(png, (uint8_t *)picture->samples + (size_t)y * row_bytes, NULL);
    api->png_set_benign_errors(png, true);
    api->png_read_end(png, NULL);
    return !is_palette || apply_palette(codec, picture);
}

bool png_decode(const uint8_t *bytes, size_t size, Picture *picture, Error *error) {
    Header header;
    Codec codec = {.error = error, .failure = "the PNG is damaged", .next = bytes, .end = bytes + size};
    if (!read_header(bytes, size, &header, picture, error) || !load_library(&codec.api, error))
        return false;
    bool ok = read_picture(&codec, &header, picture);
    codec.api.png_destroy_read_struct(&codec.png, &codec.info, NULL);
    return ok;
}

static bool write_picture(Codec *codec, const Picture *picture) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                       PNG_COLOR_TYPE_RGB_ALPHA};
    const PngApi *api = &codec->api;
    if (setjmp(codec->escape))
        return false;
    void *png = codec->png = api->png_create_write_struct(VERSION, codec, on_error, on_warning);
    void *info = codec->info = api->png_create_info_struct(png);
    if (!info)
        return error_set_kind(codec->error, ERROR_NO_MEMORY, "not enough memory for libpng");
    api->png_set_write_fn(png, NULL, on_write, on_flush);
    api->png_set_user_limits(png, INT32_MAX, INT32_MAX);
    api->png_set_IHDR(png, info, (uint32_t)picture->width, (uint32_t)picture->height,
                      picture->is_deep ? 16 : 8, colour_types[picture->channels - 1], 0, 0, 0);
    api->png_set_compression_level(png, COMPRESSION_LEVEL);
    api->png_write_info(png, info);
    if (host_is_little_endian())
        api->png_set_swap(png);
    for (int64_t y = 0; y < picture->height; y++)
        api->png_write_row(png, (const uint8_t *)picture->samples + (size_t)y * picture_row_bytes(picture));
    api->png_write_end(png, NULL);
    return true;
}

bool png_encode(const Picture *picture, FILE *file, Error *error) {
    Codec codec = {.error = error, .failure = "the PNG cannot be made", .file = file};
    if (!load_library(&codec.api, error))
        return false;
    bool ok = write_picture(&codec, picture);
    codec.api.png_destroy_write_struct(&codec.png, &codec.info);
    return ok;
}
