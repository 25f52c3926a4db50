/* The arguments that all the ways of running a function have in common. */
#include "bind/call/call.h"

#include "bind/values/records.h"

#include <string.h>

static const char *const MODE_NAMES[] = {"run_on_gpu", "map", "generate", "each", "kernel", "translate"};

/* The lists are left as they are, since clearing them would be much of the cost of a small launch. */
Call *call_begin(Call *call, lua_State *L, Mode mode) {
    call->L = L;
    call->state = state_get(L);
    call->work.settings =
        (Settings){.mode = (uint8_t)mode, .is_cooperative = mode == MODE_KERNEL, .float_dtype = DTYPE_NONE};
    call->work.name = NULL;
    call->work.device = NULL;
    call->work.language = LANGUAGE_OPENCL;
    call->work.fusion = NULL;
    call->work.tables = 0;
    call->hold = NULL;
    call->is_lazy = false;
    call->preparation = NULL;
    call->first_operand = call->first_out = call->records_out = call->work.rank = 0;
    return call;
}

static void load_function(lua_State *L, int index) {
    size_t size;
    const char *text = lua_tolstring(L, index, &size);
    lua_pushliteral(L, "return ");
    lua_pushvalue(L, index);
    lua_concat(L, 2);
    const char *chunk = lua_tolstring(L, -1, &size);
    if (luaL_loadbuffer(L, chunk, size, text) != 0 || lua_pcall(L, 0, 1, 0) != 0)
        check_fail(L, "the string is not a function expression: %s",
                   lua_isstring(L, -1) ? lua_tostring(L, -1) : "it raised an error");
    if (!lua_isfunction(L, -1))
        check_fail(L, "the string is not a function expression, such as \"function(x) return 2 * x end\"");
    lua_replace(L, index);
    lua_pop(L, 1);
}

void function_check(lua_State *L, State *state, int index, const char *prefix, const char *caller) {
    if (lua_type(L, index) == LUA_TSTRING)
        load_function(L, index);
    else if (!lua_isfunction(L, index) && !cfunction_test(L, state, index))
        check_fail(L, "%s%s needs a function, or a string that holds one, got %s", prefix, caller,
                   check_describe(L, index).text);
}

void call_set_function(Call *call, int index) {
    function_check(call->L, call->state, index, "gpu.", MODE_NAMES[call->work.settings.mode]);
    call->function = index;
}

/* To the runtime, which names a thread that fails, the launch is blocks of threads in row-major order. */
void call_set_grid(Call *call, Grid grid) {
    call->work.grid = grid;
    call->work.rank = 2 * GRID_AXES;
    for (int axis = 0; axis < GRID_AXES; axis++) {
        call->work.settings.block[axis] = (int32_t)grid.block[axis];
        call->work.shape[GRID_AXES - 1 - axis] = (int64_t)grid.groups[axis];
        call->work.shape[2 * GRID_AXES - 1 - axis] = (int64_t)grid.block[axis];
    }
}

static int check_result_list(lua_State *L, int index, const char *option) {
    int count = check_list_length(L, index, MAX_RESULTS);
    if (count < 1)
        check_fail(L, "a list for the option '%s' must have 1 to %d entries, one for each result", option,
                   MAX_RESULTS);
    return count;
}

static void read_dtypes(Call *call) {
    lua_State *L = call->L;
    Settings *settings = &call->work.settings;
    const int list = lua_gettop(L);
    settings->one_for_all = !lua_istable(L, list);
    settings->dtype_count = settings->one_for_all ? 1 : (uint8_t)check_result_list(L, list, "dtype");
    for (int i = 0; i < settings->dtype_count; i++) {
        if (!settings->one_for_all)
            lua_rawgeti(L, list, i + 1);
        settings->dtypes[i] = (uint8_t)check_dtype(L, -1);
        lua_settop(L, list);
    }
}

/* From the top of the stack. Leaves the arrays there, where they stay alive, and makes the dtypes theirs. */
static void read_outs(Call *call) {
    lua_State *L = call->L;
    Settings *settings = &call->work.settings;
    const int given = lua_gettop(L);
    const bool is_list = lua_istable(L, given);
    const int count = is_list ? check_result_list(L, given, "out") : 1;
    if (settings->dtype_count > 0 && !settings->one_for_all && settings->dtype_count != count)
        check_fail(L, "the options 'out' and 'dtype' list different numbers of results");
    luaL_checkstack(L, count + LUA_MINSTACK, "too many results");
    call->first_out = given + is_list;
    const DType first_dtype = (DType)settings->dtypes[0];
    for (int i = 0; i < count; i++) {
        if (is_list)
            lua_rawgeti(L, given, i + 1);
        if (!array_test(L, call->state, -1))
            check_fail(L, "the option 'out' must be an array, or a list of arrays, got %s",
                       check_describe(L, -1).text);
        call->work.outs[i] = array_check(L, call->state, -1);
        const DType dtype = settings->one_for_all ? first_dtype : (DType)settings->dtypes[i];
        if (settings->dtype_count > 0 && dtype != call->work.outs[i]->dtype)
            check_fail(L, "the option 'dtype' is %s, but 'out' holds %s", dtype_table[dtype].name,
                       dtype_table[call->work.outs[i]->dtype].name);
        settings->dtypes[i] = (uint8_t)call->work.outs[i]->dtype;
        for (int other = 0; other < i; other++) {
            if (array_sharing(call->work.outs[other], call->work.outs[i]) == SHARING_SOME)
                check_fail(
                    L, "entries %d and %d of the option 'out' share elements, so one result would be lost",
                    other + 1, i + 1);
        }
    }
    settings->out_count = settings->dtype_count = (uint8_t)count;
    settings->one_for_all = false;
}

/* Of the value on top of the stack: whether it allows them. */
static bool check_races(lua_State *L) {
    const char *text = check_to_text(L, -1);
    if (!text || (strcmp(text, "allow") != 0 && strcmp(text, "check") != 0))
        check_fail(L, "the option 'races' must be \"check\" or \"allow\", got %s",
                   check_describe(L, -1).text);
    return strcmp(text, "allow") == 0;
}

/* The value is on top of the stack. A name or outs are kept at `kept` and the place after it, where they
 * outlive any change to the table. Gives whether this way of running has such an option. */
static bool read_option(Call *call, const char *option, int kept) {
    lua_State *L = call->L;
    Settings *settings = &call->work.settings;
    const bool translates = settings->mode == MODE_TRANSLATE;
    const bool has_results = settings->mode != MODE_EACH && settings->mode != MODE_KERNEL;
    if (strcmp(option, "out") == 0 && has_results && !translates) {
        lua_pushvalue(L, -1);
        lua_replace(L, kept + 1);
    } else if (strcmp(option, "dtype") == 0 && has_results) {
        read_dtypes(call);
    } else if (strcmp(option, "float") == 0) {
        settings->float_dtype = (uint8_t)check_dtype(L, -1);
        if (settings->float_dtype != DTYPE_FLOAT32 && settings->float_dtype != DTYPE_FLOAT64)
            check_fail(L, "the option 'float' must be \"float32\" or \"float64\", got %s",
                       check_describe(L, -1).text);
    } else if (strcmp(option, "device") == 0 && !translates) {
        call->work.device = state_check_device(L, call->state, lua_gettop(L));
    } else if (strcmp(option, "unchecked") == 0) {
        settings->unchecked = check_flag(L, -1, option);
    } else if (strcmp(option, "lazy") == 0 &&
               (settings->mode == MODE_MAP || settings->mode == MODE_GENERATE)) {
        call->is_lazy = check_flag(L, -1, option);
    } else if (strcmp(option, "associative") == 0 && (settings->mode == MODE_KERNEL || translates)) {
        settings->is_associative = check_flag(L, -1, option);
    } else if (strcmp(option, "races") == 0) {
        settings->allows_races = check_races(L);
    } else if (strcmp(option, "fast") == 0) {
        settings->fast = check_flag(L, -1, option);
    } else if (strcmp(option, "name") == 0) {
        if (lua_type(L, -1) != LUA_TSTRING)
            check_fail(L, "the option 'name' must be a string, got %s", check_describe(L, -1).text);
        call->work.name = check_to_text(L, -1);
        if (!call->work.name)
            check_fail(L, "the option 'name' cannot hold a zero byte");
        lua_pushvalue(L, -1);
        lua_replace(L, kept);
    } else {
        return translates &&
               (strcmp(option, "target") == 0 || strcmp(option, "args") == 0 || strcmp(option, "block") == 0);
    }
    return true;
}

void call_read_options(Call *call, int index) {
    lua_State *L = call->L;
    const char *caller = MODE_NAMES[call->work.settings.mode];
    if (lua_isnoneornil(L, index))
        return;
    check_plain_options(L, index, "gpu.", caller);
    const int kept = lua_gettop(L) + 1;
    lua_settop(L, kept + 2);
    for (; lua_next(L, index); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING || !read_option(call, lua_tostring(L, -2), kept))
            check_refuse_option(L, "gpu.", caller);
    }
    if (records_test(L, call->state, -1))
        call->records_out = lua_gettop(L);
    else if (!lua_isnil(L, -1))
        read_outs(call);
    call->work.settings.results_are_copied = call->records_out != 0;
}

void call_take_order(Call *call) {
    GroupState *group = &call->state->group;
    if (group->order == ORDER_NONE)
        return;
    Settings *settings = &call->work.settings;
    settings->is_survey = group->order == ORDER_SURVEY;
    settings->is_part = group->order == ORDER_PART;
    call->is_lazy = false;
    group->order = ORDER_NONE;
    if (!settings->is_part)
        return;
    call->work.device = call->state->current;
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, group->stand_ins);
    for (int i = 0; compat_rawgeti(call->L, -1, i + 1) != LUA_TNIL && i < MAX_RESULTS; i++) {
        const Array *room = array_peek(call->L, call->state, -1);
        settings->has_room = true;
        settings->has_wide_room |= kernel_array_signature(room).wide;
        if (settings->dtype_count == 0)
            settings->dtypes[i] = (uint8_t)room->dtype;
        lua_pop(call->L, 1);
    }
    lua_pop(call->L, 2);
}
