/* Cuts a text file into rows of cells, holding only a piece of it at a time. */
#ifndef LUA_GPU_FORMATS_CSV_SCANNER_H
#define LUA_GPU_FORMATS_CSV_SCANNER_H

#include "formats/format.h"
#include "os/encoding.h"

enum { CSV_MAX_COLUMNS = 1 << 24, CSV_MAX_ROW_BYTES = 1 << 29 };

/* The text lacks its quotes and the blanks around them. A doubled quote inside is still doubled. */
typedef struct CsvCell {
    const char *text;
    uint32_t size;
    bool is_quoted;
} CsvCell;

/* Whether a line begins with #. */
typedef enum CsvHash {
    CSV_HASH_NONE,
    CSV_HASH_APART,  /* a space follows, and the first cell lacks both */
    CSV_HASH_JOINED, /* it is part of the first cell */
} CsvHash;

/* A row lasts until the next is scanned. */
typedef struct CsvRow {
    CsvCell *cells;
    int count;            /* 0 at the end of the file */
    int used;             /* up to the last cell that is not empty */
    int64_t line;         /* on which it begins, from 1 */
    int64_t blanks_above; /* lines since the row before */
    CsvHash hash;
} CsvRow;

typedef struct CsvScanner {
    CsvRow row;
    size_t cell_capacity;
    char delimiter; /* a space stands for any number of them */
    bool ends_cell[256];
    bool has_comments;                /* without them, # is a character like any other */
    const struct CsvMissing *missing; /* the # of such a value stays in its cell */
    bool is_after_cr;                 /* the line before ended with CR alone */
    int64_t line;                     /* of `at` */

    char *text; /* UTF-8, or whatever 8-bit code the file has; a zero follows `end` */
    size_t at, end, capacity;
    bool has_all;

    FILE *file;
    int mark_size; /* of the byte order mark */
    Recoder *decoder;
    char *raw; /* NULL unless the file needs the decoder */
    size_t raw_size;
} CsvScanner;

/* The scanner is zeroed, and csv_scanner_close follows whatever this gives. */
bool csv_scanner_open(CsvScanner *scanner, FILE *file, Error *error);
void csv_scanner_close(CsvScanner *scanner);

/* Goes to the start of a line, or to the end if there is none such. Quotes above it count for nothing. */
bool csv_scanner_seek(CsvScanner *scanner, int64_t line, char delimiter, Error *error);
/* Sets `row` to the next that is not a blank line. */
bool csv_scanner_next(CsvScanner *scanner, Error *error);

#endif
