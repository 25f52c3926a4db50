/* NumPy's .npy: a header, and then the elements as they lie in memory. */
#include "formats/npy/npy.h"

#include "base/sizes.h"
#include "formats/npy/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Some rows of a file are one run of bytes. In Fortran's order, they are a run in each column. */
typedef struct NpyWindow {
    FILE *file;
    int64_t next, stride; /* where the next run starts, and the distance between runs */
    int64_t run, left;    /* the bytes of each, and those of this one that are still to be read */
} NpyWindow;

typedef struct NpyReader {
    RawReader raw;
    NpyWindow window;
} NpyReader;

static bool npy_open(Reader *reader, Error *error) {
    RawReader *raw = reader->state = malloc(sizeof(NpyReader));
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

static bool read_window(void *context, void *to, size_t bytes, Error *error) {
    NpyWindow *window = context;
    for (int64_t done = 0; done < (int64_t)bytes;) {
        if (window->left == 0) {
            if (!file_seek(window->file, window->next, error))
                return false;
            window->next += window->stride;
            window->left = window->run;
        }
        const int64_t piece = min_int64(window->left, (int64_t)bytes - done);
        if (!file_read(window->file, (char *)to + done, (size_t)piece, error))
            return false;
        window->left -= piece;
        done += piece;
    }
    return true;
}

static bool check_rows(const FileLayout *layout, int64_t first, int64_t count, Error *error) {
    return (first >= 0 && count >= 0 && first <= layout->shape[0] && count <= layout->shape[0] - first) ||
           error_set(error, "it has %" PRId64 " rows, and so not %" PRId64 " from row %" PRId64 " on",
                     layout->shape[0], count, first + 1);
}

bool npy_keep_rows(Reader *reader, int64_t first, int64_t count, Error *error) {
    NpyReader *self = reader->state;
    FileLayout *layout = &reader->layout;
    int64_t start = 0;
    if (!check_rows(layout, first, count, error) || !file_tell(reader->file, &start, error))
        return false;
    const int64_t width = product_of(layout->rank - 1, layout->shape + 1);
    const int64_t step = self->raw.type->size * (reader->is_column_major ? 1 : width);
    self->window = (NpyWindow){.file = reader->file,
                               .next = start + first * step,
                               .stride = layout->shape[0] * step,
                               .run = count * step};
    self->raw.input = (RawInput){read_window, &self->window};
    self->raw.count = count * width;
    self->raw.rows_before = first;
    layout->shape[0] = count;
    return true;
}

/* The draft gets its full size at once, so that its header can be read, and checked, by each writer. */
static bool write_outline(FILE *file, const void *layout, Error *error) {
    NpyHeader header;
    const int64_t bytes = raw_bytes(layout);
    return npy_make_header(layout, &header, error) && file_write(file, header.bytes, header.size, error) &&
           (bytes == 0 ||
            (file_seek(file, (int64_t)header.size + bytes - 1, error) && file_write(file, "", 1, error)));
}

bool npy_begin_draft(const char *path, const FileLayout *layout, char draft[PATH_SIZE], Error *error) {
    if (!file_begin_draft(path, draft, error))
        return false;
    if (file_write_draft(draft, write_outline, layout, error))
        return true;
    file_remove(draft);
    return false;
}

typedef struct NpyRows {
    const FileSource *source;
    int64_t position;
} NpyRows;

static bool write_rows(FILE *file, const void *context, Error *error) {
    const NpyRows *rows = context;
    return file_seek(file, rows->position, error) && raw_write(file, rows->source, error);
}

static bool check_fit(const Reader *reader, const FileLayout *part, Error *error) {
    const RawReader *raw = reader->state;
    const FileLayout *whole = &reader->layout;
    return (part->dtype == raw->type->dtype && part->rank == whole->rank &&
            memcmp(part->shape + 1, whole->shape + 1, (size_t)(part->rank - 1) * sizeof *part->shape) == 0) ||
           error_set(error, "these rows have another dtype or shape than the file's");
}

bool npy_write_rows(const char *draft, int64_t first, const FileSource *source, Error *error) {
    if (!file_exists(draft))
        return error_set(error,
                         "this rank cannot see the file that another has begun: all must share its folder");
    Reader reader = {.format = &format_npy, .options = &(FileOptions){.dtype = DTYPE_NONE}};
    const bool ok = reader_open_path(&reader, draft, error) && check_fit(&reader, &source->layout, error) &&
                    npy_keep_rows(&reader, first, source->layout.shape[0], error);
    const NpyRows rows = {source, ok ? ((const NpyReader *)reader.state)->window.next : 0};
    reader_close(&reader);
    return ok && file_write_draft(draft, write_rows, &rows, error);
}
