#include "formats/raw.h"

#include "base/number.h"
#include "base/sizes.h"
#include "formats/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const RawType raw_types[RAW_TYPE_COUNT] = {
    {DTYPE_BOOL, "b1", "BOOL", RAW_BOOL, 1},      {DTYPE_UINT8, "u1", "U8", RAW_UNSIGNED, 1},
    {DTYPE_INT8, "i1", "I8", RAW_SIGNED, 1},      {DTYPE_INT16, "i2", "I16", RAW_SIGNED, 2},
    {DTYPE_UINT16, "u2", "U16", RAW_UNSIGNED, 2}, {DTYPE_FLOAT16, "f2", "F16", RAW_FLOAT, 2},
    {DTYPE_BFLOAT16, NULL, "BF16", RAW_FLOAT, 2}, {DTYPE_INT32, "i4", "I32", RAW_SIGNED, 4},
    {DTYPE_UINT32, "u4", "U32", RAW_UNSIGNED, 4}, {DTYPE_FLOAT32, "f4", "F32", RAW_FLOAT, 4},
    {DTYPE_FLOAT64, "f8", "F64", RAW_FLOAT, 8},   {DTYPE_INT64, "i8", "I64", RAW_SIGNED, 8},
    {DTYPE_NONE, "u8", "U64", RAW_UNSIGNED, 8},
};

const RawType *raw_type_of(DType dtype) {
    const RawType *type = raw_types;
    while (type->dtype != dtype)
        type++;
    return type;
}

static bool read_file(void *file, void *to, size_t bytes, Error *error) {
    return file_read(file, to, bytes, error);
}

RawInput raw_file_input(FILE *file) {
    return (RawInput){read_file, file};
}

bool raw_open(RawReader *raw, Reader *reader, const RawHeader *header, RawInput input, Error *error) {
    if (header->rank > MAX_RANK)
        return error_set(error, "it has %d dimensions, and an array has at most %d", header->rank, MAX_RANK);
    FileLayout *layout = &reader->layout;
    const DType own = header->type->dtype != DTYPE_NONE ? header->type->dtype : DTYPE_INT64;
    layout->dtype = reader->options->dtype != DTYPE_NONE ? reader->options->dtype : own;
    layout->rank = header->rank > 0 ? header->rank : 1;
    layout->shape[0] = 1;
    memcpy(layout->shape, header->shape, (size_t)header->rank * sizeof *header->shape);
    reader->is_column_major = header->is_column_major;
    if (!reader_check_layout(reader, error))
        return false;
    raw->input = input;
    raw->type = header->type;
    raw->is_swapped = header->is_swapped;
    raw->count = product_of(layout->rank, layout->shape);
    raw->done = raw->rows_before = 0;
    return true;
}

#define SWAP_ALL(bits)                  \
    for (int64_t i = 0; i < count; i++) \
    ((uint##bits##_t *)elements)[i] = __builtin_bswap##bits(((uint##bits##_t *)elements)[i])

/* Turns elements' bytes around if asked to, and puts 1 for every true. */
static void normalise(const RawType *type, bool is_swapped, void *elements, int64_t count) {
    if (type->kind == RAW_BOOL) {
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)elements)[i] = ((uint8_t *)elements)[i] != 0;
    }
    switch (is_swapped ? type->size : 1) {
    case 2: SWAP_ALL(16); break;
    case 4: SWAP_ALL(32); break;
    case 8: SWAP_ALL(64); break;
    default: break;
    }
}

#define RAW(type) (*(type *)memcpy(&(type){0}, (const char *)raw->piece + at * sizeof(type), sizeof(type)))

static double raw_float(const RawReader *raw, int64_t at) {
    if (raw->type->size == 2)
        return half_as_double(raw->type->dtype, RAW(uint16_t));
    return raw->type->size == 8 ? RAW(double) : RAW(float);
}

/* A uint64 from 2^63 up comes out negative. */
static int64_t raw_integer(const RawReader *raw, int64_t at) {
    bool is_signed = raw->type->kind == RAW_SIGNED;
    switch (raw->type->size) {
    case 1: return is_signed ? (int64_t)RAW(int8_t) : RAW(uint8_t);
    case 2: return is_signed ? (int64_t)RAW(int16_t) : RAW(uint16_t);
    case 4: return is_signed ? (int64_t)RAW(int32_t) : RAW(uint32_t);
    default: return RAW(int64_t);
    }
}

static bool convert_one(const RawReader *raw, int64_t at, DType dtype, void *to) {
    if (raw->type->kind == RAW_FLOAT)
        return store_float(dtype, to, at, raw_float(raw, at));
    int64_t value = raw_integer(raw, at);
    if (value >= 0 || raw->type->kind == RAW_SIGNED)
        return store_integer(dtype, to, at, value);
    return store_float(dtype, to, at,
                       dtype == DTYPE_FLOAT32 ? (float)(uint64_t)value : (double)(uint64_t)value);
}

static bool refuse_element(const RawReader *raw, const Reader *reader, int64_t at, Error *error) {
    const FileLayout *layout = &reader->layout;
    NumberText value;
    if (raw->type->kind == RAW_FLOAT)
        value = number_text(raw_float(raw, at), raw->type->size < 8);
    else if (raw->type->kind == RAW_SIGNED)
        (void)snprintf(value.text, sizeof value.text, "%" PRId64, raw_integer(raw, at));
    else
        (void)snprintf(value.text, sizeof value.text, "%" PRIu64, (uint64_t)raw_integer(raw, at));
    char position[24 * MAX_RANK] = "";
    for (int dimension = 0; dimension < layout->rank; dimension++) {
        int64_t stride = reader->is_column_major
                             ? product_of(dimension, layout->shape)
                             : product_of(layout->rank - dimension - 1, layout->shape + dimension + 1);
        string_append(position, sizeof position, "[%" PRId64 "]",
                      (raw->done + at) / stride % layout->shape[dimension] + 1 +
                          (dimension == 0 ? raw->rows_before : 0));
    }
    return error_set(error, "an array of %s cannot hold %s, at %s; choose another with the option dtype",
                     dtype_table[layout->dtype].name, value.text, position);
}

static bool read_unconverted(const RawReader *raw, void *to, int64_t count, Error *error) {
    if (!raw->input.read(raw->input.context, to, (size_t)(count * raw->type->size), error))
        return false;
    normalise(raw->type, raw->is_swapped, to, count);
    return true;
}

bool raw_read(RawReader *raw, const Reader *reader, void *to, int64_t count, Error *error) {
    const DType dtype = reader->layout.dtype;
    if (dtype == raw->type->dtype) {
        raw->done += count;
        return read_unconverted(raw, to, count, error);
    }
    for (int64_t first = 0; first < count; first += RAW_CONVERTED_AT_ONCE) {
        int64_t piece = min_int64(count - first, RAW_CONVERTED_AT_ONCE);
        void *elements = (char *)to + first * dtype_table[dtype].size;
        if (!read_unconverted(raw, raw->piece, piece, error))
            return false;
        for (int64_t at = 0; at < piece; at++) {
            if (!convert_one(raw, at, dtype, elements))
                return refuse_element(raw, reader, at, error);
        }
        raw->done += piece;
    }
    return true;
}

int64_t raw_bytes(const FileLayout *layout) {
    return product_of(layout->rank, layout->shape) * dtype_table[layout->dtype].size;
}

bool raw_fetch(const FileSource *source, int64_t first, int64_t bytes, void *to, Error *error) {
    const RawType *type = raw_type_of(source->layout.dtype);
    if (!source->read(source, first / type->size, bytes / type->size, to, error))
        return false;
    normalise(type, !host_is_little_endian(), to, bytes / type->size);
    return true;
}

bool raw_write(FILE *file, const FileSource *source, Error *error) {
    const int64_t bytes = raw_bytes(&source->layout);
    void *elements = malloc((size_t)clamp_int64(bytes, 1, RAW_SAVED_AT_ONCE));
    bool ok = elements || file_fail_for_memory(error);
    for (int64_t first = 0; ok && first < bytes; first += RAW_SAVED_AT_ONCE) {
        const int64_t piece = min_int64(bytes - first, RAW_SAVED_AT_ONCE);
        ok = raw_fetch(source, first, piece, elements, error) &&
             file_write(file, elements, (size_t)piece, error);
    }
    free(elements);
    return ok;
}
