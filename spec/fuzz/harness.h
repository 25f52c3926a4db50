/* What the harnesses for libFuzzer share. tools/fuzz-files builds and runs them. */
#ifndef LUA_GPU_SPEC_FUZZ_HARNESS_H
#define LUA_GPU_SPEC_FUZZ_HARNESS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "failed: %s\n", what);
    abort();
}

/* libFuzzer's own limit is on the wall clock, which means little on a busy machine. */
static inline void stop_after_processor_time(void) {
    const char *seconds = getenv("FUZZ_SECONDS");
    if (seconds && clock() / CLOCKS_PER_SEC >= strtol(seconds, NULL, 10))
        (void)raise(SIGUSR1);
}

#endif
