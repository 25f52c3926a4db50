/* What the first rows of a file look like under one delimiter, and so which delimiter it has. */
#ifndef LUA_GPU_FORMATS_CSV_SAMPLE_H
#define LUA_GPU_FORMATS_CSV_SAMPLE_H

#include "formats/csv/names.h"
#include "formats/csv/sketch.h"

enum { CSV_SAMPLE_ROWS = 256 };

/* It starts zeroed. */
typedef struct CsvSample {
    const FileOptions *options;
    CsvMissing missing;
    CsvNames names; /* in either case */

    char delimiter;
    CsvSketch rows[CSV_SAMPLE_ROWS]; /* of several comments together, only the last */
    int row_count;
    int64_t end_line; /* the first that was not sampled */
    int columns; /* the commonest count of cells, among those that rows with numbers have if there are any */
    int first;   /* the first row with numbers and that count; `row_count` if there is none */
    CsvColumnSet numbers;            /* the columns that have any from there on; all, if none has */
    bool has_labels;                 /* the first column holds text */
    bool proves_point, proves_comma; /* in any row from `first` on */
    bool may_be_one_column;          /* the delimiter was guessed, and could also be part of each number */
} CsvSample;

/* `usual` is the delimiter that the file's extension suggests, or 0. csv_sample_free follows either way. */
bool csv_sample_take(CsvScanner *scanner, const FileOptions *options, char usual, CsvSample *sample,
                     Error *error);
void csv_sample_free(CsvSample *sample);

typedef enum CsvRole { CSV_ROW, CSV_COMMENT, CSV_ROW_OR_COMMENT } CsvRole;

/* A line that begins with # is a comment, unless it could be a row of this table. It is surely one only if
 * its first cell stands for a value. */
CsvRole csv_sample_role(const CsvSample *sample, const CsvSketch *row);

#endif
