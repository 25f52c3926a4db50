/* Building, opening and launching native kernels. */
#include "base/hash.h"
#include "base/text.h"
#include "driver/native/native.h"
#include "os/environment.h"
#include "os/folder.h"
#include "os/library.h"
#include "os/process.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A build's files take less than this, unless its source is longer. */
enum { SCRATCH_BYTES = 1 << 20, SCRATCH_FILES = 8 };

#define TEMPORARY_VARIABLE BY_SYSTEM("TMPDIR", "TEMP")

/* See kernels/library/gnu_c.cl. */
typedef void (*ItemFunction)(const void *const *arguments, const int64_t place[2 * GRID_AXES]);

typedef struct NativeKernel {
    void *library;
    ItemFunction function;
    void *binary; /* until it is saved; NULL if it came from the cache */
    size_t binary_size;
    bool is_heavy;
} NativeKernel;

static bool make_scratch_in(const char *parent, size_t bytes, char path[PATH_SIZE], Error *error) {
    const FolderRoom room = folder_room(parent);
    if (room.bytes < SCRATCH_BYTES + 2 * (uint64_t)bytes || room.files < SCRATCH_FILES)
        return error_set(error, "its disk is full");
    return folder_make_scratch(parent, path, error);
}

/* The cache comes first, so that nothing is written elsewhere while that will do. It is swept when it is
 * pruned, and any other place once in a process. */
static bool make_scratch(const char *cache, size_t bytes, char path[PATH_SIZE], Error *error) {
    static atomic_bool has_swept;
    const char *parents[] = {cache, environment_get(TEMPORARY_VARIABLE),
                             ON_POSIX("/tmp", "/var/tmp", "/dev/shm")};
    char reasons[2048] = "";
    for (size_t i = 0; i < sizeof parents / sizeof *parents; i++) {
        if (!parents[i] || !*parents[i])
            continue;
        if (make_scratch_in(parents[i], bytes, path, error)) {
            if (i > 0 && !atomic_exchange(&has_swept, true))
                folder_remove_old_scratch(parents[i]);
            return true;
        }
        string_append(reasons, sizeof reasons, "\n  %.400s: %.100s", parents[i], error->message);
    }
    return error_set(error,
                     "a kernel needs a folder in which files can be written and run. Name one in "
                     "LUA_GPU_CACHE or " TEMPORARY_VARIABLE ". Tried:%s",
                     reasons);
}

typedef struct LibraryBytes {
    const void *bytes;
    size_t size;
} LibraryBytes;

static bool write_library(FILE *file, const void *context, Error *error) {
    const LibraryBytes *library = context;
    return file_write(file, library->bytes, library->size, error);
}

/* The system takes a path that it has opened before for the same library, so the file is named for its bytes.
 */
static bool open_library(NativeKernel *kernel, const char *scratch, LibraryBytes library, const char *entry,
                         Error *error) {
    const Digest name = hash_bytes((Digest){0}, library.bytes, library.size);
    char path[PATH_SIZE + 64];
    (void)snprintf(path, sizeof path, "%s/%016" PRIx64 "%016" PRIx64 LIBRARY_EXTENSION, scratch, name.high,
                   name.low);
    Error cause;
    if (file_replace_private(path, write_library, &library, &cause))
        kernel->library = library_open_built(path, &cause);
    return (kernel->library &&
            library_bind(kernel->library, (const char *const[]){entry, NULL}, &kernel->function, &cause)) ||
           error_set(error, "cannot load a kernel that was built: %.3000s", cause.message);
}

static bool check_file_limit(size_t bytes, Error *error) {
    return process_may_write_file_of(bytes) ||
           error_set(error, "cannot build a kernel while files are limited to under %zu bytes; see ulimit -f",
                     bytes);
}

bool native_build(DriverContext *context, const DriverSource *source, const void *binary, size_t binary_size,
                  DriverKernel **result, int *max_block, Error *error) {
    const Toolchain *toolchain = &native_context(context)->toolchain;
    const size_t bytes = binary ? binary_size : strlen(source->text);
    char scratch[PATH_SIZE];
    if ((!binary && !toolchain_check(toolchain, error)) || !check_file_limit(bytes, error) ||
        !make_scratch(source->cache_folder, bytes, scratch, error))
        return false;
    NativeKernel *kernel = calloc(1, sizeof *kernel);
    bool ok = kernel || error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    if (ok && !binary) {
        binary = kernel->binary = toolchain_build(toolchain, source, scratch, &binary_size, error);
        kernel->binary_size = binary_size;
    }
    ok = ok && binary &&
         open_library(kernel, scratch, (LibraryBytes){binary, binary_size}, source->entry, error);
    folder_remove_scratch(scratch);
    if (!ok) {
        native_unload(context, (DriverKernel *)kernel);
        return false;
    }
    kernel->is_heavy = true;
    *result = (DriverKernel *)kernel;
    *max_block = 1;
    return true;
}

void *native_save(DriverContext *context, DriverKernel *kernel, size_t *size) {
    (void)context;
    NativeKernel *self = (NativeKernel *)kernel;
    void *binary = self->binary;
    *size = self->binary_size;
    self->binary = NULL;
    return binary;
}

void native_unload(DriverContext *context, DriverKernel *kernel) {
    (void)context;
    NativeKernel *self = (NativeKernel *)kernel;
    if (!self)
        return;
    if (self->library)
        library_close_built(self->library);
    free(self->binary);
    free(self);
}

typedef struct NativeLaunch {
    ItemFunction function;
    const void *const *arguments;
    const size_t *sizes;
    const volatile int32_t *stop_flag;
    atomic_bool *was_stopped;
} NativeLaunch;

static void run_items(const void *data, int64_t first, int64_t end) {
    const NativeLaunch *launch = data;
    const int64_t width = (int64_t)launch->sizes[0], height = (int64_t)launch->sizes[1];
    const int64_t row = first < width ? 0 : first / width;
    int64_t place[] = {
        first - row * width,      row ? row % height : 0, row ? row / height : 0, width, height,
        (int64_t)launch->sizes[2]};
    for (; first < end; first++) {
        if (*launch->stop_flag) {
            *launch->was_stopped = true;
            return;
        }
        launch->function(launch->arguments, place);
        for (int axis = 0; axis < GRID_AXES && ++place[axis] == place[GRID_AXES + axis]; axis++)
            place[axis] = 0;
    }
}

/* Leaves the record as a kernel does that sees the flag itself. */
static void record_stop(FailureArea *area, const DriverArgument *launch_number) {
    if (area->record.launch != 0)
        return;
    int32_t number = 0;
    memcpy(&number, &launch_number->bytes, sizeof number);
    area->record = (FailureRecord){.launch = number, .element = ELEMENT_INTERRUPTED};
    memset(area->stops + number + 1, 1, sizeof area->stops - (size_t)number - 1);
}

bool native_launch(DriverContext *context, DriverKernel *kernel, const Grid *grid,
                   const DriverArgument *arguments, int argument_count, Error *error) {
    NativeKernel *self = (NativeKernel *)kernel;
    if ((double)grid->groups[0] * (double)grid->groups[1] * (double)grid->groups[2] > 0x1p62)
        return error_set(error, "a grid may have at most 2^62 blocks in all");
    char *pointers[DRIVER_MAX_ARGUMENTS];
    const void *addresses[DRIVER_MAX_ARGUMENTS];
    for (int i = 0; i < argument_count; i++) {
        const DriverArgument *argument = &arguments[i];
        addresses[i] = argument->block ? argument->block : &argument->bytes;
        if (argument->memory) {
            pointers[i] = (char *)argument->memory + argument->part.offset;
            addresses[i] = &pointers[i];
        }
    }
    FailureArea *area = native_context(context)->failures;
    atomic_bool was_stopped = false;
    const NativeLaunch launch = {.function = self->function,
                                 .arguments = addresses,
                                 .sizes = grid->groups,
                                 .stop_flag = native_stop_flag(area),
                                 .was_stopped = &was_stopped};
    const WorkerTask task = {.run = run_items,
                             .data = &launch,
                             .count = (int64_t)grid_volume(grid->groups),
                             .needs_stack = true,
                             .is_heavy = &self->is_heavy};
    const bool ok = workers_run(native_context(context)->workers, &task, error);
    if (was_stopped)
        record_stop(area, &arguments[1]);
    return ok;
}
