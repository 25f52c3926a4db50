/* Writes what a kernel's `print` recorded, as the host's own `print` would have. */
#include "bind/call/dispatch.h"

#include <stdio.h>
#include <string.h>

Array *prints_push_new(lua_State *L, State *state, Device *device) {
    return array_push_zeros(L, state, device, DTYPE_INT32, 1, &(int64_t){PRINT_WORDS});
}

static void push_converted(lua_State *L, const Kernel *kernel, uint32_t tag, ShownNumber number) {
    const uint32_t spelling = tag >> PRINT_CONVERSION_SHIFT;
    Conversion conversion;
    if (spelling >= (uint32_t)kernel->compiled.strings.count ||
        kernel->compiled.strings.items[spelling].size == 0 ||
        !conversion_parse(kernel->compiled.strings.items[spelling].bytes + 1, &conversion))
        conversion = PLAIN_CONVERSION;
    const Converted text = conversion_apply(conversion, number);
    lua_pushlstring(L, text.bytes, text.size);
}

static void push_printed(lua_State *L, const Kernel *kernel, const uint32_t *words) {
    const uint64_t bits = (uint64_t)words[2] << 32 | words[1];
    const uint32_t tag = words[0] % PRINT_CONTINUES;
    float narrow;
    double wide;
    memcpy(&narrow, &words[1], sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    const ShownNumber number = {
        .notation = (Notation)(words[0] % (1 << PRINT_CONVERSION_SHIFT) >> PRINT_NOTATION_SHIFT),
        .is_integer = tag == PRINT_INTEGER,
        .integer = (int64_t)bits,
        .number = tag == PRINT_FLOAT32 ? narrow : wide};
    if (number.notation != NOTATION_NONE) {
        push_converted(L, kernel, words[0], number);
    } else if (tag == PRINT_INTEGER) {
        compat_push_integer(L, number.integer);
    } else if (tag == PRINT_FLOAT32 || tag == PRINT_FLOAT64) {
        lua_pushnumber(L, number.number);
    } else if (tag == PRINT_STRING && bits < (uint64_t)kernel->compiled.strings.count) {
        lua_pushlstring(L, kernel->compiled.strings.items[bits].bytes,
                        kernel->compiled.strings.items[bits].size);
    } else {
        lua_pushstring(L, tag == PRINT_TRUE ? "true" : tag == PRINT_FALSE ? "false" : "nil");
    }
}

static void write_lines(lua_State *L, const Kernel *kernel, const uint32_t *words, size_t count) {
    const uint32_t *end = words + count;
    while (words != end && *words != 0 && 3 * (size_t)(*words - 1) < (size_t)(end - words)) {
        for (uint32_t left = *words++ - 1; left > 0; left--, words += 3) {
            size_t size;
            push_printed(L, kernel, words);
            const char *text = lua_tolstring(L, -1, &size);
            (void)fwrite(text, 1, size, stdout);
            (void)fputs(left > 1 && !(words[3] & PRINT_CONTINUES) ? "\t" : "", stdout);
            lua_pop(L, 1);
        }
        (void)fputc('\n', stdout);
    }
    (void)fflush(stdout);
}

void prints_show(lua_State *L, const Kernel *kernel, Array *prints) {
    Error failure;
    Error error;
    uint32_t asked = 0;
    const bool failed = !device_sync(kernel->placement.device, &failure);
    bool is_read = buffer_read(prints->buffer, 0, sizeof asked, &asked, &error);
    const size_t count = asked < PRINT_WORDS ? asked : PRINT_WORDS - 1;
    uint32_t *words = compat_new_userdata(L, count * sizeof *words);
    is_read = is_read && buffer_read(prints->buffer, sizeof asked, count * sizeof *words, words, &error);
    array_free(prints);
    if (is_read)
        write_lines(L, kernel, words, count);
    if (is_read && count < asked)
        (void)fputs("lua-gpu: the kernel printed too much for one launch, and some lines were dropped\n",
                    stderr);
    lua_pop(L, 1);
    if (failed || !is_read)
        state_raise(L, failed ? &failure : &error);
}
