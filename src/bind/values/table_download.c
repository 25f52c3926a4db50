/* Arrays are read a piece at a time, so that making a table needs no second copy of the array. */
#include "bind/values/table.h"

#include "bind/values/element.h"

#include <inttypes.h>

enum {
    SMALL_BYTES = 1024, /* read into the C stack */
    PIECE_BYTES = 512 * 1024,
    MAX_TABLE_LENGTH = 1 << 27, /* LuaJIT's limit */
};

typedef struct Download {
    lua_State *L;
    const Array *array; /* contiguous, unless the first piece is all of it */
    void *piece;
    size_t taken, filled; /* of the piece, in elements */
    size_t received;      /* elements up to the end of the piece */
} Download;

static void receive_piece(Download *download) {
    const Array *array = download->array;
    size_t size = (size_t)dtype_table[array->dtype].size;
    size_t left = (size_t)array_count(array) - download->received;
    download->taken = 0;
    download->filled = left < PIECE_BYTES / size ? left : PIECE_BYTES / size;
    array_check_live(download->L, array);
    Error error;
    if (!buffer_read(array->buffer, array_byte_offset(array) + download->received * size,
                     download->filled * size, download->piece, &error))
        state_raise(download->L, &error);
    download->received += download->filled;
}

static void set_elements(Download *download, int length) {
    lua_State *L = download->L;
    DType dtype = download->array->dtype;
    for (int done = 0; done < length;) {
        if (download->taken == download->filled)
            receive_piece(download);
        const void *piece = download->piece;
        size_t at = download->taken, end = download->filled;
        for (; at < end && done < length; at++) {
            element_push(L, dtype, piece, at);
            lua_rawseti(L, -2, ++done);
        }
        download->taken = at;
    }
}

static void push_list(Download *download, int depth) {
    lua_State *L = download->L;
    int length = (int)download->array->shape[depth];
    lua_createtable(L, length, 0);
    if (depth == download->array->rank - 1) {
        set_elements(download, length);
        return;
    }
    for (int key = 1; key <= length; key++) {
        push_list(download, depth + 1);
        lua_rawseti(L, -2, key);
    }
}

static void check_lengths(lua_State *L, const Array *array) {
    int64_t longest = COMPAT_HAS_INTEGERS ? INT32_MAX - 1 : MAX_TABLE_LENGTH;
    for (int dimension = 0; dimension < array->rank && array->shape[dimension] > 0; dimension++) {
        if (array->shape[dimension] > longest)
            check_fail(L, "a dimension of %" PRId64 " is too long for a Lua table", array->shape[dimension]);
    }
}

void table_push_from_array(lua_State *L, State *state, const Array *array) {
    luaL_checkstack(L, MAX_RANK + LUA_MINSTACK, "to make a table");
    check_lengths(L, array);
    const ProfileMark mark = profile_mark(&state->profiler);
    int top = lua_gettop(L);
    size_t bytes = array_bytes(array), count = (size_t)array_count(array);
    Array *packed =
        bytes > PIECE_BYTES && !array_is_contiguous(array) ? array_push_clone(L, state, array) : NULL;

    unsigned char small[SMALL_BYTES];
    Download download = {.L = L, .array = packed ? packed : array, .piece = small};
    if (bytes > sizeof small)
        download.piece = compat_new_userdata(L, bytes < PIECE_BYTES ? bytes : PIECE_BYTES);
    if (bytes <= PIECE_BYTES) {
        array_download(L, state, array, download.piece);
        download.filled = download.received = count;
    }
    push_list(&download, 0);
    if (packed)
        array_free(packed);
    lua_insert(L, top + 1);
    lua_settop(L, top + 1);
    profile_host_work(&mark, ACTIVITY_MAKE_TABLE, NULL);
}
