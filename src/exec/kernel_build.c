/* Gives a translated kernel its machine code, at once or in the background. */
#include "exec/kernel.h"

#include <stdlib.h>

static ProgramSource source_of(const Kernel *kernel) {
    const Source *source = &kernel->compiled.source;
    const Compiled *compiled = &kernel->compiled;
    return (ProgramSource){.text = source->text,
                           .entry = source->entry,
                           .guest_text = source->guest_text,
                           .fast = kernel->settings.fast,
                           .is_translated = true,
                           .may_defer = kernel->settings.is_library,
                           .block = kernel_usual_block(kernel),
                           .messages = source->messages.items,
                           .message_count = source->messages.count,
                           .shared_bytes = (size_t)source->shared_bytes,
                           .is_cooperative = kernel->settings.is_cooperative,
                           .label = {.name = compiled->name,
                                     .file = compiled->position.file,
                                     .line = compiled->position.line,
                                     .note = compiled->note}};
}

bool kernel_prepare(Kernel *kernel, Grid grid, Error *error) {
    if (kernel->program || kernel_is_building(kernel))
        return true;
    const Source *source = &kernel->compiled.source;
    const ProgramSource program = source_of(kernel);
    const Rehearsal rehearsal = {
        .grid = grid, .packed_bytes = source->packing == PACKING_BY_VALUE ? source->packed_bytes : 0};
    Binary *binary = NULL;
    if (!program_prepare(kernel->placement.device, &program, &rehearsal, &binary, error))
        return false;
    if (kernel->prepared)
        kernel->prepared->users--;
    kernel->prepared = binary;
    return true;
}

bool kernel_build(Kernel *kernel, Error *error) {
    if (kernel->program)
        return true;
    if (!kernel->packed)
        kernel->packed = calloc(1, (size_t)kernel->compiled.source.packed_bytes);
    if (!kernel->packed)
        return error_set_kind(error, ERROR_NO_MEMORY, "out of memory while building a kernel");
    ProgramSource program = source_of(kernel);
    program.may_defer &= !kernel->prepared;
    if (!program_obtain(kernel->placement.device, &program, &kernel->program, error))
        return false;
    if (kernel->prepared)
        kernel->prepared->users--;
    kernel->prepared = NULL;
    return true;
}
