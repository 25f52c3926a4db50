/* The part of file.h that needs only C's streams. */
#include "os/system.h"

#include "os/file.h"

#include "os/choice.h"

#include <errno.h>
#include <string.h>

bool file_fail(Error *error) {
    return error_set(error, "%s", strerror(errno));
}

bool file_read(FILE *file, void *to, size_t bytes, Error *error) {
    if (fread(to, 1, bytes, file) == bytes)
        return true;
    return ferror(file) ? file_fail(error) : error_set(error, "the file is cut short");
}

bool file_write(FILE *file, const void *from, size_t bytes, Error *error) {
    return fwrite(from, 1, bytes, file) == bytes || file_fail(error);
}

bool file_seek(FILE *file, int64_t position, Error *error) {
    return BY_SYSTEM(fseeko, _fseeki64)(file, position, SEEK_SET) == 0 || file_fail(error);
}

bool file_tell(FILE *file, int64_t *position, Error *error) {
    *position = BY_SYSTEM(ftello, _ftelli64)(file);
    return *position >= 0 || file_fail(error);
}

bool file_flush(FILE *file, Error *error) {
    if (fflush(file) != 0)
        return file_fail(error);
    return !ferror(file) || error_set(error, "a part of the file could not be written");
}
