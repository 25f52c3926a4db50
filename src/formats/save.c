#include "formats/save.h"

#include "os/file.h"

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
