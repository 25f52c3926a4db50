/* The cells of all objects, on one path. They are the leaves of a tree that paths share: a write copies the
 * nodes above its cell, unless they were made since the store was last saved. */
#include "compiler/front/frame.h"
#include "compiler/front/objects/objects.h"

enum { BRANCH_BITS = 4, BRANCHES = 1 << BRANCH_BITS, LEVELS = 5, MAX_CELLS = 1 << BRANCH_BITS * LEVELS };

typedef struct CellTree {
    int saves; /* how many had been made when this node was */
    union {
        struct CellTree *branches[BRANCHES];
        const Value *values[BRANCHES];
    };
} CellTree;

Store store_save(Translator *translator) {
    translator->store_saves++;
    return translator->store;
}

static int branch_to(int cell, int level) {
    return cell >> BRANCH_BITS * level & (BRANCHES - 1);
}

const Value *store_get(Store store, int cell) {
    const CellTree *node = store.cells;
    for (int level = LEVELS - 1; node && level > 0; level--)
        node = node->branches[branch_to(cell, level)];
    return node ? node->values[branch_to(cell, 0)] : NULL;
}

static CellTree *own_node(Translator *translator, CellTree **link) {
    if (!*link || (*link)->saves != translator->store_saves) {
        *link = arena_copy(translator->arena, *link ? *link : &(CellTree){0}, sizeof **link);
        (*link)->saves = translator->store_saves;
    }
    return *link;
}

static void store_set(Translator *translator, int cell, const Value *value) {
    CellTree *node = own_node(translator, &translator->store.cells);
    for (int level = LEVELS - 1; level > 0; level--)
        node = own_node(translator, &node->branches[branch_to(cell, level)]);
    node->values[branch_to(cell, 0)] = value;
}

Object *object_new(Translator *translator, ObjectKind kind, const void *detail) {
    const Frame *frame = translator->frame;
    Object *object = ARENA_NEW(translator->arena, Object, 1);
    *object = (Object){.id = translator->objects.count, .kind = kind, .detail = detail};
    if (frame)
        object->name = name_within(frame->instance, frame->code, kind);
    LIST_PUSH(translator->arena, translator->objects, object);
    return object;
}

Object *object_of(const Translator *translator, const Value *value) {
    return value->type.kind == KIND_OBJECT ? translator->objects.items[value->type.capture] : NULL;
}

const Value *value_of_object(Translator *translator, const Object *object) {
    return value_payload(translator, (Value){.type = {.kind = KIND_OBJECT, .capture = object->id}});
}

const char *object_type_name(const Object *object) {
    static const char *const names[] = {[OBJECT_TABLE] = "table",
                                        [OBJECT_CLOSURE] = "function",
                                        [OBJECT_VARIABLE] = "variable",
                                        [OBJECT_STRING] = "string",
                                        [OBJECT_AGGREGATE] = "cdata"};
    return names[object->kind];
}

int object_find(const Object *object, Key key) {
    /* A list that was filled in order needs no search. */
    if (key.bits > 0 && key.bits <= object->fields.count &&
        key_equal(object->fields.items[key.bits - 1].key, key))
        return (int)key.bits - 1;
    int place = object->fields.count - 1;
    while (place >= 0 && !key_equal(object->fields.items[place].key, key))
        place--;
    return place;
}

int object_add(Translator *translator, Object *object, Key key) {
    const int place = object_find(object, key);
    if (place >= 0)
        return place;
    if (object->fields.count > MAX_FIELDS)
        refuse(translator,
               "a table that a kernel makes can have at most %d fields; use gpu.private, or make the table "
               "outside the function",
               MAX_FIELDS);
    if (translator->cell_count == MAX_CELLS)
        refuse(translator, "the function is too large: its tables have over %d fields in all", MAX_CELLS);
    LIST_PUSH(translator->arena, object->fields, (Field){key, translator->cell_count++});
    return object->fields.count - 1;
}

const Value *object_get(const Translator *translator, const Object *object, Key key) {
    const int place = object_find(object, key);
    const Value *value = place < 0 ? NULL : store_get(translator->store, object->fields.items[place].cell);
    return value ? value : translator->nil;
}

void object_set(Translator *translator, Object *object, Key key, const Value *value) {
    const bool is_nil = !(value->type.may & ~MAY_NIL);
    const int place = is_nil ? object_find(object, key) : object_add(translator, object, key);
    if (place >= 0)
        store_set(translator, object->fields.items[place].cell, is_nil ? NULL : value);
}

const Value *reference_read(Translator *translator, const Value *reference, Key key) {
    const Values options = value_options(translator, reference);
    Case *cases = ARENA_NEW(translator->arena, Case, options.count);
    for (int i = 0; i < options.count; i++)
        cases[i] = (Case){options.items[i]->has_payload,
                          object_get(translator, object_of(translator, options.items[i]), key)};
    return value_select(translator, cases, options.count);
}

void object_note_write(Translator *translator, const Object *object) {
    if (object->id < translator->oldest_written)
        translator->oldest_written = object->id;
}

void reference_write(Translator *translator, const Value *reference, Key key, const Value *value,
                     Node *when) {
    const Values options = value_options(translator, reference);
    for (int i = 0; i < options.count; i++) {
        Object *object = object_of(translator, options.items[i]);
        Node *is_written = ir_and(translator->ir, when, options.items[i]->has_payload);
        object_set(translator, object, key,
                   value_either(translator, is_written, value, object_get(translator, object, key)));
        object_note_write(translator, object);
    }
}
