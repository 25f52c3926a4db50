#include "formats/csv/scanner.h"

#include "formats/csv/missing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The fuzzer builds with a tiny one, so that small files cross many ends of pieces. */
#ifndef CSV_PIECE_BYTES
#define CSV_PIECE_BYTES (64 * 1024)
#endif

enum { LONGEST_CHARACTER = 4 };

/* Gives NULL for 8-bit text. */
static const char *find_encoding(const unsigned char start[4], size_t size, int *mark_size) {
    static const struct {
        const char *mark, *encoding;
        size_t size;
    } marks[] = {
        {"\xEF\xBB\xBF", NULL, 3},   {"\xFF\xFE\0\0", "UTF-32LE", 4}, {"\0\0\xFE\xFF", "UTF-32BE", 4},
        {"\xFF\xFE", "UTF-16LE", 2}, {"\xFE\xFF", "UTF-16BE", 2},
    };
    for (size_t i = 0; i < sizeof marks / sizeof marks[0]; i++) {
        if (size >= marks[i].size && memcmp(start, marks[i].mark, marks[i].size) == 0) {
            *mark_size = (int)marks[i].size;
            return marks[i].encoding;
        }
    }
    /* Without a mark, UTF-16 shows by the zero byte of a first character that is ASCII. */
    if (size < 2 || !start[0] == !start[1])
        return NULL;
    return start[0] ? "UTF-16LE" : "UTF-16BE";
}

bool csv_scanner_open(CsvScanner *scanner, FILE *file, Error *error) {
    unsigned char start[4] = {0};
    size_t size = fread(start, 1, sizeof start, file);
    if (memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "\xD0\xCF\x11\xE0", 4) == 0)
        return error_set(error, "it is a workbook or a zip archive, not text; save the sheet as CSV");
    if (memcmp(start, "\x1F\x8B", 2) == 0)
        return error_set(error, "it is compressed with gzip; unpack it first");
    scanner->file = file;
    scanner->capacity = CSV_PIECE_BYTES;
    scanner->text = malloc(scanner->capacity + 1);
    if (!scanner->text)
        return file_fail_for_memory(error);
    const char *encoding = find_encoding(start, size, &scanner->mark_size);
    if (!encoding)
        return true;
    scanner->decoder = recoder_open(encoding);
    if (!scanner->decoder)
        return error_set(error, "it is in %s, which this system's iconv lacks; save it as UTF-8", encoding);
    scanner->raw = malloc(CSV_PIECE_BYTES);
    return scanner->raw || file_fail_for_memory(error);
}

void csv_scanner_close(CsvScanner *scanner) {
    recoder_close(scanner->decoder);
    free(scanner->raw);
    free(scanner->text);
    free(scanner->row.cells);
}

/* Fills the room, but stops before a bad character, which so fails only once its own row is scanned. */
static bool decode(CsvScanner *scanner, Error *error) {
    char *to = scanner->text + scanner->end;
    size_t room = scanner->capacity - scanner->end, left = 0, before = scanner->end;
    do {
        left = scanner->raw_size +=
            fread(scanner->raw + scanner->raw_size, 1, CSV_PIECE_BYTES - scanner->raw_size, scanner->file);
        char *from = scanner->raw;
        recoder_convert(scanner->decoder, &from, &scanner->raw_size, &to, &room);
        memmove(scanner->raw, from, scanner->raw_size);
    } while (scanner->raw_size < left);
    scanner->end = (size_t)(to - scanner->text);
    scanner->has_all = left == 0;
    return scanner->has_all || scanner->end > before ||
           error_set(error, "line %" PRId64 ": a character is damaged or cut short", scanner->line);
}

/* Keeps the text from `at` on. The room doubles as a row outgrows it, so scanning it anew costs little. */
static bool read_more(CsvScanner *scanner, Error *error) {
    scanner->end -= scanner->at;
    memmove(scanner->text, scanner->text + scanner->at, scanner->end);
    scanner->at = 0;
    if (scanner->end + LONGEST_CHARACTER > scanner->capacity) {
        if (scanner->capacity >= CSV_MAX_ROW_BYTES)
            return error_set(
                error, "line %" PRId64 ": the row is longer than the limit of %d MiB, or leaves a quote open",
                scanner->line, CSV_MAX_ROW_BYTES >> 20);
        char *text = realloc(scanner->text, 2 * scanner->capacity + 1);
        if (!text)
            return file_fail_for_memory(error);
        scanner->text = text;
        scanner->capacity *= 2;
    }
    bool ok = true;
    if (scanner->raw) {
        ok = decode(scanner, error);
    } else {
        scanner->end +=
            fread(scanner->text + scanner->end, 1, scanner->capacity - scanner->end, scanner->file);
        scanner->has_all = scanner->end < scanner->capacity;
    }
    scanner->text[scanner->end] = '\0';
    return ferror(scanner->file) ? file_fail(error) : ok;
}

/* Whether the text so far ends too soon to tell what stands at `at`: a CR may be half of a line's end. */
static bool needs_more(const CsvScanner *scanner, const char *at) {
    return !scanner->has_all && at + (*at == '\r') >= scanner->text + scanner->end;
}

static void pass_line_end(CsvScanner *scanner, const char *at) {
    scanner->at = (size_t)(at - scanner->text);
    scanner->is_after_cr = at[0] == '\r' && at[1] != '\n';
    if (scanner->at < scanner->end)
        scanner->at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    scanner->line++;
}

static bool is_at_end(const CsvScanner *scanner) {
    return scanner->has_all && scanner->at == scanner->end;
}

bool csv_scanner_seek(CsvScanner *scanner, int64_t line, char delimiter, Error *error) {
    if (fseek(scanner->file, scanner->mark_size, SEEK_SET) != 0)
        return file_fail(error);
    scanner->at = scanner->end = scanner->raw_size = 0;
    scanner->has_all = scanner->is_after_cr = false;
    scanner->line = 1;
    scanner->delimiter = delimiter;
    memset(scanner->ends_cell, 0, sizeof scanner->ends_cell);
    scanner->ends_cell[0] = scanner->ends_cell['\r'] = scanner->ends_cell['\n'] = true;
    scanner->ends_cell[(unsigned char)delimiter] = true;
    if (!read_more(scanner, error))
        return false;
    while (scanner->line < line && !is_at_end(scanner)) {
        const char *at = scanner->text + scanner->at;
        while (at < scanner->text + scanner->end && *at != '\r' && *at != '\n')
            at++;
        if (!needs_more(scanner, at))
            pass_line_end(scanner, at);
        else if (!read_more(scanner, error))
            return false;
    }
    return true;
}

typedef enum ScanOutcome { SCANNED, NEEDS_MORE, FAILED } ScanOutcome;

static ScanOutcome fail_at_cell(const CsvScanner *scanner, const char *cause, Error *error) {
    error_format(error, ERROR_GENERAL, "line %" PRId64 ", column %d: %s", scanner->line,
                 scanner->row.count + 1, cause);
    return FAILED;
}

static bool is_blank(const CsvScanner *scanner, char character) {
    return character == ' ' || (character == '\t' && scanner->delimiter != '\t');
}

static const char *skip_blanks(const CsvScanner *scanner, const char *at) {
    while (is_blank(scanner, *at))
        at++;
    return at;
}

/* The closing quote, or the zero before which there is none. */
static const char *find_closing_quote(const char *at, int64_t *line_ends) {
    for (; *at && !(at[0] == '"' && at[1] != '"'); at += *at == '"' ? 2 : 1)
        *line_ends += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
    return at;
}

/* A comment ends with its line, so a quote counts there only if it is closed on that line. */
static bool opens_quote(const CsvScanner *scanner, const char *at) {
    if (*at != '"' || scanner->row.hash != CSV_HASH_APART)
        return *at == '"';
    do
        at += 1 + strcspn(at + 1, "\"\r\n");
    while (at[0] == '"' && at[1] == '"' && *++at);
    return *at == '"';
}

/* Leaves `*position` at the delimiter or line end after the cell. */
static ScanOutcome scan_cell(const CsvScanner *scanner, const char **position, int64_t *line_ends,
                             CsvCell *cell, Error *error) {
    const char *first = skip_blanks(scanner, *position), *at = first, *closing = NULL;
    int64_t inner_ends = 0;
    if (opens_quote(scanner, at)) {
        closing = find_closing_quote(at + 1, &inner_ends);
        if (closing == scanner->text + scanner->end && scanner->has_all)
            return fail_at_cell(scanner, "a quote is never closed", error);
        at = closing + (*closing == '"');
    }
    while (!scanner->ends_cell[(unsigned char)*at])
        at++;
    if (*at <= '\r' && needs_more(scanner, at))
        return NEEDS_MORE;
    if (*at == '\0' && at < scanner->text + scanner->end)
        return fail_at_cell(scanner, "there is a zero byte, so this is not text", error);
    *position = at;
    while (at > first && is_blank(scanner, at[-1]))
        at--;
    bool is_quoted = closing && closing + 1 == at;
    /* Two stray quotes would otherwise swallow the rows between them. */
    if (inner_ends > 0 && !is_quoted)
        return fail_at_cell(scanner, "a quote is not closed on its line, nor at the end of a later cell",
                            error);
    *line_ends += inner_ends;
    *cell = (CsvCell){
        .text = first + is_quoted, .size = (uint32_t)(at - first - 2 * is_quoted), .is_quoted = is_quoted};
    return SCANNED;
}

static ScanOutcome add_room_for_cells(CsvScanner *scanner, Error *error) {
    if (scanner->cell_capacity == CSV_MAX_COLUMNS)
        return fail_at_cell(scanner, "the row has more cells than the limit of 2^24", error);
    size_t capacity = scanner->cell_capacity ? 2 * scanner->cell_capacity : 16;
    CsvCell *cells = realloc(scanner->row.cells, capacity * sizeof *cells);
    if (!cells) {
        (void)file_fail_for_memory(error);
        return FAILED;
    }
    scanner->row.cells = cells;
    scanner->cell_capacity = capacity;
    return SCANNED;
}

static CsvHash find_hash(const CsvScanner *scanner, const char *at) {
    if (at[1] != ' ' && at[1] != '\r' && at[1] != '\n')
        return CSV_HASH_JOINED;
    const CsvCell first = {.text = at,
                           .size = (uint32_t)strcspn(at, (char[]){'\r', '\n', scanner->delimiter, '\0'})};
    return csv_is_missing(scanner->missing, &first, &(CsvValue){CSV_TEXT}) ? CSV_HASH_JOINED : CSV_HASH_APART;
}

static ScanOutcome scan_row(CsvScanner *scanner, Error *error) {
    CsvRow *row = &scanner->row;
    const char *at = scanner->text + scanner->at;
    int64_t line_ends = 0;
    *row = (CsvRow){.cells = row->cells, .line = scanner->line};
    if (at[0] == '#' && scanner->has_comments)
        row->hash = find_hash(scanner, at);
    for (at += row->hash == CSV_HASH_APART;; at++) {
        ScanOutcome outcome =
            (size_t)row->count < scanner->cell_capacity ? SCANNED : add_room_for_cells(scanner, error);
        if (outcome == SCANNED)
            outcome = scan_cell(scanner, &at, &line_ends, &row->cells[row->count], error);
        if (outcome != SCANNED)
            return outcome;
        const CsvCell *cell = &row->cells[row->count++];
        if (cell->size > 0)
            row->used = row->count;
        if (*at == scanner->delimiter)
            continue;
        /* The end of a line adds no cell after spaces, and a blank line has none. */
        if (cell->size == 0 && !cell->is_quoted && (row->count == 1 || scanner->delimiter == ' '))
            row->count--;
        scanner->line += line_ends;
        pass_line_end(scanner, at);
        return SCANNED;
    }
}

bool csv_scanner_next(CsvScanner *scanner, Error *error) {
    int64_t blanks = 0;
    while (!is_at_end(scanner)) {
        /* Text that has twice been converted for Windows ends each line with CR CR LF. */
        const bool was_after_cr = scanner->is_after_cr;
        ScanOutcome outcome = scan_row(scanner, error);
        if (outcome == FAILED || (outcome == NEEDS_MORE && !read_more(scanner, error)))
            return false;
        if (outcome != SCANNED)
            continue;
        scanner->row.blanks_above = blanks;
        if (scanner->row.count > 0)
            return true;
        blanks += !scanner->row.hash && (!was_after_cr || scanner->is_after_cr);
    }
    scanner->row.count = scanner->row.used = 0;
    return true;
}
