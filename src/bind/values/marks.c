#include "bind/values/marks.h"

static Mark *place_of_mark(const Array *array) {
    return array->pending ? &array->pending->mark : array->buffer ? &array->buffer->mark : NULL;
}

static int64_t if_current(const State *state, int64_t mark) {
    return mark > state->tape.first_mark || -mark > state->tape.first_mark ? mark : 0;
}

int64_t mark_of_array(lua_State *L, const State *state, const Array *array) {
    const Mark *place = place_of_mark(array);
    const int64_t mark = place ? if_current(state, place->number) : 0;
    if (mark > 0 && place->dtype != (int)array->dtype)
        check_fail(L, "gpu.grad tracks this memory as %s, and cannot follow it as %s",
                   dtype_table[place->dtype].name, dtype_table[array->dtype].name);
    return mark;
}

void mark_array(const Array *array, int64_t mark) {
    Mark *place = place_of_mark(array);
    if (place)
        *place = (Mark){.number = mark, .dtype = (int)array->dtype};
}

static void push_entry(lua_State *L, int table, int key) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, table);
    lua_pushvalue(L, key);
    lua_rawget(L, -2);
    lua_remove(L, -2);
}

bool mark_push_number(lua_State *L, const State *state, int index, int64_t *mark) {
    const int type = lua_type(L, index);
    if (state->tape.mode == TAPE_OFF || (type != LUA_TUSERDATA && type != COMPAT_TCDATA))
        return false;
    index = compat_absindex(L, index);
    push_entry(L, state->tape.marks, index);
    const bool is_number = !lua_isnil(L, -1);
    *mark = if_current(state, (int64_t)lua_tonumber(L, -1));
    lua_pop(L, 1);
    if (is_number)
        push_entry(L, state->tape.values, index);
    return is_number;
}

bool mark_is_on_number(lua_State *L, const State *state, int index) {
    const bool is_number = mark_push_number(L, state, index, &(int64_t){0});
    lua_pop(L, is_number);
    return is_number;
}

int64_t storage_count(const Array *array) {
    return array->buffer ? (int64_t)array->buffer->size / dtype_table[array->dtype].size : array_count(array);
}
