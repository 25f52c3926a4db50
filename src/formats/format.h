/* formats/ moves a file's bytes to and from host memory, and knows nothing of devices. Each format is a
 * `Format`, with a row in list.c. A caller loads with reader_open_path, which learns the layout, then with
 * the format's `read`, and ends with reader_close. It saves with save_file, which pulls the elements from a
 * `Source`.
 *
 * An archive is a file of several arrays, its entries, each with a name. Opening one learns only the names.
 * The caller then goes through `open_entry` and `read` for each entry that it wants, and saves with
 * save_archive.
 *
 * No file is trusted, so a size that one claims is checked before anything is allocated for it. A message
 * gives the cause alone, and the caller adds the path. */
#ifndef LUA_GPU_FORMATS_FORMAT_H
#define LUA_GPU_FORMATS_FORMAT_H

#include "algorithms/sparse/csr.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/text.h"
#include "os/file.h"

/* A format lists those that it takes, as bits. bind/api/files/options.c has their names. */
enum {
    FILE_OPTION_DTYPE = 1 << 0,
    FILE_OPTION_DEVICE = 1 << 1,
    FILE_OPTION_COLUMNS = 1 << 2,
    FILE_OPTION_HEADER = 1 << 3,
    FILE_OPTION_SKIP = 1 << 4,
    FILE_OPTION_DELIMITER = 1 << 5,
    FILE_OPTION_DECIMAL = 1 << 6,
    FILE_OPTION_ROWS = 1 << 7,
    FILE_OPTION_COLORMAP = 1 << 8,
    FILE_OPTION_RANGE = 1 << 9,
    FILE_OPTION_QUALITY = 1 << 10,
    FILE_OPTION_MISSING = 1 << 11,
    FILE_OPTION_COMMENTS = 1 << 12,
    FILE_OPTION_GAPS = 1 << 13,
    FILE_OPTION_NAMES = 1 << 14,
    FILE_OPTION_COMPRESS = 1 << 15,
    FILE_OPTION_METADATA = 1 << 16,
    FILE_OPTION_FORMAT = 1 << 17, /* every format takes it, and none lists it */
};

typedef struct FileColumn {
    String name;    /* or NULL bytes */
    int64_t number; /* from 1 */
} FileColumn;

/* What stands for a missing value. */
typedef struct FileMarker {
    String text;   /* or NULL bytes */
    double number; /* finite */
} FileMarker;

/* Every cell is held against each. */
enum { FILE_MAX_MARKERS = 64 };

/* An item of an archive's metadata. */
typedef struct FileNote {
    String key, value;
} FileNote;

#define FILE_DELIMITERS ",;\t|: "

typedef struct FileOptions {
    unsigned given;
    DType dtype;         /* DTYPE_NONE unless given */
    DType default_dtype; /* for a file that has no dtype of its own */

    const FileColumn *columns; /* NULL unless given */
    int column_count;
    bool is_one_column;  /* it was given alone, not in a list, and makes a vector */
    int header_rows;     /* on loading */
    const String *names; /* the header on saving, or NULL; none holds a zero */
    int name_count;
    int64_t skip, rows;      /* lines to leave out, and the most rows to read */
    char delimiter, decimal; /* 0 unless given */
    const FileMarker *markers;
    int marker_count;
    bool has_comments, has_gaps; /* if they are given */

    const struct Colormap *colormap; /* NULL unless given */
    double range[2];                 /* finite, and not equal */
    int64_t range_origin;            /* from which both count, so that large integers keep their digits */
    int quality;                     /* from 1 to 100 */

    bool compresses;
    const FileNote *notes; /* NULL unless given; sorted by key */
    int note_count;
} FileOptions;

typedef struct FileLayout {
    DType dtype;
    int rank; /* at least 1 */
    int64_t shape[MAX_RANK];
} FileLayout;

typedef struct Format Format;

typedef struct Reader {
    const Format *format;
    const FileOptions *options;
    FILE *file; /* seekable */
    int64_t file_size;

    /* The format's `open` fills in the rest. */
    FileLayout layout;
    bool is_column_major; /* the elements come with the first index varying fastest */
    bool is_sparse;       /* `read_sparse` gives it, and its sizes are at most SPARSE_MAX_SIZE */
    const String *names;  /* of the columns, or of an archive's entries; or NULL */
    int name_count;
    const FileNote *notes; /* or NULL */
    int note_count;
    void *state; /* from malloc; reader_close frees it */
} Reader;

/* An array that is being saved. */
typedef struct FileSource {
    FileLayout layout;
    /* Elements count from 0, row by row. Each call waits for the device, so ask for many at a time. */
    bool (*read)(const struct FileSource *source, int64_t first, int64_t count, void *to, Error *error);
    const void *context;
    const Csr *sparse; /* in place of `read`, for a format with `read_sparse` */
} FileSource;

typedef struct FileEntry {
    String name;
    FileSource source;
} FileEntry;

struct Format {
    const char *extensions; /* in lower case, apart by spaces: ".jpg .jpeg" */
    unsigned load_options, save_options;
    int64_t max_elements; /* that a file may claim; at most FORMAT_MAX_ELEMENTS */
    bool reads_whole;     /* `read` is called once, for all elements */

    /* Learns the layout, and holds it against the file's size. It allocates nothing in proportion to a claim
     * before reader_check_layout has passed it. If the layout's dtype is not the one that the options ask
     * for, the caller converts it as `a:assign` does. */
    bool (*open)(Reader *reader, Error *error);
    /* Gives the next elements. `count` is above 0, and `to` is aligned for any dtype. */
    bool (*read)(Reader *reader, void *to, int64_t count, Error *error);
    /* This is NULL for a format without sparse matrices. The caller frees `matrix` either way. */
    bool (*read_sparse)(Reader *reader, Csr *matrix, Error *error);
    /* Frees what `state` owns, even after an `open` that failed. It may be NULL. */
    void (*close)(Reader *reader);
    /* The caller looks for write errors on `file` afterwards. A long loop may stop early with file_write. */
    bool (*write)(FILE *file, const FileSource *source, const FileOptions *options, Error *error);

    /* Only an archive has these two, and it has no `write`. The first does for the entry at a place in
     * `names` what `open` does for any other file. It may be called at any time, also for an entry again. */
    bool (*open_entry)(Reader *reader, int entry, Error *error);
    /* The names are sorted, and are UTF-8. It reads each source once, from its start to its end. */
    bool (*write_entries)(FILE *file, const FileEntry *entries, int count, const FileOptions *options,
                          Error *error);
};

#define FORMAT_MAX_ELEMENTS (INT64_C(1) << 40)

/* Finds a format by an extension, in either case and with or without the dot, or gives NULL. */
const Format *format_find(const char *name);

typedef struct FormatList {
    char text[128];
} FormatList;

/* Lists every extension, for messages. */
FormatList format_list(void);

/* `reader` is zeroed but for `format` and `options`. reader_close follows either, whatever they give. */
bool reader_open_path(Reader *reader, const char *path, Error *error);
/* Takes over a file that stands at its start. */
bool reader_open(Reader *reader, FILE *file, int64_t size, Error *error);
/* It may be called again. */
void reader_close(Reader *reader);

/* This goes through file_replace, so a failure leaves the old file whole. */
bool save_file(const char *path, const Format *format, const FileSource *source, const FileOptions *options,
               Error *error);
/* The same for an archive. It sorts the entries, whose names differ. */
bool save_archive(const char *path, const Format *format, FileEntry *entries, int count,
                  const FileOptions *options, Error *error);

/* Orders two structs that begin with a String by its bytes, for qsort. */
int file_compare_names(const void *a, const void *b);

/* The rest is for the formats themselves. */

/* The C library's tolower would follow the locale. */
static inline int ascii_lower(int letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Whether the layout is within the format's limit. After it, no product of the sizes overflows. */
bool reader_check_layout(const Reader *reader, Error *error);

/* Puts the entry's name in front of the error's message, and gives false. */
bool file_blame_entry(String name, Error *error);

/* How many bytes at the start of the text are valid UTF-8. */
size_t utf8_valid_bytes(String text);

static inline bool file_fail_for_memory(Error *error) {
    return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory");
}

#endif
