#include "os/system.h"

#ifndef _WIN32

#include "os/library.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void *open_in_scope(const char *name, int scope, Error *error) {
    void *library = dlopen(name, RTLD_NOW | scope);
    if (!library) {
        const char *reason = dlerror();
        error_format(error, ERROR_GENERAL, "%s", reason ? reason : name);
    }
    return library;
}

void *library_open_file(const char *name, Error *error) {
    return open_in_scope(name, RTLD_LOCAL, error);
}

void *library_open_global(const char *name, Error *error) {
    return open_in_scope(name, RTLD_GLOBAL, error);
}

void *library_find_loaded(const char *name) {
    return dlopen(name, name ? RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL : RTLD_NOW);
}

void *library_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

bool library_folder(void *library, const char *symbol, char *folder, size_t size) {
    Dl_info found;
    const char *slash =
        dladdr(dlsym(library, symbol), &found) && found.dli_fname ? strrchr(found.dli_fname, '/') : NULL;
    return slash &&
           snprintf(folder, size, "%.*s", (int)(slash - found.dli_fname), found.dli_fname) < (int)size;
}

#ifdef __APPLE__
const char library_link_flags[] = "-shared -undefined dynamic_lookup";
#else
const char library_link_flags[] = "-shared -nostdlib -z noexecstack";
#endif

/* A host that has Lua in a plug-in may have opened the math library for that alone. */
static void share_math_library(void) {
    double (*const function)(double) = tanh;
    void *address = NULL;
    memcpy((void *)&address, (const void *)&function, sizeof address);
    Dl_info found;
    void *library =
        dladdr(address, &found) ? dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL) : NULL;
    if (library)
        (void)dlclose(library);
}

void *library_open_built(const char *path, Error *error) {
    share_math_library();
    return library_open_file(path, error);
}

void library_close_built(void *library) {
    (void)dlclose(library);
}

void library_pin_self(void) {
    static const char anchor = 0;
    Dl_info self;
    /* This fails harmlessly where the module is linked into the program itself. */
    if (dladdr(&anchor, &self) && self.dli_fname)
        (void)dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

#endif
