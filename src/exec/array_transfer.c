/* Moving arrays to the host, and through it. */
#include "exec/array.h"

#include <stdlib.h>

/* A transfer costs a round trip to the device; a contiguous copy costs a launch, and at first a build. */
enum { MAX_DIRECT_RUNS = 32, TRANSFER_BYTES = 8 << 20 };

/* The dimensions from the result on are contiguous, and hold `*length` elements. */
static int split_runs(const Array *array, int64_t *length) {
    int outer = array->rank;
    for (*length = 1; outer > 0; outer--) {
        if (array->shape[outer - 1] != 1 && array->strides[outer - 1] != *length)
            break;
        *length *= array->shape[outer - 1];
    }
    return outer;
}

bool array_reads_directly(const Array *array) {
    int64_t length = 0;
    (void)split_runs(array, &length);
    return array_count(array) <= MAX_DIRECT_RUNS * length;
}

bool array_read(const Array *array, void *to, Error *error) {
    int64_t count = array_count(array), length = 0;
    if (count == 0)
        return buffer_read(array->buffer, 0, 0, to, error);
    int outer = split_runs(array, &length);
    size_t size = (size_t)dtype_table[array->dtype].size, run_bytes = (size_t)length * size;
    for (int64_t run = 0; run * length < count; run++) {
        int64_t offset = array->offset, rest = run;
        for (int dimension = outer - 1; dimension >= 0; dimension--) {
            offset += rest % array->shape[dimension] * array->strides[dimension];
            rest /= array->shape[dimension];
        }
        if (!buffer_read(array->buffer, (size_t)offset * size, run_bytes,
                         (char *)to + (size_t)run * run_bytes, error))
            return false;
    }
    return true;
}

bool array_transfer(Array *to, const Array *from, Error *error) {
    size_t bytes = array_bytes(from), piece = bytes < TRANSFER_BYTES ? bytes : TRANSFER_BYTES;
    if (bytes == 0)
        return true;
    void *host = malloc(piece);
    if (!host)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to move an array");
    bool ok = true;
    for (size_t done = 0; ok && done < bytes; done += piece) {
        piece = bytes - done < piece ? bytes - done : piece;
        ok = buffer_read(from->buffer, array_byte_offset(from) + done, piece, host, error) &&
             buffer_write(to->buffer, array_byte_offset(to) + done, piece, host, error);
    }
    free(host);
    return ok;
}
