/* The formats of pictures. The extension picks the encoder, but the contents pick the decoder: pictures are
 * often misnamed. */
#include "formats/image/paint.h"
#include "formats/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_BYTES = 4096, DEFAULT_QUALITY = 90 };

typedef bool Decoder(const uint8_t *bytes, size_t size, Picture *picture, Error *error);

#define SIGNATURE(at, bytes) (at), (bytes), sizeof(bytes) - 1
static const struct {
    size_t at;
    const char *bytes;
    size_t size;
    Decoder *decode;
    const char *instead; /* what the file is, if there is no decoder */
} signatures[] = {
    {SIGNATURE(0, "\x89PNG\r\n\x1A\n"), png_decode},
    {SIGNATURE(0, "\xFF\xD8"), jpeg_decode},
    {SIGNATURE(1, "PNG"), NULL, "a PNG that was damaged by being copied as text"},
    {SIGNATURE(0, "GIF8"), NULL, "a GIF picture"},
    {SIGNATURE(0, "BM"), NULL, "a BMP picture"},
    {SIGNATURE(0, "II*\0"), NULL, "a TIFF picture"},
    {SIGNATURE(0, "MM\0*"), NULL, "a TIFF picture"},
    {SIGNATURE(8, "WEBP"), NULL, "a WebP picture"},
    {SIGNATURE(4, "ftypavi"), NULL, "an AVIF picture"},
    {SIGNATURE(4, "ftyphei"), NULL, "a HEIC picture"},
    {SIGNATURE(4, "ftypmif1"), NULL, "a HEIF picture"},
    {SIGNATURE(4, "jP  "), NULL, "a JPEG 2000 picture"},
    {SIGNATURE(4, "JXL "), NULL, "a JPEG XL picture"},
    {SIGNATURE(0, "\xFF\x0A"), NULL, "a JPEG XL picture"},
    {SIGNATURE(0, "%PDF"), NULL, "a PDF document"},
    {SIGNATURE(0, "<"), NULL, "HTML or XML"},
    {SIGNATURE(0, "\x93NUMPY"), NULL, "a NumPy array"},
    {SIGNATURE(0, "\x1F\x8B"), NULL, "compressed with gzip"},
    {SIGNATURE(0, "\xFF\xFE"), NULL, "UTF-16 text"},
    {SIGNATURE(0, "\xFE\xFF"), NULL, "UTF-16 text"},
};
#undef SIGNATURE

static bool find_decoder(const uint8_t *head, size_t size, Decoder **decode, Error *error) {
    if (size == 0)
        return error_set(error, "the file is empty");
    *decode = pnm_decode;
    int variant = pnm_variant(head, size);
    const char *instead = variant == 1 || variant == 4 ? "a PBM picture"
                          : variant == 7               ? "a PAM picture"
                                                       : NULL;
    if (variant && !instead)
        return true;
    for (size_t i = 0; !instead && i < sizeof signatures / sizeof *signatures; i++)
        if (signatures[i].at + signatures[i].size <= size &&
            memcmp(head + signatures[i].at, signatures[i].bytes, signatures[i].size) == 0) {
            *decode = signatures[i].decode;
            instead = signatures[i].instead;
            if (*decode)
                return true;
        }
    if (instead)
        return error_set(error, "it is %s; the pictures that load are PNG, JPEG, PGM and PPM", instead);
    return error_set(error, "it does not start like a PNG, JPEG, PGM or PPM picture");
}

static bool decode_file(Reader *reader, Picture *picture, Error *error) {
    uint8_t head[HEAD_BYTES];
    size_t size = (size_t)reader->file_size, head_size = size < sizeof head ? size : sizeof head;
    Decoder *decode = NULL;
    if (!file_read(reader->file, head, head_size, error) || !find_decoder(head, head_size, &decode, error))
        return false;
    uint8_t *bytes = malloc(size);
    if (!bytes)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough memory for its %zu bytes", size);
    memcpy(bytes, head, head_size);
    bool ok = file_read(reader->file, bytes + head_size, size - head_size, error) &&
              decode(bytes, size, picture, error);
    free(bytes);
    return ok;
}

typedef struct Decoded {
    Picture picture;
    int64_t samples_given;
} Decoded;

static DType own_dtype(const Picture *picture) {
    return picture->is_deep ? DTYPE_UINT16 : DTYPE_UINT8;
}

static bool open_image(Reader *reader, Error *error) {
    Decoded *decoded = reader->state = calloc(1, sizeof *decoded);
    if (!decoded)
        return file_fail_for_memory(error);
    Picture *picture = &decoded->picture;
    if (!decode_file(reader, picture, error))
        return false;
    /* Floats hold every sample, so they are made on the device, to which fewer bytes then travel. Only
     * float16 ends below the greatest sample of 16 bits. */
    const DType asked = reader->options->dtype;
    reader->layout =
        (FileLayout){.dtype = asked == DTYPE_NONE || (dtype_table[asked].is_float &&
                                                      !(asked == DTYPE_FLOAT16 && picture->is_deep))
                                  ? own_dtype(picture)
                                  : asked,
                     .rank = picture->channels == 1 ? 2 : 3,
                     .shape = {picture->height, picture->width, picture->channels}};
    return true;
}

static bool read_image(Reader *reader, void *to, int64_t count, Error *error) {
    Decoded *decoded = reader->state;
    const Picture *picture = &decoded->picture;
    const DType dtype = reader->layout.dtype;
    const int64_t first = decoded->samples_given, size = dtype_table[dtype].size;
    decoded->samples_given += count;
    if (dtype == own_dtype(picture)) {
        memcpy(to, (const uint8_t *)picture->samples + first * size, (size_t)(count * size));
        return true;
    }
    for (int64_t at = first; at < first + count; at++) {
        const int sample = picture->is_deep ? ((const uint16_t *)picture->samples)[at]
                                            : ((const uint8_t *)picture->samples)[at];
        if (!store_integer(dtype, to, at - first, sample))
            return error_set(error,
                             "an array of %s cannot hold %d, at row %" PRId64 ", column %" PRId64
                             "; choose another with the option dtype",
                             dtype_table[dtype].name, sample, at / picture->channels / picture->width + 1,
                             at / picture->channels % picture->width + 1);
    }
    return true;
}

static void close_image(Reader *reader) {
    Decoded *decoded = reader->state;
    free(decoded->picture.samples);
}

static bool check_opaque(const Picture *picture, const char *format, Error *error) {
    return picture->channels % 2 == 1 ||
           error_set(error,
                     "%s cannot hold alpha, the last of this array's %d channels; use .png, or slice it off",
                     format, picture->channels);
}

static bool write_png(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    Picture picture = {0};
    bool ok = paint_plan(&source->layout, options, &picture, error) &&
              paint(source, options, &picture, error) && png_encode(&picture, file, error);
    free(picture.samples);
    return ok;
}

static bool write_jpeg(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    Picture picture = {0};
    if (!paint_plan(&source->layout, options, &picture, error) || !check_opaque(&picture, "JPEG", error))
        return false;
    picture.is_deep = false;
    int quality = options->given & FILE_OPTION_QUALITY ? options->quality : DEFAULT_QUALITY;
    bool ok = paint(source, options, &picture, error) && jpeg_encode(&picture, quality, file, error);
    free(picture.samples);
    return ok;
}

static bool write_pnm(FILE *file, const FileSource *source, const FileOptions *options, int channels,
                      Error *error) {
    Picture picture = {0};
    if (!paint_plan(&source->layout, options, &picture, error) ||
        !check_opaque(&picture, channels == 1 ? "PGM" : "PPM", error))
        return false;
    if (picture.channels > channels)
        return error_set(error, "PGM cannot hold colour; use .ppm or .png");
    bool ok = paint(source, options, &picture, error) && pnm_encode(&picture, channels, file, error);
    free(picture.samples);
    return ok;
}

static bool write_pgm(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    return write_pnm(file, source, options, 1, error);
}

static bool write_ppm(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    return write_pnm(file, source, options, 3, error);
}

static bool write_pgm_or_ppm(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    Picture plan = {0};
    return paint_plan(&source->layout, options, &plan, error) &&
           write_pnm(file, source, options, plan.channels < 3 ? 1 : 3, error);
}

#define IMAGE_FORMAT(names, writer, own_options)                                        \
    {                                                                                   \
        .extensions = (names), .load_options = FILE_OPTION_DTYPE | FILE_OPTION_DEVICE,  \
        .save_options = FILE_OPTION_COLORMAP | FILE_OPTION_RANGE | (own_options),       \
        .max_elements = 4 * PICTURE_MAX_PIXELS, .open = open_image, .read = read_image, \
        .close = close_image, .write = (writer),                                        \
    }

const Format format_png = IMAGE_FORMAT(".png", write_png, 0);
const Format format_jpeg = IMAGE_FORMAT(".jpg .jpeg", write_jpeg, FILE_OPTION_QUALITY);
const Format format_pgm = IMAGE_FORMAT(".pgm", write_pgm, 0);
const Format format_ppm = IMAGE_FORMAT(".ppm", write_ppm, 0);
const Format format_pnm = IMAGE_FORMAT(".pnm", write_pgm_or_ppm, 0);
