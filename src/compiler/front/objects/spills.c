#include "compiler/front/objects/spills.h"

#include "compiler/front/frame.h"
#include "compiler/front/objects/meeting.h"
#include "compiler/ir/threads.h"

/* A shorter list is quicker in registers, above all on a CPU, where a private array rules out vector code. A
 * write costs a selection for each element and keeps them all live, so it pays to spill sooner than a read.
 */
enum { MOST_WRITTEN_IN_CELLS = 24, MOST_READ_IN_CELLS = 64 };
/* These leave most of a thread's room to gpu.private. A cooperative kernel on a CPU has all its threads' at
 * once. */
enum { MAX_BYTES = 8192, MAX_COOPERATIVE_BYTES = 512 };
enum { MAX_RESTARTS = 24, MAX_PARTS = 3 };

typedef struct Spill {
    int64_t first, count; /* of the keys; with no count, the place has no array */
    ValueType type;       /* a number or a boolean */
    bool is_impossible;
    int attempt; /* in which the slots were made */
    int slots[MAX_PARTS], slot_count;
} Spill;

const Spill *spill_of(const Object *object) {
    return object->spill && object->spill->count > 0 ? object->spill : NULL;
}

_Noreturn static void restart(Translator *translator) {
    translator->spill_restarts++;
    translation_restart(translator);
}

static bool is_held(Translator *translator, const Spill *spill) {
    const ValueList live = live_options(translator, (Values){0});
    for (int i = 0; i < live.count; i++) {
        const Object *object = object_of(translator, live.items[i]);
        if (object && object->spill == spill)
            return true;
    }
    return false;
}

/* Gives whether there is room. */
static bool add_arrays(Translator *translator, Spill *spill, const char *name) {
    NodeList parts = {0};
    value_take_apart(translator, translator->nothing, spill->type, &parts);
    /* Of a boolean's three tests, only the last is needed. */
    const int skipped = spill->type.may == MAY_BOOLEAN ? parts.count - 1 : 0;
    spill->attempt = translator->attempt;
    spill->slot_count = parts.count - skipped;
    for (int i = 0; i < spill->slot_count; i++) {
        const DType dtype = dtype_of_type(parts.items[skipped + i]->type);
        const ArraySlot slot = {
            .space = SPACE_PRIVATE, .dtype = dtype, .rank = 1, .shape = {spill->count}, .name = name};
        spill->slots[i] = local_array_add(translator, slot);
        translator->spilled_bytes += spill->count * dtype_table[dtype].size;
    }
    return translator->spilled_bytes <=
           (translator->task->is_cooperative ? MAX_COOPERATIVE_BYTES : MAX_BYTES);
}

/* Two tables cannot share the array, so a place whose last table is still in use does without. */
void spill_prepare(Translator *translator, Object *table) {
    const Frame *frame = translator->frame;
    if (!frame || translator->is_abandoned || translator->rules.is_library || !translator->ir->reachable)
        return;
    Spill *spill = table->spill = RECALL(translator, Spill, name_within(frame->site, frame->code, -1));
    const char *name = frame_code(frame)->name;
    if (spill->count == 0)
        return;
    const bool has_room =
        spill->attempt == translator->attempt || add_arrays(translator, spill, name ? name : "list");
    if (!has_room || is_held(translator, spill)) {
        *spill = (Spill){.is_impossible = true};
        restart(translator);
    }
    /* Later passes tell by this that the array is the element's own. */
    for (int i = 0; i < spill->slot_count; i++)
        ir_clear(translator->ir, spill->slots[i]);
    translator->epoch++;
}

static const Spill *spill_at(const Translator *translator, const Value *option) {
    return spill_of(object_of(translator, option));
}

static bool has_key(const Spill *spill, Key key) {
    return spill && key.kind == KEY_INTEGER && key.bits >= spill->first &&
           key.bits < spill->first + spill->count;
}

/* Reading and writing */

const Value *spill_load(Translator *translator, const Value *option, Node *key, Node *guard) {
    Builder *ir = translator->ir;
    const Spill *spill = spill_at(translator, option);
    Node *index = ir_binary(ir, OP_SUBTRACT, key, ir_integer(ir, TYPE_I64, spill->first));
    Node *parts[MAX_PARTS] = {0};
    for (int i = 0; i < spill->slot_count; i++)
        parts[i] = load_slot(translator, spill->slots[i], ir_and(ir, option->has_payload, guard), &index);
    Node *const *next = parts;
    return spill->type.may == MAY_BOOLEAN ? value_boolean(translator, parts[0])
                                          : value_put_together(translator, spill->type, &next);
}

void spill_store(Translator *translator, const Value *option, Node *key, const Value *value, Node *guard) {
    Builder *ir = translator->ir;
    const Spill *spill = spill_at(translator, option);
    Node *index = ir_binary(ir, OP_SUBTRACT, key, ir_integer(ir, TYPE_I64, spill->first));
    guard = ir_and(ir, option->has_payload, guard);
    object_note_write(translator, object_of(translator, option));
    NodeList parts = {0};
    value_take_apart(translator,
                     value->type.kind == KIND_NONE ? value : option_where(translator, value, guard),
                     spill->type, &parts);
    for (int i = 0; i < spill->slot_count; i++)
        store_element(translator, spill->slots[i], guard, parts.items[parts.count - spill->slot_count + i],
                      &index);
}

const Value *spill_field(Translator *translator, const Value *option, Key key, const Value *cell) {
    if (!has_key(spill_at(translator, option), key))
        return cell;
    CaseList cases = value_cases(translator, cell);
    for (int i = 0; i < cases.count; i++) {
        if (cases.items[i].value->type.kind != KIND_SPILLED)
            continue;
        cases.items[i].value = spill_load(translator, option, ir_integer(translator->ir, TYPE_I64, key.bits),
                                          cases.items[i].condition);
        return value_select(translator, cases.items, cases.count);
    }
    return cell;
}

/* With no `may`, if the type or the value is anything but a number or a boolean, or they are not alike. */
static ValueType widened(Translator *translator, ValueType type, const Value *value) {
    type = type_including(translator, type, value);
    type.may |= type.may & MAY_BOOLEAN ? MAY_BOOLEAN : 0;
    return type.may == MAY_BOOLEAN || (type.may == MAY_PAYLOAD && kind_is_number(type.kind)) ? type
                                                                                             : (ValueType){0};
}

/* Only returns if that cannot be done, or would change nothing. */
static void widen(Translator *translator, Spill *spill, int64_t first, int64_t last, ValueType type) {
    if (spill->is_impossible || type.may == 0 || translator->spill_restarts >= MAX_RESTARTS ||
        translator->is_abandoned)
        return;
    const int64_t end =
        spill->count > 0 && spill->first + spill->count > last ? spill->first + spill->count : last + 1;
    first = spill->count > 0 && spill->first < first ? spill->first : first;
    if (end - first > MAX_FIELDS ||
        (first == spill->first && end - first == spill->count && type_equal(type, spill->type)))
        return;
    *spill = (Spill){.first = first, .count = end - first, .type = type};
    restart(translator);
}

const Value *spill_write(Translator *translator, const Value *option, Key key, const Value *value,
                         Node *when) {
    Spill *spill = object_of(translator, option)->spill;
    if (!has_key(spill_at(translator, option), key))
        return value;
    const ValueType type = widened(translator, spill->type, value);
    if (!type_equal(type, spill->type)) {
        widen(translator, spill, key.bits, key.bits, type);
        return value;
    }
    spill_store(translator, option, ir_integer(translator->ir, TYPE_I64, key.bits), value, when);
    const Value *cell = object_get(translator, object_of(translator, option), key);
    return cell->type.may == MAY_PAYLOAD && cell->type.kind == KIND_SPILLED
               ? cell
               : value_payload(translator, (Value){.type.kind = KIND_SPILLED});
}

bool spill_covers(Translator *translator, const Value *option, int64_t first, int64_t last,
                  const Value *value) {
    const Object *object = object_of(translator, option);
    Spill *spill = object->spill;
    if (!spill || translator->is_abandoned ||
        (spill->count == 0 && last - first < (value ? MOST_WRITTEN_IN_CELLS : MOST_READ_IN_CELLS)) ||
        object_get(translator, object, HOME_KEY)->type.may != MAY_NIL)
        return false;
    ValueType type = value ? widened(translator, spill->type, value) : spill->type;
    bool covers = type_equal(type, spill->type);
    if (value && type.may == 0)
        return false;
    for (int64_t key = first; key <= last; key++) {
        const Value *cell = object_get(translator, object, (Key){KEY_INTEGER, key});
        if (cell->type.may == MAY_PAYLOAD && cell->type.kind == KIND_SPILLED)
            continue;
        covers = false;
        type = widened(translator, type, cell);
        if (type.may == 0)
            return false;
    }
    if (!covers)
        widen(translator, spill, first, last, type);
    return covers;
}
