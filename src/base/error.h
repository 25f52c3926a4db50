/* The value through which every layer below bind/ reports a failure. */
#ifndef LUA_GPU_BASE_ERROR_H
#define LUA_GPU_BASE_ERROR_H

#include <stdbool.h>

#if defined(__GNUC__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define PRINTF_LIKE(format_at, first_at)
#define ALWAYS_INLINE inline
#endif

typedef enum ErrorKind {
    ERROR_GENERAL,
    ERROR_NO_MEMORY,   /* the caller may collect garbage and try again */
    ERROR_IN_KERNEL,   /* the message starts with the kernel's own file and line */
    ERROR_INTERRUPTED, /* Ctrl-C has ended a wait */
} ErrorKind;

/* Owns nothing, so a Lua error may unwind past it. Only meaningful after a call has returned false. */
typedef struct Error {
    ErrorKind kind;
    char message[4096];
} Error;

void error_format(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* Both give false, for `return error_set(error, ...)`. */
#define error_set_kind(error, kind, ...) (error_format((error), (kind), __VA_ARGS__), false)
#define error_set(error, ...) error_set_kind((error), ERROR_GENERAL, __VA_ARGS__)

#endif
