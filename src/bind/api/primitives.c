/* The private functions that the Lua layer is written over. lua/gpu/meta/ says what each does. None
 * computes a pending array, or shows in a profile, unless that is its purpose. */
#include "bind/api/array/operand.h"
#include "bind/api/parts.h"
#include "bind/call/dispatch.h"
#include "bind/call/lazy.h"
#include "bind/call/library.h"
#include "bind/core/field.h"
#include "bind/core/operation.h"
#include "bind/values/element.h"

#include <stdlib.h>

/* Public functions and their errors */

enum { UPVALUE_BODY = 2, UPVALUE_FORM, UPVALUE_COUNT };

static int call_public(lua_State *L) {
    State *state = state_get(L);
    if (state_diverts_call(state))
        return state_divert_call(L, state);
    if (lua_isstring(L, lua_upvalueindex(UPVALUE_FORM)))
        check_at_most(L, (int)lua_tointeger(L, lua_upvalueindex(UPVALUE_COUNT)),
                      lua_tostring(L, lua_upvalueindex(UPVALUE_FORM)));
    return operation_call(L, state, lua_upvalueindex(UPVALUE_BODY));
}

static int make_public(lua_State *L) {
    lua_settop(L, 3);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_pushcclosure(L, call_public, 4);
    return 1;
}

static int fail(lua_State *L) {
    check_fail(L, "%s", luaL_checkstring(L, 1));
}

static int describe(lua_State *L) {
    lua_pushstring(L, check_describe(L, 1).text);
    return 1;
}

static int check_function(lua_State *L) {
    function_check(L, state_get(L), 1, "", luaL_checkstring(L, 2));
    lua_settop(L, 1);
    return 1;
}

static int check_whole(lua_State *L) {
    compat_push_integer(L, check_integer(L, 1, luaL_checkstring(L, 2)));
    return 1;
}

static int check_options(lua_State *L) {
    check_plain_options(L, 1, "", luaL_checkstring(L, 2));
    return 0;
}

/* Arrays and devices */

static int inspect(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_peek(L, state, 1);
    state_push_device(L, state, array_device(array));
    lua_pushstring(L, dtype_table[array->dtype].name);
    compat_push_integer(L, array_count(array));
    field_push_shape(L, array->rank, array->shape);
    return 4;
}

/* Pushes the dimensions from the longest stride to the shortest, or nil if they are in that order. One of
 * size 1 has no stride to speak of, and stays where it is. */
static void push_memory_order(lua_State *L, const Array *array) {
    int64_t order[MAX_RANK];
    bool has_moved = false;
    for (int i = 0; i < array->rank; i++) {
        order[i] = i + 1;
        for (int j = 0; j < i && array->shape[i] > 1; j++) {
            const int64_t earlier = order[j];
            if (array->shape[j] > 1 &&
                llabs(array->strides[earlier - 1]) < llabs(array->strides[order[i] - 1])) {
                order[j] = order[i];
                order[i] = earlier;
                has_moved = true;
            }
        }
    }
    if (has_moved)
        field_push_shape(L, array->rank, order);
    else
        lua_pushnil(L);
}

static bool is_broadcast(const Array *array) {
    return array_distinct_bytes(array) < array_bytes(array);
}

/* Whether all the operands step through memory as the leader does, and that leaves no gaps. */
static bool is_one_stretch(const Fusion *fusion, const Array *leader) {
    const Reach reach = array_reach(leader);
    bool is_even = reach.span == array_count(leader) && reach.lowest == leader->offset;
    for (int i = 0; i < fusion->operand_count; i++) {
        const Array *array = &fusion->operands[i].array;
        for (int dimension = 0; dimension < array->rank; dimension++)
            is_even = is_even && (array->shape[dimension] == 1 ||
                                  array->strides[dimension] == leader->strides[dimension]);
    }
    return is_even;
}

static int storage(lua_State *L) {
    const Array *source = array_peek(L, state_get(L), 1);
    Fusion fusion;
    fusion_begin(&fusion);
    fusion_add_array(&fusion, source);
    fusion_broadcast(&fusion, source->rank, source->shape);
    Array leader = {0};
    for (int i = 0; i < fusion.operand_count && !fusion.overflows; i++) {
        const Array *array = &fusion.operands[i].array;
        if (array->buffer && !is_broadcast(array) &&
            (leader.rank == 0 || dtype_table[array->dtype].size > dtype_table[leader.dtype].size))
            leader = *array;
    }
    enum { PACK_BYTES = 16 };
    int width =
        leader.rank > 0 && is_one_stretch(&fusion, &leader) ? PACK_BYTES / dtype_table[leader.dtype].size : 1;
    while (leader.offset % width != 0)
        width /= 2;
    lua_pushinteger(L, width);
    lua_pushboolean(L, source->pending != NULL);
    push_memory_order(L, &leader);
    bool has_function = false;
    for (int i = 0; i < fusion.operand_count; i++)
        has_function = has_function || fusion.operands[i].function != 0;
    lua_pushboolean(L, has_function);
    return 4;
}

static int shorten(lua_State *L) {
    Array *vector = array_check(L, state_get(L), 1);
    const int64_t count = (int64_t)check_size(L, 2, "a length");
    luaL_argcheck(L, vector->rank == 1 && count <= vector->shape[0], 2, "not a length of this vector");
    vector->shape[0] = count;
    lua_settop(L, 1);
    return 1;
}

/* The kernels that chain their blocks hand on totals as doubles, and must give up if another block fails. */
static bool chains_blocks(const Target *target) {
    return target->warp_size == CUDA_WARP_SIZE && target->has_float64 && target->can_be_stopped;
}

static int capacity(lua_State *L) {
    State *state = state_get(L);
    const Device *device = state_check_device(L, state, 1);
    const DeviceInfo *info = &device->info;
    lua_newtable(L);
    field_set_boolean(L, "is_for_cpu", library_plans_for_cpu(state, device));
    field_set_text(L, "widest", info->target.has_float64 ? "float64" : "float32");
    field_set_boolean(L, "has_wide_atomics", info->target.has_wide_atomics);
    field_set_integer(L, "units", info->compute_units);
    field_set_integer(L, "block", device_block(device, 256));
    field_set_boolean(L, "chains_blocks",
                      chains_blocks(&info->target) && !library_plans_for_cpu(state, device));
    return 1;
}

static int default_float(lua_State *L) {
    State *state = state_get(L);
    lua_pushstring(L, dtype_table[state_default_dtype(state, state_check_device(L, state, 1))].name);
    return 1;
}

/* Reads a list of sizes that our own code has made, and gives its length. */
static int read_shape(lua_State *L, int index, int64_t shape[MAX_RANK]) {
    luaL_checktype(L, index, LUA_TTABLE);
    const int rank = (int)compat_rawlen(L, index);
    luaL_argcheck(L, rank >= 1 && rank <= MAX_RANK, index, "no shape");
    for (int dimension = 0; dimension < rank; dimension++) {
        lua_rawgeti(L, index, dimension + 1);
        shape[dimension] = (int64_t)check_size(L, -1, "each size in a shape");
        lua_pop(L, 1);
    }
    return rank;
}

static int allocate(lua_State *L) {
    State *state = state_get(L);
    int64_t shape[MAX_RANK];
    const int rank = read_shape(L, 3, shape);
    array_push_new(L, state, state_check_device(L, state, 1), check_dtype(L, 2), rank, shape);
    return 1;
}

static int set_shape(lua_State *L) {
    int64_t shape[MAX_RANK];
    const int rank = read_shape(L, 2, shape);
    Array *array = array_check(L, state_get(L), 1);
    luaL_argcheck(L, shape_count(rank, shape) == array_count(array) && array_reshape(array, rank, shape), 2,
                  "not a shape of this array");
    lua_settop(L, 1);
    return 1;
}

static int broadcast(lua_State *L) {
    int64_t shape[MAX_RANK];
    const int rank = read_shape(L, 2, shape);
    lua_pushboolean(L, array_broadcast(array_check(L, state_get(L), 1), rank, shape));
    return 1;
}

static int overlaps(lua_State *L) {
    State *state = state_get(L);
    lua_pushboolean(L, array_overlaps(array_peek(L, state, 1), array_peek(L, state, 2)));
    return 1;
}

static int take(lua_State *L) {
    State *state = state_get(L);
    Array *array = array_check(L, state, 1);
    Element element;
    luaL_argcheck(L, array_count(array) == 1, 1, "not one element");
    array_download(L, state, array, &element);
    array_free(array);
    element_push(L, array->dtype, &element, 0);
    return 1;
}

static int convert(lua_State *L) {
    lazy_push_converted(L, state_get(L), 1, check_dtype(L, 2));
    return 1;
}

static int operand(lua_State *L) {
    State *state = state_get(L);
    const DType dtype = lua_istable(L, 1) ? check_dtype(L, 3) : DTYPE_NONE;
    const bool is_placed = operand_place(L, state, 1, state_check_device(L, state, 2), dtype) != NULL;
    lua_settop(L, 1);
    return is_placed ? 1 : 0;
}

/* Jobs */

enum { JOB = 1, SOURCES };

/* Says whether a field of the job is set. It is pushed and left there, which keeps a string alive. */
static bool push_setting(lua_State *L, const char *key) {
    lua_getfield(L, JOB, key);
    return lua_toboolean(L, -1);
}

static const char *text_setting(lua_State *L, const char *key) {
    (void)push_setting(L, key);
    return luaL_checkstring(L, -1);
}

static DType dtype_setting(lua_State *L, const char *key) {
    return push_setting(L, key) ? check_dtype(L, -1) : DTYPE_NONE;
}

static size_t size_setting(lua_State *L, const char *key) {
    (void)push_setting(L, key);
    return check_size(L, -1, key);
}

/* Begins the call of a cooperative kernel, or of one for each index of a shape. */
static void begin_job(lua_State *L, Call *call) {
    const char *file = text_setting(L, "file"), *kernel = text_setting(L, "kernel");
    if (!push_setting(L, "shape")) {
        library_begin_call(call, L, state_get(L), MODE_KERNEL, file, kernel);
        call_set_grid(call, grid_along_line(size_setting(L, "blocks"), size_setting(L, "threads")));
        return;
    }
    const int shape = lua_gettop(L);
    const DType gives = dtype_setting(L, "gives");
    library_begin_call(call, L, state_get(L), gives == DTYPE_NONE ? MODE_EACH : MODE_GENERATE, file, kernel);
    call->work.rank = read_shape(L, shape, call->work.shape);
    if (gives != DTYPE_NONE)
        call->work.settings.dtypes[call->work.settings.dtype_count++] = (uint8_t)gives;
}

static void parse_job(lua_State *L, Call *call, Fusion *fusion) {
    luaL_checktype(L, JOB, LUA_TTABLE);
    FusedValues sources = {.first = SOURCES, .count = lua_gettop(L) - JOB, .leading = JOB};
    luaL_checkstack(L, 2 * LUA_MINSTACK, "no room for a library kernel");
    begin_job(L, call);
    Work *work = &call->work;
    work->name = text_setting(L, "name");
    (void)push_setting(L, "device");
    work->device = state_check_device(L, call->state, -1);
    work->settings.unchecked = !push_setting(L, "checked");
    work->settings.float_dtype = (uint8_t)dtype_setting(L, "float");
    call->first_operand = JOB;
    work->operands[work->settings.operand_count++] = NULL;
    if (sources.count == 0)
        return;
    const int first = (int)size_setting(L, "first"), last = (int)size_setting(L, "last");
    sources.repeats_use = push_setting(L, "again");
    int order[MAX_RANK];
    const bool permutes = push_setting(L, "permutation");
    if (permutes) {
        int64_t dimensions[MAX_RANK];
        for (int i = read_shape(L, lua_gettop(L), dimensions); i-- > 0;)
            order[i] = (int)dimensions[i] - 1;
    }
    call_fuse(call, fusion, sources);
    if (permutes)
        fusion_permute(fusion, order);
    fusion_set_axes(fusion, first - 1, last, push_setting(L, "is_small") ? MERGE_EVEN : MERGE_MOST);
}

static int run_job(lua_State *L) {
    Call call;
    Fusion fusion;
    parse_job(L, &call, &fusion);
    return call_run(&call);
}

static const char *operation_of(const FoldShape *shape) {
    static const char *const names[] = {
        [UPDATE_ADD] = "add",     [UPDATE_MULTIPLY] = "multiply", [UPDATE_MIN] = "minimum",
        [UPDATE_MAX] = "maximum", [UPDATE_AND] = "band",          [UPDATE_OR] = "bor",
        [UPDATE_XOR] = "bxor"};
    if (shape->dtype == DTYPE_BOOL)
        return shape->update.kind == UPDATE_AND ? "minimum" : "maximum";
    return names[shape->update.kind];
}

static int classify(lua_State *L) {
    static const char *const groupings[] = {[GROUPING_NONE] = "none",
                                            [GROUPING_ASSOCIATIVE] = "associative",
                                            [GROUPING_UPDATE] = "update",
                                            [GROUPING_KEYED] = "keyed"};
    Call call;
    Fusion fusion;
    Dispatch dispatch;
    parse_job(L, &call, &fusion);
    const FoldShape shape = dispatch_find(&dispatch, &call)->compiled.fold;
    dispatch_end(&dispatch);
    lua_createtable(L, 0, 8);
    field_set_text(L, "grouping", groupings[shape.grouping]);
    field_set_text(L, "operation", operation_of(&shape));
    field_set_text(L, "dtype", dtype_table[shape.dtype].name);
    field_set_boolean(L, "counts", shape.counts);
    field_set_boolean(L, "counts_booleans", shape.counts_booleans);
    field_set_boolean(L, "leaves_init", shape.leaves_init);
    field_set_boolean(L, "takes_nan", shape.update.takes_nan && shape.dtype != DTYPE_INT64);
    return 1;
}

void primitives_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"public", make_public},
        {"fail", fail},
        {"describe", describe},
        {"check_function", check_function},
        {"check_integer", check_whole},
        {"check_options", check_options},
        {"inspect", inspect},
        {"storage", storage},
        {"shorten", shorten},
        {"capacity", capacity},
        {"default_float", default_float},
        {"allocate", allocate},
        {"set_shape", set_shape},
        {"broadcast", broadcast},
        {"overlaps", overlaps},
        {"take", take},
        {"convert", convert},
        {"operand", operand},
        {"job", run_job},
        {"classify", classify},
        {NULL, NULL},
    };
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    lua_pushboolean(L, COMPAT_HAS_INTEGERS);
    lua_setfield(L, MODULE_TABLE, "has_integers");
}
