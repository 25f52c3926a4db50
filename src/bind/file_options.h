/* The options of gpu.load and gpu.save. */
#ifndef LUA_GPU_BIND_FILE_OPTIONS_H
#define LUA_GPU_BIND_FILE_OPTIONS_H

#include "bind/state.h"
#include "formats/format.h"

typedef struct FileRequest {
    const char *verb; /* "load" or "save" */
    const char *path;
    const Format *format;
    FileOptions options;
    Device *device; /* NULL unless given */
} FileRequest;

/* Reads the table at `index`, if there is one, and refuses any option that is not among the `allowed` bits.
 * Pushes one value, which keeps alive whatever the options point to. */
void file_options_check(lua_State *L, State *state, int index, unsigned allowed, FileRequest *request);

#endif
