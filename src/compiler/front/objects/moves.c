#include "compiler/front/objects/moves.h"

#include "compiler/front/frame.h"
#include "compiler/front/objects/meeting.h"
#include "compiler/front/objects/spills.h"

enum { MAX_MOVED = 16 };

static bool is_moved(Moved moved, const Object *object) {
    for (int i = 0; i < moved.count; i++) {
        if (moved.items[i] == object)
            return true;
    }
    return false;
}

/* Objects that the latest search found live are shared by the copies. Gives false if another cannot be
 * copied.
 */
static bool collect(Translator *translator, const Value *value, Moved *moved) {
    const Values options = value_options(translator, value);
    for (int i = 0; i < options.count; i++) {
        const Object *object = object_of(translator, options.items[i]);
        if (!object || object->counted_in == translator->meeting_visits)
            continue;
        if (value->type.kind != KIND_OBJECT || value->type.may != MAY_PAYLOAD ||
            object->kind != OBJECT_TABLE || spill_of(object) || is_moved(*moved, object) ||
            moved->count == MAX_MOVED)
            return false;
        LIST_PUSH(translator->arena, *moved, object);
        for (int field = 0; field < object->fields.count; field++) {
            const Value *held = store_get(translator->store, object->fields.items[field].cell);
            if (held &&
                (object->fields.items[field].key.kind > KEY_METATABLE || !collect(translator, held, moved)))
                return false;
        }
    }
    return true;
}

/* A builtin that stores, such as table.insert, may go on to use the value. */
Moved moved_tables(Translator *translator, const Value *value) {
    Frame *frame = translator->frame;
    Moved moved = {0};
    if (value->type.kind != KIND_OBJECT || !frame || frame_code(frame)->opcode != CODE_SET_INDEX)
        return moved;
    frame->is_waiting = true;
    live_options(translator, (Values){0});
    frame->is_waiting = false;
    return collect(translator, value, &moved) ? moved : (Moved){0};
}

const Value *moved_copy(Translator *translator, Moved moved, const Value *value, int64_t key) {
    const Object *object = object_of(translator, value);
    if (!object || !is_moved(moved, object))
        return value;
    Object *copy = object_new(translator, OBJECT_TABLE, NULL);
    copy->name = name_within(object->name, (int)key, -1);
    for (int i = 0; i < object->fields.count; i++) {
        const Key field = object->fields.items[i].key;
        object_set(translator, copy, field,
                   moved_copy(translator, moved, object_get(translator, object, field), key));
    }
    return value_of_object(translator, copy);
}
