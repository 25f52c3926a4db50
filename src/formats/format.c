#include "formats/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool reader_open_path(Reader *reader, const char *path, Error *error) {
    int64_t size = 0;
    FILE *file = file_open_regular(path, &size, error);
    return file && reader_open(reader, file, size, error);
}

int file_compare_names(const void *a, const void *b) {
    const String *first = a, *second = b;
    const int order =
        memcmp(first->bytes, second->bytes, first->size < second->size ? first->size : second->size);
    return order != 0 ? order : (first->size > second->size) - (first->size < second->size);
}

/* A table could hold only one of two entries with the same name, and programs disagree on which. */
static bool check_names_differ(const Reader *reader, Error *error) {
    const size_t count = (size_t)reader->name_count;
    if (count < 2)
        return true;
    String *names = malloc(count * sizeof *names);
    if (!names)
        return file_fail_for_memory(error);
    qsort(memcpy(names, reader->names, count * sizeof *names), count, sizeof *names, file_compare_names);
    bool ok = true;
    for (size_t i = 1; ok && i < count; i++)
        ok = !string_equal(names[i - 1], names[i]) ||
             error_set(error, "it has two entries named '%.200s'", names[i].bytes);
    free(names);
    return ok;
}

bool reader_open(Reader *reader, FILE *file, int64_t size, Error *error) {
    reader->file = file;
    reader->file_size = size;
    if (!reader->format->open(reader, error))
        return false;
    if (reader->format->open_entry)
        return check_names_differ(reader, error);
    return reader->is_sparse || reader_check_layout(reader, error);
}

void reader_close(Reader *reader) {
    if (reader->state && reader->format->close)
        reader->format->close(reader);
    free(reader->state);
    if (reader->file)
        (void)fclose(reader->file);
    reader->state = NULL;
    reader->names = NULL;
    reader->notes = NULL;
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
    const FileSource *source; /* or else the entries */
    const FileEntry *entries;
    int count;
    const FileOptions *options;
} Contents;

static bool write_contents(FILE *file, const void *context, Error *error) {
    const Contents *contents = context;
    if (contents->source)
        return contents->format->write(file, contents->source, contents->options, error);
    return contents->format->write_entries(file, contents->entries, contents->count, contents->options,
                                           error);
}

bool save_file(const char *path, const Format *format, const FileSource *source, const FileOptions *options,
               Error *error) {
    return file_replace(path, write_contents,
                        &(Contents){.format = format, .source = source, .options = options}, error);
}

bool save_archive(const char *path, const Format *format, FileEntry *entries, int count,
                  const FileOptions *options, Error *error) {
    qsort(entries, (size_t)count, sizeof *entries, file_compare_names);
    for (int i = 0; i < count; i++) {
        if (utf8_valid_bytes(entries[i].name) < entries[i].name.size)
            return error_set(error, "the name '%.200s' is not UTF-8", entries[i].name.bytes);
    }
    return file_replace(path, write_contents,
                        &(Contents){.format = format, .entries = entries, .count = count, .options = options},
                        error);
}

bool file_blame_entry(String name, Error *error) {
    const Error cause = *error;
    if (cause.kind != ERROR_IN_KERNEL && cause.kind != ERROR_INTERRUPTED)
        error_format(error, cause.kind, "entry '%.200s': %s", name.bytes, cause.message);
    return false;
}

size_t utf8_valid_bytes(String text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    size_t at = 0;
    while (at < text.size) {
        const size_t length = bytes[at] < 0x80 ? 1 : bytes[at] < 0xE0 ? 2 : bytes[at] < 0xF0 ? 3 : 4;
        uint32_t code = bytes[at] & 0xFFU >> length;
        size_t held = 1;
        /* The zero behind the text ends a character that is cut short. */
        for (; held < length && (bytes[at + held] & 0xC0) == 0x80; held++)
            code = code << 6 | (bytes[at + held] & 0x3F);
        if ((bytes[at] & 0xC0) == 0x80 || held < length || code < least[length] || code > 0x10FFFF ||
            (code >= 0xD800 && code <= 0xDFFF))
            break;
        at += length;
    }
    return at;
}
