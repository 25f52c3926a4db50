/* gpu.prepare, which builds a call's kernels in the background, and the job that it gives. */
#include "bind/api/parts.h"
#include "bind/call/assign.h"

/* A job's user value is a table, which has the message of a build that has failed at this key. */
enum { KEY_OF_FAILURE = 1 };

static int start_assign(lua_State *L, Preparation *preparation) {
    check_no_more(L, 2, "a:assign(source)");
    array_prepare_assign(L, state_get(L), 1, 2, preparation);
    return 0;
}

static Starter starter_of(lua_CFunction function) {
    if (function == kernel_object_launch)
        return kernel_object_start;
    return function == array_assign_method ? start_assign : run_starter(function);
}

/* Its upvalues are the State, the job and the call. So the arguments have the places that the call expects.
 */
static int start(lua_State *L) {
    (void)starter_of(state_registered(L, lua_upvalueindex(3)))(L, lua_touserdata(L, lua_upvalueindex(2)));
    return 0;
}

static int prepare(lua_State *L) {
    State *state = state_get(L);
    if (!starter_of(state_registered(L, 1)))
        check_fail(L,
                   "gpu.prepare takes gpu.each, gpu.generate, gpu.map, gpu.run_on_gpu, a.map, a.assign or "
                   "kernel.launch, followed by its arguments; got %s",
                   lua_isfunction(L, 1) ? "another function" : check_describe(L, 1).text);
    Preparation *job = compat_new_holder(L, sizeof *job);
    *job = (Preparation){.tag = &state->job_metatable};
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->job_metatable);
    lua_setmetatable(L, -2);
    lua_createtable(L, 1, 0);
    compat_set_held(L, -2);
    lua_insert(L, 1);

    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    lua_pushcclosure(L, start, 3);
    lua_replace(L, 2);
    lua_call(L, lua_gettop(L) - 2, 0);
    return 1;
}

static Preparation *check_job(lua_State *L, const char *usage) {
    Preparation *job = state_test_object(L, 1, &state_get(L)->job_metatable, sizeof *job);
    if (!job)
        check_fail(L, "expected a job of gpu.prepare, got %s; call it as %s", check_describe(L, 1).text,
                   usage);
    check_at_most(L, 1, usage);
    return job;
}

/* Another try would take as long as the build did, so a failure is kept. Gives whether all are built. */
static bool finish(lua_State *L, Preparation *job, bool waits) {
    compat_push_held(L, 1);
    if (compat_rawgeti(L, -1, KEY_OF_FAILURE) != LUA_TNIL)
        check_fail(L, "%s", lua_tostring(L, -1));
    for (; job->count > 0; job->count--) {
        Kernel *kernel = job->kernels[job->count - 1];
        Error error;
        if (!waits && kernel_is_building(kernel))
            return false;
        if (!kernel_build(kernel, &error)) {
            lua_pushstring(L, error.kind == ERROR_GENERAL ? error.message : NULL);
            lua_rawseti(L, -3, KEY_OF_FAILURE);
            state_raise(L, &error);
        }
        kernel_release(kernel);
    }
    return true;
}

static int ready(lua_State *L) {
    lua_pushboolean(L, finish(L, check_job(L, "job:ready()"), false));
    return 1;
}

static int wait_for_all(lua_State *L) {
    (void)finish(L, check_job(L, "job:wait()"), true);
    return 0;
}

static int collect(lua_State *L) {
    Preparation *job = state_test_object(L, 1, &state_get(L)->job_metatable, sizeof *job);
    while (job && job->count > 0)
        kernel_release(job->kernels[--job->count]);
    return 0;
}

void prepare_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {{"prepare", prepare}, {NULL, NULL}};
    static const luaL_Reg methods[] = {{"ready", ready}, {"wait", wait_for_all}, {NULL, NULL}};
    static const luaL_Reg metamethods[] = {{"__gc", collect}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    state->job_metatable = class_define(L, "gpu.job", metamethods, methods, NULL);
}
