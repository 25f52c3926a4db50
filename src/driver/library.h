/* Shared libraries opened at run time. They are never closed: drivers leave threads and signal handlers
 * behind. */
#ifndef LUA_GPU_DRIVER_LIBRARY_H
#define LUA_GPU_DRIVER_LIBRARY_H

#include "base/error.h"

#include <stddef.h>

typedef struct LibrarySymbol {
    const char *name;
    size_t offset; /* of its function pointer in the table */
} LibrarySymbol;

/* Opens the first of `names` that loads and fills `table` from it. Both lists end with a NULL name. */
bool library_load(const char *const *names, const LibrarySymbol *symbols, void *table, Error *error);

/* Keeps this module mapped when Lua closes it, for the sake of handlers it has registered. */
void library_pin_self(void);

#endif
