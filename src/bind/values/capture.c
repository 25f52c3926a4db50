#include "bind/values/capture.h"

enum { MAX_INHERITANCE = 100 };

static const char *const INDEX_FUNCTION =
    "it would take an __index function to read it, and a kernel runs no metamethods; "
    "read the value into a local before the call";

/* Field by field: compilers clear a struct of this size with a string instruction, which is slow to start. */
static void clear(Captured *value) {
    value->signature = (Signature){.dtype = DTYPE_NONE};
    value->integer = value->key_count = value->pixel_stride = 0;
    value->number = 0;
    value->string = (String){0};
    value->identity = NULL;
    value->shape = NULL;
    value->problem = NULL;
}

static void describe_number(lua_State *L, int index, Captured *value) {
    value->number = lua_tonumber(L, index);
    const bool is_integer = COMPAT_HAS_INTEGERS ? compat_as_integer(L, index, &value->integer)
                                                : compat_counts_as_integer(value->number, &value->integer);
    value->signature.kind = is_integer ? CAPTURE_INTEGER : CAPTURE_FLOAT;
}

void capture_describe_array(const Array *array, Captured *value) {
    clear(value);
    value->signature = kernel_array_signature(array);
    value->key_count = array->counts_to;
    value->identity = array;
    value->shape = array->shape;
}

void capture_describe(lua_State *L, State *state, int index, Captured *value) {
    clear(value);
    const Array *array;
    const DeviceFunction *function;
    switch (lua_type(L, index)) {
    case LUA_TNIL: value->signature.kind = CAPTURE_NIL; break;
    case LUA_TBOOLEAN:
        value->signature.kind = CAPTURE_BOOLEAN;
        value->integer = lua_toboolean(L, index);
        break;
    case LUA_TNUMBER: describe_number(L, index, value); break;
    case LUA_TSTRING:
        value->signature.kind = CAPTURE_STRING;
        value->string.bytes = lua_tolstring(L, index, &value->string.size);
        value->signature.digest = hash_bytes((Digest){0}, value->string.bytes, value->string.size);
        break;
    case LUA_TTABLE: value->signature.kind = CAPTURE_TABLE; break;
    case LUA_TFUNCTION:
        value->identity = lua_topointer(L, index);
        function_describe(L, state, index, &value->signature);
        break;
    case LUA_TTHREAD: value->signature.kind = CAPTURE_THREAD; break;
    case COMPAT_TCDATA: value->signature.kind = CAPTURE_CDATA; break;
    default:
        array = array_test(L, state, index);
        function = array ? NULL : cfunction_test(L, state, index);
        if (function)
            *value = (Captured){
                .signature = {CAPTURE_DEVICE_FUNCTION, .dtype = DTYPE_NONE, .digest = function->digest},
                .identity = function};
        else if (!array)
            value->signature.kind = CAPTURE_USERDATA;
        else if (array_is_freed(array))
            *value = (Captured){.signature.kind = CAPTURE_IRREGULAR, .problem = "the array has been freed"};
        else
            capture_describe_array(array, value);
    }
}

/* Replaces the value on top of the stack with a field of its metatable, or with nil. Gives the field's type.
 */
static int replace_with_metafield(lua_State *L, const char *name) {
    if (!luaL_getmetafield(L, -1, name))
        lua_pushnil(L);
    lua_replace(L, -2);
    return lua_type(L, -1);
}

static bool has_metafield(lua_State *L, int index, const char *name) {
    lua_pushvalue(L, index);
    bool has = replace_with_metafield(L, name) != LUA_TNIL;
    lua_pop(L, 1);
    return has;
}

void capture_push_key(lua_State *L, const Capture *capture) {
    if (capture->step == STEP_FIELD)
        lua_pushlstring(L, capture->field.bytes, capture->field.size);
    else
        compat_push_integer(L, capture->key);
}

static const char *push_field(lua_State *L, const Capture *capture, int table) {
    capture_push_key(L, capture);
    lua_rawget(L, table);
    if (!lua_isnil(L, -1))
        return NULL;
    lua_pop(L, 1);
    lua_pushvalue(L, table);
    for (int depth = 0; depth < MAX_INHERITANCE; depth++) {
        int type = replace_with_metafield(L, "__index");
        if (type != LUA_TTABLE)
            return type == LUA_TNIL ? NULL : INDEX_FUNCTION;
        capture_push_key(L, capture);
        lua_rawget(L, -2);
        if (!lua_isnil(L, -1)) {
            lua_replace(L, -2);
            return NULL;
        }
        lua_pop(L, 1);
    }
    return "its chain of __index tables is too long";
}

const char *capture_check_inheritance(lua_State *L, int table) {
    const int top = lua_gettop(L);
    const char *problem = NULL;
    lua_pushvalue(L, table);
    for (int depth = 0; !problem && replace_with_metafield(L, "__index") != LUA_TNIL; depth++) {
        if (!lua_istable(L, -1) || depth == MAX_INHERITANCE) {
            problem = INDEX_FUNCTION;
            break;
        }
        for (lua_pushnil(L); !problem && lua_next(L, top + 1); lua_pop(L, 1)) {
            if (lua_type(L, -2) == LUA_TNUMBER || lua_type(L, -2) == LUA_TBOOLEAN)
                problem = "it inherits elements through __index; copy them into the table itself";
        }
    }
    lua_settop(L, top);
    return problem;
}

const char *capture_push_step(lua_State *L, const Capture *capture, int from) {
    switch (capture->step) {
    case STEP_UPVALUE:
        if (!lua_getupvalue(L, from, (int)capture->key + 1))
            lua_pushnil(L);
        return NULL;
    case STEP_GLOBALS: compat_push_environment(L, from); return NULL;
    case STEP_LENGTH:
        compat_push_integer(L, (int64_t)compat_rawlen(L, from));
        return has_metafield(L, from, "__len") ? "it has a __len metamethod, and a kernel runs no metamethods"
                                               : NULL;
    case STEP_IDENTITY:
        compat_push_integer(L, (int64_t)(intptr_t)lua_topointer(L, from));
        return has_metafield(L, from, "__eq") ? "it has an __eq metamethod, and a kernel runs no metamethods"
                                              : NULL;
    default: return push_field(L, capture, from);
    }
}
