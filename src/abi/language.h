/* The languages that kernels are written in. Each back end builds one of them. */
#ifndef LUA_GPU_ABI_LANGUAGE_H
#define LUA_GPU_ABI_LANGUAGE_H

#include "base/dtype.h"

#include <string.h>

typedef enum Language { LANGUAGE_OPENCL, LANGUAGE_CUDA, LANGUAGE_COUNT } Language;

/* As scripts spell it. */
static inline const char *language_name(Language language) {
    static const char *const names[LANGUAGE_COUNT] = {"opencl", "cuda"};
    return names[language];
}

/* LANGUAGE_COUNT for any other name, or for NULL. */
static inline Language language_from_name(const char *name) {
    Language language = 0;
    while (language < LANGUAGE_COUNT && !(name && strcmp(name, language_name(language)) == 0))
        language++;
    return language;
}

static inline const char *dtype_in_language(DType dtype, Language language) {
    return language == LANGUAGE_CUDA ? dtype_table[dtype].cuda : dtype_table[dtype].opencl;
}

#endif
