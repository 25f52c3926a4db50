/* Launching a hand-written kernel, which has no parameters for offsets, on parts of buffers. */
#ifndef LUA_GPU_RUNTIME_SPAN_H
#define LUA_GPU_RUNTIME_SPAN_H

#include "runtime/launch.h"

/* The bytes of its buffer that an argument stands for. */
typedef struct Span {
    size_t offset, bytes;
} Span;

/* launch_enqueue, with `spans[i]` for each argument that is a buffer on the program's device, and an empty
 * span for each value.
 *
 * Spans that start at the same byte give the same pointer. One that is only read, and overlaps a written one
 * that starts elsewhere, is a copy from before the launch. Two such that are both written are refused. After
 * ERROR_NO_MEMORY the kernel has not been queued. */
bool span_launch(const Launch *launch, const Span *spans, Error *error);

#endif
