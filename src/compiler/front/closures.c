/* Functions defined inside a kernel. They are inlined like any other, so none may outlive the locals that it
 * uses. */
#include "compiler/front/frame.h"

const Value *closure_make(Translator *translator, Frame *frame, const Code *code) {
    const Value **made = &frame->site->made[frame->code];
    if (*made)
        return *made;
    const Graph **graph = &frame->site->graph->children[code->child];
    if (!*graph)
        *graph = graph_build(translator->arena, frame->prototype->children.items[code->child]);
    const Closure closure = {
        .maker = frame->site, .graph = *graph, .name = code->name ? code->name : "function"};
    LIST_PUSH(translator->arena, translator->closures,
              arena_copy(translator->arena, &closure, sizeof closure));
    *made = value_payload(translator,
                          (Value){.type = {.kind = KIND_CLOSURE, .capture = translator->closures.count - 1}});
    return *made;
}

static const Closure *made_by(const Translator *translator, const Frame *frame, const Value *value) {
    const Closure *closure =
        value && value->type.kind == KIND_CLOSURE ? translator->closures.items[value->type.capture] : NULL;
    return closure && closure->maker == frame->site ? closure : NULL;
}

static bool uses_registers_from(const Prototype *prototype, int first) {
    for (int i = 0; i < prototype->upvalue_count; i++) {
        if (prototype->upvalue_sources[i].is_register && prototype->upvalue_sources[i].index >= first)
            return true;
    }
    return false;
}

void closures_close(Translator *translator, Frame *frame, int first) {
    for (int index = 0; index < first && index < frame->prototype->register_count; index++) {
        const Closure *closure = made_by(translator, frame, frame->registers[index]);
        if (!closure || !uses_registers_from(closure->graph->prototype, first))
            continue;
        Value *kept = value_copy(translator, frame->registers[index]);
        kept->type.kind = KIND_SEVERAL;
        kept->type.capture = KEPT_CLOSURE;
        kept->unrefined = NULL;
        frame->registers[index] = kept;
    }
}

void closures_refuse_returned(Translator *translator, const Frame *frame, Values results) {
    for (int i = 0; i < results.count; i++) {
        const Closure *closure = made_by(translator, frame, results.items[i]);
        if (!closure)
            continue;
        const Prototype *prototype = closure->graph->prototype;
        if (prototype->line > 0)
            translator->ir->position = (Position){prototype->file, prototype->line};
        refuse_code(translator, REFUSAL_CLOSURE);
    }
}
