/* The driver's compiled kernels, one for each distinct source: found in memory, else on disk, else built. */
#ifndef LUA_GPU_RUNTIME_PROGRAM_BINARY_H
#define LUA_GPU_RUNTIME_PROGRAM_BINARY_H

#include "base/hash.h"
#include "runtime/device.h"
#include "runtime/program/build.h"

enum { MAX_LAUNCHED_SHAPES = 32 };

/* The device owns it. One that has no users stays for a while, in case its source comes again. */
typedef struct Binary {
    struct Binary *next;
    Digest key;
    Runner runner;
    Build *build; /* NULL once it is built. Until then there is no kernel, and the limit is the device's. */
    DriverKernel *kernel;
    int max_block;
    int users;
    uint64_t launched_shapes[MAX_LAUNCHED_SHAPES]; /* blocks and classes of grid that it has run with */
    int launched_count;
    bool is_unsaved;

    /* A hand-written source has one binary that is never launched, and one for each kernel that is asked for.
     */
    Signatures signatures;          /* of the first kind */
    struct Binary *whole;           /* of the second kind, which is a user of it */
    const RealSignature *signature; /* among the whole's */
} Binary;

/* Comes before whatever may make the driver of an open device compile. */
bool binary_check_compiler(Device *device, Runner runner, Error *error);

/* When a binary that needs building may be built. The later ones leave that to binary_wait, or to a start. */
typedef enum Urgency { BUILD_NOW, BUILD_BESIDE_OTHERS, BUILD_IN_BACKGROUND } Urgency;

/* The device must be open. This adds a user, which the caller takes off again. */
bool binary_obtain(Device *device, Runner runner, const DriverSource *source, int block, Urgency urgency,
                   Binary **result, Error *error);
/* Does the same for one kernel of a hand-written source. */
bool binary_obtain_entry(Device *device, Runner runner, const char *text, const char *entry, Binary **result,
                         Error *error);

static inline bool binary_is_built(const Binary *binary) {
    return !binary->build;
}

static inline bool binary_is_building(const Binary *binary) {
    return binary->build && binary->build->is_started;
}

/* Whether binary_wait would have to wait for a thread. */
static inline bool binary_is_running(const Binary *binary) {
    return binary->build && build_is_running(binary->build);
}

/* Starts a deferred build on a thread, if one is to be had. The caller stays a user until binary_wait. */
void binary_start(Device *device, Binary *binary);
/* The same in the background, unless it is built or building. Nobody need wait for it. */
void binary_start_behind(Device *device, Binary *binary, const Rehearsal *rehearsal);
/* Waits for a deferred build, or does it now if it has not started. After a failure it is still deferred. */
bool binary_wait(Device *device, Binary *binary, Error *error);

/* Offers the binary to the disk cache, unless it is there already. */
void binary_save(Device *device, Binary *binary);
void binary_unload_all(Device *device);

#endif
