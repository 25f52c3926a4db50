/* A zip archive of libzip's on one of our streams. Left to itself, libzip would open and replace files by
 * rules of its own, and on Windows it may have another C library, whose streams are not ours. */
#ifndef LUA_GPU_FORMATS_NPZ_ZIP_H
#define LUA_GPU_FORMATS_NPZ_ZIP_H

#include "formats/format.h"
#include "formats/npz/zip_api.h"

/* It must not move while it is open. */
typedef struct Zip {
    ZipApi api;
    void *archive;
    FILE *file;
    int64_t position, size;
    /* Why one of our callbacks has failed, of which libzip only learns that it did. */
    bool has_cause;
    Error cause;
} Zip;

/* `zip` is zeroed. `flags` are libzip's, and the file stands at its start. zip_end follows either way. */
bool zip_begin(Zip *zip, FILE *file, int64_t size, int flags, Error *error);
/* Drops what has not been written. The file stays open. */
void zip_end(Zip *zip);

/* Turns an error of libzip's into one of ours, and gives false. */
bool zip_fail(const Zip *zip, ZipError *failure, Error *error);

/* The rest is for a source's callback. This gives `result`, or notes that `zip->cause` has been set. */
int64_t zip_answer(Zip *zip, bool ok, int64_t result);
/* Answers the commands that all sources answer alike, for one of `size` bytes. */
int64_t zip_answer_common(void *data, int command, int64_t size);

#endif
