/* NumPy's .npz: a zip archive of .npy files, through libzip. */
#include "formats/npy/header.h"
#include "formats/npz/write.h"
#include "formats/npz/zip.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFLATE_MAX_RATIO = 1032, /* two bits for a match of 258 bytes */
    READ_AT_ONCE = 256 << 10, /* so that the checksum finds the bytes still in the cache */
};

typedef struct Npz {
    Zip zip;
    String *names;     /* each from malloc */
    uint64_t *indices; /* of those entries in the archive */
    int count;
    void *entry; /* the one that is open, or NULL */
    RawReader raw;
} Npz;

static bool fail_in_archive(const Zip *zip, Error *error) {
    return zip_fail(zip, zip->api.zip_get_error(zip->archive), error);
}

/* Without a mark for UTF-8, a name should be in the code of DOS, but many programs write UTF-8 anyway. */
static const char *name_of(const Zip *zip, uint64_t index) {
    const char *name = zip->api.zip_get_name(zip->archive, index, ZIP_FL_ENC_RAW);
    if (!name || utf8_valid_bytes((String){name, strlen(name)}) == strlen(name))
        return name;
    return zip->api.zip_get_name(zip->archive, index, ZIP_FL_ENC_GUESS);
}

static bool ends_with(const char *name, const char *suffix) {
    return strlen(name) >= strlen(suffix) && strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
}

/* An archiver adds these when it packs a folder of .npy files. */
static bool is_no_array(const char *name) {
    return ends_with(name, "/") || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0 ||
           ends_with(name, ".DS_Store");
}

static bool list_entry(Npz *npz, uint64_t index, Error *error) {
    const char *name = name_of(&npz->zip, index);
    if (!name)
        return fail_in_archive(&npz->zip, error);
    if (is_no_array(name))
        return true;
    const size_t size = strlen(name) - (ends_with(name, NPZ_SUFFIX) ? strlen(NPZ_SUFFIX) : 0);
    char *copy = malloc(size + 1);
    if (!copy)
        return file_fail_for_memory(error);
    memcpy(copy, name, size);
    copy[size] = '\0';
    npz->names[npz->count] = (String){copy, size};
    npz->indices[npz->count++] = index;
    return true;
}

static bool npz_open(Reader *reader, Error *error) {
    Npz *npz = reader->state = calloc(1, sizeof *npz);
    if (!npz)
        return file_fail_for_memory(error);
    /* Some versions of libzip take an empty file for an archive without entries. */
    if (reader->file_size == 0)
        return error_set(error, "the file is empty");
    Zip *zip = &npz->zip;
    if (!zip_begin(zip, reader->file, reader->file_size, ZIP_RDONLY, error))
        return false;
    const int64_t count = zip->api.zip_get_num_entries(zip->archive, 0);
    if (count < 0 || count >= INT32_MAX)
        return error_set(error, "it has too many entries");
    npz->names = malloc(((size_t)count + 1) * sizeof *npz->names);
    npz->indices = malloc(((size_t)count + 1) * sizeof *npz->indices);
    if (!npz->names || !npz->indices)
        return file_fail_for_memory(error);
    /* Entries that share their bytes could make a small file fill any memory. */
    uint64_t room = (uint64_t)reader->file_size;
    for (uint64_t index = 0; index < (uint64_t)count; index++) {
        ZipStat stat;
        if (zip->api.zip_stat_index(zip->archive, index, ZIP_FL_ENC_RAW, &stat) != 0)
            return fail_in_archive(zip, error);
        if (stat.comp_size > room)
            return error_set(error,
                             "the zip archive is damaged: its entries claim more bytes than the file has");
        room -= stat.comp_size;
        if (!list_entry(npz, index, error))
            return false;
    }
    reader->names = npz->names;
    reader->name_count = npz->count;
    return true;
}

/* Other methods are refused, since they have no bound on what a few bytes unpack to. */
static bool check_entry(const ZipStat *stat, Error *error) {
    if (stat->encryption_method != ZIP_EM_NONE)
        return error_set(error, "it is encrypted");
    if (stat->comp_method != ZIP_CM_STORE && stat->comp_method != ZIP_CM_DEFLATE)
        return error_set(error, "it is compressed by method %d, and NumPy only stores or deflates",
                         stat->comp_method);
    const uint64_t ratio = stat->comp_method == ZIP_CM_DEFLATE ? DEFLATE_MAX_RATIO : 1;
    return stat->size / ratio <= stat->comp_size ||
           error_set(error, "it is damaged: it claims %" PRIu64 " bytes, which its %" PRIu64 " cannot hold",
                     stat->size, stat->comp_size);
}

static bool read_entry(void *context, void *to, size_t bytes, Error *error) {
    const Npz *npz = context;
    const ZipApi *api = &npz->zip.api;
    for (size_t done = 0; done < bytes;) {
        const int64_t more = api->zip_fread(npz->entry, (char *)to + done,
                                            bytes - done < READ_AT_ONCE ? bytes - done : READ_AT_ONCE);
        if (more < 0)
            return zip_fail(&npz->zip, api->zip_file_get_error(npz->entry), error);
        if (more == 0)
            return error_set(error, "it is cut short");
        done += (size_t)more;
    }
    return true;
}

/* libzip compares the checksum only when it is asked for a byte past the end. */
static bool check_end(const Npz *npz, Error *error) {
    if (npz->raw.done < npz->raw.count)
        return true;
    const int64_t more = npz->zip.api.zip_fread(npz->entry, &(char){0}, 1);
    if (more < 0)
        return zip_fail(&npz->zip, npz->zip.api.zip_file_get_error(npz->entry), error);
    return more == 0 || error_set(error, "it is damaged: it unpacks to more bytes than it claims");
}

static void close_entry(Npz *npz) {
    if (npz->entry)
        (void)npz->zip.api.zip_fclose(npz->entry);
    npz->entry = NULL;
}

static bool npz_open_entry(Reader *reader, int entry, Error *error) {
    Npz *npz = reader->state;
    const Zip *zip = &npz->zip;
    close_entry(npz);
    ZipStat stat;
    if (zip->api.zip_stat_index(zip->archive, npz->indices[entry], ZIP_FL_ENC_RAW, &stat) != 0)
        return fail_in_archive(zip, error);
    if (!check_entry(&stat, error))
        return false;
    npz->entry = zip->api.zip_fopen_index(zip->archive, npz->indices[entry], 0);
    if (!npz->entry)
        return fail_in_archive(zip, error);
    return npy_read_header(&npz->raw, reader, (RawInput){read_entry, npz}, (int64_t)stat.size, error) &&
           check_end(npz, error);
}

static bool npz_read(Reader *reader, void *to, int64_t count, Error *error) {
    Npz *npz = reader->state;
    return raw_read(&npz->raw, reader, to, count, error) && check_end(npz, error);
}

static void npz_close(Reader *reader) {
    Npz *npz = reader->state;
    close_entry(npz);
    zip_end(&npz->zip);
    for (int i = 0; i < npz->count; i++)
        free((void *)npz->names[i].bytes);
    free(npz->names);
    free(npz->indices);
}

const Format format_npz = {
    .extensions = ".npz",
    .load_options = FILE_OPTION_DTYPE | FILE_OPTION_DEVICE | FILE_OPTION_NAMES,
    .save_options = FILE_OPTION_COMPRESS,
    .max_elements = FORMAT_MAX_ELEMENTS,
    .open = npz_open,
    .read = npz_read,
    .close = npz_close,
    .open_entry = npz_open_entry,
    .write_entries = npz_write,
};
