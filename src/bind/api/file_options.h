/* The options of gpu.load and gpu.save. */
#ifndef LUA_GPU_BIND_API_FILE_OPTIONS_H
#define LUA_GPU_BIND_API_FILE_OPTIONS_H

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

/* Finds the format of a request that has its verb and path. Reads the table at `index`, if there is one, and
 * refuses any option that the format does not take. Pushes one value, which keeps alive whatever the options
 * point to. */
void file_options_check(lua_State *L, State *state, int index, FileRequest *request);

#endif
