#include "runtime/program/program.h"

#include <string.h>

static size_t room_for(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

static const char *place_text(char **room, const char *text) {
    if (!text)
        return NULL;
    const char *copy = memcpy(*room, text, room_for(text));
    *room += room_for(text);
    return copy;
}

static Program *copy_texts(const ProgramSource *source) {
    const ProgramLabel *label = &source->label;
    size_t size = sizeof(Program) + (size_t)source->message_count * sizeof(FailureMessage) +
                  room_for(label->name) + room_for(label->file) + room_for(label->note);
    size_t part_count = 0;
    for (int i = 0; i < source->message_count; i++) {
        for (int part = 0; part < source->messages[i].part_count; part++, part_count++)
            size += sizeof(MessagePart) + room_for(source->messages[i].parts[part].text);
    }
    Program *program = malloc(size);
    if (!program)
        return NULL;
    program->message_count = source->message_count;
    MessagePart *parts = (MessagePart *)(program->messages + source->message_count);
    char *text = (char *)(parts + part_count);
    for (int i = 0; i < source->message_count; i++) {
        program->messages[i] = source->messages[i];
        program->messages[i].parts = parts;
        for (int part = 0; part < source->messages[i].part_count; part++, parts++) {
            *parts = source->messages[i].parts[part];
            parts->text = place_text(&text, parts->text);
        }
    }
    program->label.name = place_text(&text, label->name);
    program->label.file = place_text(&text, label->file);
    program->label.note = place_text(&text, label->note);
    program->label.line = label->line;
    return program;
}

/* Where a guest may have to take over, the first build's outcome is needed at once. */
static bool can_defer(const Device *device, const ProgramSource *source) {
    return source->may_defer && !source->guest_text &&
           (source->block == 1 || device->info.target.rations_registers);
}

static bool obtain_hand_written(Device *device, const ProgramSource *source, Binary **result, Error *error) {
    Runner runner = device_runner(device);
    Error cause;
    if (device->driver->open_guest && !device->driver->open_guest(device->context, &runner, &cause))
        return error_set_kind(error, cause.kind, "gpu.program on %s needs an OpenCL CPU device: %.3000s",
                              device->info.id, cause.message);
    return binary_obtain_entry(device, runner, source->text, source->entry, result, error);
}

/* If both refuse a cfunction, the guest's log is the one to show, since the body is in its language. */
static bool obtain_generated(Device *device, const ProgramSource *source, DriverSource code, Binary **result,
                             Error *error) {
    const Urgency urgency =
        device->backlog.is_open && can_defer(device, source) ? BUILD_BESIDE_OTHERS : BUILD_NOW;
    if (binary_obtain(device, device_runner(device), &code, source->block, urgency, result, error))
        return true;
    if (!source->guest_text || error->kind != ERROR_GENERAL)
        return false;
    Runner guest;
    Error cause;
    if (!device->driver->open_guest(device->context, &guest, &cause)) {
        const Error refusal = *error;
        return error_set(error,
                         "%.3000s\nA gpu.cfunction that needs more of OpenCL C than its scalar part, such as "
                         "vectors, runs on an OpenCL CPU device: %.800s",
                         refusal.message, cause.message);
    }
    code.text = source->guest_text;
    return binary_obtain(device, guest, &code, source->block, BUILD_NOW, result, error);
}

static DriverSource code_of(const ProgramSource *source) {
    return (DriverSource){.text = source->text,
                          .entry = source->entry,
                          .fast = source->fast,
                          .is_translated = source->is_translated,
                          .shared_bytes = source->shared_bytes};
}

static bool can_build(const Device *device, Error *error) {
    return !device_is_group(device) ||
           error_set(error, "this call cannot work on a group; move its arrays with a:to(device)");
}

bool program_prepare(Device *device, const ProgramSource *source, const Rehearsal *rehearsal, Binary **result,
                     Error *error) {
    const DriverSource code = code_of(source);
    if (!can_build(device, error) || !device_ready(device, error) ||
        !binary_obtain(device, device_runner(device), &code, source->block, BUILD_IN_BACKGROUND, result,
                       error))
        return false;
    binary_start_behind(device, *result, rehearsal);
    return true;
}

bool program_obtain(Device *device, const ProgramSource *source, Program **result, Error *error) {
    if (!can_build(device, error))
        return false;
    const bool may_defer = can_defer(device, source);
    if (!device_ready(device, error) || (!may_defer && !device_flush(device, error)))
        return false;
    Program *program = copy_texts(source);
    if (!program)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    if (!(source->is_hand_written
              ? obtain_hand_written(device, source, &program->binary, error)
              : obtain_generated(device, source, code_of(source), &program->binary, error))) {
        free(program);
        return false;
    }
    program->device = device_retain(device);
    program->references = 1;
    program->is_cooperative = source->is_cooperative;
    program->may_defer = may_defer;
    program->block = source->block;
    if ((size_t)program->block > device->info.largest.block[0])
        program->block = (int)device->info.largest.block[0];
    if (program->block > program->binary->max_block)
        program->block = program->binary->max_block;
    if (program->block < 1)
        program->block = 1;
    *result = program;
    return true;
}

void program_release(Program *program) {
    if (!program)
        return;
    Device *device = program->device;
    program_drop(program);
    device_release(device);
}
