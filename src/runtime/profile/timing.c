/* Work on the host is timed by the clock, and work on a device by the driver's events, which the next wait
 * reads. */
#include "base/sizes.h"
#include "runtime/profile/profile.h"

#include <stdlib.h>

/* Work either has a ticket, or is waited for at once. */
enum { MAX_PENDING = QUEUE_DEPTH + 1 };

typedef struct Pending {
    DriverTimer timer;
    DeviceWork work;
    Caller caller;
    ProfileMark mark;
    Nanoseconds queued, on_host; /* when the driver had it, and what the host had spent on it by then */
    Nanoseconds start, duration; /* on the device */
} Pending;

typedef struct Timing {
    int count, most_used;
    Nanoseconds busy_until; /* the end of the last work, on the host's clock */
    Pending pending[MAX_PENDING];
} Timing;

static void profiler_record(Profiler *profiler, const ProfileRecord *record) {
    for (Profile *profile = profiler->profiles; profile; profile = profile->next)
        profile_add(profile, record);
}

/* Gives the time since the mark that no record or wait has taken, and takes it. */
static Nanoseconds profile_take(const ProfileMark *mark, Nanoseconds now) {
    if (!mark->profiler)
        return 0;
    const Nanoseconds left = now - mark->time - (mark->profiler->spent - mark->spent);
    mark->profiler->spent += left;
    return left;
}

static void record_host_work(const ProfileMark *mark, ProfileRecord record) {
    Profiler *profiler = mark->profiler;
    if (!profiler || !profiler->profiles)
        return;
    const Nanoseconds now = clock_now();
    Caller caller;
    profiler->find_caller(profiler->context, &caller);
    record.caller = &caller;
    record.start = mark->time;
    record.duration = now - mark->time;
    record.charged = profile_take(mark, now);
    profiler_record(profiler, &record);
}

void profile_host_work(const ProfileMark *mark, Activity activity, const char *detail) {
    const bool counts =
        activity == ACTIVITY_TRANSLATE || activity == ACTIVITY_BUILD || activity == ACTIVITY_KERNEL;
    if (mark->profiler)
        record_host_work(mark, (ProfileRecord){.activity = activity, .label.name = detail, .calls = counts});
}

void profile_exchange(const ProfileMark *mark, Activity activity, const char *name, uint64_t calls,
                      uint64_t bytes) {
    record_host_work(
        mark, (ProfileRecord){.activity = activity, .label.name = name, .calls = calls, .bytes = bytes});
}

static bool start_timing(Device *device, Error *error) {
    const ProfileMark mark = profile_mark(device->profiler);
    Timing *timing = calloc(1, sizeof *timing);
    if (!timing)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to profile %s",
                              device->info.id);
    if (device->driver->set_timing && !device->driver->set_timing(device->context, true, error)) {
        free(timing);
        return false;
    }
    device->timing = timing;
    (void)profile_take(&mark, clock_now());
    return true;
}

void profile_stop_timing(Device *device) {
    Timing *timing = device->timing;
    Error ignored;
    if (timing && !device_is_lost(device)) {
        for (int i = 0; i < timing->most_used; i++)
            device->driver->drop_timer(device->context, &timing->pending[i].timer);
        if (device->driver->set_timing)
            (void)device->driver->set_timing(device->context, false, &ignored);
    }
    free(timing);
    device->timing = NULL;
}

bool profile_before_work(Device *device, Error *error) {
    if (!device->profiler)
        return true;
    if (!device->timing && !start_timing(device, error))
        return false;
    Timing *timing = device->timing;
    if (timing->count == MAX_PENDING)
        return error_set(error, "internal error: more work is queued than a profile can time");
    if (timing->count == timing->most_used)
        timing->most_used++;
    return device->driver->start_timer(device->context, &timing->pending[timing->count].timer, error);
}

bool profile_after_work(Device *device, const ProfileMark *mark, const DeviceWork *work, bool is_queued) {
    if (!device->profiler)
        return is_queued;
    Timing *timing = device->timing;
    Pending *pending = &timing->pending[timing->count];
    device->driver->stop_timer(device->context, &pending->timer);
    if (!is_queued)
        return false;
    timing->count++;
    pending->work = *work;
    pending->mark = *mark;
    pending->queued = clock_now();
    /* An immediate driver has done the work by now, and that time is the device's. */
    pending->on_host = profile_take(mark, pending->queued) - (pending->timer.ended - pending->timer.began);
    pending->work.is_awaited = work->is_awaited && !device->driver->is_immediate;
    device->profiler->find_caller(device->profiler->context, &pending->caller);
    return true;
}

void profile_await_launch(Device *device) {
    device->timing->pending[device->timing->count - 1].work.is_awaited = true;
}

/* A timer cannot be read on a device that is lost. Such work still counts, as taking no time. */
static void read_timers(Device *device) {
    Timing *timing = device->timing;
    for (int i = 0; i < timing->count; i++) {
        Pending *pending = &timing->pending[i];
        if (!device->driver->read_timer(device->context, &timing->pending[0].timer, &pending->timer,
                                        &pending->start, &pending->duration) ||
            pending->duration < 0)
            pending->start = pending->duration = 0;
    }
}

/* Where the first start lies on the host's clock, which vendors' drivers do not tell. Awaited work has only
 * just ended. Otherwise some piece found the device idle and began at once, and none began before it was
 * given. */
static Nanoseconds find_origin(const Timing *timing, Nanoseconds now) {
    const Pending *last = &timing->pending[timing->count - 1];
    if (last->timer.began != 0)
        return timing->pending[0].timer.began;
    if (last->work.is_awaited)
        return now - last->duration - last->start;
    Nanoseconds origin = 0;
    for (int i = 0; i < timing->count; i++)
        origin = max_int64(origin, timing->pending[i].mark.time - timing->pending[i].start);
    return origin;
}

/* The host's part in a transfer or a first launch. If that was awaited, it is all the time from when the
 * device was free for it, less the device's own. */
static void record_host_part(Device *device, const Pending *pending, Nanoseconds now) {
    const DeviceWork *work = &pending->work;
    const Nanoseconds began = pending->mark.time;
    ProfileRecord record = {.activity = work->activity,
                            .caller = &pending->caller,
                            .start = began,
                            .duration =
                                pending->queued - began - (pending->timer.ended - pending->timer.began),
                            .charged = pending->on_host};
    if (work->is_awaited) {
        const Nanoseconds free_from =
            max_int64(pending->queued - pending->on_host, device->timing->busy_until);
        record.activity = work->activity == ACTIVITY_KERNEL ? ACTIVITY_FIRST_LAUNCH : work->activity;
        record.duration = now - began;
        record.charged = max_int64(now - free_from - pending->duration, 0);
    }
    if (record.activity != ACTIVITY_KERNEL)
        profiler_record(device->profiler, &record);
}

static void record_pending(Device *device) {
    Timing *timing = device->timing;
    const Nanoseconds now = clock_now();
    read_timers(device);
    const Nanoseconds origin = find_origin(timing, now);
    for (int i = 0; i < timing->count; i++) {
        const Pending *pending = &timing->pending[i];
        const DeviceWork *work = &pending->work;
        const Nanoseconds start = max_int64(origin + pending->start, timing->busy_until);
        record_host_part(device, pending, now);
        profiler_record(device->profiler, &(ProfileRecord){.activity = work->activity,
                                                           .caller = &pending->caller,
                                                           .label = work->label,
                                                           .device = device,
                                                           .start = start,
                                                           .duration = pending->duration,
                                                           .charged = pending->duration,
                                                           .calls = 1,
                                                           .bytes = work->bytes});
        timing->busy_until = start + pending->duration;
    }
    timing->count = 0;
}

void profile_after_wait(Device *device, const ProfileMark *mark) {
    if (device->timing && device->timing->count > 0)
        record_pending(device);
    (void)profile_take(mark, clock_now());
}
