/* Shared libraries opened at run time. They are never closed: drivers leave threads and signal handlers
 * behind. */
#ifndef LUA_GPU_OS_LIBRARY_H
#define LUA_GPU_OS_LIBRARY_H

#include "base/error.h"

#include <stddef.h>

typedef struct LibrarySymbol {
    const char *name;
    size_t offset; /* of its function pointer in the table */
} LibrarySymbol;

/* For expanding an API's lists of constants and of functions. */
#define LIBRARY_ENUMERATOR(name, value) name = (value),
#define LIBRARY_MEMBER(result, name, parameters) result(*name) parameters; /* NOLINT: a declarator */

/* The first of `names` that loads, or NULL. The list ends with NULL. */
void *library_open(const char *const *names, Error *error);
/* Fills `table` from the library. The list ends with a NULL name. */
bool library_bind(void *library, const LibrarySymbol *symbols, void *table, Error *error);
/* Both at once. NULL if either fails. */
void *library_load(const char *const *names, const LibrarySymbol *symbols, void *table, Error *error);
/* The folder of the file that defines one of the library's symbols. */
bool library_folder(void *library, const char *symbol, char *folder, size_t size);

/* Keeps this module mapped when Lua closes it, for the sake of handlers it has registered. */
void library_pin_self(void);

#endif
