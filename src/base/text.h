/* Strings with a length, and text that grows in an arena. */
#ifndef LUA_GPU_BASE_TEXT_H
#define LUA_GPU_BASE_TEXT_H

#include "base/arena.h"

#include <stdarg.h>

/* The bytes may hold zeros, and are followed by one. */
typedef struct String {
    const char *bytes;
    size_t size;
} String;

bool string_equal(String a, String b);
/* Adds to the string in a buffer of `size` bytes, and cuts what does not fit. */
void string_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

typedef struct Text {
    Arena *arena;
    char *bytes;
    size_t size, capacity;
} Text;

void text_add_bytes(Text *text, const char *bytes, size_t size);
void text_add(Text *text, const char *string);
/* These are not for floats, whose form depends on the locale. */
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_format_list(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *text_string(const Text *text);

const char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
