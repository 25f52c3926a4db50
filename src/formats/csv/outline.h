/* Where a file's table begins: below a title, and with or without a header. */
#ifndef LUA_GPU_FORMATS_CSV_OUTLINE_H
#define LUA_GPU_FORMATS_CSV_OUTLINE_H

#include "formats/csv/sample.h"

typedef struct CsvOutline {
    int64_t line;    /* of the header, or else of the first row */
    int header_rows; /* the first has the names */
    bool is_in_comment;
} CsvOutline;

/* Fails where a guess could drop a row of data, or take a header for one. */
bool csv_outline_find(const CsvSample *sample, CsvOutline *outline, Error *error);

#endif
