/* Numbers as messages show them, whatever the locale, and as the host stores them. */
#ifndef LUA_GPU_BASE_NUMBER_H
#define LUA_GPU_BASE_NUMBER_H

#include <stdbool.h>

typedef struct NumberText {
    char text[40];
} NumberText;

/* Prints as many digits as it takes to tell the value from its neighbours in its own precision. */
NumberText number_text(double value, bool is_float32);

/* Prints three digits. */
NumberText number_short_text(double value);

static inline bool host_is_little_endian(void) {
    return *(const unsigned char *)&(unsigned){1} == 1;
}

#endif
