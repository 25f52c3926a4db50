#include "algorithms/sparse/bands.h"

#include <stdlib.h>
#include <string.h>

/* Gives the count if there is no such band. */
static int find_band(const Bands *bands, int32_t offset) {
    int band = 0;
    while (band < bands->count && bands->items[band].offset != offset)
        band++;
    return band;
}

/* Lists them in descending order, and fails if there are too many. */
static bool list_offsets(Bands *bands, const Csr *matrix) {
    for (int32_t row = 0; row < matrix->height; row++) {
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
            const int32_t offset = matrix->columns[at] - row;
            if (find_band(bands, offset) < bands->count)
                continue;
            if (bands->count == MOST_BANDS)
                return false;
            int band = bands->count++;
            for (; band > 0 && bands->items[band - 1].offset < offset; band--)
                bands->items[band] = bands->items[band - 1];
            bands->items[band].offset = offset;
            bands->reach = abs(offset) > bands->reach ? abs(offset) : bands->reach;
        }
    }
    return true;
}

/* A band below the diagonal that equals its mirror image reads that one's values, which nearly halves the
 * bytes of a product. The main diagonal comes first in memory, so that no origin is negative. */
static void place_band(Bands *bands, Band *band, const Csr *matrix) {
    const int32_t size = matrix->height, offset = band->offset;
    double *values = bands->values + bands->value_count;
    for (int32_t row = 0; row < size; row++)
        values[row] = offset < size - row ? csr_element(matrix, row, row + offset) : 0;
    const int mirror = offset < 0 ? find_band(bands, -offset) : bands->count;
    if (mirror < bands->count && memcmp(values - offset, bands->values + bands->items[mirror].origin,
                                        (size_t)(size + offset) * sizeof *values) == 0) {
        band->origin = bands->items[mirror].origin + offset;
        return;
    }
    band->origin = bands->value_count;
    bands->value_count += size;
}

bool bands_from_csr(Bands *bands, const Csr *matrix, Error *error) {
    *bands = (Bands){0};
    const bool are_few = list_offsets(bands, matrix);
    const int64_t places = (int64_t)bands->count * matrix->height;
    const int diagonal = find_band(bands, 0);
    if (!are_few || diagonal == bands->count || places > SPARSE_MAX_SIZE / 2 ||
        places / 2 > csr_count(matrix)) {
        bands->count = 0;
        return true;
    }
    bands->values = sparse_allocate(places, sizeof *bands->values);
    if (!bands->values)
        return sparse_fail_for_memory(error);
    place_band(bands, &bands->items[diagonal], matrix);
    for (int band = 0; band < bands->count; band++) {
        if (band != diagonal)
            place_band(bands, &bands->items[band], matrix);
    }
    return true;
}
