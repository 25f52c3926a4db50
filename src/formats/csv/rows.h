/* Goes through a table's rows of data, past its header, comments and blank lines. A file does not say how it
 * is laid out, so that is worked out in steps. scanner.c cuts text into cells, and value.c reads one.
 * sketch.c sums up a row, sample.c chooses the delimiter from the first rows, and outline.c finds where the
 * table begins. */
#ifndef LUA_GPU_FORMATS_CSV_ROWS_H
#define LUA_GPU_FORMATS_CSV_ROWS_H

#include "formats/csv/columns.h"
#include "formats/csv/outline.h"

/* It starts zeroed. */
typedef struct CsvRows {
    CsvScanner scanner;
    CsvSample sample;
    CsvOutline outline;

    const CsvRow *row;  /* has no cells at the end of the file */
    int cells;          /* in each row */
    int64_t first_line; /* of the data */
    bool is_inside;     /* a header or a row stands above, so a blank line may be a missing value */
    int64_t rows_due;   /* before the scanner goes on: those for blank lines, and then its own */
    CsvRow blank;
    CsvCell gap; /* the empty cell of a blank line */
} CsvRows;

/* Finds the table, keeps its header in `columns`, and measures it. `usual` is as for csv_sample_take.
 * csv_rows_close follows either way. */
bool csv_rows_open(CsvRows *rows, FILE *file, const FileOptions *options, char usual, CsvColumns *columns,
                   int64_t *height, int *width, Error *error);
bool csv_rows_next(CsvRows *rows, Error *error);
void csv_rows_close(CsvRows *rows);

#endif
