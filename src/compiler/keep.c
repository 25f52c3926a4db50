#include "compiler/keep.h"

#include "compiler/ir/inputs/derived.h"

#include <string.h>

static const char *keep_text(Arena *arena, const char *text) {
    return arena_string(arena, text, strlen(text));
}

static String keep_string(Arena *arena, String string) {
    return (String){arena_string(arena, string.bytes, string.size), string.size};
}

static void keep_source(Arena *arena, Source *kept, const Source *source) {
    *kept = (Source){.text = keep_text(arena, source->text),
                     .entry = keep_text(arena, source->entry),
                     .guest_text = source->guest_text ? keep_text(arena, source->guest_text) : NULL,
                     .packing = source->packing,
                     .packed_bytes = source->packed_bytes,
                     .shared_bytes = source->shared_bytes,
                     .blocking = source->blocking};
    for (int i = 0; i < source->parameters.count; i++) {
        Parameter parameter = source->parameters.items[i];
        parameter.name = keep_text(arena, parameter.name);
        LIST_PUSH(arena, kept->parameters, parameter);
    }
    for (int i = 0; i < source->messages.count; i++) {
        FailureMessage message = source->messages.items[i];
        MessagePart *parts = arena_copy(arena, message.parts, (size_t)message.part_count * sizeof *parts);
        for (int part = 0; part < message.part_count; part++)
            parts[part].text = keep_text(arena, parts[part].text);
        message.parts = parts;
        LIST_PUSH(arena, kept->messages, message);
    }
}

static void keep_interface(Compiled *compiled, const Translation *translation, const Module *module) {
    Arena *arena = &compiled->arena;
    for (int i = 0; i < translation->captures.count; i++) {
        Capture capture = translation->captures.items[i];
        capture.field = keep_string(arena, capture.field);
        capture.name = keep_text(arena, capture.name);
        LIST_PUSH(arena, compiled->captures, capture);
    }
    for (int i = 0; i < module->inputs.count; i++) {
        Input input = module->inputs.items[i].input;
        input.spelling = input.spelling ? keep_text(arena, input.spelling) : NULL;
        LIST_PUSH(arena, compiled->inputs, input);
    }
    for (int i = 0; i < module->host_code.count; i++)
        LIST_PUSH(arena, compiled->host_code, module->host_code.items[i]);
    compiled->host_values = ARENA_NEW(arena, Word, module->host_code.count);
    for (int i = 0; i < module->host_code.count; i++) {
        if (module->host_code.items[i].op != OP_PARAMETER)
            compiled->host_values[i] = flat_evaluate(&module->host_code, compiled->host_values, i);
    }
    for (int i = 0; i < module->strings.count && module->prints; i++)
        LIST_PUSH(arena, compiled->strings, keep_string(arena, module->strings.items[i]));
    for (int i = 0; i < translation->parts.count; i++) {
        ResultPart part = translation->parts.items[i];
        part.field = part.field.bytes ? keep_string(arena, part.field) : part.field;
        part.string = keep_string(arena, part.string);
        LIST_PUSH(arena, compiled->parts, part);
    }
    compiled->result_count = translation->result_count;
    compiled->draws_random = translation->draws_random;
    compiled->has_float32 = translation->has_float32;
    compiled->needs_exact_kinds = translation->needs_exact_kinds;
    compiled->prints = module->prints;
    compiled->pointers_are_offset = module->pointers_are_offset;
}

void keep_compiled(Compiled *compiled, const Source *source, const Translation *translation,
                   const Races *races, const char *name) {
    const Module *module = translation->function->module;
    Arena *arena = &compiled->arena;
    arena->escape = module->arena->escape;
    arena->error = module->arena->error;
    keep_source(arena, &compiled->source, source);
    keep_interface(compiled, translation, module);
    compiled->name = name ? keep_text(arena, name) : NULL;
    compiled->note = module->note ? keep_text(arena, module->note) : NULL;
    compiled->races = races_keep(arena, races);
    compiled->fold = translation->fold;
    compiled->position = (Position){keep_text(arena, translation->position.file), translation->position.line};
}

void keep_adjoint(Compiled *compiled, const Adjoint *adjoint) {
    Arena *arena = &compiled->arena;
    Adjoint *kept = &compiled->adjoint;
    *kept = (Adjoint){.rehearses = adjoint->rehearses, .has_sequel = adjoint->has_sequel};
    for (int i = 0; i < adjoint->companions.count; i++)
        LIST_PUSH(arena, kept->companions, adjoint->companions.items[i]);
    for (int i = 0; i < adjoint->numbers.count; i++)
        LIST_PUSH(arena, kept->numbers, adjoint->numbers.items[i]);
    for (int i = 0; i < adjoint->windows.count; i++)
        LIST_PUSH(arena, kept->windows, adjoint->windows.items[i]);
}

void keep_footprint(Compiled *compiled, const Footprint *footprint) {
    Arena *arena = &compiled->arena;
    Footprint *kept = &compiled->footprint;
    kept->uses = arena_copy(arena, footprint->uses, (size_t)compiled->captures.count);
    for (int i = 0; i < footprint->code.count; i++)
        LIST_PUSH(arena, kept->code, footprint->code.items[i]);
    for (int i = 0; i < footprint->rows.count; i++)
        LIST_PUSH(arena, kept->rows, footprint->rows.items[i]);
}
