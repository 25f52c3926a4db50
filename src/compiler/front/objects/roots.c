/* The values that are live at this point of the translation, in all frames. */
#include "compiler/front/frame.h"
#include "compiler/front/objects/meeting.h"

static void add_values(Translator *translator, ValueList *list, Values values) {
    for (int i = 0; i < values.count; i++) {
        const Value *value = values.items[i];
        if (value && value->type.kind == KIND_LIST)
            add_values(translator, list, value->list);
        else if (value && value->type.kind >= KIND_ARRAY)
            LIST_PUSH(translator->arena, *list, value);
    }
}

static void add_registers(Translator *translator, ValueList *list, const Frame *frame) {
    const RegisterSet live =
        frame->is_waiting ? frame->graph->kept[frame->code] : graph_live_before(frame->graph, frame->code);
    for (int i = 0; i < frame->prototype->register_count; i++) {
        if (register_in(&live, i))
            add_values(translator, list, (Values){.items = &frame->registers[i], .count = 1});
    }
}

ValueList root_values(Translator *translator, bool has_registers) {
    ValueList list = {0};
    for (const Roots *roots = translator->roots; roots; roots = roots->outer) {
        add_values(translator, &list, roots->values);
        if (roots->frame && !(has_registers && roots == translator->roots))
            add_registers(translator, &list, roots->frame);
    }
    return list;
}

ValueList live_options(Translator *translator, Values others) {
    ValueList pending = root_values(translator, false), live = {0};
    const int visit = ++translator->meeting_visits;
    add_values(translator, &pending, others);
    while (pending.count > 0) {
        const Values options = value_options(translator, pending.items[--pending.count]);
        for (int i = 0; i < options.count; i++) {
            Object *object = object_of(translator, options.items[i]);
            if (object && object->counted_in == visit)
                continue;
            LIST_PUSH(translator->arena, live, options.items[i]);
            for (int field = 0; object && field < object->fields.count; field++) {
                const Value *value = store_get(translator->store, object->fields.items[field].cell);
                add_values(translator, &pending, (Values){.items = &value, .count = 1});
            }
            if (object)
                object->counted_in = visit;
        }
    }
    return live;
}

bool array_is_held(Translator *translator, int capture) {
    const ValueList live = live_options(translator, (Values){0});
    for (int i = 0; i < live.count; i++) {
        if (live.items[i]->type.kind == KIND_ARRAY && live.items[i]->type.capture == capture)
            return true;
    }
    return false;
}
