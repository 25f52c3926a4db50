/* NumPy's .npy: a header, and then the elements as they lie in memory. */
#include "base/number.h"
#include "base/sizes.h"
#include "formats/npy/header.h"
#include "formats/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CONVERTED_AT_ONCE = 8192, SAVED_BYTES_AT_ONCE = 4 << 20 };

typedef struct Npy {
    NpyType type;
    bool is_converted;
    int64_t done; /* elements */
    uint64_t raw[CONVERTED_AT_ONCE];
} Npy;

/* DTYPE_NONE for float16 and uint64. */
static DType same_dtype(NpyType type) {
    int dtype = 0;
    while (dtype < DTYPE_COUNT &&
           (npy_type_of((DType)dtype).kind != type.kind || dtype_table[dtype].size != type.size))
        dtype++;
    return (DType)dtype;
}

static bool npy_open(Reader *reader, Error *error) {
    NpyHeader header;
    if (!npy_read_header(reader->file, &header, error))
        return false;
    const DType same = same_dtype(header.type),
                nearest = header.type.kind == 'f' ? DTYPE_FLOAT32 : DTYPE_INT64;
    const DType own = same != DTYPE_NONE ? same : nearest;
    FileLayout *layout = &reader->layout;
    layout->dtype = reader->options->dtype != DTYPE_NONE ? reader->options->dtype : own;
    layout->rank = header.rank > 0 ? header.rank : 1;
    layout->shape[0] = 1;
    memcpy(layout->shape, header.shape, (size_t)header.rank * sizeof *header.shape);
    reader->is_column_major = header.is_fortran_order;
    if (!reader_check_layout(reader, error))
        return false;

    /* NumPy ignores what follows an array. That hides a damaged shape, and the arrays of later saves. */
    int64_t claimed = product_of(layout->rank, layout->shape) * header.type.size;
    int64_t held = reader->file_size - header.size;
    if (claimed != held)
        return error_set(error, "%s: its header claims %" PRId64 " bytes of elements, and %" PRId64 " follow",
                         claimed > held ? "the file is cut short"
                                        : "the file holds more than one array, or is damaged",
                         claimed, held);
    Npy *npy = reader->state = malloc(sizeof *npy);
    if (!npy)
        return file_fail_for_memory(error);
    npy->type = header.type;
    npy->is_converted = layout->dtype != same;
    npy->done = 0;
    return true;
}

#define SWAP_ALL(bits)                  \
    for (int64_t i = 0; i < count; i++) \
    ((uint##bits##_t *)elements)[i] = __builtin_bswap##bits(((uint##bits##_t *)elements)[i])

/* Puts elements into this machine's byte order, with 1 for every true. */
static void normalise(NpyType type, void *elements, int64_t count) {
    if (type.kind == 'b') {
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)elements)[i] = ((uint8_t *)elements)[i] != 0;
    }
    switch (type.is_swapped ? type.size : 1) {
    case 2: SWAP_ALL(16); break;
    case 4: SWAP_ALL(32); break;
    case 8: SWAP_ALL(64); break;
    default: break;
    }
}

static double half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    double size =
        exponent == 0 ? fraction * 0x1p-24 : (double)((int64_t)(0x400 + fraction) << exponent) * 0x1p-25;
    if (exponent == 0x1F)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

#define RAW(type) (*(type *)memcpy(&(type){0}, (const char *)npy->raw + at * sizeof(type), sizeof(type)))

static double raw_float(const Npy *npy, int64_t at) {
    if (npy->type.size == 2)
        return half_to_double(RAW(uint16_t));
    return npy->type.size == 8 ? RAW(double) : RAW(float);
}

/* A uint64 from 2^63 up comes out negative. */
static int64_t raw_integer(const Npy *npy, int64_t at) {
    bool is_signed = npy->type.kind == 'i';
    switch (npy->type.size) {
    case 1: return is_signed ? (int64_t)RAW(int8_t) : RAW(uint8_t);
    case 2: return is_signed ? (int64_t)RAW(int16_t) : RAW(uint16_t);
    case 4: return is_signed ? (int64_t)RAW(int32_t) : RAW(uint32_t);
    default: return RAW(int64_t);
    }
}

static bool convert_one(const Npy *npy, int64_t at, DType dtype, void *to) {
    if (npy->type.kind == 'f')
        return store_float(dtype, to, at, raw_float(npy, at));
    int64_t value = raw_integer(npy, at);
    if (value >= 0 || npy->type.kind == 'i')
        return store_integer(dtype, to, at, value);
    return store_float(dtype, to, at,
                       dtype == DTYPE_FLOAT32 ? (float)(uint64_t)value : (double)(uint64_t)value);
}

static bool refuse_element(const Reader *reader, int64_t at, Error *error) {
    const Npy *npy = reader->state;
    const FileLayout *layout = &reader->layout;
    NumberText value;
    if (npy->type.kind == 'f')
        value = number_text(raw_float(npy, at), npy->type.size < 8);
    else if (npy->type.kind == 'i')
        (void)snprintf(value.text, sizeof value.text, "%" PRId64, raw_integer(npy, at));
    else
        (void)snprintf(value.text, sizeof value.text, "%" PRIu64, (uint64_t)raw_integer(npy, at));
    char position[24 * MAX_RANK] = "";
    for (int dimension = 0; dimension < layout->rank; dimension++) {
        int64_t stride = reader->is_column_major
                             ? product_of(dimension, layout->shape)
                             : product_of(layout->rank - dimension - 1, layout->shape + dimension + 1);
        string_append(position, sizeof position, "[%" PRId64 "]",
                      (npy->done + at) / stride % layout->shape[dimension] + 1);
    }
    return error_set(error, "an array of %s cannot hold %s, at %s; choose another with the option dtype",
                     dtype_table[layout->dtype].name, value.text, position);
}

static bool read_raw(Reader *reader, void *to, int64_t count, Error *error) {
    const Npy *npy = reader->state;
    if (!file_read(reader->file, to, (size_t)(count * npy->type.size), error))
        return false;
    normalise(npy->type, to, count);
    return true;
}

static bool npy_read(Reader *reader, void *to, int64_t count, Error *error) {
    Npy *npy = reader->state;
    if (!npy->is_converted)
        return read_raw(reader, to, count, error);
    DType dtype = reader->layout.dtype;
    for (int64_t first = 0; first < count; first += CONVERTED_AT_ONCE) {
        int64_t piece = min_int64(count - first, CONVERTED_AT_ONCE);
        void *elements = (char *)to + first * dtype_table[dtype].size;
        if (!read_raw(reader, npy->raw, piece, error))
            return false;
        for (int64_t at = 0; at < piece; at++) {
            if (!convert_one(npy, at, dtype, elements))
                return refuse_element(reader, at, error);
        }
        npy->done += piece;
    }
    return true;
}

static bool npy_write(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    (void)options;
    NpyType type = npy_type_of(source->layout.dtype);
    int64_t count = product_of(source->layout.rank, source->layout.shape),
            most = SAVED_BYTES_AT_ONCE / type.size;
    void *elements = malloc(SAVED_BYTES_AT_ONCE);
    if (!elements)
        return file_fail_for_memory(error);
    bool ok = npy_write_header(file, &source->layout, error);
    for (int64_t first = 0; ok && first < count; first += most) {
        int64_t piece = min_int64(count - first, most);
        ok = source->read(source, first, piece, elements, error);
        if (ok)
            normalise(type, elements, piece);
        ok = ok && file_write(file, elements, (size_t)(piece * type.size), error);
    }
    free(elements);
    return ok;
}

const Format format_npy = {
    .extensions = ".npy",
    .load_options = FILE_OPTION_DTYPE | FILE_OPTION_DEVICE,
    .max_elements = FORMAT_MAX_ELEMENTS,
    .open = npy_open,
    .read = npy_read,
    .write = npy_write,
};
