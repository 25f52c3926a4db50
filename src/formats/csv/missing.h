/* The cells that the option `missing` declares to be missing values. */
#ifndef LUA_GPU_FORMATS_CSV_MISSING_H
#define LUA_GPU_FORMATS_CSV_MISSING_H

#include "formats/csv/value.h"

typedef struct CsvMarker {
    String text;   /* or NULL bytes */
    double number; /* NaN if it is none */
    int64_t whole;
    bool is_whole; /* large integers differ where their doubles do not */
} CsvMarker;

typedef struct CsvMissing {
    CsvMarker markers[FILE_MAX_MARKERS];
    int count;
} CsvMissing;

void csv_missing_prepare(CsvMissing *missing, const FileOptions *options);
/* `value` is what the cell reads as. A marker that is a number matches it however it is written. */
bool csv_is_missing(const CsvMissing *missing, const CsvCell *cell, const CsvValue *value);

#endif
