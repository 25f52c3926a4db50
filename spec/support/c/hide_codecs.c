/* Preloaded, this makes a machine look as if it had no libpng, libjpeg-turbo or libzip. */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <string.h>

void *dlopen(const char *file, int mode) {
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    int is_codec = file && (strstr(file, "libpng") || strstr(file, "libturbojpeg") || strstr(file, "libzip"));
    return real(is_codec ? "/hidden/library.so" : file, mode);
}
