/* The path and the options of gpu.load and gpu.save. */
#ifndef LUA_GPU_BIND_API_FILES_OPTIONS_H
#define LUA_GPU_BIND_API_FILES_OPTIONS_H

#include "bind/core/state.h"
#include "formats/format.h"

typedef struct FileRequest {
    const char *verb; /* "load" or "save" */
    const char *path;
    const Format *format;
    const char *format_name; /* the option, or else the path's extension */
    FileOptions options;
    Device *device; /* NULL unless given */
} FileRequest;

/* Takes the path from the first argument, and finds the format. Reads the table at `index`, if there is one,
 * and refuses any option that the format does not take. Pushes one value, which keeps alive whatever the
 * options point to. */
void file_request_check(lua_State *L, State *state, const char *verb, int index, FileRequest *request);

/* If the option `names` is given, that value is a table with this key. Its value is the caller's function, or
 * a new table with the names for keys. */
enum { FILE_REQUEST_NAMES = 1 };

_Noreturn void file_request_fail(lua_State *L, const FileRequest *request, const Error *error);

/* Pushes a copy of the table at an absolute `index`, which no finalizer can change. Gives its number of keys.
 */
int file_push_copy(lua_State *L, int index);

#endif
