#include "formats/mtx/write.h"

#include "formats/csv/write.h"
#include "formats/decimal.h"

#include <inttypes.h>
#include <stdlib.h>

static bool write_coordinates(FILE *file, const Csr *matrix, DType dtype, Error *error) {
    (void)fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", matrix->height,
                  matrix->width, csr_count(matrix));
    for (int32_t row = 0; row < matrix->height; row++) {
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++) {
            char line[3 * (DECIMAL_TEXT_SIZE + 1)];
            size_t size = decimal_print_integer(line, row + 1);
            line[size++] = ' ';
            size += decimal_print_integer(line + size, matrix->columns[at] + 1);
            line[size++] = ' ';
            size += decimal_print_float(line + size, matrix->values[at], dtype == DTYPE_FLOAT32, '.');
            line[size++] = '\n';
            if (!file_write(file, line, size, error))
                return false;
        }
    }
    return true;
}

static bool write_columns(FILE *file, DType dtype, const void *elements, int64_t height, int64_t width,
                          Error *error) {
    for (int64_t done = 0; done < height * width; done++) {
        char line[DECIMAL_TEXT_SIZE + 1];
        size_t size = csv_print_element(line, dtype, elements, done % height * width + done / height, '.');
        line[size++] = '\n';
        if (!file_write(file, line, size, error))
            return false;
    }
    return true;
}

bool mtx_write(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    (void)options;
    const FileLayout *layout = &source->layout;
    if (source->sparse)
        return write_coordinates(file, source->sparse, layout->dtype, error);
    if (layout->rank > 2)
        return error_set(error,
                         "a matrix has two dimensions, and the array has %d; reshape it, or save it as .npy",
                         layout->rank);
    const int64_t height = layout->shape[0], width = layout->rank == 2 ? layout->shape[1] : 1;
    (void)fprintf(file, "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
                  dtype_table[layout->dtype].is_float ? "real" : "integer", height, width);
    if (height * width == 0)
        return true;
    void *elements = malloc((size_t)(height * width) * (size_t)dtype_table[layout->dtype].size);
    if (!elements)
        return file_fail_for_memory(error);
    const bool ok = source->read(source, 0, height * width, elements, error) &&
                    write_columns(file, layout->dtype, elements, height, width, error);
    free(elements);
    return ok;
}
