/* Writes a .safetensors file as the safetensors package does. The widest dtypes come first, behind a header
 * that is padded to eight bytes, so that a program which maps the file finds every element aligned. */
#include "formats/safetensors/write.h"

#include "formats/raw.h"
#include "formats/safetensors/json.h"

#include <inttypes.h>
#include <stdlib.h>

static int compare_entries(const void *a, const void *b) {
    const RawType *first = raw_type_of(((const FileEntry *)a)->source.layout.dtype),
                  *second = raw_type_of(((const FileEntry *)b)->source.layout.dtype);
    return first != second ? (first < second) - (first > second) : file_compare_names(a, b);
}

static bool write_notes(FILE *file, const FileOptions *options, Error *error) {
    (void)fputs("\"" SAFETENSORS_METADATA "\":{", file);
    for (int i = 0; i < options->note_count; i++) {
        const FileNote *note = &options->notes[i];
        if (utf8_valid_bytes(note->key) < note->key.size || utf8_valid_bytes(note->value) < note->value.size)
            return error_set(error, "the metadata '%.200s' is not UTF-8", note->key.bytes);
        (void)fputs(i > 0 ? "," : "", file);
        json_write_string(file, note->key);
        (void)fputc(':', file);
        json_write_string(file, note->value);
    }
    (void)fputc('}', file);
    return true;
}

static bool write_json(FILE *file, const FileEntry *entries, int count, const FileOptions *options,
                       Error *error) {
    (void)fputc('{', file);
    if (options->notes && !write_notes(file, options, error))
        return false;
    int64_t offset = 0;
    for (int i = 0; i < count; i++) {
        const FileLayout *layout = &entries[i].source.layout;
        if (string_equal(entries[i].name, (String){SAFETENSORS_METADATA, sizeof SAFETENSORS_METADATA - 1}))
            return error_set(error,
                             "no array can be named " SAFETENSORS_METADATA ", which is the format's own");
        (void)fputs(i > 0 || options->notes ? "," : "", file);
        json_write_string(file, entries[i].name);
        (void)fprintf(file, ":{\"dtype\":\"%s\",\"shape\":[", raw_type_of(layout->dtype)->safetensors);
        for (int dimension = 0; dimension < layout->rank; dimension++)
            (void)fprintf(file, "%s%" PRId64, dimension > 0 ? "," : "", layout->shape[dimension]);
        (void)fprintf(file, "],\"data_offsets\":[%" PRId64 ",%" PRId64 "]}", offset,
                      offset + raw_bytes(layout));
        offset += raw_bytes(layout);
    }
    (void)fputc('}', file);
    return true;
}

static bool write_header(FILE *file, const FileEntry *entries, int count, const FileOptions *options,
                         Error *error) {
    unsigned char length[SAFETENSORS_LENGTH_BYTES] = {0};
    int64_t end = 0;
    if (!file_write(file, length, sizeof length, error) ||
        !write_json(file, entries, count, options, error) || !file_tell(file, &end, error))
        return false;
    for (; end % SAFETENSORS_LENGTH_BYTES != 0; end++)
        (void)fputc(' ', file);
    const int64_t size = end - SAFETENSORS_LENGTH_BYTES;
    if (size > SAFETENSORS_MAX_HEADER)
        return error_set(error,
                         "the names and the metadata take %" PRId64 " bytes, more than the limit of %d", size,
                         SAFETENSORS_MAX_HEADER);
    for (int i = 0; i < SAFETENSORS_LENGTH_BYTES; i++)
        length[i] = (unsigned char)(size >> 8 * i);
    return file_seek(file, 0, error) && file_write(file, length, sizeof length, error) &&
           file_seek(file, end, error);
}

bool safetensors_write(FILE *file, const FileEntry *entries, int count, const FileOptions *options,
                       Error *error) {
    FileEntry *sorted = malloc(((size_t)count + 1) * sizeof *sorted);
    if (!sorted)
        return file_fail_for_memory(error);
    qsort(memcpy(sorted, entries, (size_t)count * sizeof *sorted), (size_t)count, sizeof *sorted,
          compare_entries);
    bool ok = write_header(file, sorted, count, options, error);
    for (int i = 0; ok && i < count; i++)
        ok = raw_write(file, &sorted[i].source, error) || file_blame_entry(sorted[i].name, error);
    free(sorted);
    return ok;
}
