/* gpu.load and gpu.save. */
#include "bind/api/file_options.h"
#include "bind/api/parts.h"
#include "bind/api/sparse/sparse.h"
#include "bind/call/assign.h"
#include "bind/values/array.h"

#include <string.h>

#define LOADING_METATABLE "gpu.loading"

/* Owns the open file while an array is made, which may raise. */
typedef struct Loading {
    FileRequest request;
    Reader reader;
} Loading;

static _Noreturn void fail(lua_State *L, const FileRequest *request, const Error *error) {
    if (error->kind == ERROR_IN_KERNEL || error->kind == ERROR_INTERRUPTED)
        state_raise(L, error);
    check_fail(L, "cannot %s '%.1000s': %s", request->verb, request->path, error->message);
}

static void check_path(lua_State *L, const char *verb, FileRequest *request) {
    if (lua_type(L, 1) != LUA_TSTRING)
        check_fail(L, "gpu.%s needs a path first, got %s", verb, check_describe(L, 1).text);
    *request = (FileRequest){.verb = verb, .path = lua_tostring(L, 1)};
    if (!check_to_text(L, 1))
        check_fail(L, "cannot %s '%.1000s': the path holds a zero byte", verb, request->path);
}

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

static _Noreturn void fail_loading(lua_State *L, Loading *loading, const Error *error) {
    reader_close(&loading->reader);
    fail(L, &loading->request, error);
}

static void open_file(lua_State *L, Loading *loading) {
    const Device *device = loading->request.device;
    Error error;
    bool ok = reader_open_path(&loading->reader, loading->request.path, &error);
    if (ok && loading->reader.layout.dtype == DTYPE_FLOAT64 && !device->info.target.has_float64)
        ok = error_set(&error, "%s does not support float64; pass {dtype = \"float32\"}", device->info.id);
    if (!ok)
        fail_loading(L, loading, &error);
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
    fail_loading(L, loading, &error);
}

static int load_sparse(lua_State *L, State *state, Loading *loading) {
    Reader *reader = &loading->reader;
    SparseScratch *scratch = sparse_push_scratch(L);
    Error error;
    if (!reader->format->read_sparse(reader, &scratch->matrix, &error))
        fail_loading(L, loading, &error);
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

static int load(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, 2, "gpu.load(path [, options])");
    Loading *loading = push_loading(L);
    FileRequest *request = &loading->request;
    Reader *reader = &loading->reader;
    check_path(L, "load", request);
    file_options_check(L, state, 2, request);
    if (!request->device)
        request->device = state_current_device(L, state);
    request->options.default_dtype = state_default_dtype(state, request->device);
    *reader = (Reader){.format = request->format, .options = &request->options};

    open_file(L, loading);
    if (reader->is_sparse)
        return load_sparse(L, state, loading);
    Array *array = push_elements(L, state, loading);
    if (reader->is_column_major) {
        array_reverse_dimensions(array);
        (void)array_push_clone(L, state, array);
        array = replace_array(L, state);
    }
    if (request->options.dtype != DTYPE_NONE && request->options.dtype != array->dtype) {
        (void)array_push_new(L, state, request->device, request->options.dtype, array->rank, array->shape);
        array_assign(L, state, -1, -2);
        (void)replace_array(L, state);
    }
    int results = reader->names ? 2 : 1;
    if (reader->names)
        push_names(L, reader);
    reader_close(reader);
    return results;
}

static bool read_elements(const FileSource *source, int64_t first, int64_t count, void *to, Error *error) {
    Array part = *(const Array *)source->context;
    (void)array_reshape(&part, 1, &(int64_t){array_count(&part)});
    array_slice(&part, 0, first, count, 1);
    return array_read(&part, to, error);
}

static int save_sparse(lua_State *L, State *state, const FileRequest *request) {
    Error error;
    if (!request->format->read_sparse) {
        error_format(&error, ERROR_GENERAL, "a sparse matrix needs a .mtx file");
        fail(L, request, &error);
    }
    const Sparse *matrix = sparse_check(L, state, 2);
    SparseScratch *scratch = sparse_push_scratch(L);
    sparse_download(L, state, 2, &scratch->matrix);
    const FileSource source = {{matrix->dtype, 2, {matrix->height, matrix->width}},
                               .sparse = &scratch->matrix};
    const bool ok = save_file(request->path, request->format, &source, &request->options, &error);
    sparse_clear_scratch(scratch);
    if (!ok)
        fail(L, request, &error);
    return 0;
}

static int save(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, 3, "gpu.save(path, array [, options])");
    FileRequest request;
    check_path(L, "save", &request);
    file_options_check(L, state, 3, &request);
    if (sparse_test(L, state, 2))
        return save_sparse(L, state, &request);
    Array *array = array_push_packed(L, state, array_check(L, state, 2));
    FileSource source = {.layout = {array->dtype, array->rank}, .read = read_elements, .context = array};
    memcpy(source.layout.shape, array->shape, sizeof array->shape);
    Error error;
    bool ok = save_file(request.path, request.format, &source, &request.options, &error);
    array_free(array);
    if (!ok)
        fail(L, &request, &error);
    return 0;
}

void files_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"load", load}, {"save", save}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
