/* Functions that are defined inside a kernel, and the locals that they share. As in Lua's own VM, a closure
 * holds a reference to each variable that it uses, and the variable outlives its scope. */
#include "compiler/front/frame.h"
#include "compiler/front/objects/objects.h"

static const Key CONTENT = {KEY_INTEGER, 0};

bool is_shared_local(const Translator *translator, const Value *held) {
    const Value *first = held && held->type.kind == KIND_CHOICE ? held->list.items[0] : held;
    const Object *object = first ? object_of(translator, first) : NULL;
    return object && object->kind == OBJECT_VARIABLE;
}

const Value *local_read(Translator *translator, const Frame *frame, int index) {
    const Value *held = frame->registers[index];
    if (is_shared_local(translator, held))
        return value_narrow(translator, reference_read(translator, held, CONTENT));
    if (held && held->type.kind == KIND_CHOICE)
        return value_narrow(translator, held);
    return held ? held : translator->nil;
}

void local_write(Translator *translator, Frame *frame, int index, const Value *value) {
    if (is_shared_local(translator, frame->registers[index]))
        reference_write(translator, frame->registers[index], CONTENT, value,
                        ir_boolean(translator->ir, true));
    else
        frame->registers[index] = value;
}

void local_share(Translator *translator, Frame *frame, int index) {
    if (is_shared_local(translator, frame->registers[index]))
        return;
    Object *variable = object_new(translator, OBJECT_VARIABLE, NULL);
    variable->name = name_within(variable->name, index, 0);
    object_set(translator, variable, CONTENT, local_read(translator, frame, index));
    frame->registers[index] = value_of_object(translator, variable);
}

/* LuaJIT closes the locals ahead of the instruction that returns them. */
void locals_close(Translator *translator, Frame *frame, int first) {
    for (int index = first; index < frame->prototype->list_register; index++) {
        if (is_shared_local(translator, frame->registers[index]))
            frame->registers[index] = local_read(translator, frame, index);
    }
}

/* NULL for a captured function. */
static const Closure *closure_of(const Translator *translator, const Frame *frame) {
    const Object *object = object_of(translator, frame->callee);
    return object ? object->detail : NULL;
}

static int outer_index(const Translator *translator, const Frame *frame, int upvalue) {
    const Closure *closure = closure_of(translator, frame);
    return closure ? closure->outers[upvalue] : upvalue;
}

static const Prototype *outermost_of(const Translator *translator, const Frame *frame) {
    const Closure *closure = closure_of(translator, frame);
    return closure ? closure->outermost : frame->prototype;
}

static const Value *variable_of(Translator *translator, const Frame *frame, int upvalue) {
    return reference_read(translator, frame->callee, (Key){KEY_INTEGER, upvalue});
}

const Value *upvalue_read(Translator *translator, const Frame *frame, int index) {
    const int outer = outer_index(translator, frame, index);
    if (outer < 0)
        return value_narrow(translator,
                            reference_read(translator, variable_of(translator, frame, index), CONTENT));
    const Capture step = {.step = STEP_UPVALUE,
                          .parent = frame->capture,
                          .key = outer,
                          .name = outermost_of(translator, frame)->upvalue_names[outer]};
    return capture_value(translator, capture_regular(translator, step), NULL, NULL);
}

void upvalue_write(Translator *translator, const Frame *frame, int index, const Value *value) {
    const char *name = frame->prototype->upvalue_names[index];
    if (outer_index(translator, frame, index) >= 0)
        refuse(translator,
               "a kernel cannot assign to an upvalue%s; return the value, or store it in a gpu array",
               name ? arena_format(translator->arena, " ('%s')", name) : "");
    reference_write(translator, variable_of(translator, frame, index), CONTENT, value,
                    ir_boolean(translator->ir, true));
}

/* All closures of one `function` expression in one captured function have the same. */
static const Closure *describe_closure(Translator *translator, const Frame *frame, const Code *code) {
    const Graph **graph = &frame->graph->children[code->child];
    if (!*graph)
        *graph = graph_build(translator->arena, frame->prototype->children.items[code->child]);
    Closure *closure =
        RECALL(translator, Closure, name_within((Digest){0}, (intptr_t)*graph, frame->capture));
    if (closure->graph)
        return closure;
    const Prototype *prototype = (*graph)->prototype;
    int *outers = ARENA_NEW(translator->arena, int, prototype->upvalue_count);
    for (int i = 0; i < prototype->upvalue_count; i++) {
        const UpvalueSource source = prototype->upvalue_sources[i];
        outers[i] = source.is_register ? -1 : outer_index(translator, frame, source.index);
    }
    *closure = (Closure){.graph = *graph,
                         .name = code->name ? code->name : "function",
                         .capture = frame->capture,
                         .outers = outers,
                         .outermost = outermost_of(translator, frame)};
    return closure;
}

const Value *closure_make(Translator *translator, Frame *frame, const Code *code) {
    const Closure *closure = describe_closure(translator, frame, code);
    const Prototype *prototype = closure->graph->prototype;
    Object *object = object_new(translator, OBJECT_CLOSURE, closure);
    /* A local function refers to its own register, in which a dead value may still lie. */
    if (!is_shared_local(translator, frame->registers[code->target]))
        frame->registers[code->target] = NULL;
    for (int i = 0; i < prototype->upvalue_count; i++) {
        const UpvalueSource source = prototype->upvalue_sources[i];
        if (source.is_register)
            local_share(translator, frame, source.index);
        if (closure->outers[i] < 0)
            object_set(translator, object, (Key){KEY_INTEGER, i},
                       source.is_register ? frame->registers[source.index]
                                          : variable_of(translator, frame, source.index));
    }
    return value_of_object(translator, object);
}
