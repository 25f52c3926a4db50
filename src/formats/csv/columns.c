#include "formats/csv/columns.h"

#include "formats/csv/names.h"
#include "formats/csv/value.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NAMES_SHOWN = 20 };

bool csv_columns_keep_header(CsvColumns *columns, const CsvRow *row, Error *error) {
    size_t size = (size_t)row->count * sizeof(String);
    for (int i = 0; i < row->count; i++)
        size += row->cells[i].size + 1;
    columns->header = malloc(size + 1);
    if (!columns->header)
        return file_fail_for_memory(error);
    columns->header_count = row->count;
    columns->header_line = row->line;
    char *text = (char *)(columns->header + row->count);
    for (int i = 0; i < row->count; i++) {
        const CsvCell name = csv_cell_as_name(row->cells[i]);
        columns->header[i] = (String){text, csv_cell_copy(&name, text)};
        text += columns->header[i].size;
        *text++ = '\0';
    }
    return true;
}

static bool refuse_name(const CsvColumns *columns, const char *name, int width, Error *error) {
    char list[NAMES_SHOWN * (sizeof(CsvExcerpt) + 4)] = "";
    for (int i = 0; i < width && i < NAMES_SHOWN; i++) {
        string_append(list, sizeof list, "%s'%s'", i > 0 ? ", " : "",
                      csv_excerpt(columns->header[i].bytes, columns->header[i].size).text);
    }
    return error_set(error, "no column is named '%s': line %" PRId64 " has %s%s", name, columns->header_line,
                     list, width > NAMES_SHOWN ? ", ..." : "");
}

static CsvName *find_name(const CsvNames *names, String name) {
    return csv_names_find(names, &(CsvCell){.text = name.bytes, .size = (uint32_t)name.size});
}

static bool locate_names(const CsvColumns *columns, const FileOptions *options, int width, bool ignores_case,
                         CsvNames *names, Error *error) {
    if (!csv_names_create(names, options, ignores_case, error))
        return false;
    for (int i = 0; columns->header && i < width; i++) {
        CsvName *name = find_name(names, columns->header[i]);
        if (name && name->columns[1] == 0)
            name->columns[name->columns[0] != 0] = i + 1;
    }
    return true;
}

static bool find_column(const CsvColumns *columns, const CsvNames *exact, const CsvNames *loose,
                        const FileColumn *wanted, int width, int *position, Error *error) {
    if (!wanted->name.bytes) {
        *position = (int)(wanted->number - 1);
        return wanted->number <= width ||
               error_set(error, "there is no column %" PRId64 ": the table has %d", wanted->number, width);
    }
    CsvExcerpt name = csv_excerpt(wanted->name.bytes, wanted->name.size);
    if (!columns->header)
        return error_set(error, "no column is named '%s': the table has no header", name.text);
    /* The letters' case counts only where it has to. */
    const CsvName *found = find_name(exact, wanted->name);
    if (found && found->columns[0] == 0)
        found = find_name(loose, wanted->name);
    if (!found || found->columns[0] == 0)
        return refuse_name(columns, name.text, width, error);
    *position = found->columns[0] - 1;
    return found->columns[1] == 0 ||
           error_set(error, "line %" PRId64 ": columns %d and %d are both named '%s'; pick one by its number",
                     columns->header_line, found->columns[0], found->columns[1], name.text);
}

static bool find_columns(const CsvColumns *columns, const FileOptions *options, int width, Error *error) {
    CsvNames exact = {0}, loose = {0};
    bool ok = locate_names(columns, options, width, false, &exact, error) &&
              locate_names(columns, options, width, true, &loose, error);
    for (int i = 0; ok && i < columns->count; i++)
        ok = find_column(columns, &exact, &loose, &options->columns[i], width, &columns->positions[i], error);
    csv_names_free(&exact);
    csv_names_free(&loose);
    return ok;
}

bool csv_columns_pick(CsvColumns *columns, const FileOptions *options, int width, Error *error) {
    columns->count = options->columns ? options->column_count : width;
    columns->positions = calloc((size_t)columns->count + 1, sizeof *columns->positions);
    if (columns->header)
        columns->names = calloc((size_t)columns->count + 1, sizeof *columns->names);
    if (!columns->positions || (columns->header && !columns->names))
        return file_fail_for_memory(error);
    for (int i = 0; i < columns->count; i++)
        columns->positions[i] = i;
    if (options->columns && !find_columns(columns, options, width, error))
        return false;
    for (int i = 0; columns->header && i < columns->count; i++)
        columns->names[i] = columns->header[columns->positions[i]];
    return true;
}

void csv_columns_free(CsvColumns *columns) {
    free(columns->header);
    free(columns->positions);
    free(columns->names);
}
