/* Timing work by its OpenCL event. */
#include "driver/opencl/opencl.h"

/* A queue that keeps times is slower on some drivers, so it is a second one, made when first asked for. */
bool opencl_set_timing(DriverContext *context, bool is_on, Error *error) {
    OpenclContext *self = opencl_context(context);
    int32_t status = opencl_api.clFinish(self->queue);
    if (status == CL_SUCCESS && is_on && !self->timed_queue)
        self->timed_queue =
            opencl_api.clCreateCommandQueue(self->context, self->device, CL_QUEUE_PROFILING_ENABLE, &status);
    self->queue = is_on && status == CL_SUCCESS ? self->timed_queue : self->plain_queue;
    return opencl_check(status, "time the device", error);
}

void opencl_drop_timer(DriverContext *context, DriverTimer *timer) {
    (void)context;
    if (timer->start)
        (void)opencl_api.clReleaseEvent(timer->start);
    if (timer->end)
        (void)opencl_api.clReleaseEvent(timer->end);
    *timer = (DriverTimer){0};
}

/* One event holds both times, unless the work has several commands. */
bool opencl_start_timer(DriverContext *context, DriverTimer *timer, Error *error) {
    (void)error;
    opencl_drop_timer(context, timer);
    opencl_context(context)->event = &timer->start;
    opencl_context(context)->last_event = &timer->end;
    return true;
}

void opencl_stop_timer(DriverContext *context, DriverTimer *timer) {
    (void)timer;
    opencl_context(context)->event = opencl_context(context)->last_event = NULL;
}

static bool read_time(void *event, uint32_t which, uint64_t *time) {
    return opencl_api.clGetEventProfilingInfo(event, which, sizeof *time, time, NULL) == CL_SUCCESS;
}

bool opencl_read_timer(DriverContext *context, const DriverTimer *origin, const DriverTimer *timer,
                       Nanoseconds *start, Nanoseconds *duration) {
    (void)context;
    uint64_t zero = 0, began = 0, ended = 0;
    if (!read_time(origin->start, CL_PROFILING_COMMAND_START, &zero) ||
        !read_time(timer->start, CL_PROFILING_COMMAND_START, &began) ||
        !read_time(timer->end ? timer->end : timer->start, CL_PROFILING_COMMAND_END, &ended))
        return false;
    *start = (Nanoseconds)(began - zero);
    *duration = (Nanoseconds)(ended - began);
    return true;
}
