#include "formats/npz/zip.h"

#include "base/sizes.h"

#include <string.h>

/* Zip's calendar has begun by then in every time zone. As in NumPy, equal arrays make equal files. */
enum { SECOND_OF_JANUARY_1980 = 315619200 };

/* The library is loaded for each file, which costs microseconds and needs no lock. Debian long numbered it
 * 4, where others have 5. */
static bool load_library(ZipApi *api, Error *error) {
    static const char *const names[] = {ON_POSIX("libzip.so.5", "libzip.so.4", "libzip.so", "libzip.5.dylib",
                                                 "/opt/homebrew/lib/libzip.5.dylib")
                                            ON_WINDOWS("zip.dll", "libzip.dll"),
                                        NULL};
    static const char package[] =
        BY_SYSTEM("Debian: libzip5, or libzip4 before Debian 13", "MSYS2: mingw-w64-ucrt-x86_64-libzip");
    Error cause;
    return library_load(names, LIBRARY_NAMES(ZIP_FUNCTIONS), api, &cause) ||
           error_set(error,
                     "a .npz file needs libzip, which cannot be loaded (%s). Install it (%s), or use "
                     ".safetensors or "
                     ".npy, which need no library",
                     cause.message, package);
}

int64_t zip_answer(Zip *zip, bool ok, int64_t result) {
    zip->has_cause |= !ok;
    return ok ? result : -1;
}

int64_t zip_answer_common(void *data, int command, int64_t size) {
    switch (command) {
    case ZIP_SOURCE_STAT: {
        ZipStat *stat = data;
        stat->valid |= ZIP_STAT_SIZE | ZIP_STAT_MTIME;
        stat->size = (uint64_t)size;
        stat->mtime = SECOND_OF_JANUARY_1980;
        return sizeof *stat;
    }
    case ZIP_SOURCE_ERROR:
        memcpy(data, (const int[]){ZIP_ER_INVAL, 0}, 2 * sizeof(int));
        return 2 * sizeof(int);
    default: return 0;
    }
}

/* A seek outside the file is no fault of the system's, but of the archive that asks for it. */
static int64_t seek(Zip *zip, void *arguments, uint64_t length) {
    const int64_t position = zip->api.zip_source_seek_compute_offset(
        (uint64_t)zip->position, (uint64_t)zip->size, arguments, length, NULL);
    if (position < 0)
        return -1;
    if (position == zip->position)
        return 0;
    zip->position = position;
    return zip_answer(zip, file_seek(zip->file, position, &zip->cause), 0);
}

/* An archive is either read or written, so one position serves both. */
static int64_t serve_file(void *context, void *data, uint64_t length, int command) {
    Zip *zip = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_READ: {
        const int64_t bytes = min_int64((int64_t)length, zip->size - zip->position);
        zip->position += bytes;
        return zip_answer(zip, file_read(zip->file, data, (size_t)bytes, &zip->cause), bytes);
    }
    case ZIP_SOURCE_WRITE:
        zip->position += (int64_t)length;
        zip->size = max_int64(zip->size, zip->position);
        return zip_answer(zip, length == 0 || file_write(zip->file, data, (size_t)length, &zip->cause),
                          (int64_t)length);
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE: return seek(zip, data, length);
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE: return zip->position;
    default: return zip_answer_common(data, command, zip->size);
    }
}

bool zip_fail(const Zip *zip, ZipError *failure, Error *error) {
    if (zip->has_cause) {
        *error = zip->cause;
        return false;
    }
    switch (failure->zip_err) {
    case ZIP_ER_MEMORY: return file_fail_for_memory(error);
    case ZIP_ER_NOZIP:
        return error_set(error, "it is not a zip archive, as a .npz file is, or it is cut short");
    case ZIP_ER_CRC: return error_set(error, "it is damaged: its checksum is wrong");
    default:
        return error_set(error, "the zip archive is damaged (libzip: %s)",
                         zip->api.zip_error_strerror(failure));
    }
}

bool zip_begin(Zip *zip, FILE *file, int64_t size, int flags, Error *error) {
    if (!load_library(&zip->api, error))
        return false;
    zip->file = file;
    zip->size = size;
    ZipError failure = {0};
    void *source = zip->api.zip_source_function_create(serve_file, zip, &failure);
    zip->archive = source ? zip->api.zip_open_from_source(source, flags, &failure) : NULL;
    if (!zip->archive) {
        zip->api.zip_source_free(source);
        (void)zip_fail(zip, &failure, error);
    }
    zip->api.zip_error_fini(&failure);
    return zip->archive != NULL;
}

void zip_end(Zip *zip) {
    if (zip->archive)
        zip->api.zip_discard(zip->archive);
    zip->archive = NULL;
}
