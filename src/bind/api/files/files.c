/* gpu.load and gpu.save, and core.npy, with which a group does both in parts. */
#include "bind/api/files/load.h"
#include "bind/api/files/save.h"
#include "bind/api/parts.h"

void files_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"load", files_load}, {"save", files_save}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);

    static const luaL_Reg parts[] = {
        {"describe", files_describe_npy},
        {"load_rows", files_load_npy_rows},
        {"begin", files_begin_npy},
        {"write_rows", files_write_npy_rows},
        {"commit", files_commit_npy},
        {"discard", files_discard_npy},
        {NULL, NULL},
    };
    parts_add_private(L, "npy", parts);
}
