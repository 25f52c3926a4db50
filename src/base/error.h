/* base/ holds what every layer may use: errors, arenas, text, hashes, sizes and dtypes. It knows nothing of
 * Lua, of devices or of the operating system.
 *
 * Below bind/, a function that can fail takes an `Error *` last and gives false, or NULL. The one that finds
 * the fault writes the message, and its callers only pass the failure on:
 *
 *     if (count > most)
 *         return error_set(error, "%d is more than the limit of %d", count, most);
 *
 * The compiler is the exception: it jumps out through its arena, as arena.h describes. */
#ifndef LUA_GPU_BASE_ERROR_H
#define LUA_GPU_BASE_ERROR_H

#include <stdbool.h>

/* To MinGW's gcc, plain `printf` means the formats of Microsoft's old library, which its own headers avoid.
 */
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_FORMATS gnu_printf
#else
#define PRINTF_FORMATS printf
#endif

#if defined(__GNUC__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(PRINTF_FORMATS, format_at, first_at)))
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
