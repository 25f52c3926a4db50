/* A kernel that is ready to launch, with the messages of its checks. */
#ifndef LUA_GPU_RUNTIME_PROGRAM_PROGRAM_H
#define LUA_GPU_RUNTIME_PROGRAM_PROGRAM_H

#include "abi/failure.h"
#include "runtime/program/binary.h"

#include <stdlib.h>

/* What a profile calls a kernel. Without a name, it goes by its file and line. With a line of 0, it is put
 * down to the line that launches it. Either text may be NULL. */
typedef struct ProgramLabel {
    const char *name, *file;
    int line;
    const char *note; /* on why it is slower than it might be, in our own words alone; or NULL */
} ProgramLabel;

typedef struct ProgramSource {
    const char *text, *entry;
    const char *guest_text; /* the same kernel for the device's guest, in case `text` is refused; or NULL */
    bool fast, is_translated;
    /* It is the library's, and its launches can be planned before it is built: it names its block, or takes
     * a small one until then. So it may be built beside others; see backlog.h. */
    bool may_defer;
    int block; /* the one work-group size that it is launched with */
    const FailureMessage *messages;
    int message_count;
    size_t shared_bytes; /* that the launch has to supply */
    ProgramLabel label;
    bool is_hand_written; /* with none of launch.h's implicit parameters, and a block for each launch */
    bool is_cooperative;  /* a launch's shape is its grid and then its block, each from the last axis */
} ProgramSource;

/* Layers above the runtime read only `device`. */
typedef struct Program {
    Device *device;
    Binary *binary; /* shared between programs of the same text */
    int references; /* its owner's, which also holds the device, and one for each queued launch */
    int block;
    bool is_cooperative, may_defer;
    ProgramLabel label;
    int message_count;
    FailureMessage messages[]; /* followed by their parts, and the text of those and of the label */
} Program;

/* Keeps nothing that `source` points to. */
bool program_obtain(Device *device, const ProgramSource *source, Program **result, Error *error);

/* Starts building a generated source in the background, so that program_obtain finds it. The caller is a user
 * of the binary. */
bool program_prepare(Device *device, const ProgramSource *source, const Rehearsal *rehearsal, Binary **result,
                     Error *error);

/* Takes NULL. Launches that are queued keep a reference of their own. */
void program_release(Program *program);

/* Gives up one reference to the program alone. The queue's references are of this kind: the queue is part of
 * the device, and so must not keep that open. */
static inline void program_drop(Program *program) {
    if (--program->references > 0)
        return;
    program->binary->users--;
    free(program);
}

static inline bool program_is_built(const Program *program) {
    return binary_is_built(program->binary);
}

/* The source's block, lowered to what the kernel allows once it is built. */
static inline int program_block(const Program *program) {
    const int most = program->binary->max_block;
    return program->block <= most || most < 1 ? program->block : most;
}

/* NULL if the record names none of the program's. */
const FailureMessage *program_message(const Program *program, const FailureRecord *record);

/* "<message> at element [3][7]", or "in thread (3, 7) of block 2". A rank of 0, or a negative element, leaves
 * the position out. `values` has all of the message's, starting with the record's own. */
void program_describe_failure(const Program *program, const FailureRecord *record, const int64_t *values,
                              int rank, const int64_t *shape, int64_t origin, Error *error);

#endif
