/* The list of formats. It stands above them, and format.c below. */
#include "formats/format.h"
#include "formats/npy/npy.h"

#include <string.h>

extern const Format format_csv, format_tsv, format_text, format_png, format_jpeg, format_pgm, format_ppm,
    format_pnm, format_mtx, format_npz, format_safetensors;

static const Format *const formats[] = {
    &format_npy, &format_csv, &format_tsv, &format_text, &format_png, &format_jpeg,
    &format_pgm, &format_ppm, &format_pnm, &format_mtx,  &format_npz, &format_safetensors,
};

enum { FORMAT_COUNT = sizeof formats / sizeof formats[0] }; // NOLINT(bugprone-sizeof-expression)

static bool has_name(const Format *format, const char *name) {
    for (const char *dot = format->extensions; dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, " "), same = 0;
        while (same < length && ascii_lower(name[same]) == dot[1 + same])
            same++;
        if (same == length && name[same] == '\0')
            return true;
    }
    return false;
}

const Format *format_find(const char *name) {
    for (int i = 0; i < FORMAT_COUNT; i++) {
        if (has_name(formats[i], name + (name[0] == '.')))
            return formats[i];
    }
    return NULL;
}

FormatList format_list(void) {
    FormatList list = {""};
    for (int i = 0; i < FORMAT_COUNT; i++) {
        string_append(list.text, sizeof list.text, "%s%s", i > 0 ? " " : "", formats[i]->extensions);
    }
    return list;
}
