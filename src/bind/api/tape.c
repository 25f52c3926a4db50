/* The private functions that lua/gpu/grad/ is written over. lua/gpu/meta/grad.lua says what each does. They
 * are in a table of their own, and no call of them is recorded. */
#include "bind/api/parts.h"
#include "bind/call/recording.h"
#include "bind/core/field.h"
#include "bind/core/memory.h"
#include "bind/values/marks.h"
#include "exec/fusion.h"

static Tape *tape_get(lua_State *L) {
    return &state_get(L)->tape;
}

static int64_t to_mark(lua_State *L, int index) {
    return (int64_t)luaL_checknumber(L, index);
}

/* The tape's state */

static int set_mode(lua_State *L) {
    static const char *const names[] = {"off", "recording", "entering", "guarding", "launching", NULL};
    Tape *tape = tape_get(L);
    const TapeMode mode = (TapeMode)luaL_checkoption(L, 1, NULL, names);
    lua_pushstring(L, names[tape->mode]);
    tape->mode = mode;
    return 1;
}

static int set_numbers(lua_State *L) {
    Tape *tape = tape_get(L);
    lua_settop(L, 2);
    lua_pushvalue(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, TAPE_NUMBERS);
    tape->marks = luaL_ref(L, LUA_REGISTRYINDEX);
    tape->values = luaL_ref(L, LUA_REGISTRYINDEX);
    return 0;
}

static int forget_marks(lua_State *L) {
    Tape *tape = tape_get(L);
    tape->first_mark = tape->next_mark = to_mark(L, 1);
    return 0;
}

static int new_mark(lua_State *L) {
    compat_push_integer(L, tape_new_mark(tape_get(L)));
    return 1;
}

static int swap_last_mark(lua_State *L) {
    Tape *tape = tape_get(L);
    compat_push_integer(L, tape->next_mark);
    if (lua_gettop(L) > 1)
        tape->next_mark = to_mark(L, 1);
    return 1;
}

static int set_checkpoint(lua_State *L) {
    Tape *tape = tape_get(L);
    tape->is_checkpoint = lua_toboolean(L, 1);
    tape->saves_nothing = lua_toboolean(L, 2);
    return 0;
}

static int add_to_digest(lua_State *L) {
    Tape *tape = tape_get(L);
    Digest digest = {.low = tape->digest};
    for (int index = 1; index <= lua_gettop(L); index++) {
        const double number =
            lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : lua_toboolean(L, index);
        size_t size = 0;
        const char *text = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &size) : "";
        digest = hash_bytes(hash_bytes(digest, &number, sizeof number), text, size);
    }
    tape->digest = digest.low;
    return 0;
}

/* A double holds 53 bits of it. */
static int swap_digest(lua_State *L) {
    Tape *tape = tape_get(L);
    const uint64_t given = (uint64_t)luaL_checknumber(L, 1);
    lua_pushnumber(L, (lua_Number)(tape->digest >> 11));
    tape->digest = given << 11;
    return 1;
}

static int swap_random(lua_State *L) {
    RunState *run = state_get(L)->run;
    const Randomness old = run->random;
    Randomness given = {.host_random = LUA_NOREF};
    size_t size = 0;
    const char *bytes = lua_type(L, 1) == LUA_TSTRING ? lua_tolstring(L, 1, &size) : NULL;
    if (old.host_random == LUA_NOREF)
        lua_pushlstring(L, (const char *)&old, sizeof old);
    else
        lua_rawgeti(L, LUA_REGISTRYINDEX, old.host_random);
    if (size == sizeof given) {
        memcpy(&given, bytes, sizeof given);
    } else if (lua_isfunction(L, 1)) {
        lua_pushvalue(L, 1);
        given.host_random = luaL_ref(L, LUA_REGISTRYINDEX);
    } else {
        return 1;
    }
    run->random = given;
    luaL_unref(L, LUA_REGISTRYINDEX, old.host_random);
    return 1;
}

/* The search for a line to blame would end at Lua's own pcall. */
static int protect(lua_State *L) {
    const int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    lua_pushboolean(L, status == 0);
    lua_insert(L, 1);
    return lua_gettop(L);
}

static int new_object(lua_State *L) {
    (void)compat_new_userdata(L, 0);
    lua_pushvalue(L, 1);
    lua_setmetatable(L, -2);
    return 1;
}

/* Arrays */

static int get_mark(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_test(L, state, 1);
    Buffer *buffer = NULL;
    if (buffer_object_test(L, 1, &buffer) && buffer) {
        const Array raw = {.buffer = buffer, .dtype = (DType)buffer->mark.dtype};
        compat_push_integer(L, mark_of_array(L, state, &raw));
        return 1;
    }
    if (!array)
        return 0;
    compat_push_integer(L, array_is_freed(array) ? 0 : mark_of_array(L, state, array));
    return 1;
}

static int set_mark(lua_State *L) {
    mark_array(array_peek(L, state_get(L), 1), to_mark(L, 2));
    return 0;
}

static int locate(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_peek(L, state, 1);
    const Array layout = *array;
    const int64_t room = storage_count(array), mark = mark_of_array(L, state, array);
    const Device *device = array_device(array);
    lua_createtable(L, 0, 8);
    field_set_integer(L, "mark", mark);
    field_set_integer(L, "room", room);
    field_set_integer(L, "offset", layout.offset);
    field_set_boolean(L, "is_whole", array_count(&layout) == room && array_is_contiguous(&layout));
    field_set_text(L, "dtype", layout.dtype == DTYPE_FLOAT64 ? "float64" : "float32");
    state_push_device(L, state, device);
    lua_setfield(L, -2, "device");
    field_push_shape(L, layout.rank, layout.shape);
    lua_setfield(L, -2, "shape");
    field_push_shape(L, layout.rank, layout.strides);
    lua_setfield(L, -2, "strides");
    return 1;
}

static int read_list(lua_State *L, const char *field, int64_t integers[MAX_RANK]) {
    lua_getfield(L, 2, field);
    const int count = (int)compat_rawlen(L, -1);
    luaL_argcheck(L, lua_istable(L, -1) && count >= 1 && count <= MAX_RANK, 2, "no layout");
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, -1, i + 1);
        integers[i] = to_mark(L, -1);
        lua_pop(L, 1);
    }
    return count;
}

static int view(lua_State *L) {
    State *state = state_get(L);
    Array layout = {0};
    lua_getfield(L, 2, "offset");
    layout.offset = to_mark(L, -1);
    layout.rank = read_list(L, "shape", layout.shape);
    (void)read_list(L, "strides", layout.strides);
    Array *viewed = array_push_view(L, state, array_check(L, state, 1));
    const Reach reach = array_reach(&layout);
    luaL_argcheck(L,
                  array_count(&layout) == 0 ||
                      (reach.lowest >= 0 && reach.lowest + reach.span <= storage_count(viewed)),
                  2, "not inside the array");
    layout.buffer = viewed->buffer;
    layout.dtype = viewed->dtype;
    layout.is_view = true;
    *viewed = layout;
    return 1;
}

static int owns_memory(lua_State *L) {
    const Array *array = array_peek(L, state_get(L), 1);
    lua_pushboolean(L, array->pending || (!array->is_view && array_count(array) == storage_count(array) &&
                                          array_is_contiguous(array)));
    return 1;
}

static int keep(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_peek(L, state, 1);
    if (array->pending)
        return 0;
    if (fusion_wants_copy(array)) {
        (void)array_push_clone(L, state, array);
        return 1;
    }
    Array *kept = array_push_view(L, state, array);
    Buffer *snapshot = buffer_snapshot(kept->buffer);
    if (!snapshot)
        check_fail(L, "not enough host memory for a gradient");
    buffer_release(kept->buffer);
    kept->buffer = snapshot;
    kept->is_kept = true;
    return 1;
}

static int is_unchanged(lua_State *L) {
    State *state = state_get(L);
    const Array *kept = array_test(L, state, 1);
    lua_pushboolean(L, kept && kept->buffer && kept->buffer->twin);
    return 1;
}

static int is_freed(lua_State *L) {
    const Array *array = array_test(L, state_get(L), 1);
    lua_pushboolean(L, array && array_is_freed(array));
    return 1;
}

static int collect(lua_State *L) {
    memory_collect_early(L, state_get(L));
    return 0;
}

static int go_back(lua_State *L) {
    recording_go_back(L, state_get(L));
    return 0;
}

void tape_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"set_mode", set_mode},
        {"set_numbers", set_numbers},
        {"forget_marks", forget_marks},
        {"new_mark", new_mark},
        {"swap_last_mark", swap_last_mark},
        {"set_checkpoint", set_checkpoint},
        {"add_to_digest", add_to_digest},
        {"swap_digest", swap_digest},
        {"swap_random", swap_random},
        {"protect", protect},
        {"new_object", new_object},
        {"mark_of", get_mark},
        {"set_mark", set_mark},
        {"locate", locate},
        {"view", view},
        {"owns_memory", owns_memory},
        {"keep", keep},
        {"is_unchanged", is_unchanged},
        {"is_freed", is_freed},
        {"collect", collect},
        {"go_back", go_back},
        {NULL, NULL},
    };
    state_push_private(L, MODULE_STATE, functions);
    lua_setfield(L, MODULE_TABLE, "tape");
}
