/* The part of library.h that fills in tables of functions. */
#include "os/system.h"

#include "os/library.h"

#include <string.h>

void *library_open(const char *const *names, Error *error) {
    Error later;
    void *library = NULL;
    for (const char *const *name = names; *name && !library; name++)
        library = library_open_file(*name, name == names ? error : &later);
    return library;
}

bool library_bind(void *library, const char *const *functions, void *table, Error *error) {
    for (size_t i = 0; functions[i]; i++) {
        void *address = library_symbol(library, functions[i]);
        if (!address)
            return error_set(error, "it has no function %s", functions[i]);
        memcpy((char *)table + i * sizeof address, &address, sizeof address);
    }
    return true;
}

void *library_load(const char *const *names, const char *const *functions, void *table, Error *error) {
    void *library = library_open(names, error);
    return library && library_bind(library, functions, table, error) ? library : NULL;
}
