/* Reading, writing, copying and filling buffers. */
#include "runtime/buffer.h"
#include "runtime/profile/profile.h"

#include <stdlib.h>
#include <string.h>

static bool admit_range(Buffer *buffer, size_t offset, size_t bytes, unsigned access, Error *error) {
    if (!device_ready(buffer->device, error) || !device_flush(buffer->device, error) ||
        !buffer_admit(buffer, access, error))
        return false;
    if (offset > buffer->size || bytes > buffer->size - offset)
        return error_set(error, "%zu bytes at offset %zu do not fit in a buffer of %zu bytes", bytes, offset,
                         buffer->size);
    return bytes == 0 || buffer_admit_write(buffer, access, error);
}

static unsigned write_access(const Buffer *buffer, size_t bytes) {
    return ACCESS_WRITE | (bytes == buffer->size ? ACCESS_WHOLE : 0);
}

static bool download(Buffer *buffer, size_t offset, size_t bytes, void *to, Error *error) {
    Device *device = buffer->device;
    const ProfileMark mark = profile_mark(device->profiler);
    return profile_before_work(device, error) &&
           profile_after_work(
               device, &mark, &(DeviceWork){ACTIVITY_DOWNLOAD, .bytes = bytes, .is_awaited = true},
               device->driver->read(device->context, buffer->block->memory, offset, bytes, to, error));
}

bool buffer_read(Buffer *buffer, size_t offset, size_t bytes, void *to, Error *error) {
    Device *device = buffer->device;
    /* A failure that is still to be reported says more than the refusal of a spoiled buffer. */
    if (buffer->is_spoiled && !device_sync(device, error))
        return false;
    if (!admit_range(buffer, offset, bytes, ACCESS_READ, error))
        return false;
    if (bytes > 0 && !download(buffer, offset, bytes, to, error))
        return false;
    device->stats.bytes_downloaded += bytes;
    return device_sync(device, error);
}

/* What the host writes does not depend on any kernel, so no failure spoils it. */
static bool upload(Buffer *buffer, size_t offset, size_t bytes, const void *from, ProfileMark mark,
                   Error *error) {
    Device *device = buffer->device;
    const DeviceWork work = {ACTIVITY_UPLOAD, .bytes = bytes, .is_awaited = bytes > QUEUE_STAGE_BYTES};
    if (bytes > 0 && !(profile_before_work(device, error) &&
                       profile_after_work(device, &mark, &work,
                                          device->driver->write(device->context, buffer->block->memory,
                                                                offset, bytes, from, error))))
        return false;
    device->stats.bytes_uploaded += bytes;
    if (bytes == buffer->size) {
        buffer->is_spoiled = false;
        buffer->written_by = 0;
    }
    return true;
}

bool buffer_write_staged(Buffer *buffer, size_t offset, size_t bytes, const void *staged, Error *error) {
    return admit_range(buffer, offset, bytes, write_access(buffer, bytes), error) &&
           upload(buffer, offset, bytes, staged, profile_mark(buffer->device->profiler), error);
}

bool buffer_write(Buffer *buffer, size_t offset, size_t bytes, const void *from, Error *error) {
    if (!admit_range(buffer, offset, bytes, write_access(buffer, bytes), error))
        return false;
    Profiler *profiler = buffer->device->profiler;
    if (bytes > QUEUE_STAGE_BYTES)
        return upload(buffer, offset, bytes, from, profile_mark(profiler), error) &&
               queue_wait(buffer->device, error);
    void *staged = NULL;
    if (!queue_stage(buffer->device, bytes, &staged, error))
        return false;
    const ProfileMark mark = profile_mark(profiler);
    if (bytes > 0)
        memcpy(staged, from, bytes);
    return upload(buffer, offset, bytes, staged, mark, error);
}

/* The device takes one piece while the next is produced. */
static bool produce_in_pieces(Buffer *buffer, const Producer *producer, Error *error) {
    for (size_t done = 0; done < buffer->size; done += QUEUE_STAGE_BYTES) {
        size_t piece = buffer->size - done < QUEUE_STAGE_BYTES ? buffer->size - done : QUEUE_STAGE_BYTES;
        void *staged = NULL;
        if (!queue_stage(buffer->device, piece, &staged, error) ||
            !producer->produce(producer->context, staged, piece, error) ||
            !buffer_write_staged(buffer, done, piece, staged, error))
            return false;
    }
    return true;
}

static bool produce_whole(Buffer *buffer, const Producer *producer, Error *error) {
    void *host = malloc(buffer->size);
    if (!host)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for %zu bytes", buffer->size);
    bool ok = producer->produce(producer->context, host, buffer->size, error) &&
              buffer_write(buffer, 0, buffer->size, host, error);
    free(host);
    return ok;
}

static bool produce_in_place(Buffer *buffer, const Producer *producer, Error *error) {
    Device *device = buffer->device;
    DriverMemory *memory = buffer->block->memory;
    void *host = NULL;
    if (!queue_wait(device, error) || !queue_make_room(device, error) ||
        !device->driver->map(device->context, memory, buffer->size, &host, error))
        return false;
    bool ok = producer->produce(producer->context, host, buffer->size, error);
    const ProfileMark mark = profile_mark(device->profiler);
    if (!ok || !profile_before_work(device, error)) {
        Error second;
        (void)device->driver->unmap(device->context, memory, host, &second);
        return false;
    }
    if (!profile_after_work(device, &mark, &(DeviceWork){ACTIVITY_UPLOAD, .bytes = buffer->size},
                            device->driver->unmap(device->context, memory, host, error)))
        return false;
    device->stats.bytes_uploaded += buffer->size;
    return true;
}

bool buffer_write_produced(Buffer *buffer, const Producer *producer, Error *error) {
    if (!admit_range(buffer, 0, buffer->size, ACCESS_WRITE | ACCESS_WHOLE, error))
        return false;
    const bool is_large = buffer->size > QUEUE_STAGE_BYTES;
    bool ok = false;
    if (is_large && buffer->device->info.kind == DEVICE_CPU && buffer->device->driver->map)
        ok = produce_in_place(buffer, producer, error);
    else if (is_large && producer->needs_whole)
        ok = produce_whole(buffer, producer, error);
    else
        ok = produce_in_pieces(buffer, producer, error);
    if (ok) {
        buffer->is_spoiled = false;
        buffer->written_by = 0;
    }
    return ok;
}

/* Gives the mark from which a profile times the work. */
static bool begin_work(Device *device, ProfileMark *mark, Error *error) {
    if (!queue_make_room(device, error))
        return false;
    *mark = profile_mark(device->profiler);
    return profile_before_work(device, error);
}

bool buffer_copy(Buffer *to, size_t to_offset, Buffer *from, size_t from_offset, size_t bytes, Error *error) {
    Device *device = to->device;
    unsigned access = write_access(to, bytes);
    if (!admit_range(from, from_offset, bytes, ACCESS_READ, error) ||
        !admit_range(to, to_offset, bytes, access, error))
        return false;
    if (bytes == 0)
        return true;
    ProfileMark mark;
    if (!begin_work(device, &mark, error) ||
        !profile_after_work(
            device, &mark, &(DeviceWork){ACTIVITY_KERNEL, .label.name = "copy", .bytes = 2 * (uint64_t)bytes},
            device->driver->copy(device->context, to->block->memory, to_offset, from->block->memory,
                                 from_offset, bytes, error)))
        return false;
    buffer_note_use(to, access);
    return true;
}

bool buffer_fill(Buffer *buffer, size_t offset, size_t bytes, const void *pattern, size_t pattern_size,
                 Error *error) {
    Device *device = buffer->device;
    unsigned access = write_access(buffer, bytes);
    if (!admit_range(buffer, offset, bytes, access, error))
        return false;
    if (bytes == 0)
        return true;
    ProfileMark mark;
    if (!begin_work(device, &mark, error) ||
        !profile_after_work(device, &mark,
                            &(DeviceWork){ACTIVITY_KERNEL, .label.name = "fill", .bytes = bytes},
                            device->driver->fill(device->context, buffer->block->memory, offset, bytes,
                                                 pattern, pattern_size, error)))
        return false;
    buffer_note_use(buffer, access);
    return true;
}

bool buffer_leave_snapshot(Buffer *buffer, unsigned access, Error *error) {
    Buffer *snapshot = buffer->twin, *spare = NULL;
    const bool keeps_contents = !(access & ACCESS_WHOLE) || (access & ACCESS_READ);
    if (!buffer_create(buffer->device, buffer->size, &spare, error))
        return false;
    const bool ok =
        !keeps_contents || snapshot->is_spoiled || buffer_copy(spare, 0, snapshot, 0, buffer->size, error);
    if (ok)
        buffer_part_from_snapshot(buffer, spare, keeps_contents);
    buffer_release(spare);
    return ok;
}
