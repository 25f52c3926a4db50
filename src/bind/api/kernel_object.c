/* gpu.kernel: a Lua function that is launched over a grid of blocks which the user chooses. */
#include "bind/api/parts.h"
#include "bind/call/call.h"
#include "bind/values/records.h"

/* Its user value lists the function and the name. Kernels are found by the function, like any others. */
typedef struct KernelObject {
    const int *tag;
    Settings settings;
    Device *device; /* if given; the State's own */
} KernelObject;

static int create(lua_State *L) {
    Call call;
    check_no_more(L, 2, "gpu.kernel(fn [, options])");
    call_set_function(call_begin(&call, L, MODE_KERNEL), 1);
    if (!lua_isfunction(L, 1) || lua_iscfunction(L, 1))
        check_fail(L, "gpu.kernel needs a function that is written in Lua");
    call_read_options(&call, 2);
    KernelObject *object = compat_new_holder(L, sizeof *object);
    *object = (KernelObject){
        .tag = &call.state->kernel_metatable, .settings = call.work.settings, .device = call.work.device};
    lua_rawgeti(L, LUA_REGISTRYINDEX, call.state->kernel_metatable);
    lua_setmetatable(L, -2);
    lua_createtable(L, 2, 0);
    lua_pushvalue(L, 1);
    lua_rawseti(L, -2, 1);
    lua_pushstring(L, call.work.name);
    lua_rawseti(L, -2, 2);
    compat_set_held(L, -2);
    return 1;
}

static void add_arguments(Call *call, int first, int last) {
    lua_State *L = call->L;
    if (last - first + 1 > MAX_OPERANDS)
        check_fail(L, "a kernel takes at most %d arguments, and is given %d", MAX_OPERANDS, last - first + 1);
    call->first_operand = first;
    for (int index = first; index <= last; index++) {
        Array *array = array_test(L, call->state, index);
        if (!array && lua_type(L, index) != LUA_TNUMBER && !lua_isboolean(L, index) &&
            !records_test(L, call->state, index))
            check_fail(L, "argument %d of the kernel must be an array, a number or a boolean, got %s",
                       index - first + 1, check_describe(L, index).text);
        if (array)
            array_force(L, call->state, array);
        call->work.operands[call->work.settings.operand_count++] = array;
    }
}

int kernel_object_start(lua_State *L, Preparation *preparation) {
    Call call;
    call_begin(&call, L, MODE_KERNEL)->preparation = preparation;
    const KernelObject *object = state_test_object(L, 1, &call.state->kernel_metatable, sizeof *object);
    if (!object)
        check_fail(L, "expected a kernel, got %s; call it as kernel:launch(...)", check_describe(L, 1).text);
    call.work.settings = object->settings;
    call.work.device = object->device;
    call_set_grid(&call, check_grid(L, 2));
    add_arguments(&call, 3, lua_gettop(L));
    compat_push_held(L, 1);
    lua_rawgeti(L, -1, 2);
    call.work.name = lua_tostring(L, -1);
    lua_rawgeti(L, -2, 1);
    call.function = lua_gettop(L);
    call_take_order(&call);
    if (call.work.settings.is_survey)
        return call_survey(&call);
    call_run(&call);
    return 0;
}

int kernel_object_launch(lua_State *L) {
    return kernel_object_start(L, NULL);
}

void kernel_object_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {{"kernel", create}, {NULL, NULL}};
    static const luaL_Reg methods[] = {{"launch", kernel_object_launch}, {NULL, NULL}};
    static const luaL_Reg no_metamethods[] = {{NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    state->kernel_metatable = class_define(L, "gpu.kernel", no_metamethods, methods, NULL);
}
