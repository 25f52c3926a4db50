#include "formats/csv/names.h"

#include "base/hash.h"
#include "formats/csv/value.h"

#include <stdlib.h>

/* The slot that has the cell's text, or else the one where it belongs. */
static CsvName *slot_for(const CsvNames *names, const CsvCell *cell) {
    uint64_t hash = 0;
    for (size_t at = 0; at < cell->size; at = csv_cell_step(cell, at)) {
        const unsigned char byte = (unsigned char)cell->text[at];
        hash = hash_mix(hash + (uint64_t)(names->ignores_case ? ascii_lower(byte) : byte));
    }
    for (;; hash++) {
        CsvName *slot = &names->slots[hash & (names->capacity - 1)];
        if (!slot->text.bytes || csv_cell_compare(cell, slot->text, names->ignores_case))
            return slot;
    }
}

bool csv_names_create(CsvNames *names, const FileOptions *options, bool ignores_case, Error *error) {
    *names = (CsvNames){.capacity = 1, .ignores_case = ignores_case};
    while (names->capacity < 2 * (size_t)options->column_count)
        names->capacity *= 2;
    names->slots = calloc(names->capacity, sizeof *names->slots);
    if (!names->slots)
        return file_fail_for_memory(error);
    for (int i = 0; i < options->column_count; i++) {
        const String name = options->columns[i].name;
        CsvName *slot =
            name.bytes ? slot_for(names, &(CsvCell){.text = name.bytes, .size = (uint32_t)name.size}) : NULL;
        if (slot && !slot->text.bytes) {
            slot->text = name;
            names->count++;
        }
    }
    return true;
}

void csv_names_free(CsvNames *names) {
    free(names->slots);
}

CsvName *csv_names_find(const CsvNames *names, const CsvCell *cell) {
    CsvName *slot = names->count > 0 ? slot_for(names, cell) : NULL;
    return slot && slot->text.bytes ? slot : NULL;
}

bool csv_names_are_in(CsvNames *names, const CsvRow *row) {
    int found = 0;
    names->searches++;
    /* It stops once too few cells are left, which in a row of data is soon. */
    for (int column = 0; column < row->count && found + row->count - column >= names->count; column++) {
        const CsvCell cell = csv_cell_as_name(row->cells[column]);
        CsvName *name = csv_names_find(names, &cell);
        if (name && name->seen_in != names->searches) {
            name->seen_in = names->searches;
            found++;
        }
    }
    return found > 0 && found == names->count;
}
