/* Opening and closing profiles, and the host's share of their time. */
#include "runtime/profile/profile.h"

/* A failure is left for a call that the user expects one from: the queue keeps a kernel's, and a lost device
 * fails every wait. */
static void wait_quietly(const Profiler *profiler) {
    Error ignored;
    for (int i = 0; i < profiler->devices->count && !process_is_forked(); i++) {
        Device *device = profiler->devices->devices[i];
        if (device->context)
            (void)queue_wait(device, &ignored);
    }
}

void profiler_update_devices(Profiler *profiler) {
    for (int i = 0; i < profiler->devices->count; i++) {
        Device *device = profiler->devices->devices[i];
        device->profiler = profiler->profiles ? profiler : NULL;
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

void profiler_record(Profiler *profiler, const Record *record) {
    for (Profile *profile = profiler->profiles; profile; profile = profile->next)
        profile_add(profile, record);
}

Nanoseconds profile_take(const ProfileMark *mark, Nanoseconds now) {
    const Nanoseconds left = now - mark->time - (mark->profiler->spent - mark->spent);
    mark->profiler->spent += left;
    return left;
}

void profile_host_work(const ProfileMark *mark, Activity activity, const char *table) {
    Profiler *profiler = mark->profiler;
    if (!profiler || !profiler->profiles)
        return;
    const Nanoseconds now = clock_now();
    Caller caller;
    profiler->find_caller(profiler->context, &caller);
    profiler_record(profiler,
                    &(Record){activity, &caller, .label.name = table, .start = mark->time,
                              .duration = now - mark->time, .charged = profile_take(mark, now),
                              .calls = activity == ACTIVITY_TRANSLATE || activity == ACTIVITY_BUILD});
}
