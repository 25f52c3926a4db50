/* Loads a file in the format that FUZZ_EXTENSION names. The input's first three bytes choose options, and the
 * rest is the file. What loads must also save, and load again unchanged. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for files in memory */
#endif

#include "base/sizes.h"
#include "formats/format.h"
#include "harness.h"

#include <math.h>
#include <string.h>

enum { OPTION_BYTES = 3, MAX_ELEMENTS = 1 << 20, ELEMENTS_AT_ONCE = 40 };

typedef struct Loaded {
    FileLayout layout;
    char *elements;
    Csr sparse; /* in place of the elements, if it has `starts` */
} Loaded;

static FileOptions choose_options(const Format *format, const uint8_t choices[OPTION_BYTES]) {
    static const FileColumn columns[] = {{{"x", 1}}, {.number = 2}};
    FileOptions options = {.dtype = DTYPE_NONE, .default_dtype = DTYPE_FLOAT64};
    if (choices[0] % 16 > 0 && choices[0] % 16 <= DTYPE_COUNT)
        options.dtype = (DType)(choices[0] % 16 - 1);
    if (!(format->load_options & FILE_OPTION_COLUMNS))
        return options;
    int picked = choices[0] >> 4 & 3;
    options.columns = picked ? &columns[picked == 2] : NULL;
    options.column_count = picked == 3 ? 2 : picked > 0;
    options.is_one_column = picked == 1;
    options.given = choices[0] >> 6 ? FILE_OPTION_HEADER : 0;
    options.header_rows = (choices[0] >> 6) - 1;
    options.delimiter = "\0" FILE_DELIMITERS[choices[1] & 7];
    options.decimal = "\0.,"[choices[1] >> 3 & 3];
    options.skip = choices[1] >> 5 & 3;
    options.rows = choices[1] >> 7 ? 2 : 0;
    static const FileMarker markers[] = {{{"?", 1}}, {{"-9", 2}}, {.number = 0.5}, {{"", 0}}};
    options.markers = markers;
    options.marker_count = (choices[2] & 7) % 5;
    options.given |= (choices[2] & 8 ? FILE_OPTION_COMMENTS : 0) | (choices[2] & 16 ? FILE_OPTION_GAPS : 0);
    options.has_comments = choices[2] & 32;
    options.has_gaps = choices[2] & 64;
    return options;
}

static size_t bytes_of(const FileLayout *layout) {
    return (size_t)product_of(layout->rank, layout->shape) * (size_t)dtype_table[layout->dtype].size;
}

static void free_loaded(Loaded *loaded) {
    free(loaded->elements);
    csr_free(&loaded->sparse);
}

static bool equal_matrices(const Csr *a, const Csr *b) {
    bool equal = a->height == b->height && a->width == b->width &&
                 memcmp(a->starts, b->starts, ((size_t)a->height + 1) * sizeof *a->starts) == 0;
    for (int32_t at = 0; equal && at < csr_count(a); at++)
        equal = a->columns[at] == b->columns[at] && a->columns[at] >= 0 && a->columns[at] < a->width &&
                (a->values[at] == b->values[at] || (isnan(a->values[at]) && isnan(b->values[at])));
    return equal;
}

/* Of an archive, this opens every entry, as gpu.load does, and then the one that `choice` picks. */
static bool open_entry(Reader *reader, int choice, Error *error) {
    for (int i = 0; i < reader->name_count; i++)
        (void)reader->format->open_entry(reader, i, error);
    for (int i = 0; i < reader->note_count; i++)
        require(utf8_valid_bytes(reader->notes[i].value) == reader->notes[i].value.size, "metadata is UTF-8");
    for (int i = 0; i < reader->name_count; i++)
        require(utf8_valid_bytes(reader->names[i]) == reader->names[i].size, "a name is UTF-8");
    return reader->name_count > 0 ? reader->format->open_entry(reader, choice % reader->name_count, error)
                                  : error_set(error, "no entries");
}

/* The caller frees `loaded` either way. */
static bool load(const Format *format, const FileOptions *options, int entry, const void *bytes, size_t size,
                 Loaded *loaded, Error *error) {
    Reader reader = {format, options};
    FILE *file = fmemopen((void *)bytes, size, "rb");
    require(file, "fmemopen");
    error->message[0] = '\0';
    bool ok = reader_open(&reader, file, (int64_t)size, error) &&
              (!format->open_entry || open_entry(&reader, entry, error));
    int64_t count = ok && !reader.is_sparse ? product_of(reader.layout.rank, reader.layout.shape) : 0;
    ok = ok && ((reader.is_sparse ? reader.layout.shape[0] : count) <= MAX_ELEMENTS ||
                error_set(error, "too large to fuzz"));
    *loaded = (Loaded){reader.layout, ok && count > 0 ? malloc(bytes_of(&reader.layout)) : NULL};
    ok = ok && (!reader.is_sparse || format->read_sparse(&reader, &loaded->sparse, error));
    int64_t piece = format->reads_whole ? count : ELEMENTS_AT_ONCE;
    for (int64_t done = 0; ok && done < count; done += piece)
        ok = format->read(&reader, loaded->elements + done * dtype_table[reader.layout.dtype].size,
                          count - done < piece ? count - done : piece, error);
    for (int i = 0; ok && reader.names && !format->open_entry && i < reader.name_count; i++)
        require(strlen(reader.names[i].bytes) == reader.names[i].size, "a name has its size");
    require(ok || error->message[0], "a failure has a message");
    reader_close(&reader);
    return ok;
}

static bool read_loaded(const FileSource *source, int64_t first, int64_t count, void *to, Error *error) {
    (void)error;
    int size = dtype_table[source->layout.dtype].size;
    memcpy(to, (const char *)source->context + first * size, (size_t)(count * size));
    return true;
}

static void check_round_trip(const Format *format, const Loaded *loaded) {
    FileOptions options = {.dtype = DTYPE_NONE};
    Error error;
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    require(file, "open_memstream");
    const Csr *sparse = loaded->sparse.starts ? &loaded->sparse : NULL;
    const FileSource source = {loaded->layout, read_loaded, loaded->elements, sparse};
    const FileEntry entry = {{"a", 1}, source};
    options.compresses = loaded->layout.rank % 2;
    require(format->write ? format->write(file, &source, &options, &error)
                          : format->write_entries(file, &entry, 1, &options, &error),
            error.message);
    require(fclose(file) == 0, "fclose");
    Loaded again;
    options.dtype = loaded->layout.dtype;
    require(load(format, &options, 0, bytes, size, &again, &error), error.message);
    require(sparse ? equal_matrices(sparse, &again.sparse)
                   : again.elements && again.layout.shape[0] == loaded->layout.shape[0] &&
                         bytes_of(&again.layout) == bytes_of(&loaded->layout) &&
                         memcmp(again.elements, loaded->elements, bytes_of(&again.layout)) == 0,
            "what was saved loads unchanged");
    free_loaded(&again);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    stop_after_processor_time();
    if (size <= OPTION_BYTES)
        return 0;
    const char *extension = getenv("FUZZ_EXTENSION");
    const Format *format = extension ? format_find(extension) : NULL;
    require(format, "FUZZ_EXTENSION");
    Error error;
    const FileOptions options = choose_options(format, data);
    Loaded loaded;
    /* A picture's format goes by its contents, so it may not save in the one that the extension names. */
    if (load(format, &options, data[1], data + OPTION_BYTES, size - OPTION_BYTES, &loaded, &error) &&
        (loaded.elements || loaded.sparse.starts) && !(format->save_options & FILE_OPTION_COLORMAP))
        check_round_trip(format, &loaded);
    free_loaded(&loaded);
    return 0;
}
