/* Shared libraries opened at run time. Only our own are ever closed: drivers leave threads and signal
 * handlers behind. */
#ifndef LUA_GPU_OS_LIBRARY_H
#define LUA_GPU_OS_LIBRARY_H

#include "base/error.h"
#include "os/choice.h"

#include <stddef.h>

/* An API is a macro that lists its functions, as X(result, name, parameters). Its table is a struct that
 * holds nothing but that list, expanded with LIBRARY_MEMBER, and LIBRARY_NAMES gives the names in the same
 * order. */
#define LIBRARY_MEMBER(result, name, parameters) result(*name) parameters; /* NOLINT: a declarator */
#define LIBRARY_NAME(result, name, parameters) #name,
#define LIBRARY_NAMES(FUNCTIONS) ((const char *const[]){FUNCTIONS(LIBRARY_NAME) NULL})
#define LIBRARY_ENUMERATOR(name, value) name = (value),

/* Marks the one function that the module shows to its host. */
#define LIBRARY_EXPORT BY_SYSTEM(__attribute__((visibility("default"))), __declspec(dllexport))

/* Takes a path, or a name for the system to look for. On Windows, that looks beside the program, in the
 * system's folder, beside this module and then in PATH, but never in the current folder. */
void *library_open_file(const char *name, Error *error);
/* The same, for a library whose plug-ins look for its symbols in the whole process. */
void *library_open_global(const char *name, Error *error);
/* Gives a library only if the process has loaded it already. A name of NULL stands for the program itself. */
void *library_find_loaded(const char *name);
/* Gives NULL if the library lacks it. */
void *library_symbol(void *library, const char *name);

/* Opens the first of `names` that loads, or gives NULL. The list ends with NULL. */
void *library_open(const char *const *names, Error *error);
/* Fills an API's table from the library. */
bool library_bind(void *library, const char *const *functions, void *table, Error *error);
/* Does both, and gives NULL if either fails. */
void *library_load(const char *const *names, const char *const *functions, void *table, Error *error);
/* The folder of the file that defines one of the library's symbols. */
bool library_folder(void *library, const char *symbol, char *folder, size_t size);

#define LIBRARY_EXTENSION BY_SYSTEM(".so", ".dll")

/* The flags with which a C compiler links a kernel's object into a library. They have one space between each
 * two. Except on Windows, a linker takes them too, and functions of the C library are left to be found when
 * the library is opened. */
extern const char library_link_flags[];
/* Opens one that was made so, in a scratch folder that can then be removed. No other that is open may have
 * had the same path. */
void *library_open_built(const char *path, Error *error);
void library_close_built(void *library);

/* Keeps this module mapped when Lua closes it, for the sake of handlers it has registered. */
void library_pin_self(void);

#endif
