#include "driver/native/instructions.h"

#include "base/text.h"

#include <string.h>

#if defined(__x86_64__)

#define AVX2_FLAGS "-mavx2 -mfma -mbmi -mbmi2 -mpopcnt"

/* Each has all that those before it have. */
static const InstructionSet sets[] = {
    {"sse2", 4, "-msse2"},
    {"sse4", 4, "-msse4.2 -mpopcnt"},
    {"avx2", 8, AVX2_FLAGS},
    {"avx512", 16, AVX2_FLAGS " -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512"},
};

/* These builtins also ask whether the system saves the wider registers. */
static int best_set(void) {
#define HAS __builtin_cpu_supports
    if (!HAS("sse4.2") || !HAS("popcnt"))
        return 0;
    if (!HAS("avx2") || !HAS("fma") || !HAS("bmi") || !HAS("bmi2"))
        return 1;
    return HAS("avx512f") && HAS("avx512dq") && HAS("avx512bw") && HAS("avx512vl") ? 3 : 2;
#undef HAS
}

#else

/* Kernels are linked without the compiler's library, which Linux's atomics would call. Apple's are inline. */
#if defined(__aarch64__) && defined(__APPLE__)
static const InstructionSet sets[] = {{"neon", 4, ""}};
#elif defined(__aarch64__)
static const InstructionSet sets[] = {{"neon", 4, "-mno-outline-atomics"}};
#else
static const InstructionSet sets[] = {{"generic", 4, ""}};
#endif

static int best_set(void) {
    return 0;
}

#endif

bool instructions_choose(const char *most, const InstructionSet **chosen, Error *error) {
    char names[64] = "";
    *chosen = &sets[best_set()];
    for (size_t i = 0; most && i < sizeof sets / sizeof *sets; i++) {
        if (strcmp(most, sets[i].name) == 0) {
            *chosen = &sets[i] < *chosen ? &sets[i] : *chosen;
            return true;
        }
        string_append(names, sizeof names, "%s%s", i > 0 ? ", " : "", sets[i].name);
    }
    return !most || error_set(error, "LUA_GPU_CPU must be one of %s, not '%.80s'", names, most);
}
