/* NumPy's .npy: a header, and then the elements as they lie in memory. */
#include "formats/npy/header.h"

#include <stdlib.h>

static bool npy_open(Reader *reader, Error *error) {
    RawReader *raw = reader->state = malloc(sizeof *raw);
    if (!raw)
        return file_fail_for_memory(error);
    if (!npy_read_header(raw, reader, raw_file_input(reader->file), reader->file_size, error))
        return false;
    /* Scripts that know nothing of halves rely on float32, which holds every one of them. */
    if (reader->options->dtype == DTYPE_NONE && raw->type->dtype == DTYPE_FLOAT16)
        reader->layout.dtype = DTYPE_FLOAT32;
    return true;
}

static bool npy_read(Reader *reader, void *to, int64_t count, Error *error) {
    return raw_read(reader->state, reader, to, count, error);
}

static bool npy_write(FILE *file, const FileSource *source, const FileOptions *options, Error *error) {
    (void)options;
    NpyHeader header;
    return npy_make_header(&source->layout, &header, error) &&
           file_write(file, header.bytes, header.size, error) && raw_write(file, source, error);
}

const Format format_npy = {
    .extensions = ".npy",
    .load_options = FILE_OPTION_DTYPE | FILE_OPTION_DEVICE,
    .max_elements = FORMAT_MAX_ELEMENTS,
    .open = npy_open,
    .read = npy_read,
    .write = npy_write,
};
