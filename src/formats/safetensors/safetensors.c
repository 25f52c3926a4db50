/* A .safetensors file is the length of its header, the header, and the arrays' little-endian elements. The
 * header is a JSON object, which gives each name a dtype, a shape and a stretch of those bytes. */
#include "base/number.h"
#include "formats/raw.h"
#include "formats/safetensors/json.h"
#include "formats/safetensors/write.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct Tensor {
    String name, dtype;
    RawHeader header;
    int64_t offsets[2]; /* of its first byte, and of the one after its last */
    int offset_count;
    bool has_shape;
} Tensor;

typedef struct Safetensors {
    char *header; /* which every String points into */
    int64_t data_at;
    Tensor *tensors;
    int tensor_count;
    FileNote *notes;
    int note_count;
    bool has_metadata;
    String *names;
    RawReader raw;
} Safetensors;

static bool is_word(String text, const char *word) {
    return string_equal(text, (String){word, strlen(word)});
}

/* Gives a list with room for one more item, or NULL with the old one intact. Its room is a power of two. */
static void *grow(void *items, int count, size_t size) {
    return (count & (count - 1)) != 0 ? items : realloc(items, (count > 0 ? 2 * (size_t)count : 1) * size);
}

static bool parse_note(JsonParser *parser, String key, void *context) {
    Safetensors *self = context;
    FileNote *notes = grow(self->notes, self->note_count, sizeof *notes);
    if (!notes)
        return file_fail_for_memory(parser->error);
    self->notes = notes;
    notes[self->note_count].key = key;
    return json_string(parser, &notes[self->note_count++].value);
}

static bool parse_size(JsonParser *parser, void *context) {
    RawHeader *header = context;
    const int dimension = header->rank++;
    return json_size(parser, dimension < MAX_RANK ? &header->shape[dimension] : &(int64_t){0});
}

static bool parse_offset(JsonParser *parser, void *context) {
    Tensor *tensor = context;
    return tensor->offset_count < 2 ? json_size(parser, &tensor->offsets[tensor->offset_count++])
                                    : json_expected(parser, "only two offsets");
}

static bool refuse_repeated(const JsonParser *parser, String key) {
    return error_set(parser->error, "its header is damaged: the key '%s' is repeated", key.bytes);
}

/* The safetensors package ignores unknown keys too. */
static bool parse_field(JsonParser *parser, String key, void *context) {
    Tensor *tensor = context;
    if (is_word(key, "dtype"))
        return tensor->dtype.bytes ? refuse_repeated(parser, key) : json_string(parser, &tensor->dtype);
    if (is_word(key, "data_offsets"))
        return tensor->offset_count > 0 ? refuse_repeated(parser, key)
                                        : json_list(parser, parse_offset, tensor);
    if (!is_word(key, "shape"))
        return json_skip(parser);
    if (tensor->has_shape)
        return refuse_repeated(parser, key);
    tensor->has_shape = true;
    return json_list(parser, parse_size, &tensor->header);
}

static bool parse_tensor(JsonParser *parser, Tensor *tensor) {
    if (!json_object(parser, parse_field, tensor))
        return false;
    if (!tensor->dtype.bytes || !tensor->has_shape || tensor->offset_count < 2)
        return error_set(parser->error, "its header lacks %s",
                         !tensor->dtype.bytes ? "a dtype"
                         : !tensor->has_shape ? "a shape"
                                              : "two data_offsets");
    return tensor->offsets[0] <= tensor->offsets[1] ||
           error_set(parser->error, "its data_offsets run backwards");
}

static bool parse_entry(JsonParser *parser, String name, void *context) {
    Safetensors *self = context;
    if (is_word(name, SAFETENSORS_METADATA)) {
        if (self->has_metadata)
            return refuse_repeated(parser, name);
        self->has_metadata = true;
        return json_take(parser, "null") || json_object(parser, parse_note, self) ||
               file_blame_entry(name, parser->error);
    }
    Tensor *tensors = grow(self->tensors, self->tensor_count, sizeof *tensors);
    if (!tensors)
        return file_fail_for_memory(parser->error);
    self->tensors = tensors;
    Tensor *tensor = &tensors[self->tensor_count++];
    *tensor = (Tensor){.name = name, .header.is_swapped = !host_is_little_endian()};
    return parse_tensor(parser, tensor) || file_blame_entry(name, parser->error);
}

static bool read_header_size(const Reader *reader, size_t *size, Error *error) {
    unsigned char start[SAFETENSORS_LENGTH_BYTES];
    if (!file_read(reader->file, start, sizeof start, error))
        return false;
    if (memcmp(start, "version ", sizeof start) == 0)
        return error_set(error,
                         "it is a pointer of Git LFS, and not the file itself; fetch that with git lfs pull");
    uint64_t length = 0;
    for (int i = 0; i < SAFETENSORS_LENGTH_BYTES; i++)
        length |= (uint64_t)start[i] << 8 * i;
    if (length > SAFETENSORS_MAX_HEADER)
        return error_set(error,
                         "it does not begin as a .safetensors file does, with a header of up to %d bytes",
                         SAFETENSORS_MAX_HEADER);
    *size = (size_t)length;
    const int64_t held = reader->file_size - SAFETENSORS_LENGTH_BYTES;
    return (int64_t)length <= held ||
           error_set(error,
                     "the file is cut short: its header claims %" PRIu64 " bytes, and %" PRId64 " follow",
                     length, held);
}

static bool read_header(const Reader *reader, Safetensors *self, Error *error) {
    size_t size = 0;
    if (!read_header_size(reader, &size, error))
        return false;
    self->data_at = SAFETENSORS_LENGTH_BYTES + (int64_t)size;
    self->header = calloc(size + 1, 1);
    if (!self->header)
        return file_fail_for_memory(error);
    if (!file_read(reader->file, self->header, size, error))
        return false;
    JsonParser parser = {self->header, self->header + utf8_valid_bytes((String){self->header, size}), error};
    if (parser.at < self->header + size)
        return json_expected(&parser, "UTF-8");
    parser.at = self->header;
    return json_object(&parser, parse_entry, self) && json_take(&parser, "") &&
           (parser.at == self->header + size || json_expected(&parser, "its end"));
}

static int compare_offsets(const void *a, const void *b) {
    const int64_t *first = ((const Tensor *)a)->offsets, *second = ((const Tensor *)b)->offsets;
    const int end = first[0] == second[0];
    return (first[end] > second[end]) - (first[end] < second[end]);
}

/* The format demands that each byte belongs to exactly one array. That also keeps a small file from filling
 * the memory with many copies of its bytes. */
static bool check_offsets(Safetensors *self, int64_t held, Error *error) {
    if (self->tensor_count > 1)
        qsort(self->tensors, (size_t)self->tensor_count, sizeof *self->tensors, compare_offsets);
    int64_t end = 0;
    for (int i = 0; i < self->tensor_count; i++) {
        const Tensor *tensor = &self->tensors[i];
        if (tensor->offsets[0] != end)
            return error_set(error, "its header is damaged: the entry '%.200s' %s", tensor->name.bytes,
                             tensor->offsets[0] < end ? "overlaps another"
                                                      : "follows bytes that belong to none");
        end = tensor->offsets[1];
    }
    return end == held ||
           error_set(error, "%s: its header claims %" PRId64 " bytes of elements, and %" PRId64 " follow",
                     end > held ? "the file is cut short" : "the file is damaged", end, held);
}

static bool safetensors_open(Reader *reader, Error *error) {
    Safetensors *self = reader->state = calloc(1, sizeof *self);
    if (!self)
        return file_fail_for_memory(error);
    if (!read_header(reader, self, error) || !check_offsets(self, reader->file_size - self->data_at, error))
        return false;
    self->names = malloc(((size_t)self->tensor_count + 1) * sizeof *self->names);
    if (!self->names)
        return file_fail_for_memory(error);
    for (int i = 0; i < self->tensor_count; i++)
        self->names[i] = self->tensors[i].name;
    reader->names = self->names;
    reader->name_count = self->tensor_count;
    reader->notes = self->notes;
    reader->note_count = self->note_count;
    return true;
}

static bool safetensors_open_entry(Reader *reader, int entry, Error *error) {
    Safetensors *self = reader->state;
    Tensor *tensor = &self->tensors[entry];
    for (const RawType *type = raw_types; type < raw_types + RAW_TYPE_COUNT; type++) {
        if (is_word(tensor->dtype, type->safetensors))
            tensor->header.type = type;
    }
    if (!tensor->header.type)
        return error_set(error, "its dtype is %.40s, which no array has", tensor->dtype.bytes);
    if (!raw_open(&self->raw, reader, &tensor->header, raw_file_input(reader->file), error))
        return false;
    const int64_t claimed = self->raw.count * self->raw.type->size,
                  held = tensor->offsets[1] - tensor->offsets[0];
    if (claimed != held)
        return error_set(error,
                         "its shape and dtype take %" PRId64 " bytes, and its data_offsets span %" PRId64,
                         claimed, held);
    return file_seek(reader->file, self->data_at + tensor->offsets[0], error);
}

static bool safetensors_read(Reader *reader, void *to, int64_t count, Error *error) {
    Safetensors *self = reader->state;
    return raw_read(&self->raw, reader, to, count, error);
}

static void safetensors_close(Reader *reader) {
    Safetensors *self = reader->state;
    free(self->header);
    free(self->tensors);
    free(self->notes);
    free(self->names);
}

const Format format_safetensors = {
    .extensions = ".safetensors",
    .load_options = FILE_OPTION_DTYPE | FILE_OPTION_DEVICE | FILE_OPTION_NAMES,
    .save_options = FILE_OPTION_METADATA,
    .max_elements = FORMAT_MAX_ELEMENTS,
    .open = safetensors_open,
    .read = safetensors_read,
    .close = safetensors_close,
    .open_entry = safetensors_open_entry,
    .write_entries = safetensors_write,
};
