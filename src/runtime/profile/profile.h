/* Profiles: where the time went between two moments, on all the devices of a Lua state.
 *
 * Any number may be open, and each gets every record. Devices are waited for whenever one opens or closes, so
 * no queued work straddles either. */
#ifndef LUA_GPU_RUNTIME_PROFILE_PROFILE_H
#define LUA_GPU_RUNTIME_PROFILE_PROFILE_H

#include "base/hash.h"
#include "os/clock.h"
#include "runtime/device_list.h"
#include "runtime/program/program.h"

#include <stdio.h>

enum { PROFILE_MAX_ROWS = 4096, PROFILE_MAX_SLICES = 100000, PROFILE_BUCKETS = 256, CALLER_FILE_SIZE = 64 };

typedef enum Figure {
    FIGURE_TRANSLATE,
    FIGURE_COMPILE,
    FIGURE_UPLOAD,
    FIGURE_KERNEL,
    FIGURE_DOWNLOAD,
    FIGURE_HALOS, /* this and the next two are what the members of a group send each other */
    FIGURE_GATHER,
    FIGURE_EXCHANGE,
    FIGURE_COUNT
} Figure;

typedef enum Activity {
    ACTIVITY_TRANSLATE,
    ACTIVITY_BUILD,
    ACTIVITY_FIRST_LAUNCH, /* what a driver still has to do before it can run new code */
    ACTIVITY_SAVE,         /* to the disk cache */
    ACTIVITY_READ_TABLE,
    ACTIVITY_UPLOAD,
    ACTIVITY_KERNEL, /* copies and fills too */
    ACTIVITY_DOWNLOAD,
    ACTIVITY_MAKE_TABLE,
    ACTIVITY_HALOS,
    ACTIVITY_GATHER,
    ACTIVITY_EXCHANGE,
} Activity;

/* The innermost line of the user's Lua code. */
typedef struct Caller {
    char file[CALLER_FILE_SIZE];
    int line;        /* 0 if unknown */
    bool is_library; /* it called the Lua layer, which asked for the work */
} Caller;

/* One stretch of time on the host or on a device. */
typedef struct ProfileRecord {
    Activity activity;
    const Caller *caller;
    ProgramLabel label;   /* of a kernel; or only a name, which is the `detail` of the host's work */
    const Device *device; /* NULL for the host */
    Nanoseconds start, duration;
    Nanoseconds charged; /* the part of the duration that no other record has */
    uint64_t calls, bytes;
} ProfileRecord;

/* The sum of a kernel's records, or of one line's for any other figure. */
typedef struct ProfileRow {
    struct ProfileRow *next; /* in its bucket */
    Digest key;
    Figure figure;
    const char *name, *device; /* of a kernel; or only the name, of an array that is gathered */
    const char *note;          /* on a kernel's speed, or on why the line translated functions */
    bool has_translated_again;
    const char *file;
    int line;
    char table[48]; /* a captured table that the line uploads, or empty */
    uint64_t calls, bytes;
    Nanoseconds time;
    char texts[];
} ProfileRow;

typedef struct ProfileSlice {
    const ProfileRow *row;
    Nanoseconds start, duration; /* from the start of the profile */
    uint64_t bytes;
    Activity activity;
    int track; /* 0 for the host, or 1 + an index into `tracks` */
} ProfileSlice;

typedef char TrackName[DEVICE_ID_SIZE];

typedef struct Profile {
    struct Profile *next; /* among those that are open */
    bool is_open, keeps_trace;
    bool lacks_rows; /* for want of memory */
    Nanoseconds start, wall;
    Nanoseconds figures[FIGURE_COUNT];

    ProfileRow *buckets[PROFILE_BUCKETS];
    ProfileRow **rows; /* once closed, the dearest first */
    int row_count, row_capacity;

    ProfileSlice *slices;
    int slice_count, slice_capacity;
    uint64_t slices_left_out;
    TrackName *tracks;
    int track_count;

    char *text; /* see profile_text */
} Profile;

/* A Lua state's. While any profile is open, each listed device points to it. */
typedef struct Profiler {
    Profile *profiles;
    const DeviceList *devices;
    void (*find_caller)(void *context, Caller *caller);
    void *context;
    Nanoseconds spent; /* on the host, in all records and waits so far */
} Profiler;

/* profile.c */

/* The profile is zeroed. Neither call reports a kernel's failure, and closing twice is harmless. */
void profile_open(Profiler *profiler, Profile *profile, bool keeps_trace);
void profile_close(Profiler *profiler, Profile *profile);
/* Points each device to the profiler while a profile is open. It must follow any listing of devices. */
void profiler_update_devices(Profiler *profiler);

/* timing.c */

/* The start of some work on the host. It is only a value, so a Lua error may unwind past it. */
typedef struct ProfileMark {
    Profiler *profiler; /* NULL if no profile is open */
    Nanoseconds time, spent;
} ProfileMark;

/* The profiler may be NULL. */
static inline ProfileMark profile_mark(Profiler *profiler) {
    return profiler && profiler->profiles
               ? (ProfileMark){.profiler = profiler, .time = clock_now(), .spent = profiler->spent}
               : (ProfileMark){0};
}

/* Records the work since the mark, if there is a profile. `detail` names the captured table that was
 * read or the kernel that the host has run, or says why a function was translated; or is NULL. */
void profile_host_work(const ProfileMark *mark, Activity activity, const char *detail);
/* The same for bytes that have reached the members of a group. `name` is that of a gathered array, or NULL.
 */
void profile_exchange(const ProfileMark *mark, Activity activity, const char *name, uint64_t calls,
                      uint64_t bytes);

typedef struct DeviceWork {
    Activity activity;
    ProgramLabel label; /* its texts last until the next wait */
    uint64_t bytes;
    bool is_awaited; /* a wait follows at once, and what the host loses by it is due to this work */
} DeviceWork;

/* These stand around one piece of work that is given to the driver, with no wait between them. The mark is
 * where the host began on it. The second passes `is_queued` on. Without a profiler they do nothing. */
bool profile_before_work(Device *device, Error *error);
bool profile_after_work(Device *device, const ProfileMark *mark, const DeviceWork *work, bool is_queued);
/* Marks a first launch, which is only known to be one once it is queued. A wait follows at once. */
void profile_await_launch(Device *device);
/* Turns the work that a wait has finished into records. The mark is from before the wait. */
void profile_after_wait(Device *device, const ProfileMark *mark);
/* The queue is idle. */
void profile_stop_timing(Device *device);

/* rows.c */

/* Why a function is translated that has no kernel to compare with. A printed report leaves these out. */
extern const char profile_first_call[], profile_library_call[], profile_spare_kernel[];

/* A name may hold anything, and a terminal obeys control characters. */
void profile_make_printable(char *text);
const char *figure_name(Figure figure);
void profile_add(Profile *profile, const ProfileRecord *record);
/* Gives GB/s, or 0 if the row took no time. */
double profile_row_rate(const ProfileRow *row);
void profile_sort(Profile *profile);
/* The profile must be closed, and is left zeroed. */
void profile_free(Profile *profile);

/* text.c and trace.c, for a closed profile */

typedef struct TimeText {
    char text[24];
} TimeText;

/* "1.25 ms" */
TimeText profile_time_text(Nanoseconds time);
/* Gives the report as a table, which the profile owns, or NULL for lack of memory. */
const char *profile_text(Profile *profile);
/* Saves in the Chrome trace format. */
bool profile_save(const Profile *profile, const char *path, Error *error);

#endif
