#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for dladdr */
#endif

#include "driver/library.h"

#include <dlfcn.h>
#include <string.h>

static void *open_first(const char *const *names, Error *error) {
    for (const char *const *name = names; *name; name++) {
        void *library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
        if (library)
            return library;
        const char *reason = dlerror();
        if (name == names)
            error_format(error, ERROR_GENERAL, "%s", reason ? reason : *name);
    }
    return NULL;
}

bool library_load(const char *const *names, const LibrarySymbol *symbols, void *table, Error *error) {
    void *library = open_first(names, error);
    if (!library)
        return false;
    for (const LibrarySymbol *symbol = symbols; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address)
            return error_set(error, "%s has no function %s", names[0], symbol->name);
        memcpy((char *)table + symbol->offset, &address, sizeof address);
    }
    return true;
}

void library_pin_self(void) {
    static const char anchor = 0;
    Dl_info self;
    /* This fails harmlessly where the module is linked into the program itself. */
    if (dladdr(&anchor, &self) && self.dli_fname)
        (void)dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}
