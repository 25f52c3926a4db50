/* gpu.load. */
#include "bind/api/files/load.h"

#include "bind/api/files/options.h"
#include "bind/api/sparse/sparse.h"
#include "bind/call/assign.h"
#include "bind/values/array.h"
#include "formats/npy/npy.h"

#define LOADING_METATABLE "gpu.loading"

/* Owns the open file while an array is made, which may raise. */
typedef struct Loading {
    FileRequest request;
    Reader reader;
    const String *entry; /* the name of the archive's entry that is being loaded, or NULL */
    int arrays;          /* the index of the table of those that are loaded already, or 0 */
} Loading;

static int finalize_loading(lua_State *L) {
    Loading *loading = luaL_checkudata(L, 1, LOADING_METATABLE);
    reader_close(&loading->reader);
    return 0;
}

static Loading *push_loading(lua_State *L) {
    Loading *loading = compat_new_userdata(L, sizeof *loading);
    *loading = (Loading){0};
    state_set_finalizer(L, LOADING_METATABLE, finalize_loading);
    return loading;
}

static bool produce_elements(void *context, void *to, size_t bytes, Error *error) {
    Reader *reader = context;
    return reader->format->read(reader, to, (int64_t)bytes / dtype_table[reader->layout.dtype].size, error);
}

/* The array under the top of the stack gives way to the one on top. */
static Array *replace_array(lua_State *L, State *state) {
    array_free(array_test(L, state, -2));
    lua_remove(L, -2);
    return array_test(L, state, -1);
}

/* A model's arrays may fill the device, so they are not left to the collector. */
static _Noreturn void fail_loading(lua_State *L, State *state, Loading *loading, Error *error) {
    if (loading->entry)
        (void)file_blame_entry(*loading->entry, error);
    reader_close(&loading->reader);
    if (loading->arrays) {
        for (lua_pushnil(L); lua_next(L, loading->arrays); lua_pop(L, 1))
            array_free(array_test(L, state, -1));
    }
    file_request_fail(L, &loading->request, error);
}

static bool suits_device(const Loading *loading, Error *error) {
    const Device *device = loading->request.device;
    return loading->reader.layout.dtype != DTYPE_FLOAT64 || device->info.target.has_float64 ||
           error_set(error, "%s does not support float64; pass {dtype = \"float32\"}", device->info.id);
}

/* Pushes the file's elements in the file's order. */
static Array *push_elements(lua_State *L, State *state, Loading *loading) {
    Reader *reader = &loading->reader;
    const FileLayout *layout = &reader->layout;
    int64_t shape[MAX_RANK];
    for (int dimension = 0; dimension < layout->rank; dimension++)
        shape[dimension] = layout->shape[reader->is_column_major ? layout->rank - 1 - dimension : dimension];
    Array *array = array_push_new(L, state, loading->request.device, layout->dtype, layout->rank, shape);
    Error error;
    if (buffer_write_produced(array->buffer,
                              &(Producer){.produce = produce_elements,
                                          .context = reader,
                                          .needs_whole = reader->format->reads_whole},
                              &error))
        return array;
    array_free(array);
    fail_loading(L, state, loading, &error);
}

static int load_sparse(lua_State *L, State *state, Loading *loading) {
    Reader *reader = &loading->reader;
    SparseScratch *scratch = sparse_push_scratch(L);
    Error error;
    if (!reader->format->read_sparse(reader, &scratch->matrix, &error))
        fail_loading(L, state, loading, &error);
    reader_close(reader);
    sparse_push(L, state, loading->request.device, reader->layout.dtype, &scratch->matrix);
    sparse_clear_scratch(scratch);
    return 1;
}

static void push_names(lua_State *L, const Reader *reader) {
    lua_createtable(L, reader->name_count, 0);
    for (int i = 0; i < reader->name_count; i++) {
        lua_pushlstring(L, reader->names[i].bytes, reader->names[i].size);
        lua_rawseti(L, -2, i + 1);
    }
}

/* Pushes the array whose layout the reader has. */
static void push_array(lua_State *L, State *state, Loading *loading) {
    const FileRequest *request = &loading->request;
    Array *array = push_elements(L, state, loading);
    if (loading->reader.is_column_major) {
        array_reverse_dimensions(array);
        (void)array_push_clone(L, state, array);
        array = replace_array(L, state);
    }
    if (request->options.dtype != DTYPE_NONE && request->options.dtype != array->dtype) {
        (void)array_push_new(L, state, request->device, request->options.dtype, array->rank, array->shape);
        array_assign(L, state, -1, -2);
        (void)replace_array(L, state);
    }
}

/* `names` is the index of that option's value. A list loses each name that it is asked for. */
static bool is_wanted(lua_State *L, Reader *reader, int names, String name) {
    if (lua_isnil(L, names))
        return true;
    lua_pushlstring(L, name.bytes, name.size);
    if (lua_isfunction(L, names)) {
        lua_pushvalue(L, names);
        lua_pushvalue(L, -2);
        if (lua_pcall(L, 1, 1, 0) != 0) {
            reader_close(reader);
            check_throw(L);
        }
    } else {
        lua_pushvalue(L, -1);
        lua_rawget(L, names);
        lua_pushvalue(L, -2);
        lua_pushnil(L);
        lua_rawset(L, names);
    }
    const bool wanted = lua_toboolean(L, -1);
    lua_pop(L, 2);
    return wanted;
}

static void describe_missing(const Reader *reader, const char *name, Error *error) {
    enum { SHOWN = 8 };
    error_format(error, ERROR_GENERAL, "it has no entry '%.200s'", name);
    for (int i = 0; i < reader->name_count && i < SHOWN; i++)
        string_append(error->message, sizeof error->message, "%s'%.200s'", i > 0 ? ", " : ", but ",
                      reader->names[i].bytes);
    if (reader->name_count > SHOWN)
        string_append(error->message, sizeof error->message, " and %d more", reader->name_count - SHOWN);
}

/* Pushes a userdata that says of each entry whether to load it. */
static const bool *push_wanted(lua_State *L, State *state, Loading *loading, int anchors) {
    Reader *reader = &loading->reader;
    bool *wanted = compat_new_userdata(L, (size_t)reader->name_count + 1);
    if (lua_istable(L, anchors))
        lua_rawgeti(L, anchors, FILE_REQUEST_NAMES);
    else
        lua_pushnil(L);
    const int names = lua_gettop(L);
    for (int i = 0; i < reader->name_count; i++)
        wanted[i] = is_wanted(L, reader, names, reader->names[i]);
    lua_pushnil(L);
    if (lua_istable(L, names) && lua_next(L, names)) {
        Error error;
        describe_missing(reader, lua_tostring(L, -2), &error);
        fail_loading(L, state, loading, &error);
    }
    lua_settop(L, names - 1);
    return wanted;
}

static void open_entry(lua_State *L, State *state, Loading *loading, int entry) {
    Reader *reader = &loading->reader;
    Error error;
    loading->entry = &reader->names[entry];
    if (reader->format->open_entry(reader, entry, &error) && suits_device(loading, &error))
        return;
    if (error.kind == ERROR_GENERAL && reader->name_count > 1)
        string_append(error.message, sizeof error.message, " (the option names can leave this entry out)");
    fail_loading(L, state, loading, &error);
}

static void push_notes(lua_State *L, const Reader *reader) {
    lua_newtable(L);
    for (int i = 0; i < reader->note_count; i++) {
        lua_pushlstring(L, reader->notes[i].key.bytes, reader->notes[i].key.size);
        lua_pushlstring(L, reader->notes[i].value.bytes, reader->notes[i].value.size);
        lua_rawset(L, -3);
    }
}

/* What file_request_check has pushed is on top of the stack. */
static int load_entries(lua_State *L, State *state, Loading *loading) {
    Reader *reader = &loading->reader;
    const bool *wanted = push_wanted(L, state, loading, lua_gettop(L));
    /* A bad header at the end should not have to wait for gigabytes to load. */
    for (int i = 0; i < reader->name_count; i++) {
        if (wanted[i])
            open_entry(L, state, loading, i);
    }
    lua_newtable(L);
    loading->arrays = lua_gettop(L);
    for (int i = 0; i < reader->name_count; i++) {
        if (!wanted[i])
            continue;
        open_entry(L, state, loading, i);
        lua_pushlstring(L, reader->names[i].bytes, reader->names[i].size);
        push_array(L, state, loading);
        lua_rawset(L, loading->arrays);
    }
    const int results = reader->notes ? 2 : 1;
    if (reader->notes)
        push_notes(L, reader);
    reader_close(reader);
    return results;
}

/* For a path and options, which are the first two arguments. It leaves what file_request_check pushes on top.
 */
static Loading *push_request(lua_State *L, State *state) {
    Loading *loading = push_loading(L);
    file_request_check(L, state, "load", 2, &loading->request);
    return loading;
}

static void open_file(lua_State *L, State *state, Loading *loading) {
    FileRequest *request = &loading->request;
    Reader *reader = &loading->reader;
    if (!request->device)
        request->device = state_current_device(L, state);
    request->options.default_dtype = state_default_dtype(state, request->device);
    *reader = (Reader){.format = request->format, .options = &request->options};

    Error error;
    if (!reader_open_path(reader, request->path, &error) ||
        (!reader->format->open_entry && !suits_device(loading, &error)))
        fail_loading(L, state, loading, &error);
}

int files_load(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, 2, "gpu.load(path [, options])");
    Loading *loading = push_request(L, state);
    Reader *reader = &loading->reader;
    open_file(L, state, loading);
    if (reader->format->open_entry)
        return load_entries(L, state, loading);
    if (reader->is_sparse)
        return load_sparse(L, state, loading);
    push_array(L, state, loading);
    int results = reader->names ? 2 : 1;
    if (reader->names)
        push_names(L, reader);
    reader_close(reader);
    return results;
}

int files_describe_npy(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, 2, "describe(path [, options])");
    Loading *loading = push_request(L, state);
    if (loading->request.format != &format_npy) {
        lua_pushnil(L);
        return 1;
    }
    open_file(L, state, loading);
    reader_close(&loading->reader);
    const FileLayout *layout = &loading->reader.layout;
    lua_createtable(L, layout->rank, 0);
    for (int dimension = 0; dimension < layout->rank; dimension++) {
        compat_push_integer(L, layout->shape[dimension]);
        lua_rawseti(L, -2, dimension + 1);
    }
    lua_pushstring(L, dtype_table[layout->dtype].name);
    return 2;
}

int files_load_npy_rows(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, 4, "load_rows(path, options, first, last)");
    const int64_t before = (int64_t)check_size(L, 3, "a row") - 1, last = (int64_t)check_size(L, 4, "a row");
    Loading *loading = push_request(L, state);
    if (loading->request.format != &format_npy)
        check_fail(L, "only a .npy file loads in parts");
    open_file(L, state, loading);
    Error error;
    if (!npy_keep_rows(&loading->reader, before, before < 0 ? 0 : last - before, &error))
        fail_loading(L, state, loading, &error);
    push_array(L, state, loading);
    reader_close(&loading->reader);
    return 1;
}
