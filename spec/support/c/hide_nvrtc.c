/* Preloaded, this makes a machine look as if it had no NVRTC on the library path or in the usual folders. */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

static int starts_with(const char *text, const char *start) {
    return text && strncmp(text, start, strlen(start)) == 0;
}

void *dlopen(const char *file, int mode) {
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    return real(starts_with(file, "libnvrtc.so") ? "/hidden/libnvrtc.so" : file, mode);
}

int access(const char *path, int mode) {
    int (*real)(const char *, int) = dlsym(RTLD_NEXT, "access");
    return real(starts_with(path, "/usr/local/cuda") || starts_with(path, "/opt/cuda") ? "/hidden" : path,
                mode);
}
