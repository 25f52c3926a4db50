/* The lines and words of a Matrix Market file. */
#ifndef LUA_GPU_FORMATS_MTX_SCANNER_H
#define LUA_GPU_FORMATS_MTX_SCANNER_H

#include "formats/csv/value.h"
#include "formats/format.h"

/* The format's own limit on a line, from which we exempt comments. */
enum { MTX_LINE_BYTES = 1024, MTX_MOST_WORDS = 6, MTX_PIECE_BYTES = 4096 };

typedef struct MtxScanner {
    FILE *file;
    int64_t line;   /* the number of the one in `text` */
    int word_count; /* 0 at the end of the file; those beyond MTX_MOST_WORDS are left out */
    CsvCell words[MTX_MOST_WORDS];
    char text[MTX_LINE_BYTES];
    unsigned char piece[MTX_PIECE_BYTES]; /* read ahead, since getc takes a lock for each byte */
    size_t at, end;
} MtxScanner;

/* Moves to the next line with words. Comments count as blank, but for the file's first words. */
bool mtx_next_line(MtxScanner *scanner, bool is_first, Error *error);
bool mtx_word_is(const MtxScanner *scanner, int word, const char *text);

/* Fails with the line, the column and the word, and then `problem`. */
void mtx_blame_word(const MtxScanner *scanner, int word, Error *error, const char *problem, ...)
    PRINTF_LIKE(4, 5);
#define mtx_fail(...) (mtx_blame_word(__VA_ARGS__), false)

/* `what` is for the message: "a row". */
bool mtx_read_integer(const MtxScanner *scanner, int word, const char *what, int64_t least, int64_t most,
                      int64_t *value, Error *error);
/* The value is rounded once, to that precision. An integer that this changes is a failure, unless
 * `may_round`. */
bool mtx_read_float(const MtxScanner *scanner, int word, bool is_float32, bool may_round, double *value,
                    Error *error);

#endif
