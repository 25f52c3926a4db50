/* The Lua module `wine`, by which specs reach the Linux shell and do what a Windows host may. */
#include "unix.h"

#include <fcntl.h>
#include <io.h>
#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_UNITS = 8192 };

static const wchar_t *wide_argument(lua_State *L, int index) {
    wchar_t *wide = lua_newuserdata(L, NAME_UNITS * sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, luaL_checkstring(L, index), -1, wide, NAME_UNITS);
    return wide;
}

static int shell(lua_State *L) {
    fflush(NULL);
    lua_pushinteger(L, unix_run((const char *const[]){"/bin/sh", "-c", luaL_checkstring(L, 1), NULL}));
    return 1;
}

/* It does not tell the C library, as a host with another one would not. */
static int set_variable(lua_State *L) {
    const int has_value = lua_toboolean(L, 2);
    SetEnvironmentVariableW(wide_argument(L, 1), has_value ? wide_argument(L, 2) : NULL);
    return 0;
}

/* Keeps the file open until the process ends, as a spreadsheet does. */
static int hold_open(lua_State *L) {
    HANDLE file = CreateFileW(wide_argument(L, 1), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                              OPEN_EXISTING, 0, NULL);
    lua_pushboolean(L, file != INVALID_HANDLE_VALUE);
    return 1;
}

static int is_fiber(lua_State *L) {
    lua_pushboolean(L, IsThreadAFiber());
    return 1;
}

static int become_fiber(lua_State *L) {
    lua_pushboolean(L, ConvertThreadToFiber(NULL) != NULL);
    return 1;
}

/* Gives the path of a DLL that is loaded, or nothing. */
static int loaded_from(lua_State *L) {
    wchar_t wide[NAME_UNITS];
    char path[NAME_UNITS];
    HMODULE module = GetModuleHandleW(wide_argument(L, 1));
    if (!module || !GetModuleFileNameW(module, wide, NAME_UNITS))
        return 0;
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, sizeof path, NULL, NULL);
    lua_pushstring(L, path);
    return 1;
}

static lua_State *state_to_close;

static void close_state(void) {
    lua_close(state_to_close);
}

/* Ends the process as a host does that closes its state in the destructor of a DLL, which is when Windows has
 * ended the other threads. It must be loaded before the module, as such a host would be. */
static int exit_and_close(lua_State *L) {
    state_to_close = L;
    atexit(close_state);
    fflush(NULL);
    ExitProcess(0);
}

__declspec(dllexport) int luaopen_wine(lua_State *L);

int luaopen_wine(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"shell", shell},
        {"set_variable", set_variable},
        {"hold_open", hold_open},
        {"is_fiber", is_fiber},
        {"become_fiber", become_fiber},
        {"loaded_from", loaded_from},
        {"exit_and_close", exit_and_close},
        {NULL, NULL},
    };
    HMODULE self;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, L"wine.dll", &self);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    lua_newtable(L);
    luaL_setfuncs(L, functions, 0);
    return 1;
}
