/* Tables are converted straight into the queue's staging memory, a piece at a time, so the device takes one
 * piece while the next is read. Nothing between two pieces may run Lua code, a finalizer included, since that
 * could use the same memory: the walk allocates nothing until it raises. */
#include "bind/values/table.h"

#include "abi/interface.h"
#include "bind/values/element.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BATCH = 64,        /* values are pushed this many at a time, and popped together */
    KEYS_CHECKED = 8,  /* at the end of a long list */
    KEYS_COUNTED = 16, /* the most of a short one; each leaves two values on the stack */
};

typedef enum Watch {
    WATCH_NOTHING,
    WATCH_FOR_FLOAT,   /* the guess is int64, and a float ends the walk */
    WATCH_FOR_INTEGER, /* the array is of floats, and an integer makes it mixed */
    WATCH_FOR_LOSS,    /* likewise, but it rounds no integer */
    WATCH_FOR_DIGITS,  /* nobody named the dtype, so it rounds no integer */
    WATCH_AS_TWIN,
} Watch;

typedef struct Upload {
    lua_State *L;
    Array *array;
    Watch watch;
    uint8_t too_much; /* traits that end the walk, since they call for float64 */
    int length_key;   /* where the string "__len" is on the stack */
    int64_t position[MAX_RANK];
    void *piece;
    size_t filled, capacity; /* of the piece, in elements */
    size_t sent;             /* elements before the piece */
} Upload;

typedef struct PositionText {
    char text[8 + 22 * MAX_RANK];
} PositionText;

static PositionText position_text(const int64_t *position, int depth) {
    PositionText result = {"the table"};
    for (int i = 0, used = 0; i < depth; i++)
        used += snprintf(result.text + used, sizeof result.text - (size_t)used, "[%" PRId64 "]", position[i]);
    return result;
}

/* Follows the first elements down. Gives the rank, and pushes the first element that is not a table. */
static int measure(lua_State *L, int index, int64_t shape[MAX_RANK]) {
    int rank = 0;
    lua_pushvalue(L, index);
    do {
        if (rank == MAX_RANK)
            check_fail(L, "the table is nested more than %d deep, or contains itself", MAX_RANK);
        shape[rank++] = (int64_t)compat_rawlen(L, -1);
        lua_rawgeti(L, -1, 1);
        lua_remove(L, -2);
    } while (lua_istable(L, -1));
    return rank;
}

bool table_holds_booleans(lua_State *L, int index) {
    int64_t shape[MAX_RANK];
    (void)measure(L, index, shape);
    bool is_boolean = lua_isboolean(L, -1);
    lua_pop(L, 1);
    return is_boolean;
}

/* Takes a key from the top of the stack, and says whether traversal goes on from it to `expected`. Leaves the
 * key that it found, if any. */
static bool next_key_is(lua_State *L, int list, int64_t expected) {
    int64_t key = 0;
    if (!lua_next(L, list))
        return expected == 0;
    lua_pop(L, 1);
    return expected != 0 && check_is_whole(L, -1, &key) && key == expected;
}

/* Pushing each key again is cheaper than popping its value. */
static bool has_no_more_keys_than(lua_State *L, int list, int64_t length) {
    int64_t count = 0;
    for (lua_pushnil(L); count <= length && lua_next(L, list); count++)
        lua_pushvalue(L, -2);
    return count <= length;
}

/* Traversal goes through a table's array part first and in order, so if it starts at 1 and ends with the last
 * few keys in order, there is nothing else. */
static bool has_plain_ends(lua_State *L, int list, int64_t length) {
    lua_pushnil(L);
    bool is_plain = next_key_is(L, list, 1);
    int64_t key = length - KEYS_CHECKED;
    compat_push_integer(L, key);
    while (is_plain && key < length)
        is_plain = next_key_is(L, list, ++key);
    return is_plain && next_key_is(L, list, 0);
}

/* A length says nothing of keys beyond a hole, and a full traversal of a long list costs more than its
 * conversion. The elements have been read, so the keys from 1 to `length` exist. */
static bool has_plain_keys(lua_State *L, int list, int64_t length) {
    const bool is_plain =
        length <= KEYS_COUNTED ? has_no_more_keys_than(L, list, length) : has_plain_ends(L, list, length);
    lua_settop(L, list);
    return is_plain;
}

static void check_keys(const Upload *upload, int list, int depth, int64_t length) {
    lua_State *L = upload->L;
    if (has_plain_keys(L, list, length))
        return;
    for (lua_pushnil(L); lua_next(L, list);) {
        int64_t key = 0;
        lua_pop(L, 1);
        bool is_whole = check_is_whole(L, -1, &key);
        if (is_whole ? key >= 1 && key <= length : length > 0 && lua_type(L, -1) == LUA_TSTRING)
            continue;
        PositionText where = position_text(upload->position, depth);
        if (is_whole && key > length)
            check_fail(L, "the table has a hole at %s[%" PRId64 "]", depth ? where.text : "", length + 1);
        check_fail(L, "%s is not a list from 1 up: one of its keys is %s", where.text,
                   check_describe(L, -1).text);
    }
}

/* Raw access would take a proxy for an empty list. */
static void check_no_length_metamethod(const Upload *upload, int list, int depth) {
    lua_State *L = upload->L;
    if (!lua_getmetatable(L, list))
        return;
    lua_pushvalue(L, upload->length_key);
    lua_rawget(L, -2);
    if (!lua_isnil(L, -1))
        check_fail(L, "%s has a __len metamethod; copy its elements into a plain table",
                   position_text(upload->position, depth).text);
    lua_pop(L, 2);
}

/* The value on top of the stack is not what belongs at this depth. */
_Noreturn static void fail_value(const Upload *upload, int depth) {
    lua_State *L = upload->L;
    PositionText where = position_text(upload->position, depth);
    ValueText value = check_describe(L, -1);
    bool wants_row = depth < upload->array->rank;
    int type = lua_type(L, -1);
    if (type == LUA_TNIL)
        check_fail(L, "the table has a hole at %s", where.text);
    if (type == LUA_TUSERDATA)
        check_fail(L, "the table has a userdata at %s; to join arrays, use gpu.stack", where.text);
    if (wants_row || type == LUA_TTABLE)
        check_fail(L, "the table is ragged: %s is %s, where %s is expected", where.text, value.text,
                   wants_row ? "a row" : "an element");
    const DType dtype = upload->array->dtype;
    const bool loses_digits = type == LUA_TNUMBER && dtype_table[dtype].is_float &&
                              !dtype_table[dtype].is_half && element_loses_digits(L, -1, dtype);
    check_fail(L, "the table has %s at %s, which an array of %s cannot hold%s", value.text, where.text,
               dtype_table[dtype].name, loses_digits ? "; give the dtype \"int64\"" : "");
}

static void send_piece(Upload *upload) {
    size_t size = (size_t)dtype_table[upload->array->dtype].size;
    Error error;
    if (upload->filled > 0 && !buffer_write_staged(upload->array->buffer, upload->sent * size,
                                                   upload->filled * size, upload->piece, &error))
        state_raise(upload->L, &error);
    upload->sent += upload->filled;
    upload->filled = upload->capacity = 0;
}

static void start_piece(Upload *upload) {
    size_t size = (size_t)dtype_table[upload->array->dtype].size;
    size_t left = (size_t)array_count(upload->array) - upload->sent;
    upload->capacity = left < QUEUE_STAGE_BYTES / size ? left : QUEUE_STAGE_BYTES / size;
    Error error;
    if (!queue_stage(upload->array->buffer->device, upload->capacity * size, &upload->piece, &error))
        state_raise(upload->L, &error);
}

/* Whether the value on top of the stack is what the host counts as an integer. */
static inline bool top_as_integer(lua_State *L, int type, int64_t *value) {
    return (COMPAT_HAS_INTEGERS || type == LUA_TNUMBER) && compat_as_integer(L, -1, value);
}

/* These convert `count` elements from key `first` on, leave them on the stack, and give how many went well.
 */

static int convert_integers(Upload *upload, int list, int64_t first, int count) {
    lua_State *L = upload->L;
    int64_t *values = (int64_t *)upload->piece + upload->filled;
    int done = 0;
    for (; done < count && top_as_integer(L, compat_rawgeti(L, list, first + done), &values[done]); done++) {
        if (values[done] < -FLOAT32_WHOLE_LIMIT || values[done] > FLOAT32_WHOLE_LIMIT)
            upload->array->traits |= traits_of_number((double)values[done]);
    }
    return done;
}

static ALWAYS_INLINE int convert_plain(DType dtype, Upload *upload, int list, int64_t first, int count) {
    lua_State *L = upload->L;
    void *piece = upload->piece;
    const size_t filled = upload->filled;
    for (int i = 0; i < count; i++) {
        if (compat_rawgeti(L, list, first + i) != LUA_TNUMBER)
            return i;
        const double number = lua_tonumber(L, -1);
        const uint8_t traits = traits_of_number(number);
        if (traits) {
            upload->array->traits |= traits;
            if (dtype == DTYPE_FLOAT32 && (traits & upload->too_much || isinf((float)number)))
                return i;
        }
        if (dtype == DTYPE_FLOAT32)
            ((float *)piece)[filled + (size_t)i] = (float)number;
        else
            ((double *)piece)[filled + (size_t)i] = number;
        if (!compat_is_integer(L, -1))
            continue;
        const bool is_large = fabs(number) > FLOAT32_WHOLE_LIMIT;
        upload->array->traits |= TRAIT_MIXED | (is_large ? TRAIT_LARGE_INTEGERS : 0);
        if (is_large && upload->watch == WATCH_FOR_LOSS && element_loses_digits(L, -1, dtype)) {
            upload->array->traits |= TRAIT_LONG;
            return i;
        }
    }
    return count;
}

static ALWAYS_INLINE int convert_as(DType dtype, Upload *upload, int list, int64_t first, int count) {
    lua_State *L = upload->L;
    void *piece = upload->piece;
    size_t filled = upload->filled;
    for (int i = 0; i < count; i++) {
        int type = compat_rawgeti(L, list, first + i);
        if (!element_store(L, -1, type, dtype, piece, filled + (size_t)i) ||
            (dtype == DTYPE_FLOAT32 && upload->watch == WATCH_FOR_DIGITS &&
             fabsf(((float *)piece)[filled + (size_t)i]) >= FLOAT32_WHOLE_LIMIT &&
             element_loses_digits(L, -1, dtype)))
            return i;
    }
    return count;
}

static int convert_to_twins(Upload *upload, int list, int64_t first, int count) {
    for (int i = 0; i < count; i++) {
        compat_rawgeti(upload->L, list, first + i);
        if (!element_store_integer_twin(upload->L, -1, upload->piece, upload->filled + (size_t)i))
            return i;
    }
    return count;
}

/* The common dtypes get a loop of their own. */
static int convert(Upload *upload, int list, int64_t first, int count) {
    if (upload->watch == WATCH_FOR_FLOAT)
        return convert_integers(upload, list, first, count);
    if (upload->watch == WATCH_AS_TWIN)
        return convert_to_twins(upload, list, first, count);
    if (upload->watch == WATCH_FOR_INTEGER || upload->watch == WATCH_FOR_LOSS)
        return upload->array->dtype == DTYPE_FLOAT32
                   ? convert_plain(DTYPE_FLOAT32, upload, list, first, count)
                   : convert_plain(DTYPE_FLOAT64, upload, list, first, count);
    switch (upload->array->dtype) {
    case DTYPE_FLOAT32: return convert_as(DTYPE_FLOAT32, upload, list, first, count);
    case DTYPE_FLOAT64: return convert_as(DTYPE_FLOAT64, upload, list, first, count);
    default: return convert_as(upload->array->dtype, upload, list, first, count);
    }
}

static bool walk_elements(Upload *upload, int list, int depth, int64_t length) {
    for (int64_t done = 0; done < length;) {
        if (upload->capacity == 0)
            start_piece(upload);
        int count = length - done < BATCH ? (int)(length - done) : BATCH;
        if ((size_t)count > upload->capacity - upload->filled)
            count = (int)(upload->capacity - upload->filled);
        int converted = convert(upload, list, done + 1, count);
        if (converted < count) {
            if (upload->watch == WATCH_FOR_FLOAT || upload->array->traits & upload->too_much)
                return false;
            upload->position[depth] = done + converted + 1;
            fail_value(upload, depth + 1);
        }
        lua_settop(upload->L, list);
        done += count;
        upload->filled += (size_t)count;
        if (upload->filled == upload->capacity)
            send_piece(upload);
    }
    return true;
}

/* The list is on top of the stack. False if a guess of int64 or float32 was wrong. */
static bool walk(Upload *upload, int list, int depth) {
    lua_State *L = upload->L;
    int64_t expected = upload->array->shape[depth], length = (int64_t)compat_rawlen(L, list);
    check_no_length_metamethod(upload, list, depth);
    if (length != expected) {
        static const int64_t firsts[MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
        check_fail(L,
                   "the table is ragged or has a hole: %s has length %" PRId64 ", and %s has length %" PRId64
                   ", so they differ at %s[%" PRId64 "]",
                   position_text(upload->position, depth).text, length, position_text(firsts, depth).text,
                   expected, position_text(upload->position, depth).text,
                   (length < expected ? length : expected) + 1);
    }
    bool is_innermost = depth == upload->array->rank - 1;
    if (is_innermost && !walk_elements(upload, list, depth, length))
        return false;
    for (int64_t key = 1; !is_innermost && key <= length; key++) {
        upload->position[depth] = key;
        if (compat_rawgeti(L, list, key) != LUA_TTABLE)
            fail_value(upload, depth + 1);
        if (!walk(upload, list + 1, depth + 1))
            return false;
        lua_settop(L, list);
    }
    check_keys(upload, list, depth, length);
    return true;
}

/* Fills the array on top of the stack. */
static bool upload_into(lua_State *L, Array *array, int index, Watch watch, uint8_t too_much) {
    int top = lua_gettop(L);
    lua_pushliteral(L, "__len");
    lua_pushvalue(L, index);
    Upload upload = {.L = L, .array = array, .watch = watch, .too_much = too_much, .length_key = top + 1};
    const ProfileMark mark = profile_mark(array->buffer->device->profiler);
    bool is_complete = walk(&upload, top + 2, 0);
    profile_host_work(&mark, ACTIVITY_READ_TABLE, NULL);
    lua_settop(L, top);
    return is_complete;
}

/* Fills the array on top of the stack. If its dtype was a wrong guess, drops it and gives NULL. */
static Array *keep_guess(lua_State *L, Array *guess, int index, Watch watch, uint8_t too_much) {
    guess->traits = TRAIT_PLAIN;
    if (upload_into(L, guess, index, watch, too_much))
        return guess;
    array_free(guess);
    lua_pop(L, 1);
    return NULL;
}

/* How a table gets its dtype. */
typedef struct Typing {
    DType dtype, float_dtype;
    Watch watch; /* for a dtype that is given */
    uint8_t too_much;
    bool keeps_digits;    /* of integers among floats */
    bool floats_integers; /* a table of integers becomes one of floats */
} Typing;

static Array *push_array(lua_State *L, State *state, int index, Device *device, Typing typing) {
    index = compat_absindex(L, index);
    luaL_checkstack(L, BATCH + MAX_RANK + LUA_MINSTACK, "to read a table");
    int64_t shape[MAX_RANK];
    int rank = measure(L, index, shape);
    int first_type = lua_type(L, -1);
    int64_t first_value = 0;
    bool starts_with_integer = top_as_integer(L, first_type, &first_value);
    lua_pop(L, 1);
    if (typing.dtype == DTYPE_NONE && first_type == LUA_TBOOLEAN)
        typing.dtype = DTYPE_BOOL;

    if (typing.dtype != DTYPE_NONE) {
        Array *array = array_push_new(L, state, device, typing.dtype, rank, shape);
        (void)upload_into(L, array, index, typing.watch, 0);
        return array;
    }
    const Watch watch = typing.keeps_digits ? WATCH_FOR_LOSS : WATCH_FOR_INTEGER;
    Array *array = NULL;
    if (starts_with_integer && !typing.floats_integers)
        array = keep_guess(L, array_push_new(L, state, device, DTYPE_INT64, rank, shape), index,
                           WATCH_FOR_FLOAT, 0);
    if (!array && typing.float_dtype == DTYPE_FLOAT32)
        array = keep_guess(L, array_push_new(L, state, device, DTYPE_FLOAT32, rank, shape), index, watch,
                           device->info.target.has_float64 ? typing.too_much : 0);
    if (!array)
        array = keep_guess(L, array_push_new(L, state, device, DTYPE_FLOAT64, rank, shape), index, watch, 0);
    return array;
}

Array *table_push_array(lua_State *L, State *state, int index, Device *device, DType dtype) {
    return push_array(L, state, index, device, (Typing){dtype});
}

Array *table_push_operand(lua_State *L, State *state, int index, Device *device, DType float_dtype,
                          uint8_t too_much) {
    return push_array(L, state, index, device,
                      (Typing){DTYPE_NONE, .float_dtype = float_dtype, .too_much = too_much});
}

Array *table_push_beside(lua_State *L, State *state, int index, Device *device, DType beside, TableUse use) {
    beside = dtype_computed(beside);
    const bool meets_floats = beside != DTYPE_NONE && dtype_table[beside].is_float;
    const bool is_rounded = meets_floats && (use == USE_IN_ARITHMETIC || use == USE_IN_SUMS);
    const Typing typing = {
        DTYPE_NONE, meets_floats ? beside : state_default_dtype(state, device),
        .too_much = TRAIT_EXTREME | (is_rounded && use == USE_IN_ARITHMETIC ? 0 : TRAIT_LONG),
        .keeps_digits = !is_rounded,
        .floats_integers =
            meets_floats && (use == USE_IN_SUMS || (use == USE_AS_IT_IS && beside == DTYPE_FLOAT32))};
    Array *array = push_array(L, state, index, device, typing);
    /* The library's kernels take it as any other array, so tables need none of their own. */
    array->traits = 0;
    return array;
}

Array *table_push_unasked(lua_State *L, State *state, int index, Device *device, DType dtype) {
    return push_array(L, state, index, device, (Typing){dtype, .watch = WATCH_FOR_DIGITS});
}

Array *table_push_integer_twin(lua_State *L, State *state, int index, Device *device) {
    return push_array(L, state, index, device, (Typing){DTYPE_INT64, .watch = WATCH_AS_TWIN});
}
