#include "bind/library.h"

#include "base/embedded.h"
#include "bind/capture.h"
#include "bind/lazy.h"

#include <stdio.h>
#include <string.h>

static int only_on_device(lua_State *L) {
    check_fail(L, "this function only has a meaning inside a kernel");
}

static void push_file(lua_State *L, State *state, const char *name);

static int require_file(lua_State *L) {
    push_file(L, state_get(L), luaL_checkstring(L, 1));
    return 1;
}

/* Stand-ins for all that kernels know, by library, so that no change to a script's globals reaches ours. */
static void push_builtins(lua_State *L, State *state) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->run->known_functions);
    lua_newtable(L);
    for (int i = 0; builtin_name(i).library; i++) {
        lua_getfield(L, -1, builtin_name(i).library);
        if (lua_isnil(L, -1)) {
            lua_pop(L, 1);
            lua_newtable(L);
            lua_pushvalue(L, -1);
            lua_setfield(L, -3, builtin_name(i).library);
        }
        lua_pushinteger(L, i);
        lua_pushcclosure(L, only_on_device, 1);
        lua_pushvalue(L, -1);
        lua_pushinteger(L, i);
        lua_rawset(L, -6);
        lua_setfield(L, -2, builtin_name(i).name);
        lua_pop(L, 1);
    }
    lua_pushlightuserdata(L, state);
    lua_pushcclosure(L, require_file, 1);
    lua_setfield(L, -2, "require");
    lua_replace(L, -2);
}

static void load_file(lua_State *L, State *state, const char *name) {
    char chunk_name[64];
    (void)snprintf(chunk_name, sizeof chunk_name, "@lua-gpu/%s.lua", name);
    const char *text = embedded_text(strchr(chunk_name, '/') + 1);
    if (!text)
        check_fail(L, "this build of lua-gpu lacks the kernels '%s'", name);
    if (luaL_loadbuffer(L, text, strlen(text), chunk_name) != 0)
        check_throw(L);
    push_file(L, state, "builtins");
    lua_call(L, 1, 1);
}

static void push_file(lua_State *L, State *state, const char *name) {
    luaL_checkstack(L, LUA_MINSTACK, "no room for a library kernel");
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->run->library_files);
    lua_getfield(L, -1, name);
    if (lua_isnil(L, -1)) {
        lua_pop(L, 1);
        if (strcmp(name, "builtins") == 0)
            push_builtins(L, state);
        else
            load_file(L, state, name);
        lua_pushvalue(L, -1);
        lua_setfield(L, -3, name);
    }
    lua_replace(L, -2);
}

void library_begin_call(Call *call, lua_State *L, State *state, Mode mode, const char *file,
                        const char *function) {
    call_begin(call, L, mode);
    push_file(L, state, file);
    lua_getfield(L, -1, function);
    lua_replace(L, -2);
    call->function = lua_gettop(L);
    call->name = function;
    call->settings.is_library = call->settings.unchecked = true;
}

bool library_plans_for_cpu(const State *state, const Device *device) {
    return run_schedule_for(state->run, device) == SCHEDULE_CPU;
}

void job_begin(Job *job, lua_State *L, State *state, const char *file, const char *function, const char *name,
               Device *device, DType float_dtype) {
    Call *call = &job->call;
    library_begin_call(call, L, state, MODE_EACH, file, function);
    call->name = name;
    call->device = device;
    if (float_dtype != DTYPE_NONE && dtype_table[float_dtype].is_float)
        call->settings.float_dtype = (uint8_t)float_dtype;
    lua_createtable(L, 0, 8);
    job->table = call->first_operand = lua_gettop(L);
    call->operands[call->settings.operand_count++] = NULL;
}

void job_set_integer(const Job *job, const char *field, int64_t value) {
    compat_push_integer(job->call.L, value);
    lua_setfield(job->call.L, job->table, field);
}

void job_set_text(const Job *job, const char *field, const char *text) {
    lua_pushstring(job->call.L, text);
    lua_setfield(job->call.L, job->table, field);
}

void job_set_value(const Job *job, const char *field, int index) {
    if (index == 0)
        return;
    lua_pushvalue(job->call.L, index);
    lua_setfield(job->call.L, job->table, field);
}

void job_read(Job *job, int source, int count, int first, int end) {
    call_fuse(&job->call, &job->fusion, job->table, source, count);
    fusion_set_axes(&job->fusion, first, end);
}

static void launch(Job *job) {
    const int count = call_run(&job->call);
    if (count > 0)
        lua_replace(job->call.L, job->call.function);
    lua_settop(job->call.L, job->call.function - 1 + count);
}

void job_launch_blocks(Job *job, Grid grid) {
    job->call.settings.mode = MODE_KERNEL;
    job->call.settings.is_cooperative = true;
    call_set_grid(&job->call, grid);
    launch(job);
}

static void set_shape(Job *job, Mode mode, int rank, const int64_t *shape) {
    job->call.settings.mode = (uint8_t)mode;
    job->call.rank = rank;
    memcpy(job->call.shape, shape, (size_t)rank * sizeof *shape);
}

void job_launch_each(Job *job, int rank, const int64_t *shape) {
    set_shape(job, MODE_EACH, rank, shape);
    launch(job);
}

Array *job_generate(Job *job, int rank, const int64_t *shape, DType dtype) {
    set_shape(job, MODE_GENERATE, rank, shape);
    job->call.settings.dtypes[job->call.settings.dtype_count++] = (uint8_t)dtype;
    launch(job);
    return array_test(job->call.L, job->call.state, -1);
}

DType job_result_dtype(Job *job) {
    set_shape(job, MODE_GENERATE, 1, &(int64_t){1});
    const CaptureList *captures = &call_find_kernel(&job->call)->compiled.captures;
    lua_settop(job->call.L, job->call.function - 1);
    return captures->items[captures->count - 1].form.dtype;
}

void job_push_zeros(lua_State *L, State *state, Device *device, DType dtype, int rank, const int64_t *shape) {
    Error error;
    if (!array_fill(array_push_new(L, state, device, dtype, rank, shape), &(int64_t){0}, &error))
        state_raise(L, &error);
}

void job_free_from(lua_State *L, State *state, int first) {
    for (; lua_gettop(L) >= first; lua_pop(L, 1)) {
        Array *array = array_test(L, state, -1);
        if (array) {
            array_free(array);
            array_drop(L, array);
        }
    }
}
