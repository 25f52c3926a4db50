/* The work that a device has been given since the last wait, and the failure among it.
 *
 * Every piece of work has a ticket, and tickets only grow. A wait finds a failure; queue_report hands it to
 * the user and spoils what was written from the failed ticket on. In between, launches are dropped, just as
 * the device itself drops them, so a wait that the user did not ask for changes nothing they can see. */
#ifndef LUA_GPU_RUNTIME_QUEUE_H
#define LUA_GPU_RUNTIME_QUEUE_H

#include "abi/failure.h"
#include "base/dtype.h"
#include "driver/driver.h"

struct Device;
struct Program;

enum {
    QUEUE_DEPTH = MAX_LAUNCH_NUMBER, /* bounds the host memory that the driver holds for queued work */
    QUEUE_STAGE_BYTES = 256 * 1024,  /* the most that queue_stage gives at once */
};

/* Enough to describe a launch's failure. If it has checks, its place in the log, from 1, is its number. */
typedef struct LoggedLaunch {
    struct Program *program;
    uint64_t ticket;
    int rank;
    int64_t shape[MAX_RANK], origin;
} LoggedLaunch;

typedef struct Queue {
    uint64_t ticket, waited_ticket; /* the last given out, and the last known to have finished */
    uint64_t polled_ticket;         /* the last that device_is_idle has asked for */
    LoggedLaunch *log;
    int log_count;
    unsigned char *staging; /* host memory that queued uploads read from */
    size_t staged;
    DriverMemory *record_memory;
    FailureRecord record;
    int64_t values[MESSAGE_VALUES]; /* of the record's message */
    bool is_record_stale; /* a wait failed, so the device may hold a failure of work that has been given up */
    uint64_t fallible_ticket; /* of the first launch since the last wait that has checks, or 0 */
    int last_fallible_number; /* of the last such launch, or 0 */
    uint64_t failed_ticket;   /* 0 unless `failure` is still to be reported */
    Error failure;
} Queue;

bool queue_open(struct Device *device, Error *error);
void queue_close(struct Device *device);

/* Comes before each piece of work, and gives it the ticket `queue.ticket`. Waits if the queue is full. */
bool queue_make_room(struct Device *device, Error *error);
/* Does queue_make_room, and gives host memory that stays as it is until the next wait. */
bool queue_stage(struct Device *device, size_t bytes, void **memory, Error *error);

/* Comes before an array is admitted to any work. Once kernels have been told to stop, it waits for them and
 * spoils what they wrote. It fails for that only if the host has not yet raised an error of its own. */
bool queue_heed_interrupt(struct Device *device, Error *error);

/* These stand around an operation, whose launches may be held; see backlog.h. They do not nest. The second
 * fails if any such launch was dropped. */
void queue_begin_operation(struct Device *device);
bool queue_end_operation(struct Device *device, Error *error);
/* Gives the driver the launches that are held. If it has to drop any, it spoils their results and fails. */
bool queue_flush(struct Device *device, Error *error);

/* Fails only if the driver or a flush does, or if Ctrl-C has stopped a kernel. A kernel's failure is kept for
 * queue_report. */
bool queue_wait(struct Device *device, Error *error);
/* This follows a wait. It fails with the failure that is kept, if there is one, and leaves the device ready
 * for more.
 */
bool queue_report(struct Device *device, Error *error);

#endif
