/* Writing a matrix, or a vector as one column, as CSV or TSV. */
#ifndef LUA_GPU_FORMATS_CSV_WRITE_H
#define LUA_GPU_FORMATS_CSV_WRITE_H

#include "formats/format.h"

/* The delimiter is the one to use unless the options have another; 0 for one that suits the decimal mark. */
bool csv_write(FILE *file, const FileSource *source, const FileOptions *options, char delimiter,
               Error *error);

/* Prints element `at` as decimal_print_float does. */
size_t csv_print_element(char *text, DType dtype, const void *elements, int64_t at, char mark);

#endif
