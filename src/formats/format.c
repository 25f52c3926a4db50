#include "formats/format.h"

#include <inttypes.h>
#include <stdlib.h>

bool reader_open_path(Reader *reader, const char *path, Error *error) {
    int64_t size = 0;
    FILE *file = file_open_regular(path, &size, error);
    return file && reader_open(reader, file, size, error);
}

bool reader_open(Reader *reader, FILE *file, int64_t size, Error *error) {
    reader->file = file;
    reader->file_size = size;
    return reader->format->open(reader, error) && (reader->is_sparse || reader_check_layout(reader, error));
}

void reader_close(Reader *reader) {
    if (reader->state && reader->format->close)
        reader->format->close(reader);
    free(reader->state);
    if (reader->file)
        (void)fclose(reader->file);
    reader->state = NULL;
    reader->names = NULL;
    reader->file = NULL;
}

bool reader_check_layout(const Reader *reader, Error *error) {
    int64_t room = reader->format->max_elements;
    for (int dimension = 0; dimension < reader->layout.rank; dimension++) {
        int64_t size = reader->layout.shape[dimension];
        if (size < 0 || size > room)
            return error_set(error, "it claims more elements than the limit of %" PRId64,
                             reader->format->max_elements);
        room /= size > 0 ? size : 1;
    }
    return true;
}

typedef struct Contents {
    const Format *format;
    const FileSource *source;
    const FileOptions *options;
} Contents;

static bool write_contents(FILE *file, const void *context, Error *error) {
    const Contents *contents = context;
    return contents->format->write(file, contents->source, contents->options, error);
}

bool save_file(const char *path, const Format *format, const FileSource *source, const FileOptions *options,
               Error *error) {
    return file_replace(path, write_contents,
                        &(Contents){.format = format, .source = source, .options = options}, error);
}
