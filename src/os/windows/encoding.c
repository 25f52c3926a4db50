#include "os/system.h"

#ifdef _WIN32

#include "os/encoding.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* The system converts only from its own UTF-16, so each character is brought into that first. */
struct Recoder {
    char name[sizeof "UTF-16LE"];
    size_t unit_bytes;
    int is_big_endian;
};

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, FIRST_PAIRED = 0x10000, LAST_CHARACTER = 0x10FFFF };

Recoder *recoder_open(const char *encoding) {
    static Recoder known[] = {{"UTF-16LE", 2, 0}, {"UTF-16BE", 2, 1}, {"UTF-32LE", 4, 0}, {"UTF-32BE", 4, 1}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(encoding, known[i].name) == 0)
            return &known[i];
    }
    return NULL;
}

static uint32_t read_unit(const Recoder *recoder, const char *at) {
    uint32_t unit = 0;
    for (size_t i = 0; i < recoder->unit_bytes; i++)
        unit = unit << 8 | (unsigned char)at[recoder->is_big_endian ? i : recoder->unit_bytes - 1 - i];
    return unit;
}

void recoder_convert(Recoder *recoder, char **from, size_t *from_size, char **to, size_t *room) {
    while (*from_size >= recoder->unit_bytes && *room > 0) {
        const uint32_t unit = read_unit(recoder, *from);
        wchar_t wide[2] = {(wchar_t)unit};
        size_t taken = recoder->unit_bytes;
        if (unit >= FIRST_PAIRED && unit <= LAST_CHARACTER) {
            wide[0] = (wchar_t)(HIGH_SURROGATE + ((unit - FIRST_PAIRED) >> 10));
            wide[1] = (wchar_t)(LOW_SURROGATE + (unit & 0x3FF));
        } else if (taken == 2 && IS_HIGH_SURROGATE(unit) && *from_size >= 4) {
            wide[1] = (wchar_t)read_unit(recoder, *from + taken);
            taken = 4;
        }
        char bytes[4];
        const size_t size = (size_t)WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, wide[1] ? 2 : 1,
                                                        bytes, sizeof bytes, NULL, NULL);
        if (unit > LAST_CHARACTER || size == 0 || size > *room)
            return;
        memcpy(*to, bytes, size);
        *from += taken;
        *from_size -= taken;
        *to += size;
        *room -= size;
    }
}

void recoder_close(Recoder *recoder) {
    (void)recoder;
}

#endif
