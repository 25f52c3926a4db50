/* Writes a .npz file. libzip first takes a source for each entry, and pulls their bytes when it is closed. */
#include "formats/npz/write.h"

#include "base/sizes.h"
#include "formats/npy/header.h"
#include "formats/npz/zip.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = UINT16_MAX - (sizeof NPZ_SUFFIX - 1),
    COMPRESSION_LEVEL = 6, /* NumPy's; libzip's own default is the slowest */
};

typedef struct NpzWriter {
    Zip zip;
    /* libzip reads one entry at a time, in small bites. This is the piece of it that is on the host. */
    uint64_t piece[RAW_SAVED_AT_ONCE / sizeof(uint64_t)];
    int64_t piece_size, piece_done;
    int64_t fetched; /* bytes of the entry's elements */
    char name[MAX_NAME_BYTES + sizeof NPZ_SUFFIX];
} NpzWriter;

typedef struct NpzSource {
    NpzWriter *writer;
    const FileEntry *entry;
    int64_t size;
} NpzSource;

static bool start_entry(NpzWriter *writer, const FileEntry *entry, Error *error) {
    NpyHeader header;
    if (!npy_make_header(&entry->source.layout, &header, error))
        return file_blame_entry(entry->name, error);
    memcpy(writer->piece, header.bytes, header.size);
    writer->piece_size = (int64_t)header.size;
    writer->piece_done = writer->fetched = 0;
    return true;
}

static bool fetch_piece(NpzWriter *writer, const FileEntry *entry, Error *error) {
    const int64_t first = writer->fetched;
    writer->piece_size = min_int64(raw_bytes(&entry->source.layout) - first, RAW_SAVED_AT_ONCE);
    writer->piece_done = 0;
    writer->fetched += writer->piece_size;
    return writer->piece_size == 0 ||
           raw_fetch(&entry->source, first, writer->piece_size, writer->piece, error) ||
           file_blame_entry(entry->name, error);
}

static int64_t serve_entry(void *context, void *data, uint64_t length, int command) {
    const NpzSource *source = context;
    NpzWriter *writer = source->writer;
    Zip *zip = &writer->zip;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_OPEN: return zip_answer(zip, start_entry(writer, source->entry, &zip->cause), 0);
    case ZIP_SOURCE_READ: {
        if (writer->piece_done == writer->piece_size && !fetch_piece(writer, source->entry, &zip->cause))
            return zip_answer(zip, false, 0);
        const int64_t bytes = min_int64((int64_t)length, writer->piece_size - writer->piece_done);
        memcpy(data, (const char *)writer->piece + writer->piece_done, (size_t)bytes);
        writer->piece_done += bytes;
        return bytes;
    }
    default: return zip_answer_common(data, command, source->size);
    }
}

static bool check_name(String name, Error *error) {
    if (name.size > MAX_NAME_BYTES)
        return error_set(error, "a name in a .npz file has at most %d bytes", MAX_NAME_BYTES);
    for (size_t i = 0; i < name.size; i++) {
        if ((unsigned char)name.bytes[i] < ' ')
            return error_set(error, "a name in a .npz file cannot hold a control character");
    }
    return true;
}

static bool add_entry(NpzSource *source, bool compresses, Error *error) {
    NpzWriter *writer = source->writer;
    Zip *zip = &writer->zip;
    const FileEntry *entry = source->entry;
    NpyHeader header;
    if (!check_name(entry->name, error) || !npy_make_header(&entry->source.layout, &header, error))
        return false;
    source->size = (int64_t)header.size + raw_bytes(&entry->source.layout);
    (void)snprintf(writer->name, sizeof writer->name, "%s" NPZ_SUFFIX, entry->name.bytes);
    void *bytes = zip->api.zip_source_function_create(serve_entry, source, NULL);
    if (!bytes)
        return file_fail_for_memory(error);
    const int64_t index = zip->api.zip_file_add(zip->archive, writer->name, bytes, ZIP_FL_ENC_UTF_8);
    if (index < 0)
        zip->api.zip_source_free(bytes);
    return (index >= 0 && zip->api.zip_set_file_compression(zip->archive, (uint64_t)index,
                                                            compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                                            compresses ? COMPRESSION_LEVEL : 0) == 0) ||
           zip_fail(zip, zip->api.zip_get_error(zip->archive), error);
}

static bool finish(Zip *zip, Error *error) {
    if (zip->api.zip_close(zip->archive) != 0)
        return zip_fail(zip, zip->api.zip_get_error(zip->archive), error);
    zip->archive = NULL;
    /* A layer of libzip's may take a failure that follows some bytes for the entry's end. */
    return !zip->has_cause || zip_fail(zip, &(ZipError){0}, error);
}

bool npz_write(FILE *file, const FileEntry *entries, int count, const FileOptions *options, Error *error) {
    /* libzip writes nothing for an archive without entries, which is just the record that ends one. */
    static const char empty[22] = "PK\5\6";
    if (count == 0)
        return file_write(file, empty, sizeof empty, error);
    NpzWriter *writer = calloc(1, sizeof *writer);
    NpzSource *sources = malloc((size_t)count * sizeof *sources);
    bool ok = ((writer && sources) || file_fail_for_memory(error)) &&
              zip_begin(&writer->zip, file, 0, ZIP_CREATE | ZIP_TRUNCATE, error);
    for (int i = 0; ok && i < count; i++) {
        sources[i] = (NpzSource){writer, &entries[i]};
        ok = add_entry(&sources[i], options->compresses, error) || file_blame_entry(entries[i].name, error);
    }
    ok = ok && finish(&writer->zip, error);
    if (writer)
        zip_end(&writer->zip);
    free(sources);
    free(writer);
    return ok;
}
