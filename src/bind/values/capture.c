#include "bind/values/capture.h"

#include "bind/values/marks.h"
#include "bind/values/records.h"

/* Field by field: compilers clear a struct of this size with a string instruction, which is slow to start. */
static void clear(Captured *value) {
    value->signature = (Signature){.dtype = DTYPE_NONE};
    value->integer = value->key_count = value->span = value->mark = 0;
    value->strides = NULL;
    value->number = 0;
    value->string = (String){0};
    value->identity = NULL;
    value->shape = NULL;
    value->ctype = NULL;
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
    value->key_count = array->counts_to + array->window.whole;
    value->integer = array->window.first;
    value->identity = array;
    value->shape = array->shape;
}

static void describe_userdata(lua_State *L, State *state, int index, Captured *value) {
    const Array *records = records_test(L, state, index);
    value->signature.kind = records ? CAPTURE_RECORDS : CAPTURE_USERDATA;
    value->identity = records ? (const void *)records : lua_topointer(L, index);
    if (!records)
        return;
    value->signature.rank = records->rank;
    value->shape = records->shape;
}

static void describe_cdata(lua_State *L, State *state, int index, Captured *value) {
    const CData data = cdata_read(L, state, index);
    value->ctype = data.type;
    value->signature.kind = CAPTURE_CDATA;
    if (!data.is_ctype && !ctype_is_aggregate(data.type))
        return;
    value->signature.kind = data.is_ctype ? CAPTURE_CTYPE : CAPTURE_AGGREGATE;
    value->signature.ctype = data.type->id;
    value->identity = data.address;
}

void capture_describe(lua_State *L, State *state, int index, Captured *value) {
    clear(value);
    const Array *array;
    const DeviceFunction *function;
    /* It counts as a float even where it is whole, or it would lose its gradient in integer code. */
    if (state->tape.mode != TAPE_OFF && mark_push_number(L, state, index, &value->mark)) {
        value->signature.kind = CAPTURE_FLOAT;
        value->number = lua_tonumber(L, -1);
        lua_pop(L, 1);
        return;
    }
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
    case LUA_TTABLE:
        value->signature.kind = CAPTURE_TABLE;
        value->identity = lua_topointer(L, index);
        break;
    case LUA_TFUNCTION:
        value->identity = lua_topointer(L, index);
        function_describe(L, state, index, &value->signature);
        break;
    case LUA_TTHREAD: value->signature.kind = CAPTURE_THREAD; break;
    case COMPAT_TCDATA: describe_cdata(L, state, index, value); break;
    default:
        array = array_test(L, state, index);
        function = array ? NULL : cfunction_test(L, state, index);
        if (function)
            *value = (Captured){
                .signature = {CAPTURE_DEVICE_FUNCTION, .dtype = DTYPE_NONE, .digest = function->digest},
                .identity = function};
        else if (!array)
            describe_userdata(L, state, index, value);
        else if (array_is_freed(array))
            *value = (Captured){.signature.kind = CAPTURE_IRREGULAR, .problem = "the array has been freed"};
        else
            capture_describe_array(array, value);
    }
}

void capture_push_key(lua_State *L, const Capture *capture) {
    if (capture->step == STEP_FIELD)
        lua_pushlstring(L, capture->field.bytes, capture->field.size);
    else if (capture->step == STEP_BOOLEAN)
        lua_pushboolean(L, capture->key != 0);
    else if (capture->step == STEP_FLOAT)
        lua_pushnumber(L, float_key(capture->key));
    else
        compat_push_integer(L, capture->key);
}

void capture_push_step(lua_State *L, const Capture *capture, int from) {
    switch (capture->step) {
    case STEP_UPVALUE:
        if (!lua_getupvalue(L, from, (int)capture->key + 1))
            lua_pushnil(L);
        break;
    case STEP_METATABLE:
        if (!lua_getmetatable(L, from))
            lua_pushnil(L);
        break;
    case STEP_STRING_METATABLE:
        lua_pushliteral(L, "");
        if (!lua_getmetatable(L, -1))
            lua_pushnil(L);
        lua_replace(L, -2);
        break;
    case STEP_FIELDS: records_push_fields(L, from); break;
    case STEP_GLOBALS: compat_push_environment(L, from); break;
    case STEP_LENGTH: compat_push_integer(L, (int64_t)compat_rawlen(L, from)); break;
    case STEP_IDENTITY: compat_push_integer(L, (int64_t)(intptr_t)lua_topointer(L, from)); break;
    default: capture_push_key(L, capture); lua_rawget(L, from);
    }
}
