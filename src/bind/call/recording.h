/* Launches under gpu.grad. One that uses a tracked value also finds its adjoint kernel, and leaves a
 * *recording* on the tape: that kernel with its captured values as they are now, so that the script is free
 * to change them all. The way back adds the companions of abi/adjoint.h, and launches it. */
#ifndef LUA_GPU_BIND_CALL_RECORDING_H
#define LUA_GPU_BIND_CALL_RECORDING_H

#include "bind/call/dispatch.h"

typedef struct RecordedValue {
    CaptureKind kind;
    int array; /* among the recording's, or -1 */
    int64_t integer, key_count;
    double number;
} RecordedValue;

typedef struct RecordedArray {
    Array layout;       /* with no buffer */
    const void *memory; /* equal for views of one buffer; only for comparing */
    int64_t mark, room; /* of that, whose size is in elements */
    /* Its elements, if the adjoint reads them: a snapshot of the buffer, or a copy of just the piece. */
    Buffer *saved;
    bool is_copied;
    Reach piece;
} RecordedArray;

/* It lies in a userdata, with its lists behind it. */
typedef struct Recording {
    Kernel *kernel; /* NULL once it has been let go of */
    uint64_t stream;
    int rank, shape_rank, array_count;
    int64_t extents[MAX_RANK], shape[MAX_RANK];
    RecordedValue *values; /* for each capture and seed */
    RecordedArray *arrays;
} Recording;

#define RECORDING_CLASS "gpu.recording"

/* recording.c */

/* call_run, or call_defer, for a call that gpu.grad sees. Its operands have been computed. */
int call_run_recorded(const Call *call, int first, int count);
void recording_release(Recording *recording);

/* way_back.c */

/* Launches the adjoint of the recording at place 1. Place 2 has the gradients of arrays by mark, and place 3
 * a list of arrays for those of its tables and numbers. */
void recording_go_back(lua_State *L, State *state);

#endif
