/* Numbers as the host's `tostring` and `string.format` write them. The compiler folds constants with this,
 * and the runtime writes what a kernel has reported, so the two agree. */
#ifndef LUA_GPU_ABI_CONVERSION_H
#define LUA_GPU_ABI_CONVERSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One directive of string.format. It is only ever interpreted here, and never given to printf. */
typedef struct Conversion {
    char letter;
    char flags[6];
    uint8_t width, precision;
    bool has_precision;
} Conversion;

/* That of `tostring`. */
#define PLAIN_CONVERSION ((Conversion){.letter = 's'})

/* Reads what follows a percent sign, and gives where that ends. Gives NULL unless all hosts accept it. */
const char *conversion_parse(const char *text, Conversion *conversion);

static inline bool conversion_is_plain(Conversion conversion) {
    return conversion.letter == 's' && conversion.width == 0 && !conversion.has_precision;
}

/* The widest is "%.99f" of the greatest double. It may hold a zero, from "%c". */
typedef struct Converted {
    char bytes[416];
    size_t size;
} Converted;

/* As in "%5.2f". */
Converted conversion_spelling(Conversion conversion);

/* What Lua takes a number for, which the type that a device holds it in does not tell. */
typedef enum Notation {
    NOTATION_NONE,
    NOTATION_SHORTEST, /* not Lua's: for our own messages, with all the digits that it takes */
    NOTATION_INTEGER,  /* of Lua 5.4, unless it is a float that no integer equals */
    NOTATION_FLOAT,    /* of Lua 5.4 */
    NOTATION_LUAJIT,
    NOTATION_EXACT_INTEGER, /* of Lua 5.5, which writes a float so that it reads back the same */
    NOTATION_EXACT_FLOAT,
} Notation;

typedef struct ShownNumber {
    Notation notation;
    bool is_integer; /* `integer` holds it, and otherwise `number` */
    bool is_float32; /* `tostring` then leaves out the digits that only widening has added */
    int64_t integer;
    double number;
} ShownNumber;

Converted conversion_apply(Conversion conversion, ShownNumber number);

/* A built string is printed in pieces, whose PrintTags have more bits: one if no tab comes before the piece,
 * and for a number its Notation, and the index of its conversion's spelling among the kernel's strings. */
enum { PRINT_CONTINUES = 1 << 4, PRINT_NOTATION_SHIFT = 5, PRINT_CONVERSION_SHIFT = 8 };

#endif
