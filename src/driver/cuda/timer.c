/* Timing work by a CUDA event on either side of it. */
#include "driver/cuda/cuda.h"

static int ensure_event(void **event) {
    void *made = *event;
    const int status = made ? CUDA_SUCCESS : cuda_api.cuEventCreate(&made, CU_EVENT_DEFAULT);
    if (status == CUDA_SUCCESS)
        *event = made;
    return status;
}

bool cuda_start_timer(DriverContext *context, DriverTimer *timer, Error *error) {
    const CudaContext *self = cuda_context(context);
    if (!cuda_enter(self, error))
        return false;
    int status = ensure_event(&timer->start);
    if (status == CUDA_SUCCESS)
        status = ensure_event(&timer->end);
    if (status == CUDA_SUCCESS)
        status = cuda_api.cuEventRecord(timer->start, self->stream);
    return cuda_leave(status, "time the device", error);
}

/* This only fails on a device that is lost, which the next wait reports. */
void cuda_stop_timer(DriverContext *context, DriverTimer *timer) {
    const CudaContext *self = cuda_context(context);
    Error ignored;
    if (cuda_enter(self, &ignored))
        (void)cuda_leave(cuda_api.cuEventRecord(timer->end, self->stream), "time the device", &ignored);
}

static int time_between(void *first, void *second, Nanoseconds *time) {
    float milliseconds = 0;
    const int status = cuda_api.cuEventElapsedTime(&milliseconds, first, second);
    *time = (Nanoseconds)((double)milliseconds * 1e6);
    return status;
}

/* The duration is asked for by itself, since a float that counts from the origin is too coarse for it. */
bool cuda_read_timer(DriverContext *context, const DriverTimer *origin, const DriverTimer *timer,
                     Nanoseconds *start, Nanoseconds *duration) {
    Error ignored;
    if (!cuda_enter(cuda_context(context), &ignored))
        return false;
    int status = time_between(origin->start, timer->start, start);
    if (status == CUDA_SUCCESS)
        status = time_between(timer->start, timer->end, duration);
    return cuda_leave(status, "read an event", &ignored);
}

void cuda_drop_timer(DriverContext *context, DriverTimer *timer) {
    Error ignored;
    if (!timer->start || !cuda_enter(cuda_context(context), &ignored))
        return;
    if (timer->end)
        (void)cuda_api.cuEventDestroy_v2(timer->end);
    (void)cuda_leave(cuda_api.cuEventDestroy_v2(timer->start), "destroy an event", &ignored);
    *timer = (DriverTimer){0};
}
