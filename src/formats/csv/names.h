/* The names that the option `columns` asks for, each found in constant time. */
#ifndef LUA_GPU_FORMATS_CSV_NAMES_H
#define LUA_GPU_FORMATS_CSV_NAMES_H

#include "formats/csv/scanner.h"

typedef struct CsvName {
    String text;     /* NULL bytes in an unused slot */
    int64_t seen_in; /* the latest of `searches` that found it */
    int columns[2];  /* the first two of the header that have it, from 1; or 0 */
} CsvName;

/* It starts zeroed. */
typedef struct CsvNames {
    CsvName *slots;
    size_t capacity; /* a power of two, of which half at least is unused */
    int count;
    int64_t searches; /* by csv_names_are_in */
    bool ignores_case;
} CsvNames;

bool csv_names_create(CsvNames *names, const FileOptions *options, bool ignores_case, Error *error);
void csv_names_free(CsvNames *names);

/* Gives NULL if the cell holds none of them. */
CsvName *csv_names_find(const CsvNames *names, const CsvCell *cell);
/* Whether there are any, and the row has them all. */
bool csv_names_are_in(CsvNames *names, const CsvRow *row);

#endif
