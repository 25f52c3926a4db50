/* What kinds of cell one row of a table holds. */
#ifndef LUA_GPU_FORMATS_CSV_SKETCH_H
#define LUA_GPU_FORMATS_CSV_SKETCH_H

#include "formats/csv/missing.h"

/* Columns as bits. The last stands for all further ones. */
typedef uint64_t CsvColumnSet;

typedef struct CsvSketch {
    int64_t line;
    int64_t top_line; /* of the comments just above, if this one stands for them too; else `line` */
    int count, used;
    CsvHash hash;
    bool is_comment;
    bool has_sheet_error; /* its first cell is like #N/A or #DIV/0! */

    CsvColumnSet numbers, texts;
    CsvColumnSet gaps;         /* hold a word for a missing value */
    CsvColumnSet like_numbers; /* texts that begin as a number does */
    CsvColumnSet digits;       /* those that begin with a digit, such as dates */
    CsvColumnSet names;        /* texts that are not like numbers, a dash or a sheet's error */
    CsvColumnSet unknowns;     /* texts that people type for a value they lack */

    bool is_all_numbers, is_all_quoted, has_quotes;
    bool has_fraction, is_all_fractions; /* among its numbers */
    bool has_comma;                      /* in a number */
    bool proves_point, proves_comma;     /* as the decimal mark */
    bool has_other_delimiter;            /* in text outside quotes */
    int rising;          /* the count of its numbers, if they are integers that rise; else 0 */
    bool is_like_labels; /* they are 0, 1, 2... or years */
    bool has_every_name; /* that the option `columns` has, and it has some */
} CsvSketch;

/* Leaves `is_comment` and `has_every_name` false. */
CsvSketch csv_sketch_row(const CsvRow *row, char mark, const CsvMissing *missing);

#endif
