#include "base/text.h"

#include <stdio.h>
#include <string.h>

bool string_equal(String a, String b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

void string_append(char *buffer, size_t size, const char *format, ...) {
    const size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

void text_add_bytes(Text *text, const char *bytes, size_t size) {
    if (text->size + size >= text->capacity) {
        text->capacity = 2 * text->size + size + 16;
        char *larger = arena_allocate(text->arena, text->capacity, 1);
        if (text->size > 0)
            memcpy(larger, text->bytes, text->size);
        text->bytes = larger;
    }
    if (size > 0)
        memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
    text->bytes[text->size] = '\0';
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_format_list(Text *text, const char *format, va_list arguments) {
    char small[256];
    char *bytes = small;
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size >= (int)sizeof small) {
        bytes = arena_allocate(text->arena, (size_t)size + 1, 1);
        size = vsnprintf(bytes, (size_t)size + 1, format, again);
    }
    va_end(again);
    text_add_bytes(text, bytes, size > 0 ? (size_t)size : 0);
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}

const char *arena_format(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    return text_string(&text);
}
