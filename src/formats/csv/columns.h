/* The columns of a table that go into the array, and their names. */
#ifndef LUA_GPU_FORMATS_CSV_COLUMNS_H
#define LUA_GPU_FORMATS_CSV_COLUMNS_H

#include "formats/csv/scanner.h"

/* It starts zeroed. */
typedef struct CsvColumns {
    String *header; /* NULL without one; one block with the names' text */
    int header_count;
    int64_t header_line;

    int count;
    int *positions; /* in a row, from 0 */
    String *names;  /* NULL without a header */
} CsvColumns;

bool csv_columns_keep_header(CsvColumns *columns, const CsvRow *row, Error *error);
/* Picks those that the options name, or all. A header has at least `width` names. */
bool csv_columns_pick(CsvColumns *columns, const FileOptions *options, int width, Error *error);
void csv_columns_free(CsvColumns *columns);

#endif
