/* Tells functions apart: a Lua function by its bytecode, and a library function by what it is, whatever name
 * a script has given it. */
#include "bind/values/functions.h"

#include "bind/core/class.h"

#include <lualib.h>
#include <stdlib.h>
#include <string.h>

/* Dumping a smaller function again costs less than remembering each of its closures would. Lua 5.5's dump
 * makes a table each time, so there a function that is not remembered would leave garbage at every launch. */
#define WORTH_REMEMBERING (LUA_VERSION_NUM >= 505 ? 1 : 400)

enum { NOT_A_BUILTIN = -1, MAX_BUILTINS = 256 };

typedef struct KnownFunctions {
    int table; /* reference to a table with weak keys, which holds a builtin's index or a digest as a string
                */
    int tostring; /* reference */
    bool has_fingerprints, wants_ffi;
    uintptr_t fingerprints[MAX_BUILTINS];
    HostRules rules;
    char *dump;
    size_t dump_size, dump_capacity;
} KnownFunctions;

const DeviceFunction *cfunction_test(lua_State *L, State *state, int index) {
    const FunctionObject *object = lua_touserdata(L, index);
    return object && compat_rawlen(L, index) >= sizeof *object && object->tag == &state->cfunction_metatable
               ? &object->function
               : NULL;
}

/* Lua writes most of a dump a byte at a time, so this does as little as it can. It only counts what does
 * not fit. */
static int add_to_dump(lua_State *L, const void *bytes, size_t size, void *context) {
    KnownFunctions *functions = context;
    const size_t at = functions->dump_size;
    (void)L;
    functions->dump_size = at + size;
    if (functions->dump_size > functions->dump_capacity || size == 0)
        return 0;
    if (size == 1)
        functions->dump[at] = *(const char *)bytes;
    else
        memcpy(functions->dump + at, bytes, size);
    return 0;
}

_Noreturn static void fail_for_memory(lua_State *L) {
    check_fail(L, "not enough host memory to read a function");
}

String function_dump(lua_State *L, State *state, int index) {
    KnownFunctions *functions = state->functions;
    for (;;) {
        lua_pushvalue(L, index);
        functions->dump_size = 0;
        const int status = compat_dump(L, add_to_dump, functions);
        lua_pop(L, 1);
        if (status == 0 && functions->dump_size <= functions->dump_capacity)
            return (String){functions->dump, functions->dump_size};
        char *larger = status == 0 ? realloc(functions->dump, 2 * functions->dump_size) : NULL;
        if (!larger)
            fail_for_memory(L);
        functions->dump = larger;
        functions->dump_capacity = 2 * functions->dump_size;
    }
}

/* Equal for one library function in any two states, and 0 for others. LuaJIT's have no C function of their
 * own, but `tostring`, which is on top of the stack, shows their number. */
static uintptr_t pop_fingerprint(lua_State *L, int index, bool is_luajit) {
    uintptr_t fingerprint = 0;
    if (is_luajit) {
        lua_pushvalue(L, index);
        const int status = lua_pcall(L, 1, 1, 0);
        if (status == LUA_ERRMEM)
            fail_for_memory(L);
        const char *text = status == 0 ? lua_tostring(L, -1) : NULL;
        const char *number = text ? strchr(text, '#') : NULL;
        fingerprint = number ? strtoul(number + 1, NULL, 10) : 0;
    } else {
        fingerprint = (uintptr_t)lua_tocfunction(L, index);
    }
    lua_pop(L, 1);
    return fingerprint;
}

/* Options of a Lua's build change which metamethods it runs. */
static bool host_does(lua_State *fresh, const char *test) {
    lua_settop(fresh, 0);
    lua_pushfstring(fresh,
                    "local function with(event) return setmetatable({}, {[event] = function() "
                    "return 1 end}) end return %s",
                    test);
    int status = luaL_loadstring(fresh, lua_tostring(fresh, 1));
    status = status == 0 ? lua_pcall(fresh, 0, 1, 0) : status;
    if (status == LUA_ERRMEM)
        lua_error(fresh);
    return status == 0 && lua_toboolean(fresh, -1);
}

static void read_rules(lua_State *fresh, HostRules *rules) {
    rules->lacks_log2 = host_does(fresh, "math.log(8, 2) ~= 3 or math.log(2 ^ 29, 2) ~= 29");
    rules->tables_have_len = host_does(fresh, "#with('__len') == 1");
    rules->has_pairs_event = host_does(fresh, "pairs(with('__pairs')) == 1");
    rules->has_ipairs_event = host_does(fresh, "ipairs(with('__ipairs')) == 1");
    rules->ipairs_is_raw = host_does(fresh, "not ipairs({})(with('__index'), 0)");
    rules->orders_any_pair = host_does(fresh, "with('__lt') < 0");
    rules->equates_any_pair = host_does(fresh, "with('__eq') == {}");
    rules->less_serves_for_le = host_does(fresh, "(function(t) return not (t <= t) end)(with('__lt'))");
}

static int read_fingerprints(lua_State *fresh) {
    const State *state = lua_touserdata(fresh, 1);
    luaL_openlibs(fresh);
    state->functions->rules = state->is_luajit         ? luajit_rules
                              : LUA_VERSION_NUM == 504 ? lua54_rules
                                                       : lua55_rules;
    read_rules(fresh, &state->functions->rules);
    /* A LuaJIT may have been built without it. */
    if (state->functions->wants_ffi &&
        luaL_dostring(fresh, "ffi = package.preload.ffi and require('ffi')") != 0)
        lua_error(fresh);
    for (int i = 0; i < MAX_BUILTINS && builtin_name(i).library; i++) {
        lua_settop(fresh, 0);
        lua_getglobal(fresh, builtin_name(i).library);
        if (!lua_istable(fresh, 1))
            continue;
        lua_getfield(fresh, 1, builtin_name(i).name);
        lua_getglobal(fresh, "tostring");
        state->functions->fingerprints[i] =
            lua_iscfunction(fresh, 2) ? pop_fingerprint(fresh, 2, state->is_luajit) : 0;
    }
    return 0;
}

/* The script may have changed its own libraries, so the real ones are read from a new state. */
static bool load_fingerprints(State *state) {
    lua_State *fresh = luaL_newstate();
    if (!fresh)
        return false;
    lua_pushcfunction(fresh, read_fingerprints);
    lua_pushlightuserdata(fresh, state);
    state->functions->has_fingerprints = lua_pcall(fresh, 1, 0, 0) == 0;
    lua_close(fresh);
    return state->functions->has_fingerprints;
}

const HostRules *host_rules(lua_State *L, State *state) {
    if (!state->functions->has_fingerprints && !load_fingerprints(state))
        fail_for_memory(L);
    return &state->functions->rules;
}

static int find_builtin(lua_State *L, State *state, int index) {
    KnownFunctions *functions = state->functions;
    (void)host_rules(L, state);
    lua_rawgeti(L, LUA_REGISTRYINDEX, functions->tostring);
    const uintptr_t fingerprint = pop_fingerprint(L, index, state->is_luajit);
    for (int builtin = 0; builtin < MAX_BUILTINS && fingerprint != 0; builtin++) {
        if (functions->fingerprints[builtin] == fingerprint)
            return builtin;
    }
    if (!state->is_luajit || fingerprint == 0 || functions->wants_ffi)
        return NOT_A_BUILTIN;
    /* The FFI is only loaded once a function is met that no other library has. */
    functions->wants_ffi = true;
    functions->has_fingerprints = false;
    return find_builtin(L, state, index);
}

static void set_builtin(Signature *signature, int builtin) {
    signature->builtin = builtin;
    signature->kind = builtin == NOT_A_BUILTIN ? CAPTURE_C_FUNCTION : CAPTURE_BUILTIN;
}

/* These last as long as the state, and a launch looks at several small ones. */
static bool is_library_kernel(lua_State *L, int index) {
    lua_Debug function;
    lua_pushvalue(L, index);
    return lua_getinfo(L, ">S", &function) && strncmp(function.source, "@lua-gpu/", strlen("@lua-gpu/")) == 0;
}

/* The table of known functions is at `known`. */
static void describe_unknown(lua_State *L, State *state, int index, int known, Signature *signature) {
    if (lua_iscfunction(L, index)) {
        set_builtin(signature, find_builtin(L, state, index));
        lua_pushvalue(L, index);
        lua_pushinteger(L, signature->builtin);
    } else {
        const String dump = function_dump(L, state, index);
        signature->kind = CAPTURE_FUNCTION;
        signature->digest = hash_bytes((Digest){0}, dump.bytes, dump.size);
        if (dump.size < WORTH_REMEMBERING && !is_library_kernel(L, index))
            return;
        lua_pushvalue(L, index);
        lua_pushlstring(L, (const char *)&signature->digest, sizeof signature->digest);
    }
    lua_rawset(L, known);
}

void function_describe(lua_State *L, State *state, int index, Signature *signature) {
    const int top = lua_gettop(L), known = top + 1;
    index = compat_absindex(L, index);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->functions->table);
    lua_pushvalue(L, index);
    lua_rawget(L, known);
    switch (lua_type(L, known + 1)) {
    case LUA_TSTRING:
        signature->kind = CAPTURE_FUNCTION;
        memcpy(&signature->digest, lua_tostring(L, known + 1), sizeof signature->digest);
        break;
    case LUA_TNUMBER: set_builtin(signature, (int)lua_tointeger(L, known + 1)); break;
    default: describe_unknown(L, state, index, known, signature);
    }
    lua_settop(L, top);
}

void function_declare_builtin(lua_State *L, State *state, int builtin) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->functions->table);
    lua_insert(L, -2);
    lua_pushinteger(L, builtin);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

static int collect_known_functions(lua_State *L) {
    KnownFunctions *functions = lua_touserdata(L, 1);
    free(functions->dump);
    functions->dump = NULL;
    functions->dump_size = functions->dump_capacity = 0;
    return 0;
}

void functions_open(lua_State *L, State *state) {
    KnownFunctions *functions = state->functions =
        memset(compat_new_userdata(L, sizeof *functions), 0, sizeof *functions);
    state_set_finalizer(L, "gpu.functions", collect_known_functions);
    (void)luaL_ref(L, LUA_REGISTRYINDEX);
    lua_getglobal(L, "tostring");
    functions->tostring = luaL_ref(L, LUA_REGISTRYINDEX);
    lua_newtable(L);
    lua_newtable(L);
    lua_pushliteral(L, "k");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    functions->table = luaL_ref(L, LUA_REGISTRYINDEX);
    for (int i = 0; builtin_name(i).library; i++) {
        if (strcmp(builtin_name(i).library, "gpu") != 0)
            continue;
        lua_getfield(L, MODULE_TABLE, builtin_name(i).name);
        function_declare_builtin(L, state, i);
    }
}
