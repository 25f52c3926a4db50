/* gpu.run_on_gpu, map, generate and each. */
#include "bind/api/parts.h"
#include "bind/call/assign.h"
#include "bind/call/lazy.h"
#include "bind/call/recording.h"
#include "bind/values/marks.h"
#include "bind/values/records.h"
#include "bind/values/table.h"
#include "os/environment.h"

#include <stdlib.h>
#include <string.h>

/* Gives whether the operand is gpu.records, or a list of records. */
static bool add_records(Call *call, int index) {
    Work *work = &call->work;
    const Array *records = records_test(call->L, call->state, index);
    Array listed = {0};
    if (!records && lua_istable(call->L, index))
        listed.rank = records_shape_of_table(call->L, index, listed.shape);
    records = records ? records : &listed;
    if (records->rank == 0)
        return false;
    if (work->rank > 0 && !array_has_shape(records, work->rank, work->shape))
        check_fail(call->L, "the operands are records of shape %s and of shape %s",
                   shape_text(work->rank, work->shape).text, shape_text(records->rank, records->shape).text);
    work->rank = work->settings.record_rank = (uint8_t)records->rank;
    memcpy(work->shape, records->shape, sizeof work->shape);
    work->operands[work->settings.operand_count++] = NULL;
    return true;
}

static void add_operand(Call *call, int index, bool takes_scalars) {
    lua_State *L = call->L;
    const int type = mark_is_on_number(L, call->state, index) ? LUA_TNUMBER : lua_type(L, index);
    if (call->work.settings.operand_count == MAX_OPERANDS)
        check_fail(L, "gpu.map takes at most %d operands", MAX_OPERANDS);
    if (call->work.settings.operand_count == 0)
        call->first_operand = index;
    Array *array = array_test(L, call->state, index);
    if (!array && add_records(call, index))
        return;
    if (!array && type != LUA_TTABLE && !(takes_scalars && (type == LUA_TNUMBER || type == LUA_TBOOLEAN)))
        check_fail(L,
                   takes_scalars ? "an operand must be an array, a table or a number, got %s"
                                 : "the matrix must be a table or an array, got %s",
                   check_describe(L, index).text);
    if (type == LUA_TTABLE)
        call->work.tables |= UINT32_C(1) << call->work.settings.operand_count;
    call->work.operands[call->work.settings.operand_count++] = array;
}

/* Pending operands are computed by the call's own kernel. `fast` must not reach into them, and the dtype of a
 * table is not known yet. */
static int run_call(Call *call) {
    Fusion fusion;
    const int first = call->first_operand, count = call->work.settings.operand_count;
    const bool is_recorded = call->state->tape.mode == TAPE_LAUNCHING && !call->preparation;
    const bool may_fuse = !is_recorded && !call->work.tables && call->work.settings.record_rank == 0 &&
                          !call->work.settings.fast && count <= FUSION_OPERANDS;
    bool has_pending = false;
    for (int i = 0; i < count; i++) {
        if (call->work.operands[i] && !may_fuse)
            array_force(call->L, call->state, call->work.operands[i]);
        has_pending = has_pending || (call->work.operands[i] && call->work.operands[i]->pending);
    }
    if (is_recorded)
        return call_run_recorded(call, first, count);
    if (has_pending)
        call_fuse(call, &fusion, (FusedValues){.first = first, .count = count});
    if (call->is_lazy && call->preparation)
        check_fail(call->L, "a lazy call builds no kernel of its own; prepare the call that uses its result");
    return call->is_lazy ? call_defer(call, first, count) : call_run(call);
}

/* The list on top of the stack has each array of the records, followed by the one that it would be given. */
static void prepare_fields(const Call *call) {
    lua_State *L = call->L;
    const int list = lua_gettop(L);
    for (int64_t i = 1; compat_rawgeti(L, list, i) != LUA_TNIL; i += 2) {
        compat_rawgeti(L, list, i + 1);
        array_prepare_assign(L, call->state, list + 1, list + 2, call->preparation);
        array_free_object(L, call->state, list + 2);
        lua_settop(L, list);
    }
}

/* Records are written after the launch, so they may be what it reads. */
static int start(Call *call) {
    lua_State *L = call->L;
    call_take_order(call);
    if (call->work.settings.is_survey)
        return call_survey(call);
    const int count = run_call(call);
    if (call->work.settings.is_part)
        return 0;
    if (!call->records_out)
        return count;
    if (count != 1 || !records_test(L, call->state, -1))
        check_fail(L, "the option 'out' is gpu.records, so the function must return one record");
    state_push_hook(L, call->state, call->preparation ? "pair_records" : "assign_records");
    lua_pushvalue(L, call->records_out);
    lua_pushvalue(L, -3);
    if (call->state->tape.mode == TAPE_LAUNCHING)
        call->state->tape.mode = TAPE_RECORDING;
    lua_call(L, 2, 1);
    if (call->preparation)
        prepare_fields(call);
    return 1;
}

static void push_as_table(lua_State *L, State *state, int index) {
    Array *array = array_test(L, state, index);
    if (array) {
        table_push_from_array(L, state, array);
        array_free(array);
        return;
    }
    state_push_hook(L, state, "take_records");
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
}

static Call *begin(Call *call, lua_State *L, Mode mode, Preparation *preparation) {
    call_begin(call, L, mode)->preparation = preparation;
    return call;
}

static int start_run_on_gpu(lua_State *L, Preparation *preparation) {
    Call call;
    check_no_more(L, 3, "gpu.run_on_gpu(matrix, fn [, options])");
    add_operand(begin(&call, L, MODE_RUN_ON_GPU, preparation), 1, false);
    call_set_function(&call, 2);
    call_read_options(&call, 3);
    /* Under gpu.grad, the rule makes the tables. */
    const bool gives_tables = call.state->tape.mode != TAPE_LAUNCHING && lua_istable(L, 1) &&
                              call.work.settings.out_count == 0 && !call.records_out &&
                              call.state->group.order == ORDER_NONE;
    const int count = start(&call);
    for (int i = 0, first = lua_gettop(L) - count + 1; i < count && gives_tables; i++) {
        push_as_table(L, call.state, first + i);
        lua_replace(L, first + i);
    }
    return count;
}

static bool has_columns(lua_State *L, State *state, int index) {
    const Array *array = array_test(L, state, index);
    array = array ? array : records_test(L, state, index);
    return array ? array->shape[array->rank - 1] > 0 : lua_istable(L, index) && compat_rawlen(L, index) > 0;
}

/* An empty table could be either, but as an operand it would not broadcast with one that has columns. */
static bool is_options(lua_State *L, State *state, int last) {
    if (!lua_istable(L, last) || compat_rawlen(L, last) > 0)
        return lua_isnil(L, last);
    lua_pushnil(L);
    if (lua_next(L, last)) {
        const bool has_name = lua_type(L, -2) == LUA_TSTRING;
        lua_pop(L, 2);
        return has_name;
    }
    for (int index = 2; index < last; index++) {
        if (has_columns(L, state, index))
            return true;
    }
    return false;
}

static int start_map(lua_State *L, Preparation *preparation) {
    Call call;
    const int last = lua_gettop(L);
    call_set_function(begin(&call, L, MODE_MAP, preparation), 1);
    const bool has_options = last > 1 && is_options(L, call.state, last);
    for (int index = 2; index <= last - has_options; index++)
        add_operand(&call, index, true);
    if (call.work.settings.operand_count == 0)
        check_fail(L, "gpu.map needs an array or a table among its operands");
    if (has_options)
        call_read_options(&call, last);
    return start(&call);
}

static int start_map_method(lua_State *L, Preparation *preparation) {
    Call call;
    check_no_more(L, 3, "a:map(fn [, options])");
    array_peek(L, begin(&call, L, MODE_MAP, preparation)->state, 1);
    add_operand(&call, 1, false);
    call_set_function(&call, 2);
    call_read_options(&call, 3);
    return start(&call);
}

static int run_over_shape(lua_State *L, Mode mode, Preparation *preparation) {
    Call call;
    lua_settop(L, 3);
    begin(&call, L, mode, preparation);
    call.work.rank = check_shape(L, 1, call.work.shape);
    call_set_function(&call, 2);
    call_read_options(&call, 3);
    return start(&call);
}

static int start_generate(lua_State *L, Preparation *preparation) {
    check_at_most(L, 3, "gpu.generate(shape, fn [, options])");
    return run_over_shape(L, MODE_GENERATE, preparation);
}

static int start_each(lua_State *L, Preparation *preparation) {
    check_at_most(L, 3, "gpu.each(shape, fn [, options])");
    return run_over_shape(L, MODE_EACH, preparation);
}

static int run_on_gpu(lua_State *L) {
    return start_run_on_gpu(L, NULL);
}

static int map(lua_State *L) {
    return start_map(L, NULL);
}

static int map_method(lua_State *L) {
    return start_map_method(L, NULL);
}

static int generate(lua_State *L) {
    return start_generate(L, NULL);
}

static int each(lua_State *L) {
    return start_each(L, NULL);
}

Starter run_starter(lua_CFunction function) {
    static const struct {
        lua_CFunction function;
        Starter starter;
    } starters[] = {
        {run_on_gpu, start_run_on_gpu}, {map, start_map},   {map_method, start_map_method},
        {generate, start_generate},     {each, start_each},
    };
    for (size_t i = 0; i < sizeof starters / sizeof *starters; i++) {
        if (starters[i].function == function)
            return starters[i].starter;
    }
    return NULL;
}

static int collect_run_state(lua_State *L) {
    RunState *run = lua_touserdata(L, 1);
    kernel_cache_clear(&run->kernels);
    return 0;
}

static void read_schedule(lua_State *L, RunState *run) {
    const char *size = environment_get("LUA_GPU_LAUNCH"), *name = environment_get("LUA_GPU_SCHEDULE");
    run->forced.is_large = size != NULL;
    if (run->forced.is_large && strcmp(size, "large") != 0)
        check_fail(L, "LUA_GPU_LAUNCH must be large or empty, not '%s'", size);
    run->forced.is_set = name && *name;
    if (!run->forced.is_set)
        return;
    run->forced.schedule = strcmp(name, "cpu") == 0 ? SCHEDULE_CPU : SCHEDULE_GPU;
    if (run->forced.schedule == SCHEDULE_GPU && strcmp(name, "gpu") != 0)
        check_fail(L, "LUA_GPU_SCHEDULE must be gpu or cpu, not '%s'", name);
}

void run_open(lua_State *L, State *state) {
    static const luaL_Reg functions[] = {
        {"run_on_gpu", run_on_gpu}, {"map", map}, {"generate", generate}, {"each", each}, {NULL, NULL},
    };
    static const luaL_Reg methods[] = {{"map", map_method}, {NULL, NULL}};
    RunState *run = state->run = memset(compat_new_userdata(L, sizeof *run), 0, sizeof *run);
    state_set_finalizer(L, "gpu.run_state", collect_run_state);
    (void)luaL_ref(L, LUA_REGISTRYINDEX);
    read_schedule(L, run);
    state->compute_array = lazy_compute;
    functions_open(L, state);
    random_open(L, run);
    lua_newtable(L);
    run->library_files = luaL_ref(L, LUA_REGISTRYINDEX);
    for (int i = 0; i < MAX_SPARE_HOLDS; i++) {
        lua_pushboolean(L, 0);
        run->spare_holds[i] = luaL_ref(L, LUA_REGISTRYINDEX);
    }
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
