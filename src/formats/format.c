#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for POSIX 2008 */
#endif

#include "formats/format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const Format format_npy, format_csv, format_tsv, format_text, format_png, format_jpeg, format_pgm,
    format_ppm, format_pnm, format_mtx;

static const Format *const formats[] = {
    &format_npy,  &format_csv, &format_tsv, &format_text, &format_png,
    &format_jpeg, &format_pgm, &format_ppm, &format_pnm,  &format_mtx,
};

enum { FORMAT_COUNT = sizeof formats / sizeof formats[0] }; // NOLINT(bugprone-sizeof-expression)

static bool has_name(const Format *format, const char *name) {
    for (const char *dot = format->extensions; dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, " "), same = 0;
        while (same < length && ascii_lower(name[same]) == dot[1 + same])
            same++;
        if (same == length && name[same] == '\0')
            return true;
    }
    return false;
}

const Format *format_find(const char *name) {
    for (int i = 0; i < FORMAT_COUNT; i++) {
        if (has_name(formats[i], name + (name[0] == '.')))
            return formats[i];
    }
    return NULL;
}

FormatList format_list(void) {
    FormatList list = {""};
    for (int i = 0; i < FORMAT_COUNT; i++) {
        size_t used = strlen(list.text);
        (void)snprintf(list.text + used, sizeof list.text - used, "%s%s", i > 0 ? " " : "",
                       formats[i]->extensions);
    }
    return list;
}

bool reader_open_path(Reader *reader, const char *path, Error *error) {
    /* Opening a pipe would otherwise wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return file_fail(error);
    struct stat status;
    bool ok = fstat(descriptor, &status) == 0 || file_fail(error);
    if (ok && !S_ISREG(status.st_mode))
        ok = error_set(error, S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    FILE *file = ok ? fdopen(descriptor, "rb") : NULL;
    if (file)
        return reader_open(reader, file, status.st_size, error);
    if (ok)
        (void)file_fail(error);
    (void)close(descriptor);
    return false;
}

bool reader_open(Reader *reader, FILE *file, int64_t size, Error *error) {
    reader->file = file;
    reader->file_size = size;
    return reader->format->open(reader, error) && (reader->is_sparse || reader_check_layout(reader, error));
}

void reader_close(Reader *reader) {
    if (reader->state)
        reader->format->close(reader);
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

bool file_read(FILE *file, void *to, size_t bytes, Error *error) {
    if (fread(to, 1, bytes, file) == bytes)
        return true;
    return ferror(file) ? file_fail(error) : error_set(error, "the file is cut short");
}

bool file_write(FILE *file, const void *from, size_t bytes, Error *error) {
    return fwrite(from, 1, bytes, file) == bytes || file_fail(error);
}

bool file_fail(Error *error) {
    return error_set(error, "%s", strerror(errno));
}
