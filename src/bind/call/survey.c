/* Tells the Lua layer what a launch on a group would do. lua/gpu/meta/group.lua describes the table. */
#include "bind/call/dispatch.h"
#include "bind/core/field.h"

static void push_word(lua_State *L, uint64_t word) {
    lua_pushlstring(L, (const char *)&word, sizeof word);
}

static void push_number(lua_State *L, Type type, Word word) {
    lua_pushnumber(L, type_is_float(type) ? word.number : (double)word.integer);
}

static void append(lua_State *L, int list) {
    lua_rawseti(L, list, (int)compat_rawlen(L, list) + 1);
}

static void push_node(lua_State *L, const FlatNode *node) {
    static const char *const types[] = {"void", "bool", "i32", "i64", "f32", "f64"};
    lua_createtable(L, node->count, 3);
    field_set_text(L, "op", op_table[node->op].name);
    field_set_text(L, "type", types[node->type]);
    push_number(L, node->op == OP_CONSTANT ? node->type : TYPE_I64, (Word){node->integer});
    lua_setfield(L, -2, "value");
    for (int i = 0; i < node->count; i++) {
        lua_pushinteger(L, node->operands[i] + 1);
        lua_rawseti(L, -2, i + 1);
    }
}

/* The table for each kernel is made once. */
static void push_footprint(lua_State *L, State *state, const Kernel *kernel) {
    const Footprint *footprint = &kernel->compiled.footprint;
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->group.footprints);
    if (compat_rawgeti(L, -1, kernel->serial) != LUA_TNIL) {
        lua_remove(L, -2);
        return;
    }
    lua_pop(L, 1);
    lua_createtable(L, footprint->code.count, 1);
    for (int i = 0; i < footprint->code.count; i++) {
        push_node(L, &footprint->code.items[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_createtable(L, footprint->rows.count, 0);
    for (int i = 0; i < footprint->rows.count; i++) {
        const RowUse *use = &footprint->rows.items[i];
        lua_createtable(L, 0, 4);
        field_set_integer(L, "capture", use->capture);
        field_set_integer(L, "row", use->row + 1);
        field_set_integer(L, "path", use->path + 1);
        field_set_boolean(L, "writes", use->writes);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "rows");
    field_set_integer(L, "serial", kernel->serial);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, kernel->serial);
    lua_remove(L, -2);
}

static void push_inputs(Walk *walk, const Compiled *compiled) {
    lua_State *L = walk->L;
    lua_newtable(L);
    const int list = lua_gettop(L);
    for (int i = 0; i < compiled->footprint.code.count; i++) {
        const FlatNode *node = &compiled->footprint.code.items[i];
        if (node->op == OP_PARAMETER) {
            push_number(L, node->type, compiled->host_values[node->integer]);
            append(L, list);
        } else if (node->op == OP_LOAD && node->integer > 0) {
            const Extremes extremes = capture_find_extremes(walk, (int)node->integer);
            lua_pushnumber(L, extremes.least);
            append(L, list);
            lua_pushnumber(L, extremes.greatest);
            append(L, list);
        }
    }
}

static void push_arrays(const Walk *walk, const Kernel *kernel) {
    static const char *const uses[] = {"reads",  "stores", "adds",       "lowers",
                                       "raises", "swaps",  "is_checked", "may_collide"};
    lua_State *L = walk->L;
    lua_newtable(L);
    for (int i = 1; i < walk->resolved_count; i++) {
        if (walk->values[i].signature.kind != CAPTURE_ARRAY || !array_test(L, walk->state, walk->base + i) ||
            (kernel_role(kernel, i) == ROLE_OPERAND && !kernel->settings.is_cooperative))
            continue;
        int root = i;
        while (walk->captures[root].step != STEP_ROOT)
            root = walk->captures[root].parent;
        lua_createtable(L, 0, 8);
        lua_pushvalue(L, walk->base + i);
        lua_setfield(L, -2, "array");
        push_word(L, walk->captures[i].path);
        lua_setfield(L, -2, "path");
        field_set_text(L, "name", walk->captures[i].name);
        field_set_integer(L, "capture", i);
        field_set_integer(L, "operand", root);
        for (size_t bit = 0; bit < sizeof uses / sizeof *uses; bit++)
            field_set_boolean(L, uses[bit], kernel->compiled.footprint.uses[i] >> bit & 1);
        append(L, lua_gettop(L) - 1);
    }
}

/* Bytecode may differ between the processes of one script, so a function counts by its lines. */
static uint64_t digest_of_function(const Walk *walk, int index) {
    lua_Debug function;
    if (!lua_isfunction(walk->L, walk->base + index))
        return 0;
    lua_pushvalue(walk->L, walk->base + index);
    (void)lua_getinfo(walk->L, ">S", &function);
    const uint64_t lines = hash_mix((uint64_t)function.linedefined) + (uint64_t)function.lastlinedefined;
    return hash_mix(walk->captures[index].path + lines);
}

/* The terms are added up, since the order of a table's keys differs between processes. */
static uint64_t digest_of_captures(Walk *walk, const Kernel *kernel) {
    uint64_t sum = 0;
    for (int i = 0; i < walk->resolved_count; i++) {
        if (walk->values[i].signature.kind == CAPTURE_FUNCTION)
            sum += digest_of_function(walk, i);
        else if (kernel_role(kernel, i) != ROLE_OPERAND)
            sum += capture_digest(walk, i, (Digest){.low = walk->captures[i].path}, false);
    }
    return sum;
}

int call_survey(const Call *call) {
    lua_State *L = call->L;
    Dispatch dispatch;
    const Kernel *kernel = dispatch_find(&dispatch, call);
    if (!device_is_group(kernel->placement.device)) {
        dispatch_end(&dispatch);
        return 0;
    }
    luaL_checkstack(L, CAPTURE_WORKSPACE, "too many captured values");
    lua_createtable(L, 0, 12);
    const int survey = lua_gettop(L);
    push_inputs(&dispatch.walk, &kernel->compiled);
    lua_setfield(L, survey, "inputs");
    push_footprint(L, call->state, kernel);
    lua_setfield(L, survey, "footprint");
    push_arrays(&dispatch.walk, kernel);
    lua_setfield(L, survey, "arrays");
    state_push_device(L, call->state, kernel->placement.device);
    lua_setfield(L, survey, "device");
    field_push_shape(L, dispatch.layout.shape_rank, dispatch.layout.shape);
    lua_setfield(L, survey, "shape");
    field_set_boolean(L, "prints", kernel->compiled.prints);
    field_set_boolean(L, "may_race", kernel->settings.allows_races || kernel->settings.unchecked);
    field_set_integer(L, "operand_count", kernel->settings.operand_count);
    const bool draws = kernel->compiled.draws_random;
    push_word(L, draws ? run_take_stream(L, call->state->run) : 0);
    lua_setfield(L, survey, "stream");
    push_word(L, digest_of_captures(&dispatch.walk, kernel));
    lua_setfield(L, survey, "digest");
    lua_settop(L, survey);

    const int count = launch_push_results(&dispatch);
    lua_createtable(L, count, 0);
    for (int i = 1; i <= count; i++) {
        lua_pushvalue(L, survey + i);
        lua_rawseti(L, -2, i);
    }
    lua_setfield(L, survey, "results");
    const int values = dispatch_conclude(&dispatch, count);
    lua_pushvalue(L, survey);
    lua_insert(L, -values - 1);
    return values + 1;
}
