/* The Luas whose bytecode can be read. */
#include "compiler/bytecode/decoder.h"

#include <string.h>

/* The first row whose signature starts the dump reads it, and refuses by name a version that it does not
 * know. */
static const struct {
    const char *signature;
    Prototype *(*decode)(Decoder *reader);
} versions[] = {
    {"\033Lua", decode_lua5},
    {"\033LJ", decode_luajit},
};

Prototype *bytecode_decode(Arena *arena, String dump) {
    const unsigned char *bytes = (const unsigned char *)dump.bytes;
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
        const size_t size = strlen(versions[i].signature);
        if (dump.size >= size && memcmp(bytes, versions[i].signature, size) == 0)
            return versions[i].decode(&(Decoder){.arena = arena, .at = bytes, .end = bytes + dump.size});
    }
    arena_fail(arena, "cannot read the function's bytecode: it is neither Lua's nor LuaJIT's");
}
