/* JPEG, through libjpeg-turbo. */
#include "formats/format.h"
#include "formats/image/jpeg_api.h"
#include "formats/image/jpeg_header.h"
#include "formats/image/jpeg_spare.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_SIDE = 65500,         /* libjpeg's */
    FULL_COLOUR_QUALITY = 90, /* from here up, colour is not kept at half the resolution */
    TILE = 64,
};

static bool load_library(JpegApi *api, Error *error) {
    static const char *const names[] = {
        ON_POSIX("libturbojpeg.so.0", "libturbojpeg.so", "libturbojpeg.0.dylib",
                 "/opt/homebrew/lib/libturbojpeg.0.dylib") ON_WINDOWS("turbojpeg.dll", "libturbojpeg.dll"),
        NULL};
    Error cause;
    if (!library_load(names, LIBRARY_NAMES(JPEG_FUNCTIONS), api, &cause))
        return error_set(
            error,
            "JPEG needs libjpeg-turbo's TurboJPEG library, which cannot be loaded (%s). Install it "
            "(" BY_SYSTEM("Debian: libturbojpeg0, Ubuntu: libturbojpeg",
                          "MSYS2: mingw-w64-ucrt-x86_64-libjpeg-turbo") ")",
            cause.message);
    return true;
}

static bool no_memory(Error *error) {
    return error_set_kind(error, ERROR_NO_MEMORY, "not enough memory for libjpeg-turbo");
}

/* Some versions give their message only once. */
static bool library_failure(const char *message, const char *failure, Error *error) {
    if (strstr(message, "Insufficient memory") || strstr(message, "Memory allocation"))
        return no_memory(error);
    return error_set(error, "%s (libjpeg-turbo: %s)", failure, message);
}

static bool decompress(const JpegApi *api, const uint8_t *bytes, size_t size, Picture *picture,
                       Error *error) {
    void *handle = api->tjInitDecompress();
    if (!handle)
        return no_memory(error);
    int format = picture->channels == 1 ? TJPF_GRAY : picture->channels == 3 ? TJPF_RGB : TJPF_CMYK;
    /* To libjpeg, damage is a warning, after which it fills in grey. */
    int flags = TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS | TJFLAG_ACCURATEDCT;
    bool ok = api->tjDecompress2(handle, bytes, size, picture->samples, (int)picture->width, 0,
                                 (int)picture->height, format, flags) == 0;
    if (!ok)
        (void)library_failure(api->tjGetErrorStr2(handle), "the JPEG is cut short or damaged", error);
    api->tjDestroy(handle);
    return ok;
}

/* `bytes` is a copy of the file, in which the liberties that cameras take are mended. */
static bool decode_copy(uint8_t *bytes, size_t size, JpegHeader *header, Picture *picture, Error *error) {
    JpegApi api;
    if (!jpeg_header_read(bytes, size, header, error) || !load_library(&api, error))
        return false;
    /* These decode well as they are, but with a warning, which would hide any later one. */
    if (header->unused_scan_fields)
        memcpy(bytes + header->unused_scan_fields, JPEG_SEQUENTIAL_FIELDS, sizeof JPEG_SEQUENTIAL_FIELDS - 1);
    *picture = (Picture){.height = header->height, .width = header->width, .channels = header->components};
    return picture_allocate(picture, error) && decompress(&api, bytes, size, picture, error);
}

/* Few files have padding after their code, so it is only looked for once the decoder has failed. */
static bool decode_without_spare_bytes(uint8_t *copy, const uint8_t *bytes, size_t size, JpegHeader *header,
                                       Picture *picture, Error *error) {
    const size_t with_padding = jpeg_drop_gaps(copy, bytes, size);
    if (decode_copy(copy, with_padding, header, picture, error))
        return true;
    const size_t without = error->kind == ERROR_NO_MEMORY ? 0 : jpeg_drop_padding(copy, bytes, size);
    if (without == 0 || without == with_padding)
        return false;
    free(picture->samples);
    picture->samples = NULL;
    return decode_copy(copy, without, header, picture, error);
}

/* In Adobe's files 255 is no ink, so a sample is the light that its ink lets through. */
static void convert_inks(Picture *picture) {
    const uint8_t *from = picture->samples;
    uint8_t *to = picture->samples;
    for (int64_t left = picture->height * picture->width; left > 0; left--, from += 4, to += 3)
        for (int i = 0, black = from[3]; i < 3; i++)
            to[i] = (uint8_t)((from[i] * black + 127) / 255);
    picture->channels = 3;
}

static bool turn_upright(Picture *picture, int orientation, Error *error) {
    /* For each orientation, this tells whether the stored picture's columns become rows, and which of its
     * directions are reversed. */
    static const struct {
        bool transposed, from_right, from_bottom;
    } turns[] = {[2] = {0, 1, 0}, [3] = {0, 1, 1}, [4] = {0, 0, 1}, [5] = {1, 0, 0},
                 [6] = {1, 0, 1}, [7] = {1, 1, 1}, [8] = {1, 1, 0}};
    int channels = picture->channels;
    const uint8_t *origin = picture->samples;
    int64_t across = channels, down = picture->width * channels;
    if (turns[orientation].from_right) {
        origin += (picture->width - 1) * across;
        across = -across;
    }
    if (turns[orientation].from_bottom) {
        origin += (picture->height - 1) * down;
        down = -down;
    }
    Picture upright = {.height = picture->height, .width = picture->width, .channels = channels};
    int64_t row_step = down, column_step = across;
    if (turns[orientation].transposed) {
        upright = (Picture){.height = picture->width, .width = picture->height, .channels = channels};
        row_step = across, column_step = down;
    }
    if (!picture_allocate(&upright, error))
        return false;
    /* This goes in strips, so that the stored rows which a transposition reads stay in the cache. */
    for (int64_t first = 0; first < upright.width; first += TILE)
        for (int64_t y = 0; y < upright.height; y++) {
            uint8_t *to = (uint8_t *)upright.samples + (y * upright.width + first) * channels;
            for (int64_t x = first; x < first + TILE && x < upright.width; x++)
                for (int i = 0; i < channels; i++)
                    *to++ = origin[y * row_step + x * column_step + i];
        }
    free(picture->samples);
    *picture = upright;
    return true;
}

bool jpeg_decode(const uint8_t *bytes, size_t size, Picture *picture, Error *error) {
    JpegHeader header;
    uint8_t *copy = malloc(size);
    if (!copy)
        return no_memory(error);
    bool ok = decode_without_spare_bytes(copy, bytes, size, &header, picture, error);
    free(copy);
    if (!ok)
        return false;
    if (picture->channels == 4)
        convert_inks(picture);
    return header.orientation == 1 || turn_upright(picture, header.orientation, error);
}

bool jpeg_encode(const Picture *picture, int quality, FILE *file, Error *error) {
    if (picture->width > MAX_SIDE || picture->height > MAX_SIDE)
        return error_set(error, "a JPEG is at most %d pixels wide and high, not %lld x %lld; use .png",
                         MAX_SIDE, (long long)picture->width, (long long)picture->height);
    JpegApi api;
    if (!load_library(&api, error))
        return false;
    void *handle = api.tjInitCompress();
    if (!handle)
        return no_memory(error);
    bool is_grey = picture->channels == 1;
    int sampling = is_grey ? TJSAMP_GRAY : quality >= FULL_COLOUR_QUALITY ? TJSAMP_444 : TJSAMP_420;
    uint8_t *bytes = NULL;
    unsigned long size = 0;
    bool ok = api.tjCompress2(handle, picture->samples, (int)picture->width, 0, (int)picture->height,
                              is_grey ? TJPF_GRAY : TJPF_RGB, &bytes, &size, sampling, quality,
                              TJFLAG_ACCURATEDCT) == 0 ||
              library_failure(api.tjGetErrorStr2(handle), "the JPEG cannot be made", error);
    ok = ok && file_write(file, bytes, size, error);
    api.tjFree(bytes);
    api.tjDestroy(handle);
    return ok;
}
