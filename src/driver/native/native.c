/* The native driver's table, contexts, memory and timers. */
#include "driver/native/native.h"

#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

/* A copy or a fill is shared out in pieces of this size, which is a multiple of every pattern's. */
enum { PIECE_BYTES = 128 << 10 };

static void native_close(DriverContext *context) {
    guest_close(native_context(context)->guest);
    workers_free(native_context(context)->workers);
    free(context);
}

static bool native_open(const DeviceInfo *info, DriverContext **context, Error *error) {
    NativeContext *self = calloc(1, sizeof *self);
    if (self)
        self->workers = workers_new(info->compute_units);
    const bool ok = (self && self->workers) ||
                    error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to open %s", info->id);
    if (ok && native_read_threads(&(int){0}, error) && toolchain_find(&self->toolchain, error)) {
        *context = (DriverContext *)self;
        return true;
    }
    if (self)
        native_close((DriverContext *)self);
    return false;
}

static bool native_finish(DriverContext *context, Error *error) {
    return guest_finish(native_context(context)->guest, error);
}

static bool native_allocate(DriverContext *context, size_t bytes, DriverMemory **memory, Error *error) {
    (void)context;
    *memory = memory_allocate_aligned(bytes);
    if (!*memory)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for %zu bytes", bytes);
    memory_prefer_large_pages((char *)*memory, bytes);
    return true;
}

static bool native_allocate_record(DriverContext *context, DriverMemory **memory, volatile int32_t **flag,
                                   Error *error) {
    if (!native_allocate(context, FAILURE_BYTES, memory, error))
        return false;
    native_context(context)->failures = memset(*memory, 0, FAILURE_BYTES);
    *flag = native_stop_flag(native_context(context)->failures);
    return true;
}

static void native_deallocate(DriverContext *context, DriverMemory *memory) {
    (void)context;
    memory_free_aligned(memory);
}

static void *native_allocate_host(DriverContext *context, size_t bytes) {
    (void)context;
    return malloc(bytes);
}

static void native_deallocate_host(DriverContext *context, void *memory) {
    (void)context;
    free(memory);
}

typedef struct Movement {
    char *to;
    const char *from; /* or NULL for a fill */
    size_t bytes;
    uint64_t pattern;
} Movement;

/* The C library's copy is faster than any loop that is built for all processors, so a fill repeats its own
 * start. */
static void fill_bytes(char *to, size_t bytes, uint64_t pattern) {
    enum { START_BYTES = 4096 };
    if (pattern == (pattern & 0xFF) * 0x0101010101010101) {
        memset(to, (int)(pattern & 0xFF), bytes);
        return;
    }
    size_t done = bytes < sizeof pattern ? bytes : sizeof pattern;
    memcpy(to, &pattern, done);
    for (size_t step = 0; done < bytes; done += step) {
        step = done < START_BYTES ? done : START_BYTES;
        memcpy(to + done, to, step < bytes - done ? step : bytes - done);
    }
}

static void move_pieces(const void *data, int64_t first, int64_t end) {
    const Movement *movement = data;
    const size_t start = (size_t)first * PIECE_BYTES, stop = (size_t)end * PIECE_BYTES;
    const size_t bytes = (stop < movement->bytes ? stop : movement->bytes) - start;
    if (movement->from)
        memcpy(movement->to + start, movement->from + start, bytes);
    else
        fill_bytes(movement->to + start, bytes, movement->pattern);
}

static bool move(DriverContext *context, Movement movement, Error *error) {
    const int64_t pieces = (int64_t)((movement.bytes + PIECE_BYTES - 1) / PIECE_BYTES);
    if (pieces <= 4) {
        move_pieces(&movement, 0, pieces);
        return true;
    }
    const WorkerTask task = {
        .run = move_pieces, .data = &movement, .count = pieces, .is_heavy = &(bool){true}};
    return workers_run(native_context(context)->workers, &task, error);
}

static bool native_write(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes,
                         const void *from, Error *error) {
    return move(context, (Movement){.to = (char *)to + offset, .from = from, .bytes = bytes}, error);
}

static bool native_read(DriverContext *context, DriverMemory *from, size_t offset, size_t bytes, void *to,
                        Error *error) {
    return move(context, (Movement){.to = to, .from = (char *)from + offset, .bytes = bytes}, error);
}

static bool native_copy(DriverContext *context, DriverMemory *to, size_t to_offset, DriverMemory *from,
                        size_t from_offset, size_t bytes, Error *error) {
    return native_write(context, to, to_offset, bytes, (char *)from + from_offset, error);
}

static bool native_fill(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes,
                        const void *pattern, size_t pattern_size, Error *error) {
    Movement movement = {.to = (char *)to + offset, .bytes = bytes};
    for (size_t at = 0; at < sizeof movement.pattern; at += pattern_size)
        memcpy((char *)&movement.pattern + at, pattern, pattern_size);
    return move(context, movement, error);
}

static bool native_map(DriverContext *context, DriverMemory *memory, size_t bytes, void **host,
                       Error *error) {
    (void)context, (void)bytes, (void)error;
    *host = memory;
    return true;
}

static bool native_unmap(DriverContext *context, DriverMemory *memory, void *host, Error *error) {
    (void)context, (void)memory, (void)host, (void)error;
    return true;
}

static const char *native_options(DriverContext *context, bool fast) {
    (void)fast;
    return native_context(context)->toolchain.options;
}

static uint64_t native_compiler_tag(DriverContext *context) {
    return toolchain_tag(&native_context(context)->toolchain);
}

static bool native_start_timer(DriverContext *context, DriverTimer *timer, Error *error) {
    (void)context, (void)error;
    timer->began = timer->ended = clock_now();
    return true;
}

static void native_stop_timer(DriverContext *context, DriverTimer *timer) {
    timer->ended = clock_now();
    guest_narrow_timer(native_context(context)->guest, timer);
}

static bool native_read_timer(DriverContext *context, const DriverTimer *origin, const DriverTimer *timer,
                              Nanoseconds *start, Nanoseconds *duration) {
    (void)context;
    *start = timer->began - origin->began;
    *duration = timer->ended - timer->began;
    return true;
}

static void native_drop_timer(DriverContext *context, DriverTimer *timer) {
    (void)context, (void)timer;
}

const Driver native_driver = {
    .name = "native",
    .source_extension = "c",
    .max_pattern_size = 8,
    .build_threads = BUILDS_ANYWHERE,
    .is_immediate = true,
    .list = native_list,
    .open = native_open,
    .close = native_close,
    .finish = native_finish,
    .allocate = native_allocate,
    .allocate_record = native_allocate_record,
    .deallocate = native_deallocate,
    .allocate_host = native_allocate_host,
    .deallocate_host = native_deallocate_host,
    .write = native_write,
    .map = native_map,
    .unmap = native_unmap,
    .read = native_read,
    .copy = native_copy,
    .fill = native_fill,
    .options = native_options,
    .compiler_tag = native_compiler_tag,
    .build = native_build,
    .save = native_save,
    .unload = native_unload,
    .launch = native_launch,
    .open_guest = guest_open,
    .start_timer = native_start_timer,
    .stop_timer = native_stop_timer,
    .read_timer = native_read_timer,
    .drop_timer = native_drop_timer,
};
