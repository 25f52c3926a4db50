/* Counted, pooled device memory. Offsets and sizes are in bytes, and are checked. */
#ifndef LUA_GPU_RUNTIME_BUFFER_H
#define LUA_GPU_RUNTIME_BUFFER_H

#include "runtime/device.h"

enum {
    ACCESS_READ = 1,
    ACCESS_WRITE = 2,
    ACCESS_WHOLE = 4, /* with ACCESS_WRITE: every byte is overwritten, which mends a spoiled buffer */
};

/* What gpu.grad knows some memory by, and the dtype that it saw there. The runtime only clears it. */
typedef struct Mark {
    int64_t number;
    int dtype;
} Mark;

/* Layers above the runtime read `device`, `size`, and what concerns snapshots. */
typedef struct Buffer {
    Device *device;
    size_t size;
    Mark mark;

    int references;
    bool is_spoiled;
    PoolBlock *block;    /* NULL once discarded */
    uint64_t written_by; /* the ticket of the last work on the device that wrote it, or 0 */
    uint64_t made_in;    /* the number of the operation that made it, or 0 */
    struct Buffer *previous, *next;
    /* A buffer and its snapshot share one block until the buffer is written or discarded. */
    struct Buffer *twin;
    bool is_snapshot;
    bool was_copied_for_write; /* for a snapshot's sake */
} Buffer;

/* The contents are unspecified. An empty buffer is as good as any other, for kernels too. */
bool buffer_create(Device *device, size_t size, Buffer **result, Error *error);

static inline Buffer *buffer_retain(Buffer *buffer) {
    buffer->references++;
    return buffer;
}

/* Takes NULL. Work that is queued on the buffer is not disturbed, here or by buffer_discard. */
void buffer_release(Buffer *buffer);
/* Returns the memory now, whoever else holds a reference. Every later use fails. */
void buffer_discard(Buffer *buffer);

static inline bool buffer_is_discarded(const Buffer *buffer) {
    return !buffer->block;
}

/* Marks a table that is costly to make. Once the buffer is released, its memory counts as idle, but may keep
 * its contents for buffer_recall. The key is not 0. Nothing writes the buffer afterwards, and nothing holds
 * it while a kernel's failure is reported. */
static inline void buffer_remember(Buffer *buffer, uint64_t key) {
    buffer->block->key = key;
}

/* Gives such a table back, with the size that it had, or NULL if it is forgotten. */
Buffer *buffer_recall(Device *device, uint64_t key, size_t size);

/* A buffer that keeps the present contents of a live one, and is never written. It costs nothing until the
 * other is written: then one copy, or none if all of that is overwritten. NULL if the host has no memory. */
Buffer *buffer_snapshot(Buffer *buffer);

/* Waits for the device, and reports a kernel's failure. */
bool buffer_read(Buffer *buffer, size_t offset, size_t bytes, void *to, Error *error);
/* `from` may be reused at once. Up to QUEUE_STAGE_BYTES, this seldom waits. It never reports a kernel's
 * failure. */
bool buffer_write(Buffer *buffer, size_t offset, size_t bytes, const void *from, Error *error);
/* Writes without a copy, from memory that queue_stage has just given. */
bool buffer_write_staged(Buffer *buffer, size_t offset, size_t bytes, const void *staged, Error *error);

/* Writes the next `bytes` of a buffer's contents, which are a multiple of 8 unless they are the last. */
typedef struct Producer {
    bool (*produce)(void *context, void *to, size_t bytes, Error *error);
    void *context;
    bool needs_whole; /* it is called only once */
} Producer;

/* Overwrites all of the buffer, with as few copies and as little host memory as the device allows. After a
 * failure the contents are unspecified. */
bool buffer_write_produced(Buffer *buffer, const Producer *producer, Error *error);

/* The buffers are on one device, and the ranges must not overlap. */
bool buffer_copy(Buffer *to, size_t to_offset, Buffer *from, size_t from_offset, size_t bytes, Error *error);
/* The pattern has 1, 2, 4 or 8 bytes, up to the driver's `max_pattern_size`, and `offset` and `bytes` are
 * multiples of that. */
bool buffer_fill(Buffer *buffer, size_t offset, size_t bytes, const void *pattern, size_t pattern_size,
                 Error *error);

/* The rest is for the runtime itself. */

void buffer_describe_refusal(const Buffer *buffer, Error *error);

/* Every use passes this gate before it is queued. */
static inline bool buffer_admit(const Buffer *buffer, unsigned access, Error *error) {
    if (buffer->block && !(buffer->is_spoiled && (access & ACCESS_READ)))
        return true;
    buffer_describe_refusal(buffer, error);
    return false;
}

/* Gives a buffer and its snapshot a block each, and copies the contents unless the write replaces them all.
 */
bool buffer_leave_snapshot(Buffer *buffer, unsigned access, Error *error);
/* The last step of that. The spare's block goes to the snapshot if it holds a copy, and else to the buffer.
 */
void buffer_part_from_snapshot(Buffer *buffer, Buffer *spare, bool keeps_contents);

/* Every write passes this gate last of all, since it may change the buffer's block. */
static inline bool buffer_admit_write(Buffer *buffer, unsigned access, Error *error) {
    return !buffer->twin || !(access & ACCESS_WRITE) || buffer_leave_snapshot(buffer, access, error);
}

/* This follows the queueing of work, under the current ticket, that uses the buffer. */
static inline void buffer_note_use(Buffer *buffer, unsigned access) {
    if (access & (ACCESS_WRITE | ACCESS_WHOLE))
        buffer->written_by = buffer->device->queue.ticket;
    if (access & ACCESS_WHOLE)
        buffer->is_spoiled = false;
}

#endif
