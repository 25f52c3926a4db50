/* The dumps of Lua 5.4 and 5.5, read as far as their instructions. lua5.c decodes those. */
#ifndef LUA_GPU_COMPILER_BYTECODE_LUA5_DUMP_H
#define LUA_GPU_COMPILER_BYTECODE_LUA5_DUMP_H

#include "compiler/bytecode/decoder.h"

/* As a dump's header has it. */
typedef enum LuaVersion { LUA_5_4 = 0x54, LUA_5_5 = 0x55 } LuaVersion;

typedef struct DumpedFunction {
    LuaVersion version;
    const String *source; /* NULL if it is stripped, or is that of the enclosing function */
    Prototype header;     /* without codes or children */
    bool has_vararg_table;
    int frame_size;
    int instruction_count;
    const unsigned char *instructions;
    LIST(Operand) constants;
    LIST(const struct DumpedFunction *) children;
    int *lines;
} DumpedFunction;

/* Gives the outermost function. */
const DumpedFunction *lua5_read_dump(Decoder *decoder);

#endif
