#include "os/system.h"

#ifdef _WIN32

#include "os/environment.h"

#include "os/windows/wide.h"

#include <stdlib.h>
#include <string.h>

/* Each value that has been read is kept once, so that callers need not free it. */
typedef struct KnownValue {
    struct KnownValue *next;
    char text[];
} KnownValue;

static SRWLOCK lock = SRWLOCK_INIT;
static KnownValue *known_values;

static const char *keep(KnownValue *value) {
    AcquireSRWLockExclusive(&lock);
    KnownValue *known = known_values;
    while (known && strcmp(known->text, value->text) != 0)
        known = known->next;
    if (known) {
        free(value);
    } else {
        value->next = known_values;
        known = known_values = value;
    }
    ReleaseSRWLockExclusive(&lock);
    return known->text;
}

/* C's getenv is not UTF-8, and has a copy that misses what a host with another C library sets. */
const char *environment_get(const char *name) {
    wchar_t wide_name[64];
    const DWORD capacity = wide_from_text(name, wide_name, sizeof wide_name / sizeof *wide_name)
                               ? GetEnvironmentVariableW(wide_name, NULL, 0)
                               : 0;
    if (capacity <= 1)
        return NULL;
    const size_t size = 3 * (size_t)capacity;
    wchar_t *wide = malloc(capacity * sizeof *wide);
    KnownValue *value = malloc(sizeof *value + size);
    const DWORD length = wide && value ? GetEnvironmentVariableW(wide_name, wide, capacity) : 0;
    const bool ok = length > 0 && length < capacity && wide_to_text(wide, value->text, size);
    free(wide);
    if (ok)
        return keep(value);
    free(value);
    return NULL;
}

#endif
