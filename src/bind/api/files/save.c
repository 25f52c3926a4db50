/* gpu.save. */
#include "bind/api/files/save.h"

#include "bind/api/files/options.h"
#include "bind/api/sparse/sparse.h"
#include "bind/values/array.h"
#include "formats/npy/npy.h"

#include <string.h>

enum { SAVED = 2 }; /* the argument */

static bool read_packed(const Array *array, int64_t first, int64_t count, void *to, Error *error) {
    Array part = *array;
    (void)array_reshape(&part, 1, &(int64_t){array_count(&part)});
    array_slice(&part, 0, first, count, 1);
    return array_read(&part, to, error);
}

static bool read_elements(const FileSource *source, int64_t first, int64_t count, void *to, Error *error) {
    return read_packed(source->context, first, count, to, error);
}

static FileLayout layout_of(const Array *array) {
    FileLayout layout = {array->dtype, array->rank};
    memcpy(layout.shape, array->shape, sizeof array->shape);
    return layout;
}

static void save_array(lua_State *L, State *state, const FileRequest *request) {
    Array *array = array_push_packed(L, state, array_check(L, state, SAVED));
    const FileSource source = {layout_of(array), read_elements, array};
    Error error;
    const bool ok = save_file(request->path, request->format, &source, &request->options, &error);
    array_free(array);
    if (!ok)
        file_request_fail(L, request, &error);
}

static void save_sparse(lua_State *L, State *state, const FileRequest *request) {
    Error error;
    if (!request->format->read_sparse) {
        error_format(&error, ERROR_GENERAL, "a sparse matrix needs a .mtx file");
        file_request_fail(L, request, &error);
    }
    const Sparse *matrix = sparse_check(L, state, SAVED);
    SparseScratch *scratch = sparse_push_scratch(L);
    sparse_download(L, state, SAVED, &scratch->matrix);
    const FileSource source = {{matrix->dtype, 2, {matrix->height, matrix->width}},
                               .sparse = &scratch->matrix};
    const bool ok = save_file(request->path, request->format, &source, &request->options, &error);
    sparse_clear_scratch(scratch);
    if (!ok)
        file_request_fail(L, request, &error);
}

/* An array of a table that is being saved. */
typedef struct SavedEntry {
    Array *view;
    /* If the view has gaps, it is packed in here when its turn comes. All such views of a device share one,
     * so a table of them takes only as much memory as the largest. */
    Array *scratch;
} SavedEntry;

static bool read_entry(const FileSource *source, int64_t first, int64_t count, void *to, Error *error) {
    const SavedEntry *entry = source->context;
    if (!entry->scratch)
        return read_packed(entry->view, first, count, to, error);
    Array packed = {0};
    array_describe(&packed, entry->view->dtype, entry->view->rank, entry->view->shape);
    packed.buffer = entry->scratch->buffer;
    return (first > 0 || array_copy(&packed, entry->view, error)) &&
           read_packed(&packed, first, count, to, error);
}

/* Gives the entry at `first` its scratch array, and so all later ones on its device. It pushes that. */
static void push_scratch(lua_State *L, State *state, SavedEntry *saved, int first, int count) {
    Device *device = saved[first].view->buffer->device;
    int64_t bytes = 0;
    for (int i = first; i < count; i++) {
        if (saved[i].view->buffer->device == device && !array_is_contiguous(saved[i].view))
            bytes = max_int64(bytes, (int64_t)array_bytes(saved[i].view));
    }
    luaL_checkstack(L, LUA_MINSTACK, "too many devices");
    Array *scratch = array_push_new(L, state, device, DTYPE_UINT8, 1, &bytes);
    for (int i = first; i < count; i++) {
        if (saved[i].view->buffer->device == device && !array_is_contiguous(saved[i].view))
            saved[i].scratch = scratch;
    }
}

/* For the key and the value that lua_next has given. A view of the array takes its place in the table. */
static Array *take_view(lua_State *L, State *state, const FileRequest *request, int table) {
    if (lua_type(L, -2) != LUA_TSTRING)
        check_fail(L, "cannot save '%.1000s': arrays go by name, and this table has the key %s",
                   request->path, check_describe(L, -2).text);
    const Array *array = array_test(L, state, -1);
    if (!array || array_is_freed(array))
        check_fail(L, "cannot save '%.1000s': entry '%.200s': expected an array, got %s", request->path,
                   lua_tostring(L, -2), array ? "one that has been freed" : check_describe(L, -1).text);
    array = array_check(L, state, lua_gettop(L));
    lua_pushvalue(L, -2);
    Array *view = array_push_view(L, state, array);
    lua_rawset(L, table);
    return view;
}

static void save_entries(lua_State *L, State *state, const FileRequest *request) {
    if (!lua_istable(L, SAVED))
        check_fail(
            L, "cannot save '%.1000s': a %s file takes a table of arrays by name, such as {x = a}, got %s",
            request->path, request->format_name, check_describe(L, SAVED).text);
    const int count = file_push_copy(L, SAVED), table = lua_gettop(L);
    /* Such a table is a proxy or an object, whose arrays would go missing unseen. */
    if (count == 0 && lua_getmetatable(L, SAVED))
        check_fail(L, "cannot save '%.1000s': the table has a metatable, and no arrays of its own",
                   request->path);
    FileEntry *entries = compat_new_userdata(L, ((size_t)count + 1) * sizeof *entries);
    SavedEntry *saved = compat_new_userdata(L, ((size_t)count + 1) * sizeof *saved);
    lua_pushnil(L);
    for (int i = 0; lua_next(L, table); lua_pop(L, 1), i++) {
        saved[i] = (SavedEntry){take_view(L, state, request, table)};
        entries[i] = (FileEntry){.source = {layout_of(saved[i].view), read_entry, &saved[i]}};
        entries[i].name.bytes = lua_tolstring(L, -2, &entries[i].name.size);
    }
    for (int i = 0; i < count; i++) {
        if (!saved[i].scratch && !array_is_contiguous(saved[i].view))
            push_scratch(L, state, saved, i, count);
    }
    Error error;
    const bool ok = save_archive(request->path, request->format, entries, count, &request->options, &error);
    for (int i = 0; i < count; i++) {
        array_free(saved[i].view);
        if (saved[i].scratch)
            array_free(saved[i].scratch);
    }
    if (!ok)
        file_request_fail(L, request, &error);
}

int files_save(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, 3, "gpu.save(path, array [, options])");
    FileRequest request;
    file_request_check(L, state, "save", 3, &request);
    if (request.format->write_entries)
        save_entries(L, state, &request);
    else if (sparse_test(L, state, SAVED))
        save_sparse(L, state, &request);
    else
        save_array(L, state, &request);
    return 0;
}

int files_begin_npy(lua_State *L) {
    check_no_more(L, 4, "begin(path, options, shape, dtype)");
    FileRequest request;
    file_request_check(L, state_get(L), "save", 2, &request);
    if (request.format != &format_npy) {
        lua_pushnil(L);
        return 1;
    }
    FileLayout layout = {check_dtype(L, 4)};
    layout.rank = check_shape(L, 3, layout.shape);
    char draft[PATH_SIZE];
    Error error;
    if (!npy_begin_draft(request.path, &layout, draft, &error))
        file_request_fail(L, &request, &error);
    lua_pushstring(L, draft);
    return 1;
}

static const char *check_file_name(lua_State *L, int index) {
    const char *path = check_to_text(L, index);
    if (!path)
        check_fail(L, "expected a path, got %s", check_describe(L, index).text);
    return path;
}

int files_write_npy_rows(lua_State *L) {
    State *state = state_get(L);
    const FileRequest request = {.verb = "save", .path = check_file_name(L, 1)};
    const char *draft = check_file_name(L, 2);
    const int64_t before = (int64_t)check_size(L, 3, "a row") - 1;
    Array *array = array_push_packed(L, state, array_check(L, state, 4));
    Error error;
    const bool ok =
        npy_write_rows(draft, before, &(FileSource){layout_of(array), read_elements, array}, &error);
    array_free(array);
    if (!ok)
        file_request_fail(L, &request, &error);
    return 0;
}

int files_commit_npy(lua_State *L) {
    const FileRequest request = {.verb = "save", .path = check_file_name(L, 1)};
    Error error;
    if (!file_commit_draft(check_file_name(L, 2), request.path, &error))
        file_request_fail(L, &request, &error);
    return 0;
}

int files_discard_npy(lua_State *L) {
    file_remove(check_file_name(L, 1));
    return 0;
}
