/* The driver of a group. Its arrays have shapes, views and lifetimes like any others, but their elements are
 * on the group's members. So it takes writes and drops them, which lets a call be tried for its checks, and
 * refuses whatever would need an element. */
#include "driver/driver.h"

#include <stdlib.h>

/* Any pointer will do for the context and for memory. */
static char somewhere;

static bool refuse(Error *error) {
    return error_set(error, "this call cannot work on the arrays of a group; move them with a:to(device)");
}

static bool open_context(const DeviceInfo *info, DriverContext **context, Error *error) {
    (void)info, (void)error;
    *context = (DriverContext *)&somewhere;
    return true;
}

static void close_context(DriverContext *context) {
    (void)context;
}

static bool finish(DriverContext *context, Error *error) {
    (void)context, (void)error;
    return true;
}

static bool allocate(DriverContext *context, size_t bytes, DriverMemory **memory, Error *error) {
    (void)context, (void)bytes, (void)error;
    *memory = (DriverMemory *)&somewhere;
    return true;
}

static bool allocate_record(DriverContext *context, DriverMemory **memory, volatile int32_t **flag,
                            Error *error) {
    (void)flag;
    return allocate(context, 0, memory, error);
}

static void deallocate(DriverContext *context, DriverMemory *memory) {
    (void)context, (void)memory;
}

static void *allocate_host(DriverContext *context, size_t bytes) {
    (void)context;
    return malloc(bytes);
}

static void deallocate_host(DriverContext *context, void *memory) {
    (void)context;
    free(memory);
}

static bool write_nothing(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes,
                          const void *from, Error *error) {
    (void)context, (void)to, (void)offset, (void)bytes, (void)from, (void)error;
    return true;
}

static bool refuse_read(DriverContext *context, DriverMemory *from, size_t offset, size_t bytes, void *to,
                        Error *error) {
    (void)context, (void)from, (void)offset, (void)bytes, (void)to;
    return refuse(error);
}

static bool copy_nothing(DriverContext *context, DriverMemory *to, size_t to_offset, DriverMemory *from,
                         size_t from_offset, size_t bytes, Error *error) {
    (void)from, (void)from_offset;
    return write_nothing(context, to, to_offset, bytes, NULL, error);
}

static bool fill_nothing(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes,
                         const void *pattern, size_t pattern_size, Error *error) {
    (void)pattern_size;
    return write_nothing(context, to, offset, bytes, pattern, error);
}

const Driver hollow_driver = {
    .name = "group",
    .max_pattern_size = 8,
    .is_immediate = true,
    .open = open_context,
    .close = close_context,
    .finish = finish,
    .allocate = allocate,
    .allocate_record = allocate_record,
    .deallocate = deallocate,
    .allocate_host = allocate_host,
    .deallocate_host = deallocate_host,
    .write = write_nothing,
    .read = refuse_read,
    .copy = copy_nothing,
    .fill = fill_nothing,
};
