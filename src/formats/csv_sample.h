/* What the first rows of a file look like under one delimiter, and so which delimiter it has. */
#ifndef LUA_GPU_FORMATS_CSV_SAMPLE_H
#define LUA_GPU_FORMATS_CSV_SAMPLE_H

#include "formats/csv_scanner.h"

enum { CSV_SAMPLE_ROWS = 256 };

typedef struct CsvSketch {
    int64_t line;
    int count, used;
    uint64_t numbers, texts; /* the columns that hold such, as bits; the last stands for all further ones */
    uint64_t words;          /* those of the texts that do not begin as a number does */
    bool is_comment;         /* its numbers are left out */
    bool is_all_numbers, has_quotes;
    bool is_all_quoted; /* and not for the sake of commas in numbers */
    bool has_fraction;
    bool proves_point, proves_comma; /* as the decimal mark */
    bool has_other_delimiter;        /* in text outside quotes */
    bool is_like_labels;             /* its numbers are 0, 1, 2... or years in a row */
    bool has_every_name;             /* that the option `columns` has, and it has some */
} CsvSketch;

typedef struct CsvSample {
    char delimiter;
    CsvSketch rows[CSV_SAMPLE_ROWS]; /* of several comments together, only the last */
    int row_count;
    int64_t end_line; /* the first that was not sampled */
    int columns; /* the commonest count of cells, among those that rows with numbers have if there are any */
    int first;   /* the first row with numbers and that count; `row_count` if there is none */
    bool proves_point, proves_comma; /* in any row from `first` on */
    bool may_be_one_column;          /* the delimiter was guessed, and could also be part of each number */
} CsvSample;

/* `usual` is the delimiter that the file's extension promises, or 0. */
bool csv_sample_take(CsvScanner *scanner, const FileOptions *options, char usual, CsvSample *sample,
                     Error *error);

#endif
