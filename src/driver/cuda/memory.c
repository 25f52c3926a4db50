/* CUDA's memory, and moving bytes to, from and within it. */
#include "driver/cuda/cuda.h"

#include <string.h>

/* Below the first size, the driver's own handling of pageable memory costs less than our events do. */
enum { LARGE_TRANSFER = 1 << 20, STAGE_BYTES = 4 << 20 };

bool cuda_allocate(DriverContext *context, size_t bytes, DriverMemory **memory, Error *error) {
    uint64_t address = 0;
    if (!cuda_enter(cuda_context(context), error) ||
        !cuda_leave(cuda_api.cuMemAlloc_v2(&address, bytes), "allocate device memory", error))
        return false;
    *memory = cuda_handle(address);
    return true;
}

/* Every GPU that we support has unified addressing, so kernels find pinned memory at the host's own address.
 * The host then stops them without a call, which might have to wait for the very kernel. */
bool cuda_allocate_record(DriverContext *context, DriverMemory **memory, volatile int32_t **flag,
                          Error *error) {
    CudaContext *self = cuda_context(context);
    _Static_assert(sizeof self->stop_flag == STOP_WORD_BYTES, "the stop word is the flag's address");
    self->stop_flag = cuda_allocate_host(context, sizeof *self->stop_flag);
    if (!self->stop_flag)
        return error_set_kind(error, ERROR_NO_MEMORY, "CUDA could not pin host memory");
    *self->stop_flag = 0;
    *flag = self->stop_flag;
    return cuda_allocate(context, FAILURE_BYTES, memory, error) &&
           cuda_write(context, *memory, sizeof(FailureArea), STOP_WORD_BYTES, (const void *)&self->stop_flag,
                      error);
}

/* Neither kind of free promises to wait for the work that uses the memory. */
static bool enter_when_idle(const CudaContext *self, Error *error) {
    if (!cuda_enter(self, error))
        return false;
    (void)cuda_api.cuStreamSynchronize(self->stream);
    return true;
}

void cuda_deallocate(DriverContext *context, DriverMemory *memory) {
    Error ignored;
    if (enter_when_idle(cuda_context(context), &ignored))
        (void)cuda_leave(cuda_api.cuMemFree_v2(cuda_address(memory)), "free device memory", &ignored);
}

void *cuda_allocate_host(DriverContext *context, size_t bytes) {
    Error ignored;
    void *memory = NULL;
    return cuda_enter(cuda_context(context), &ignored) &&
                   cuda_leave(cuda_api.cuMemHostAlloc(&memory, bytes, 0), "pin host memory", &ignored)
               ? memory
               : NULL;
}

void cuda_deallocate_host(DriverContext *context, void *memory) {
    Error ignored;
    if (enter_when_idle(cuda_context(context), &ignored))
        (void)cuda_leave(cuda_api.cuMemFreeHost(memory), "free host memory", &ignored);
}

void cuda_drop_stages(CudaContext *self) {
    for (CudaStage *stage = self->stages; stage < self->stages + 2; stage++) {
        if (stage->done)
            (void)cuda_api.cuEventDestroy_v2(stage->done);
        if (stage->memory)
            (void)cuda_api.cuMemFreeHost(stage->memory);
        *stage = (CudaStage){0};
    }
}

/* Without pinned memory a transfer is only slower. */
static bool uses_stages(CudaContext *self, size_t bytes) {
    if (bytes < LARGE_TRANSFER)
        return false;
    for (CudaStage *stage = self->stages; stage < self->stages + 2; stage++) {
        void *made = NULL;
        if (!stage->memory && cuda_api.cuMemHostAlloc(&made, STAGE_BYTES, 0) == CUDA_SUCCESS)
            stage->memory = made;
        if (!stage->done && cuda_api.cuEventCreate(&made, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
            stage->done = made;
        if (!stage->memory || !stage->done)
            return false;
    }
    return true;
}

/* A transfer has several pieces even when it would fit in one stage, so that the two sides overlap. */
static size_t piece_size(size_t bytes) {
    return bytes < (size_t)4 * STAGE_BYTES ? LARGE_TRANSFER / 2 : STAGE_BYTES;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Waiting for an event that was never recorded succeeds at once. */
static int write_in_pieces(CudaContext *self, uint64_t to, const char *from, size_t bytes) {
    const size_t piece = piece_size(bytes);
    int status = CUDA_SUCCESS;
    for (size_t done = 0; done < bytes && status == CUDA_SUCCESS; done += piece) {
        const CudaStage *stage = &self->stages[done / piece % 2];
        const size_t size = smaller(piece, bytes - done);
        status = cuda_api.cuEventSynchronize(stage->done);
        if (status != CUDA_SUCCESS)
            break;
        memcpy(stage->memory, from + done, size);
        status = cuda_api.cuMemcpyHtoDAsync_v2(to + done, stage->memory, size, self->stream);
        if (status == CUDA_SUCCESS)
            status = cuda_api.cuEventRecord(stage->done, self->stream);
    }
    return status;
}

static int request_piece(CudaContext *self, uint64_t from, size_t at, size_t bytes) {
    const size_t piece = piece_size(bytes);
    const CudaStage *stage = &self->stages[at / piece % 2];
    const int status =
        cuda_api.cuMemcpyDtoHAsync_v2(stage->memory, from + at, smaller(piece, bytes - at), self->stream);
    return status == CUDA_SUCCESS ? cuda_api.cuEventRecord(stage->done, self->stream) : status;
}

static int read_in_pieces(CudaContext *self, char *to, uint64_t from, size_t bytes) {
    const size_t piece = piece_size(bytes);
    int status = request_piece(self, from, 0, bytes);
    for (size_t done = 0; done < bytes && status == CUDA_SUCCESS; done += piece) {
        const CudaStage *stage = &self->stages[done / piece % 2];
        if (bytes - done > piece)
            status = request_piece(self, from, done + piece, bytes);
        if (status == CUDA_SUCCESS)
            status = cuda_api.cuEventSynchronize(stage->done);
        if (status == CUDA_SUCCESS)
            memcpy(to + done, stage->memory, smaller(piece, bytes - done));
    }
    return status;
}

bool cuda_write(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes, const void *from,
                Error *error) {
    CudaContext *self = cuda_context(context);
    const uint64_t address = cuda_address(to) + offset;
    return cuda_enter(self, error) &&
           cuda_leave(uses_stages(self, bytes)
                          ? write_in_pieces(self, address, from, bytes)
                          : cuda_api.cuMemcpyHtoDAsync_v2(address, from, bytes, self->stream),
                      "write to device memory", error);
}

bool cuda_read(DriverContext *context, DriverMemory *from, size_t offset, size_t bytes, void *to,
               Error *error) {
    CudaContext *self = cuda_context(context);
    const uint64_t address = cuda_address(from) + offset;
    return cuda_enter(self, error) &&
           cuda_leave(uses_stages(self, bytes)
                          ? read_in_pieces(self, to, address, bytes)
                          : cuda_api.cuMemcpyDtoHAsync_v2(to, address, bytes, self->stream),
                      "read device memory", error);
}

bool cuda_copy(DriverContext *context, DriverMemory *to, size_t to_offset, DriverMemory *from,
               size_t from_offset, size_t bytes, Error *error) {
    const CudaContext *self = cuda_context(context);
    return cuda_enter(self, error) &&
           cuda_leave(cuda_api.cuMemcpyDtoDAsync_v2(cuda_address(to) + to_offset,
                                                    cuda_address(from) + from_offset, bytes, self->stream),
                      "copy device memory", error);
}

/* These count elements, not bytes. */
static int set_memory(uint64_t address, size_t count, const void *pattern, size_t pattern_size,
                      void *stream) {
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
    } value;
    memcpy(&value, pattern, pattern_size);
    switch (pattern_size) {
    case 1: return cuda_api.cuMemsetD8Async(address, value.one, count, stream);
    case 2: return cuda_api.cuMemsetD16Async(address, value.two, count, stream);
    default: return cuda_api.cuMemsetD32Async(address, value.four, count, stream);
    }
}

bool cuda_fill(DriverContext *context, DriverMemory *to, size_t offset, size_t bytes, const void *pattern,
               size_t pattern_size, Error *error) {
    const CudaContext *self = cuda_context(context);
    return cuda_enter(self, error) && cuda_leave(set_memory(cuda_address(to) + offset, bytes / pattern_size,
                                                            pattern, pattern_size, self->stream),
                                                 "fill device memory", error);
}
