/* The metatable of arrays: fields, indexing and views. */
#include "bind/api/parts.h"
#include "bind/call/assign.h"
#include "bind/core/field.h"
#include "bind/core/memory.h"
#include "bind/values/array.h"
#include "bind/values/element.h"

#include <inttypes.h>
#include <string.h>

/* The part of an array that a key picks. A layout of rank 0 is one element. */
typedef struct Selection {
    Array layout;
    int missed_dimension; /* from 1; or 0 unless a position lies outside the array */
    int64_t missed_position;
} Selection;

static int64_t count_from_start(int64_t position, int64_t size) {
    return position < 0 ? size + position + 1 : position;
}

/* {}, {lo, hi} or {lo, hi, step} is on top of the stack. `dimension` is for messages. */
static void select_range(lua_State *L, Array *layout, int kept, int dimension) {
    int length = check_list_length(L, -1, 3);
    if (length == 0)
        return;
    if (length < 2)
        check_fail(L, "a range in an index must be {}, {lo, hi} or {lo, hi, step}");
    int64_t given[3] = {0, 0, 1};
    for (int i = 0; i < length; i++) {
        lua_rawgeti(L, -1, i + 1);
        given[i] = check_integer(L, -1, "each number in a range");
        lua_pop(L, 1);
    }
    int64_t size = layout->shape[kept], step = given[2];
    int64_t first = count_from_start(given[0], size), last = count_from_start(given[1], size);
    if (step == 0)
        check_fail(L, "the step of a range must not be zero");
    /* An empty range may stand just beside the array, as {n + 1, n} and {1, 0} do. */
    int64_t low = step > 0 ? first : last, high = step > 0 ? last : first;
    if (low < 1 || low > size + 1 || high < 0 || high > size)
        check_fail(L, "range {%" PRId64 ", %" PRId64 "} out of range 1..%" PRId64 " (dimension %d)", given[0],
                   given[1], size, dimension);
    array_slice(layout, kept, first - 1, low > high ? 0 : (last - first) / step + 1, step);
}

static void select_position(Selection *selection, int kept, int dimension, int64_t given, int64_t position) {
    if (position >= 1 && position <= selection->layout.shape[kept]) {
        array_select(&selection->layout, kept, position - 1);
    } else {
        selection->missed_dimension = dimension;
        selection->missed_position = given;
    }
}

static Selection select_list(lua_State *L, const Array *array, int key) {
    Selection selection = {.layout = *array};
    int length = check_list_length(L, key, array->rank);
    if (length < 0)
        check_fail(L, "an index must be a list of at most %d numbers or ranges, one for each dimension",
                   array->rank);
    for (int dimension = 1, kept = 0; dimension <= length && !selection.missed_dimension; dimension++) {
        if (compat_rawgeti(L, key, dimension) == LUA_TTABLE) {
            select_range(L, &selection.layout, kept++, dimension);
        } else {
            int64_t given = check_integer(L, -1, "a position in an index");
            select_position(&selection, kept, dimension, given,
                            count_from_start(given, selection.layout.shape[kept]));
        }
        lua_pop(L, 1);
    }
    return selection;
}

/* A plain number is a position as in a Lua list, so nothing counts from the end. */
static Selection select_row(const Array *array, int64_t position) {
    Selection selection = {.layout = *array};
    select_position(&selection, 0, 1, position, position);
    return selection;
}

static void push_layout(lua_State *L, State *state, const Array *array, const Array *layout) {
    Array *view = array_push_view(L, state, array);
    *view = *layout;
    view->is_view = true;
}

static void push_element(lua_State *L, const Array *layout) {
    Element element;
    Error error;
    if (!buffer_read(layout->buffer, array_byte_offset(layout), array_bytes(layout), &element, &error))
        state_raise(L, &error);
    element_push(L, layout->dtype, &element, 0);
}

static void push_shape(lua_State *L, const Array *array) {
    field_push_shape(L, array->rank, array->shape);
}

static void push_field(lua_State *L, State *state, const char *name) {
    if (strcmp(name, "shape") == 0)
        push_shape(L, array_peek(L, state, 1));
    else if (strcmp(name, "dtype") == 0)
        lua_pushstring(L, dtype_table[array_peek(L, state, 1)->dtype].name);
    else if (strcmp(name, "count") == 0)
        compat_push_integer(L, array_count(array_peek(L, state, 1)));
    else if (strcmp(name, "device") == 0)
        state_push_device(L, state, array_device(array_peek(L, state, 1)));
    else
        lua_pushnil(L);
}

_Noreturn static void fail_key(lua_State *L) {
    check_fail(L, "cannot index an array with %s%s", check_describe(L, 2).text,
               array_test(L, state_get(L), 2) ? " of numbers; see a:gather and a:scatter" : "");
}

static bool is_mask(lua_State *L, State *state, int index) {
    const Array *key = array_test(L, state, index);
    if (key)
        array_check_live(L, key);
    return key && key->dtype == DTYPE_BOOL;
}

/* Calls a hook with the first `count` values on the stack. */
static int call_for_mask(lua_State *L, State *state, const char *hook, int count) {
    lua_settop(L, count);
    state_push_hook(L, state, hook);
    lua_insert(L, 1);
    lua_call(L, count, LUA_MULTRET);
    return lua_gettop(L);
}

static int get(lua_State *L) {
    State *state = state_get(L);
    int type = lua_type(L, 2);
    if (type == LUA_TSTRING) {
        if (!class_push_method(L))
            push_field(L, state, lua_tostring(L, 2));
        return 1;
    }
    if (state_diverts_call(state))
        return state_divert_call(L, state);
    if (type == LUA_TUSERDATA && is_mask(L, state, 2))
        return call_for_mask(L, state, "select_masked", 2);
    const Array *array = array_check(L, state, 1);
    int64_t position = 0;
    if (type != LUA_TNUMBER && type != LUA_TTABLE)
        fail_key(L);
    if (type == LUA_TNUMBER && !compat_to_integer(L, 2, &position))
        position = 0;
    Selection selection = type == LUA_TTABLE ? select_list(L, array, 2) : select_row(array, position);
    if (selection.missed_dimension)
        lua_pushnil(L);
    else if (selection.layout.rank == 0)
        push_element(L, &selection.layout);
    else
        push_layout(L, state, array, &selection.layout);
    return 1;
}

static void store_element(lua_State *L, const Array *layout, int index) {
    Element element;
    Error error;
    element_check(L, index, layout->dtype, &element);
    if (!buffer_write(layout->buffer, array_byte_offset(layout), array_bytes(layout), &element, &error))
        state_raise(L, &error);
}

static int set(lua_State *L) {
    State *state = state_get(L);
    if (is_mask(L, state, 2))
        return call_for_mask(L, state, "assign_masked", 3);
    /* Making room may run the collector, so it comes before the array is taken. */
    memory_prepare_write(L, state, &array_check(L, state, 1)->buffer);
    const Array *array = array_peek(L, state, 1);
    int type = lua_type(L, 2);
    if (type == LUA_TSTRING)
        check_fail(L, "cannot set the field '%.80s' of an array", lua_tostring(L, 2));
    if (type != LUA_TNUMBER && type != LUA_TTABLE)
        fail_key(L);
    Selection selection =
        type == LUA_TTABLE ? select_list(L, array, 2) : select_row(array, check_integer(L, 2, "an index"));
    if (selection.missed_dimension)
        check_fail(L, "index %" PRId64 " out of range 1..%" PRId64 " (dimension %d)",
                   selection.missed_position, array->shape[selection.missed_dimension - 1],
                   selection.missed_dimension);
    if (selection.layout.rank == 0) {
        store_element(L, &selection.layout, 3);
        return 0;
    }
    push_layout(L, state, array, &selection.layout);
    array_assign(L, state, -1, 3);
    array_release(array_test(L, state, -1));
    return 0;
}

static int length(lua_State *L) {
    compat_push_integer(L, array_peek(L, state_get(L), 1)->shape[0]);
    return 1;
}

static int to_string(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_test(L, state, 1);
    if (array && array_is_freed(array)) {
        lua_pushliteral(L, "gpu.array (freed)");
        return 1;
    }
    (void)array_check(L, state, 1);
    state_push_hook(L, state, "format");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

/* Unlike free, this leaves the memory to any view that outlives the array. */
static int collect(lua_State *L) {
    Array *array = array_test(L, state_get(L), 1);
    if (array)
        array_drop(L, array);
    return 0;
}

static int close_array(lua_State *L) {
    array_free_object(L, state_get(L), 1);
    return 0;
}

void array_index_open(lua_State *L, State *state) {
    static const luaL_Reg metamethods[] = {
        {"__newindex", set}, {"__len", length},        {"__tostring", to_string},
        {"__gc", collect},   {"__close", close_array}, {NULL, NULL},
    };
    state->array_metatable = state_push_metatable(L, "gpu.array", MODULE_STATE, metamethods);
    class_set_index(L, get, MODULE_ARRAY_METHODS);
    lua_setfield(L, MODULE_TABLE, "array_metatable");
}
