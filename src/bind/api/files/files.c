/* gpu.load and gpu.save. */
#include "bind/api/files/load.h"
#include "bind/api/files/save.h"
#include "bind/api/parts.h"

void files_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"load", files_load}, {"save", files_save}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
