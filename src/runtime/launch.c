#include "runtime/launch.h"

#include "os/signals.h"
#include "runtime/profile/profile.h"

#include <string.h>

/* PoCL generates code for a kernel once for grids below this many work items, and once for the others. */
enum { LARGE_GRID = 65535 };

bool launch_check_grid(const Device *device, const Grid *grid, Error *error) {
    const DeviceInfo *info = &device->info;
    for (int axis = 0; axis < GRID_AXES; axis++) {
        if (grid->block[axis] > info->largest.block[axis])
            return error_set(error, "a block of %zu threads along axis %d is too large: %s allows %zu",
                             grid->block[axis], axis + 1, info->id, info->largest.block[axis]);
        if (grid->groups[axis] > info->largest.groups[axis])
            return error_set(error, "a grid of %zu blocks along axis %d is too large: %s allows %zu",
                             grid->groups[axis], axis + 1, info->id, info->largest.groups[axis]);
    }
    if (grid_volume(grid->block) > (size_t)info->max_block)
        return error_set(error, "a block of %zu threads is too large: %s allows %d", grid_volume(grid->block),
                         info->id, info->max_block);
    return true;
}

/* On a GPU, the more registers a kernel needs, the fewer threads fit in a block. NVIDIA's OpenCL gives a
 * limit of 256 for kernels that run with 1,024, so there the limit only explains a launch that has failed. */
static bool check_kernel_block(const Launch *launch, Error *error) {
    const size_t threads = grid_volume(launch->grid.block);
    const int most = launch->program->binary->max_block;
    return threads <= (size_t)most ||
           error_set(error, "a block of %zu threads is too large for this kernel: %s allows it %d", threads,
                     launch->program->binary->runner.info->id, most);
}

static bool gather_arguments(const Launch *launch, DriverArgument *gathered, Error *error) {
    const Device *device = launch->program->device;
    if (launch->argument_count > LAUNCH_MAX_ARGUMENTS)
        return error_set(error, "a kernel may have %d arguments, and this one needs %d", LAUNCH_MAX_ARGUMENTS,
                         launch->argument_count);
    for (int i = 0; i < launch->argument_count; i++) {
        const LaunchArgument *argument = &launch->arguments[i];
        const Buffer *buffer = argument->buffer;
        if (buffer) {
            if (buffer->device != device)
                return error_set(error, "a kernel on %s was given an array on %s", device->info.id,
                                 buffer->device->info.id);
            if (!buffer_admit(buffer, argument->access, error))
                return false;
            gathered[i] = (DriverArgument){.memory = buffer->block->memory,
                                           .part = {argument->offset, argument->length},
                                           .memory_bytes = buffer->size};
        } else {
            gathered[i] = (DriverArgument){.size = argument->size, .block = argument->block};
            if (argument->size == sizeof(int32_t))
                memcpy(&gathered[i].bytes, &argument->value, sizeof(int32_t));
            else
                memcpy(&gathered[i].bytes, &argument->value, sizeof(int64_t));
        }
    }
    return true;
}

/* A kernel without checks only needs a number that every earlier failure stops. Those in a row share one,
 * since a driver charges for each argument that changes. An immediate driver does not, and may stop any. */
static int32_t launch_number(const Queue *queue, const Program *program) {
    const bool has_own = program->message_count > 0 || program->device->driver->is_immediate;
    return 1 + (has_own ? queue->log_count : queue->last_fallible_number);
}

static uint64_t bytes_of_buffers(const Launch *launch) {
    uint64_t bytes = 0;
    for (int i = 0; i < launch->argument_count; i++) {
        const LaunchArgument *argument = &launch->arguments[i];
        if (argument->buffer)
            bytes += argument->buffer->size *
                     (size_t)(!!(argument->access & ACCESS_READ) + !!(argument->access & ACCESS_WRITE));
    }
    return bytes;
}

static bool hold(const Launch *launch, const Submission *submission, Error *error) {
    PoolBlock *blocks[LAUNCH_MAX_ARGUMENTS];
    int count = 0;
    for (int i = 0; i < launch->argument_count; i++) {
        if (launch->arguments[i].buffer)
            blocks[count++] = launch->arguments[i].buffer->block;
    }
    return backlog_hold(submission, blocks, count, error);
}

static bool submit(const Launch *launch, DriverArgument *arguments, Error *error) {
    Program *program = launch->program;
    Device *device = program->device;
    Queue *queue = &device->queue;
    const int32_t number = launch_number(queue, program);
    arguments[0] = (DriverArgument){.memory = queue->record_memory, .memory_bytes = FAILURE_BYTES};
    arguments[1] = (DriverArgument){.size = sizeof number};
    memcpy(&arguments[1].bytes, &number, sizeof number);
    const int skipped = program->binary->whole ? LAUNCH_IMPLICIT_ARGUMENTS : 0;
    const Submission submission = {
        .program = program,
        .grid = launch->grid,
        .arguments = arguments + skipped,
        .argument_count = LAUNCH_IMPLICIT_ARGUMENTS - skipped + launch->argument_count,
        .bytes = launch->bytes == 0 && device->profiler ? bytes_of_buffers(launch) : launch->bytes};
    const bool is_held = device->backlog.first || !binary_is_built(program->binary);
    if (!(is_held ? hold(launch, &submission, error) : backlog_bypass(&submission, error))) {
        if (error->kind != ERROR_NO_MEMORY)
            (void)check_kernel_block(launch, error);
        return false;
    }
    if (program->message_count > 0) {
        queue->last_fallible_number = number;
        if (queue->fallible_ticket == 0)
            queue->fallible_ticket = queue->ticket;
    }
    LoggedLaunch *logged = &queue->log[queue->log_count++];
    program->references++;
    logged->program = program;
    logged->ticket = queue->ticket;
    logged->rank = launch->rank;
    logged->origin = launch->origin;
    for (int dimension = 0; dimension < launch->rank; dimension++)
        logged->shape[dimension] = launch->shape[dimension];
    return true;
}

/* A hand-written kernel does not stop for an earlier failure, and has no checks to keep it from following the
 * garbage that one leaves. So if its arguments may hold any, the host finds out first, and then drops it. */
static bool settle_arguments(const Launch *launch, Error *error) {
    Device *device = launch->program->device;
    const uint64_t fallible = device->queue.fallible_ticket;
    if (!launch->program->binary->whole || fallible == 0)
        return true;
    for (int i = 0; i < launch->argument_count; i++) {
        const Buffer *buffer = launch->arguments[i].buffer;
        if (buffer && buffer->written_by >= fallible)
            return queue_wait(device, error);
    }
    return true;
}

/* Behind a failure that is still to be reported, the launch is dropped but counts all the same. */
static bool run(const Launch *launch, DriverArgument *arguments, Error *error) {
    Device *device = launch->program->device;
    if (device->queue.failed_ticket == 0 && !submit(launch, arguments, error))
        return false;
    device->stats.launches++;
    for (int i = 0; i < launch->argument_count; i++) {
        if (launch->arguments[i].buffer)
            buffer_note_use(launch->arguments[i].buffer, launch->arguments[i].access);
    }
    return true;
}

/* PoCL generates code for each of these. */
static uint64_t shape_of(const Grid *grid) {
    const bool is_large = grid_volume(grid->groups) * grid_volume(grid->block) >= LARGE_GRID;
    return (uint64_t)grid->block[2] << 41 | (uint64_t)grid->block[1] << 21 | (uint64_t)grid->block[0] << 1 |
           is_large;
}

/* A kernel that has run with very many shapes is waited for no more. */
static bool is_new_shape(const Binary *binary, uint64_t shape) {
    for (int i = 0; i < binary->launched_count; i++) {
        if (binary->launched_shapes[i] == shape)
            return false;
    }
    return binary->launched_count < MAX_LAUNCHED_SHAPES;
}

/* A launch that may make the driver compile is waited for. Only then does the binary hold the code that the
 * launch needed, and a process that exits while its driver compiles is apt to crash. */
static bool run_first(const Launch *launch, DriverArgument *arguments, uint64_t shape, Error *error) {
    Device *device = launch->program->device;
    Binary *binary = launch->program->binary;
    /* Ctrl-C often comes during a build, and the script is then past its last chance to stop the kernel. */
    if (interrupter_is_pending(&device->interrupter))
        return error_set_kind(error, ERROR_INTERRUPTED, "interrupted!");
    signals_remember();
    bool ok = binary_check_compiler(device, binary->runner, error) && run(launch, arguments, error);
    if (ok)
        binary->launched_shapes[binary->launched_count++] = shape;
    if (ok && binary->runner.info->compiles_at_launch) {
        if (device->profiler)
            profile_await_launch(device);
        ok = queue_wait(device, error);
    }
    if (ok)
        binary_save(device, binary);
    signals_restore();
    process_renew_exit_handler();
    return ok;
}

/* One buffer may be several arguments, and only loses its contents if none of them needs those. */
static bool admit_writes(const Launch *launch, DriverArgument *gathered, Error *error) {
    bool has_moved = false;
    for (int i = 0; i < launch->argument_count; i++) {
        Buffer *buffer = launch->arguments[i].buffer;
        if (!buffer || !buffer->twin || !(launch->arguments[i].access & ACCESS_WRITE))
            continue;
        unsigned access = 0;
        for (int other = 0; other < launch->argument_count; other++)
            access |= launch->arguments[other].buffer == buffer ? launch->arguments[other].access : 0;
        if (!buffer_admit_write(buffer, access, error))
            return false;
        has_moved = true;
    }
    return !has_moved || gather_arguments(launch, gathered, error);
}

static bool writes_older_buffer(const Launch *launch) {
    for (int i = 0; i < launch->argument_count; i++) {
        const LaunchArgument *argument = &launch->arguments[i];
        if (argument->buffer && (argument->access & ACCESS_WRITE) &&
            argument->buffer->made_in != launch->program->device->backlog.operation)
            return true;
    }
    return false;
}

/* Any launch that may not be held finds its kernel built, and none held before it. A held one that is dropped
 * spoils what it was to write, which must not be an array that the user had before. */
static bool settle_builds(const Launch *launch, Error *error) {
    Program *program = launch->program;
    Device *device = program->device;
    if (program->may_defer && device->backlog.is_open) {
        if (!writes_older_buffer(launch))
            return true;
        if (device->backlog.first)
            backlog_start_build(program);
    }
    if (device_flush(device, error))
        return binary_is_built(program->binary) || binary_wait(device, program->binary, error);
    Error ignored;
    if (binary_is_building(program->binary))
        (void)binary_wait(device, program->binary, &ignored);
    return false;
}

bool launch_enqueue(const Launch *launch, Error *error) {
    Device *device = launch->program->device;
    DriverArgument arguments[DRIVER_MAX_ARGUMENTS];
    if (!device_ready(device, error) || !settle_builds(launch, error) ||
        !gather_arguments(launch, arguments + LAUNCH_IMPLICIT_ARGUMENTS, error))
        return false;
    const size_t *groups = launch->grid.groups;
    if (groups[0] == 0 || groups[1] == 0 || groups[2] == 0)
        return true;
    if (!launch_check_grid(device, &launch->grid, error) ||
        (device->info.knows_kernel_block && !check_kernel_block(launch, error)) ||
        !settle_arguments(launch, error) ||
        !admit_writes(launch, arguments + LAUNCH_IMPLICIT_ARGUMENTS, error) ||
        !queue_make_room(device, error))
        return false;
    const uint64_t shape = shape_of(&launch->grid);
    return device->queue.failed_ticket == 0 && is_new_shape(launch->program->binary, shape)
               ? run_first(launch, arguments, shape, error)
               : run(launch, arguments, error);
}
