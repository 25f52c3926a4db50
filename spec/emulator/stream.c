/* Streams and events. Work runs only when something waits for it, and no further than that needs. */
#define _POSIX_C_SOURCE 200809L

#include "emulator.h"

#include <stdlib.h>
#include <time.h>

struct CUstream_st {
    Object object;
    Stream *next;
    bool is_blocking; /* ordered against the default stream */
    Work *first, *last;
};

typedef struct CUevent_st {
    Object object;
    bool has_timing;
    Stream *stream; /* of the latest record, or NULL before the first */
    unsigned long records;
    bool is_pending;
    double milliseconds;
} Event;

typedef struct Record {
    Work work;
    Event *event;
    unsigned long number;
} Record;

static void drop_first(Stream *stream) {
    Work *work = stream->first;
    stream->first = work->next;
    free(work);
}

static void drop_all(Object *object) {
    Stream *stream = (Stream *)object;
    while (stream->first)
        drop_first(stream);
}

static void run_first(Stream *stream) {
    if (process_fault == CUDA_SUCCESS)
        process_fault = stream->first->run(stream->first, stream->object.context);
    drop_first(stream);
}

CUresult stream_finish(Stream *stream) {
    while (stream->first)
        run_first(stream);
    return process_fault;
}

static Stream *stream_new(bool is_blocking) {
    Stream *stream = object_new(OBJECT_STREAM, sizeof *stream);
    stream->object.release = drop_all;
    stream->is_blocking = is_blocking;
    stream->next = current_context()->streams;
    return current_context()->streams = stream;
}

CUresult stream_resolve(Stream **stream) {
    Context *context = current_context();
    if (*stream)
        return object_check(*stream, OBJECT_STREAM);
    if (!context->default_stream)
        context->default_stream = stream_new(true);
    *stream = context->default_stream;
    return CUDA_SUCCESS;
}

static void finish_predecessors(const Stream *stream) {
    const Context *context = stream->object.context;
    for (Stream *other = context->streams; other; other = other->next) {
        if (other != stream && stream->is_blocking && other->is_blocking &&
            (stream == context->default_stream || other == context->default_stream))
            stream_finish(other);
    }
}

void stream_add(Stream *stream, Work *work) {
    finish_predecessors(stream);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags) {
    ENTER_CONTEXT();
    if (Flags & ~(unsigned)CU_STREAM_NON_BLOCKING)
        return refuse(CUDA_ERROR_INVALID_VALUE, "a flag is unknown");
    *phStream = stream_new(Flags == 0);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    ENTER_CONTEXT();
    TRY(object_check(hStream, OBJECT_STREAM));
    stream_finish(hStream);
    object_destroy(&hStream->object);
    return CUDA_SUCCESS;
}

/* A real stream gets on with its work between two questions, so this does one piece for each. */
CUresult cuStreamQuery(CUstream hStream) {
    ENTER_CONTEXT();
    TRY(stream_resolve(&hStream));
    if (!hStream->first)
        return process_fault;
    finish_predecessors(hStream);
    run_first(hStream);
    return CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER_CONTEXT();
    TRY(stream_resolve(&hStream));
    finish_predecessors(hStream);
    return stream_finish(hStream);
}

CUresult cuCtxSynchronize(void) {
    ENTER_CONTEXT();
    for (Stream *stream = current_context()->streams; stream; stream = stream->next)
        TRY(stream_finish(stream));
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags) {
    ENTER_CONTEXT();
    if (Flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
        return refuse(CUDA_ERROR_INVALID_VALUE, "a flag is unknown");
    *phEvent = object_new(OBJECT_EVENT, sizeof(Event));
    (*phEvent)->has_timing = !(Flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    ENTER_CONTEXT();
    TRY(object_check(hEvent, OBJECT_EVENT));
    object_destroy(&hEvent->object);
    return CUDA_SUCCESS;
}

static CUresult run_record(Work *work, Context *context) {
    (void)context;
    const Record *record = (Record *)work;
    if (record->number == record->event->records) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        record->event->milliseconds = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
        record->event->is_pending = false;
    }
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER_CONTEXT();
    TRY(object_check(hEvent, OBJECT_EVENT));
    TRY(stream_resolve(&hStream));
    Record *record = allocate_or_abort(sizeof *record);
    *record = (Record){{run_record}, hEvent, ++hEvent->records};
    hEvent->stream = hStream;
    hEvent->is_pending = true;
    stream_add(hStream, &record->work);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent) {
    ENTER_CONTEXT();
    TRY(object_check(hEvent, OBJECT_EVENT));
    while (hEvent->is_pending && hEvent->stream->first)
        run_first(hEvent->stream);
    return process_fault;
}

/* Each call lets one piece of work run, so that polling ends. */
CUresult cuEventQuery(CUevent hEvent) {
    ENTER_CONTEXT();
    TRY(object_check(hEvent, OBJECT_EVENT));
    if (!hEvent->is_pending)
        return CUDA_SUCCESS;
    run_first(hEvent->stream);
    return CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    ENTER_CONTEXT();
    TRY(object_check(hStart, OBJECT_EVENT));
    TRY(object_check(hEnd, OBJECT_EVENT));
    if (!hStart->stream || !hEnd->stream || !hStart->has_timing || !hEnd->has_timing)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "an event was never recorded, or has no timing");
    if (hStart->is_pending || hEnd->is_pending)
        return CUDA_ERROR_NOT_READY;
    *pMilliseconds = (float)(hEnd->milliseconds - hStart->milliseconds);
    return CUDA_SUCCESS;
}
