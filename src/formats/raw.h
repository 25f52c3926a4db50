/* Elements that a file holds as they lie in memory, as .npy, .npz and .safetensors do. */
#ifndef LUA_GPU_FORMATS_RAW_H
#define LUA_GPU_FORMATS_RAW_H

#include "formats/format.h"

typedef enum RawKind { RAW_BOOL, RAW_SIGNED, RAW_UNSIGNED, RAW_FLOAT } RawKind;

typedef struct RawType {
    DType dtype;                   /* DTYPE_NONE for uint64 */
    const char *npy, *safetensors; /* its names in those files; NumPy may have none */
    RawKind kind;
    int size;
} RawType;

enum { RAW_TYPE_COUNT = DTYPE_COUNT + 1 };

/* The order is that of the safetensors package, in which sizes only grow. */
extern const RawType raw_types[RAW_TYPE_COUNT];

const RawType *raw_type_of(DType dtype);

/* Where the bytes come from. `read` gives exactly as many as it is asked for, or fails. */
typedef struct RawInput {
    bool (*read)(void *context, void *to, size_t bytes, Error *error);
    void *context;
} RawInput;

RawInput raw_file_input(FILE *file);

/* What a header says of the array that follows it. */
typedef struct RawHeader {
    const RawType *type;
    bool is_swapped; /* against this machine's byte order */
    bool is_column_major;
    int rank; /* from 0, and possibly above MAX_RANK */
    int64_t shape[MAX_RANK];
} RawHeader;

enum { RAW_CONVERTED_AT_ONCE = 8192 };

typedef struct RawReader {
    RawInput input;
    const RawType *type;
    bool is_swapped;
    int64_t count, done; /* elements */
    int64_t rows_before; /* in the file, if the layout has only some */
    uint64_t piece[RAW_CONVERTED_AT_ONCE];
} RawReader;

/* Fills in the reader's layout, and checks it against the limits. The caller holds `raw->count` against the
 * bytes that there are. */
bool raw_open(RawReader *raw, Reader *reader, const RawHeader *header, RawInput input, Error *error);
/* Does the work of a format's `read`. */
bool raw_read(RawReader *raw, const Reader *reader, void *to, int64_t count, Error *error);

enum { RAW_SAVED_AT_ONCE = 4 << 20 }; /* bytes */

int64_t raw_bytes(const FileLayout *layout);
/* Gives some of an array's bytes in little-endian order. Both numbers are multiples of an element's size. */
bool raw_fetch(const FileSource *source, int64_t first, int64_t bytes, void *to, Error *error);
/* Writes all of them. */
bool raw_write(FILE *file, const FileSource *source, Error *error);

#endif
