#include "formats/image/paint.h"

#include "base/number.h"
#include "base/sizes.h"
#include "formats/image/colormap.h"
#include "formats/store.h"

#include <math.h>
#include <stdlib.h>

enum { PIECE = 1 << 18 };

/* Filters and rounding take a float picture a little way out of 0..1. One in another scale goes further. */
#define OVERSHOOT 0.5

typedef struct Painter {
    const FileSource *source;
    int64_t count;
    void *elements;   /* a piece of the source */
    double *values;   /* the same as numbers */
    double low, high; /* the values of levels 0 and 255 */
    const uint32_t *colours;
    int64_t origin;  /* is taken from every value, so that large integers keep their differences */
    bool is_bounded; /* nothing says what values far beyond `low` and `high` would mean */
} Painter;

bool paint_plan(const FileLayout *layout, const FileOptions *options, Picture *picture, Error *error) {
    if (layout->rank != 2 && layout->rank != 3)
        return error_set(error,
                         "a picture has the shape {height, width} or {height, width, channels}, and this "
                         "array has %d dimension%s",
                         layout->rank, layout->rank == 1 ? "" : "s");
    long long channels = layout->rank == 3 ? layout->shape[2] : 1;
    if (options->colormap && channels != 1)
        return error_set(error, "a colormap needs one number for each pixel, and this array has %lld",
                         channels);
    if (channels < 1 || channels > 4)
        return error_set(
            error, "a picture has 1 to 4 channels in its last dimension, and this array has %lld", channels);
    *picture = (Picture){.height = layout->shape[0], .width = layout->shape[1], .channels = (int)channels};
    picture->is_deep =
        layout->dtype == DTYPE_UINT16 && !options->colormap && !(options->given & FILE_OPTION_RANGE);
    if (options->colormap && options->colormap->colours)
        picture->channels = 3;
    return picture_check_size(picture, error);
}

static bool read_values(const Painter *painter, int64_t first, int64_t count, Error *error) {
    if (!painter->source->read(painter->source, first, count, painter->elements, error))
        return false;
    const DType dtype = painter->source->layout.dtype;
    for (size_t i = 0; i < (size_t)count; i++)
        painter->values[i] =
            dtype == DTYPE_INT64
                ? integer_difference(dtype_read_integer(dtype, painter->elements, i), painter->origin)
                : dtype_read_double(dtype, painter->elements, i) - (double)painter->origin;
    return true;
}

static bool find_range(Painter *painter, Error *error) {
    double low = INFINITY, high = -INFINITY;
    if (painter->source->layout.dtype == DTYPE_INT64 &&
        !painter->source->read(painter->source, 0, 1, &painter->origin, error))
        return false;
    for (int64_t first = 0; first < painter->count; first += PIECE) {
        int64_t count = min_int64(painter->count - first, PIECE);
        if (!read_values(painter, first, count, error))
            return false;
        for (int64_t i = 0; i < count; i++) {
            double value = painter->values[i];
            low = value < low && isfinite(value) ? value : low;
            high = value > high && isfinite(value) ? value : high;
        }
    }
    painter->low = low <= high ? low : 0;
    painter->high = low <= high ? high : 0;
    return true;
}

static bool choose_range(Painter *painter, const FileOptions *options, Error *error) {
    DType dtype = painter->source->layout.dtype;
    if (options->given & FILE_OPTION_RANGE) {
        painter->origin = options->range_origin;
        painter->low = options->range[0];
        painter->high = options->range[1];
    } else if (options->colormap && dtype != DTYPE_BOOL) {
        return find_range(painter, error);
    } else {
        painter->is_bounded = true;
        painter->high = dtype == DTYPE_UINT16 ? UINT16_MAX : dtype_table[dtype].is_integer ? UINT8_MAX : 1;
    }
    return true;
}

static bool check_bounds(const Painter *painter, int64_t first, int64_t count, Error *error) {
    const FileLayout *layout = &painter->source->layout;
    const DTypeInfo *dtype = &dtype_table[layout->dtype];
    const double margin = dtype->is_float ? OVERSHOOT : 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = painter->values[i];
        if (!(value < -margin || value > painter->high + margin) || isinf(value))
            continue;
        int64_t pixel = (first + i) / (layout->rank == 3 ? layout->shape[2] : 1);
        return error_set(
            error, "row %lld, column %lld holds %s, and a picture of %s takes 0 to %s",
            (long long)(pixel / layout->shape[1]) + 1, (long long)(pixel % layout->shape[1]) + 1,
            number_text(value, dtype_computed(layout->dtype) == DTYPE_FLOAT32).text, dtype->name,
            dtype->is_float
                ? "1; pass {range = {low, high}}, such as {0, 255}, or {0, 1} to clamp, or a colormap"
                : "255; pass {range = {low, high}} or a colormap, or make it uint16 for 16 bits");
    }
    return true;
}

/* Gives 0 for NaN, and so for the 0 / 0 of a constant array. */
static int level_of(double fraction) {
    return fraction >= 1 ? UINT8_MAX : fraction > 0 ? (int)(fraction * UINT8_MAX + 0.5) : 0;
}

static void paint_piece(const Painter *painter, int64_t first, int64_t count, uint8_t *samples) {
    /* The distance between two finite numbers may overflow, but half of it cannot. */
    double scale = isinf(painter->high - painter->low) ? 0.5 : 1;
    double low = painter->low * scale, span = painter->high * scale - low;
    const double *values = painter->values;
    const uint32_t *colours = painter->colours;
    uint8_t *to = samples + first * (colours ? 3 : 1);
    for (int64_t i = 0; i < count; i++) {
        int level = level_of((values[i] * scale - low) / span);
        if (colours) {
            uint32_t colour = isnan(values[i]) ? COLORMAP_NAN : colours[level];
            *to++ = (uint8_t)(colour >> 16);
            *to++ = (uint8_t)(colour >> 8);
            *to++ = (uint8_t)colour;
        } else {
            *to++ = (uint8_t)level;
        }
    }
}

static bool paint_pieces(const Painter *painter, uint8_t *samples, Error *error) {
    for (int64_t first = 0; first < painter->count; first += PIECE) {
        int64_t count = min_int64(painter->count - first, PIECE);
        if (!read_values(painter, first, count, error) ||
            (painter->is_bounded && !check_bounds(painter, first, count, error)))
            return false;
        paint_piece(painter, first, count, samples);
    }
    return true;
}

bool paint(const FileSource *source, const FileOptions *options, Picture *picture, Error *error) {
    const FileLayout *layout = &source->layout;
    Painter painter = {.source = source,
                       .count =
                           layout->shape[0] * layout->shape[1] * (layout->rank == 3 ? layout->shape[2] : 1)};
    if (!picture_allocate(picture, error))
        return false;
    bool is_mapped = options->colormap || options->given & FILE_OPTION_RANGE;
    if (!is_mapped && layout->dtype == (picture->is_deep ? DTYPE_UINT16 : DTYPE_UINT8))
        return source->read(source, 0, painter.count, picture->samples, error);

    size_t piece = (size_t)min_int64(painter.count, PIECE);
    painter.colours = options->colormap ? options->colormap->colours : NULL;
    painter.elements = malloc(piece * (size_t)dtype_table[layout->dtype].size);
    painter.values = malloc(piece * sizeof(double));
    bool ok =
        (painter.elements && painter.values) || error_set_kind(error, ERROR_NO_MEMORY, "not enough memory");
    ok = ok && choose_range(&painter, options, error) && paint_pieces(&painter, picture->samples, error);
    free(painter.elements);
    free(painter.values);
    return ok;
}
