#include "driver/native/guest.h"

#include "driver/native/native.h"
#include "driver/opencl/opencl.h"
#include "os/float_mode.h"
#include "os/process.h"
#include "os/signals.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_CANDIDATES = 32 };

struct Guest {
    DeviceInfo info;
    DriverContext *context; /* the OpenCL driver's */
    bool shares_any_address;
    atomic_bool is_busy;
    Nanoseconds ended; /* of the last launch */
    HostRun last;
    atomic_bool has_failed; /* since the last wait */
    Error failure;
};

static DriverContext *inner(DriverContext *guest) {
    return ((Guest *)guest)->context;
}

static bool check_not_forked(Error *error) {
    return !process_is_forked() ||
           error_set(error,
                     "this process was forked after its parent had started a driver, and OpenCL does not "
                     "survive a fork: fork before the first use, or start a new process");
}

static const char *guest_options(DriverContext *guest, bool fast) {
    return opencl_driver.options(inner(guest), fast);
}

static bool guest_check_compiler(DriverContext *guest, Error *error) {
    return opencl_driver.check_compiler(inner(guest), error);
}

/* A translated kernel's pointers may start at any element, and overlap in any way. */
static bool guest_build(DriverContext *guest, const DriverSource *source, const void *binary,
                        size_t binary_size, DriverKernel **kernel, int *max_block, Error *error) {
    const Guest *self = (Guest *)guest;
    if (source->is_translated && !self->shares_any_address)
        return error_set(error,
                         "the OpenCL device '%s' cannot share the native device's arrays with a Lua "
                         "kernel; choose it with LUA_GPU_DEVICE=opencl",
                         self->info.name);
    return opencl_driver.build(self->context, source, binary, binary_size, kernel, max_block, error);
}

static bool guest_find(DriverContext *guest, DriverKernel *whole, const char *entry, DriverKernel **kernel,
                       int *max_block, Error *error) {
    return opencl_driver.find(inner(guest), whole, entry, kernel, max_block, error);
}

static void *guest_save(DriverContext *guest, DriverKernel *kernel, size_t *size) {
    return opencl_driver.save(inner(guest), kernel, size);
}

static void guest_unload(DriverContext *guest, DriverKernel *kernel) {
    if (!process_is_forked())
        opencl_driver.unload(inner(guest), kernel);
}

/* A launch that fails is taken not to have run, and may be tried again. So once the kernel has started, a
 * failure is kept for the next wait, which spoils what was written. */
static bool guest_launch(DriverContext *guest, DriverKernel *kernel, const Grid *grid,
                         const DriverArgument *arguments, int argument_count, Error *error) {
    Guest *self = (Guest *)guest;
    if (!check_not_forked(error))
        return false;
    const FloatMode mode = float_mode_standardize();
    self->is_busy = true;
    const bool ok =
        opencl_run_on_host_memory(self->context, kernel, grid, arguments, argument_count, &self->last, error);
    self->is_busy = false;
    self->ended = clock_now();
    float_mode_restore(mode);
    if (!ok && self->last.has_started && !self->has_failed) {
        self->failure = *error;
        self->has_failed = true;
    }
    return self->last.has_started;
}

static const Driver guest_driver = {
    .name = "opencl",
    .source_extension = "cl",
    .options = guest_options,
    .check_compiler = guest_check_compiler,
    .build = guest_build,
    .find = guest_find,
    .save = guest_save,
    .unload = guest_unload,
    .launch = guest_launch,
};

static bool find_cpu(DeviceInfo *info, Error *error) {
    DeviceInfo *found = malloc(MAX_CANDIDATES * sizeof *found);
    if (!found)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory to list devices");
    int count = 0, first = 0;
    process_begin_driver_start();
    const bool has_all = opencl_driver.list(found, MAX_CANDIDATES, &count, error);
    process_end_driver_start(count > 0);
    while (first < count && found[first].kind != DEVICE_CPU)
        first++;
    if (first < count)
        *info = found[first];
    else if (has_all)
        error_format(error, ERROR_GENERAL,
                     "OpenCL has no CPU device. Install " BY_SYSTEM("PoCL (Debian: pocl-opencl-icd)",
                                                                    "Intel's CPU Runtime for OpenCL"));
    free(found);
    return first < count;
}

/* The driver's threads inherit the floating-point mode. */
static Guest *start(Error *error) {
    Guest *self = calloc(1, sizeof *self);
    if (!self) {
        error_format(error, ERROR_NO_MEMORY, "not enough host memory to open a device");
        return NULL;
    }
    const FloatMode mode = float_mode_standardize();
    signals_remember();
    bool ok = find_cpu(&self->info, error);
    (void)snprintf(self->info.id, sizeof self->info.id, "the OpenCL device");
    ok = ok && opencl_driver.open(&self->info, &self->context, error) &&
         opencl_driver.set_timing(self->context, true, error);
    self->shares_any_address = ok && opencl_shares_any_address(self->context);
    signals_restore();
    float_mode_restore(mode);
    if (!ok) {
        guest_close(self);
        return NULL;
    }
    process_renew_exit_handler();
    return self;
}

bool guest_open(DriverContext *host, Runner *runner, Error *error) {
    NativeContext *native = native_context(host);
    if (!check_not_forked(error))
        return false;
    Guest *self = native->guest ? native->guest : start(error);
    if (!self)
        return false;
    native->guest = self;
    *runner = (Runner){.driver = &guest_driver, .context = (DriverContext *)self, .info = &self->info};
    return true;
}

void guest_close(Guest *self) {
    if (self && self->context && !process_is_forked())
        opencl_driver.close(self->context);
    free(self);
}

bool guest_finish(Guest *self, Error *error) {
    if (self && self->is_busy && !process_is_forked())
        return opencl_driver.finish(self->context, error);
    if (!self || !atomic_exchange(&self->has_failed, false))
        return true;
    *error = self->failure;
    return false;
}

void guest_narrow_timer(const Guest *self, DriverTimer *timer) {
    if (self && self->ended - self->last.duration > timer->began)
        timer->began = timer->ended - self->last.duration;
}
