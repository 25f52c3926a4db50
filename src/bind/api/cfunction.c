/* gpu.cfunction: a function in the device's own language, for kernels to call. */
#include "base/type_name.h"
#include "bind/api/parts.h"
#include "bind/values/functions.h"

#include <string.h>

/* Places on the stack. The declarations of the parameters follow. */
enum { DEFINITION = 1, PARAMETERS, RETURNS, BODY, OPENCL_BODY, CUDA_BODY, FIRST_PARAMETER };

static const char *const FIELDS[] = {"params", "returns", "body", "opencl", "cuda"};

static void push_fields(lua_State *L) {
    if (!lua_istable(L, DEFINITION))
        check_fail(L, "gpu.cfunction needs a table with params, returns and body, got %s",
                   check_describe(L, DEFINITION).text);
    lua_settop(L, DEFINITION);
    lua_settop(L, CUDA_BODY);
    for (lua_pushnil(L); lua_next(L, DEFINITION);) {
        int place = PARAMETERS;
        while (place <= CUDA_BODY && !check_is_text(L, -2, FIELDS[place - PARAMETERS]))
            place++;
        if (place > CUDA_BODY && lua_type(L, -2) == LUA_TSTRING)
            check_fail(L, "unknown field '%s' for gpu.cfunction", lua_tostring(L, -2));
        if (place > CUDA_BODY)
            check_fail(L, "unknown field %s for gpu.cfunction", check_describe(L, -2).text);
        lua_replace(L, place);
    }
}

/* NULL for nil. */
static const char *check_text(lua_State *L, int index, const char *what) {
    if (!lua_isnil(L, index) && !check_to_text(L, index))
        check_fail(L, "%s of gpu.cfunction must be a string with no zero byte, got %s", what,
                   check_describe(L, index).text);
    return lua_tostring(L, index);
}

static bool is_identifier(const char *text) {
    return *text && !(*text >= '0' && *text <= '9') &&
           !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")];
}

static DType check_computed(lua_State *L, DType dtype) {
    if (dtype_table[dtype].is_half)
        check_fail(L, "a gpu.cfunction cannot take or give %s, which is only for storage; use float32",
                   dtype_table[dtype].name);
    return dtype;
}

static void read_parameters(lua_State *L, DeviceFunction *function) {
    function->parameter_count = lua_istable(L, PARAMETERS)
                                    ? check_list_length(L, PARAMETERS, MAX_DEVICE_PARAMETERS)
                                : lua_isnil(L, PARAMETERS) ? 0
                                                           : -1;
    if (function->parameter_count < 0)
        check_fail(L, "'params' of gpu.cfunction must list at most %d declarations, such as {\"float32 x\"}",
                   MAX_DEVICE_PARAMETERS);
    luaL_checkstack(L, function->parameter_count + LUA_MINSTACK, NULL);
    for (int i = 0; i < function->parameter_count; i++) {
        lua_rawgeti(L, PARAMETERS, i + 1);
        TypeName type;
        const char *declaration = check_text(L, FIRST_PARAMETER + i, "a parameter");
        function->names[i] = type_name_parse(declaration, &type);
        if (!function->names[i] || !is_identifier(function->names[i]))
            check_fail(
                L, "a parameter of gpu.cfunction is a dtype and a name, such as \"float32 x\", got '%.80s'",
                declaration);
        if (type.rank > 0)
            check_fail(L,
                       "a gpu.cfunction takes numbers and booleans, not '%.80s'; pass it elements, or write "
                       "the whole kernel with gpu.program",
                       declaration);
        function->parameters[i] = check_computed(L, type.dtype);
        function->uses_float64 |= type.dtype == DTYPE_FLOAT64;
    }
}

static void read_definition(lua_State *L, DeviceFunction *function) {
    push_fields(L);
    read_parameters(L, function);
    function->result = lua_isnil(L, RETURNS) ? DTYPE_NONE : check_computed(L, check_dtype(L, RETURNS));
    function->uses_float64 |= function->result == DTYPE_FLOAT64;
    const char *body = check_text(L, BODY, "'body'");
    function->opencl_body = lua_isnil(L, OPENCL_BODY) ? body : check_text(L, OPENCL_BODY, "'opencl'");
    function->cuda_body = lua_isnil(L, CUDA_BODY) ? body : check_text(L, CUDA_BODY, "'cuda'");
    if (!function->opencl_body && !function->cuda_body)
        check_fail(L, "gpu.cfunction needs a 'body', or one for 'opencl' or 'cuda'");
}

/* Lists the places of the function's texts, and gives their number. */
static int list_texts(DeviceFunction *function, const char **places[MAX_DEVICE_PARAMETERS + 2]) {
    places[0] = &function->opencl_body;
    places[1] = &function->cuda_body;
    for (int i = 0; i < function->parameter_count; i++)
        places[2 + i] = &function->names[i];
    return 2 + function->parameter_count;
}

static size_t stored_size(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

static int create(lua_State *L) {
    check_at_most(L, 1, "gpu.cfunction(definition)");
    DeviceFunction function = {0};
    const char **places[MAX_DEVICE_PARAMETERS + 2];
    read_definition(L, &function);
    const int count = list_texts(&function, places);
    size_t size = sizeof(FunctionObject);
    for (int i = 0; i < count; i++)
        size += stored_size(*places[i]);
    FunctionObject *object = state_push_object(L, &state_get(L)->cfunction_metatable, size);

    function.digest = hash_bytes((Digest){0}, function.parameters, sizeof function.parameters);
    function.digest = hash_bytes(function.digest, &function.result, sizeof function.result);
    char *next = object->text;
    for (int i = 0; i < count; i++) {
        const size_t length = stored_size(*places[i]);
        if (length > 0)
            *places[i] = memcpy(next, *places[i], length);
        function.digest = hash_bytes(function.digest, next, length);
        next += length;
    }
    object->function = function;
    return 1;
}

static int call_on_host(lua_State *L) {
    check_fail(L, "a gpu.cfunction only runs inside a kernel");
}

void cfunction_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {{"cfunction", create}, {NULL, NULL}};
    static const luaL_Reg metamethods[] = {{"__call", call_on_host}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    state->cfunction_metatable = state_push_metatable(L, "gpu.cfunction", MODULE_STATE, metamethods);
    lua_pop(L, 1);
}
