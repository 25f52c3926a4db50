#include "formats/csv/missing.h"

#include <math.h>

static CsvMarker marker_of(String text, const CsvValue *value) {
    CsvMarker marker = {.text = text, .number = NAN};
    if (value->kind == CSV_NUMBER) {
        marker.number = decimal_to_float(&value->number, false);
        marker.is_whole = decimal_to_integer(&value->number, &marker.whole);
    }
    return marker;
}

void csv_missing_prepare(CsvMissing *missing, const FileOptions *options) {
    missing->count = options->marker_count;
    for (int i = 0; i < missing->count; i++) {
        const FileMarker *given = &options->markers[i];
        missing->markers[i] = (CsvMarker){.number = given->number};
        if (!given->text.bytes)
            continue;
        const CsvCell cell =
            csv_cell_trim((CsvCell){.text = given->text.bytes, .size = (uint32_t)given->text.size});
        CsvValue value;
        csv_value_read(&cell, options->decimal, &value);
        missing->markers[i] = marker_of((String){cell.text, cell.size}, &value);
    }
}

bool csv_is_missing(const CsvMissing *missing, const CsvCell *cell, const CsvValue *value) {
    const CsvCell trimmed = csv_cell_trim(*cell);
    const CsvMarker own = marker_of((String){NULL}, value);
    for (int i = 0; i < missing->count; i++) {
        const CsvMarker *marker = &missing->markers[i];
        if (own.is_whole && marker->is_whole ? own.whole == marker->whole : own.number == marker->number)
            return true;
        if (marker->text.bytes && csv_cell_matches(&trimmed, marker->text))
            return true;
    }
    return false;
}
