#include "os/system.h"

#ifndef _WIN32

#include "os/machine.h"

#include "os/file.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Gives how many of two whole numbers the file starts with. A limit that is not set reads "max" or -1. */
static int read_numbers(const char *folder, const char *name, double numbers[2]) {
    char path[PATH_SIZE], line[64];
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_SIZE ? fopen(path, "re") : NULL;
    int count = 0;
    if (file && fgets(line, sizeof line, file)) {
        for (char *at = line; count < 2 && (numbers[count] = (double)strtoll(at, &at, 10)) > 0;)
            count++;
    }
    if (file)
        (void)fclose(file);
    return count;
}

/* Each reads one group's limit, in either version of control groups. */
typedef double (*LimitReader)(const char *folder, bool is_unified);

static double read_cores(const char *folder, bool is_unified) {
    double quota[2], period[2];
    if (is_unified)
        return read_numbers(folder, "cpu.max", quota) == 2 ? quota[0] / quota[1] : HUGE_VAL;
    return read_numbers(folder, "cpu.cfs_quota_us", quota) &&
                   read_numbers(folder, "cpu.cfs_period_us", period)
               ? quota[0] / period[0]
               : HUGE_VAL;
}

static double read_bytes(const char *folder, bool is_unified) {
    double bytes[2];
    return read_numbers(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", bytes) ? bytes[0]
                                                                                            : HUGE_VAL;
}

static bool lists_controller(const char *list, const char *controller) {
    for (const char *at = list; *at; at += *at == ',') {
        const size_t length = strcspn(at, ",");
        if (length == strlen(controller) && strncmp(at, controller, length) == 0)
            return true;
        at += length;
    }
    return false;
}

/* A container may see its own group at the top, under a path that does not exist there. So every folder on
 * the way up is tried. */
static double least_on_path(const char *controllers, const char *group, LimitReader read_limit) {
    char folder[PATH_SIZE];
    const int top =
        snprintf(folder, sizeof folder, "/sys/fs/cgroup%s%.100s", *controllers ? "/" : "", controllers);
    (void)snprintf(folder + top, sizeof folder - (size_t)top, "%s", strcmp(group, "/") == 0 ? "" : group);
    for (double least = HUGE_VAL;;) {
        least = fmin(least, read_limit(folder, *controllers == '\0'));
        char *slash = strrchr(folder + top, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* Each line is "number:controllers:path", with no controllers in the second version. */
static double group_limit(const char *controller, LimitReader read_limit) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return HUGE_VAL;
    double least = HUGE_VAL;
    for (char line[PATH_SIZE / 2]; fgets(line, sizeof line, file);) {
        char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        group[strcspn(group, "\n")] = '\0';
        if (*controllers == '\0' || lists_controller(controllers, controller))
            least = fmin(least, least_on_path(controllers, group, read_limit));
    }
    (void)fclose(file);
    return least;
}

int machine_cores(void) {
    long cores = 0;
#ifdef __linux__
    cpu_set_t allowed[8];
    if (sched_getaffinity(0, sizeof allowed, allowed) == 0)
        cores = CPU_COUNT_S(sizeof allowed, allowed);
#endif
    if (cores < 1)
        cores = sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin((double)cores, ceil(group_limit("cpu", read_cores))));
}

int machine_allowed_cores(bool *is_allowed, int capacity) {
    int count = 0;
    memset(is_allowed, 0, (size_t)capacity * sizeof *is_allowed);
#ifdef __linux__
    cpu_set_t allowed[8];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return 0;
    for (; count < capacity && count < 8 * CPU_SETSIZE; count++)
        is_allowed[count] = CPU_ISSET_S(count, sizeof allowed, allowed);
#endif
    return count;
}

uint64_t machine_memory(void) {
    const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (uint64_t)fmin(fmax(installed, 0), group_limit("memory", read_bytes));
}

#endif
