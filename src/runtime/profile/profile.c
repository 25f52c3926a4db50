/* Opening and closing profiles. */
#include "runtime/profile/profile.h"

/* A failure is left for a call that the user expects one from: the queue keeps a kernel's, and a lost device
 * fails every wait. */
static void wait_quietly(const Profiler *profiler) {
    Error ignored;
    for (int i = 0; i < profiler->devices->count; i++) {
        Device *device = profiler->devices->devices[i];
        if (device_is_lost(device))
            continue;
        if (device->context)
            (void)queue_wait(device, &ignored);
    }
}

void profiler_update_devices(Profiler *profiler) {
    for (int i = 0; i < profiler->devices->count; i++) {
        Device *device = profiler->devices->devices[i];
        device->profiler = profiler->profiles && !device_is_group(device) ? profiler : NULL;
        if (!device->profiler)
            profile_stop_timing(device);
    }
}

void profile_open(Profiler *profiler, Profile *profile, bool keeps_trace) {
    wait_quietly(profiler);
    profile->next = profiler->profiles;
    profiler->profiles = profile;
    profiler_update_devices(profiler);
    profile->is_open = true;
    profile->keeps_trace = keeps_trace;
    profile->start = clock_now();
}

/* Coroutines may close profiles in any order. */
void profile_close(Profiler *profiler, Profile *profile) {
    if (!profile->is_open)
        return;
    wait_quietly(profiler);
    profile->wall = clock_now() - profile->start;
    profile->is_open = false;
    Profile **link = &profiler->profiles;
    while (*link != profile)
        link = &(*link)->next;
    *link = profile->next;
    profiler_update_devices(profiler);
    profile_sort(profile);
}
