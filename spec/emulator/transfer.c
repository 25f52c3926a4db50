/* Copies and fills. The host's memory, pinned or not, is touched only when the work runs. */
#include "emulator.h"

#include <stdlib.h>
#include <string.h>

/* One end of a transfer: pageable memory if it has no address. */
typedef struct End {
    uint64_t address;
    unsigned char *pageable;
} End;

typedef struct Transfer {
    Work work;
    End to, from;
    size_t size;
    uint32_t pattern;
    size_t pattern_size; /* zero for a copy */
} Transfer;

static End on_device(CUdeviceptr address) {
    return (End){.address = address};
}

static End on_host(const void *bytes) {
    size_t hint = 0;
    const bool is_pinned = memory_find(current_context(), (uintptr_t)bytes, 1, &hint) == bytes;
    return is_pinned ? on_device((uintptr_t)bytes) : (End){.pageable = (unsigned char *)bytes};
}

static unsigned char *bytes_of(End end, size_t size, const Context *context) {
    size_t hint = 0;
    return end.pageable ? end.pageable : memory_find(context, end.address, size, &hint);
}

static CUresult run_transfer(Work *work, Context *context) {
    const Transfer *transfer = (Transfer *)work;
    const size_t size = transfer->size;
    unsigned char *to = bytes_of(transfer->to, size, context);
    const void *from =
        transfer->pattern_size ? &transfer->pattern : (void *)bytes_of(transfer->from, size, context);
    if (!to || !from)
        return refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "memory was freed under a queued copy or fill");
    size_t done = transfer->pattern_size ? transfer->pattern_size : size;
    memcpy(to, from, done);
    for (; done < size; done *= 2)
        memcpy(to + done, to, done < size - done ? done : size - done);
    return CUDA_SUCCESS;
}

static CUresult queue(Transfer transfer, Stream *stream, bool waits) {
    const Context *context = current_context();
    TRY(stream_resolve(&stream));
    if (transfer.size == 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the size is zero");
    if (!bytes_of(transfer.to, transfer.size, context))
        return refuse(CUDA_ERROR_INVALID_VALUE, "the target is not within an allocation of this context");
    if (!transfer.pattern_size && !bytes_of(transfer.from, transfer.size, context))
        return refuse(CUDA_ERROR_INVALID_VALUE, "the source is not within an allocation of this context");
    Transfer *queued = allocate_or_abort(sizeof *queued);
    *queued = transfer;
    queued->work.run = run_transfer;
    stream_add(stream, &queued->work);
    return waits ? stream_finish(stream) : CUDA_SUCCESS;
}

static Transfer copy(End to, End from, size_t size) {
    return (Transfer){.to = to, .from = from, .size = size};
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
    ENTER_CONTEXT();
    return queue(copy(on_device(dstDevice), on_host(srcHost), ByteCount), NULL, true);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
    ENTER_CONTEXT();
    return queue(copy(on_host(dstHost), on_device(srcDevice), ByteCount), NULL, true);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
    ENTER_CONTEXT();
    return queue(copy(on_device(dstDevice), on_host(srcHost), ByteCount), hStream, false);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    ENTER_CONTEXT();
    return queue(copy(on_host(dstHost), on_device(srcDevice), ByteCount), hStream, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    ENTER_CONTEXT();
    if (dstDevice - srcDevice < ByteCount || srcDevice - dstDevice < ByteCount)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the source and the target overlap");
    return queue(copy(on_device(dstDevice), on_device(srcDevice), ByteCount), hStream, false);
}

static CUresult fill(CUdeviceptr address, uint32_t pattern, size_t size, size_t count, Stream *stream) {
    if (address % size != 0)
        return refuse(CUDA_ERROR_INVALID_VALUE, "the address is not a multiple of %zu", size);
    const Transfer transfer = {
        .to = on_device(address), .size = size * count, .pattern = pattern, .pattern_size = size};
    return queue(transfer, stream, false);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    ENTER_CONTEXT();
    return fill(dstDevice, uc, sizeof uc, N, hStream);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream) {
    ENTER_CONTEXT();
    return fill(dstDevice, us, sizeof us, N, hStream);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned int ui, size_t N, CUstream hStream) {
    ENTER_CONTEXT();
    return fill(dstDevice, ui, sizeof ui, N, hStream);
}
