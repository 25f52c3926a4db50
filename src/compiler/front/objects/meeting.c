/* Paths that meet may each bring objects of their own, and a loop brings new ones in each iteration. After
 * the meeting there must be one fixed set of them, whose fields are phis.
 *
 * An object is *pinned* if something that all paths share leads to it, such as a caller's register. It keeps
 * its identity, and only its changed cells need phis. Any other object is reached only through what the paths
 * carry, so it can move into a *stand-in*, and all references to it follow. No two objects of one path get
 * the same stand-in, unless at most one of them exists at run time. So aliasing stays exact, however
 * stand-ins are picked: where paths disagree, a reference simply becomes a choice.
 *
 * After `if c then p = vec() end; if d then best = p end`, both variables have one more option than before,
 * so a loop would never settle if each option had a stand-in to itself. Options may therefore share one,
 * which is then an object's *landing* only where that option is chosen. Later references lead there under
 * the same condition, and otherwise to a landing of their own.
 *
 * After `local sum = ZERO; for ... do sum = sum + v end`, `sum` is a choice between ZERO and a stand-in, and
 * each read of it would be a selection. So a path that brings ZERO also copies its fields into the stand-in,
 * which is then a *mirror* of whichever table is chosen. Reads take the mirror's field, until any of them is
 * written. */
#include "compiler/front/objects/meeting.h"

#include "compiler/front/ffi/ffi.h"
#include "compiler/front/frame.h"
#include "compiler/front/objects/spills.h"

/* Bounds what a loop carries before it is found to grow without end. */
enum { MAX_SLOTS = 20000 };
/* So many options that others refer to keep their stand-ins apart, which saves those others a choice. */
enum { MAX_APART = 2 };
enum { METATABLE_NONE = -1, METATABLE_OTHER = -2 };

typedef struct Mirror {
    const StandIn *stand_in;
    int field_count;
    Store store; /* as the meeting left it */
} Mirror;

typedef struct Landing {
    StandIn *stand_in;
    Node *condition; /* it applies where this holds and no earlier one does; NULL for everywhere else */
    struct Landing *next;
} Landing;

/* Slots */

static StandIn *add_stand_in(Translator *translator, Meeting *meeting, Slot *slot, const Object *like,
                             int metatable) {
    StandIn *stand_in = ARENA_NEW(translator->arena, StandIn, 1);
    stand_in->object = object_new(translator, like->kind, like->detail);
    stand_in->object->name = name_within(slot->name, slot->stand_ins.count, -1);
    stand_in->object->spill = like->spill;
    stand_in->metatable = metatable;
    LIST_PUSH(translator->arena, slot->stand_ins, stand_in);
    meeting->growth++;
    return stand_in;
}

static Slot *add_slot(Translator *translator, Meeting *meeting, Object *owner, Key key);

static void add_field(Translator *translator, Meeting *meeting, StandIn *stand_in, Key key) {
    if (object_add(translator, stand_in->object, key) < stand_in->slots.count)
        return;
    Slot *slot = add_slot(translator, meeting, stand_in->object, key);
    LIST_PUSH(translator->arena, stand_in->slots, slot);
}

/* What an earlier attempt found saves this one from finding it again, so nested loops do not multiply the
 * work. That attempt's objects are gone, so the type keeps only those that the slot makes anew. */
static void resume_slot(Translator *translator, Meeting *meeting, Slot *slot, const Slot *earlier) {
    slot->lacks_mirror = earlier->lacks_mirror;
    slot->is_never_copied = earlier->is_never_copied;
    slot->constant = earlier->constant;
    slot->type = (ValueType){.may = earlier->type.may & ~(unsigned)MAY_PAYLOAD};
    for (int i = 0; i < type_option_count(earlier->type); i++) {
        if (type_option(earlier->type, i).kind != KIND_OBJECT)
            slot->type = type_join(translator, slot->type, type_option(earlier->type, i));
    }
    for (int i = 0; i < earlier->stand_ins.count; i++) {
        const StandIn *old = earlier->stand_ins.items[i];
        StandIn *stand_in = add_stand_in(translator, meeting, slot, old->object, old->metatable);
        slot->type = type_join(translator, slot->type, value_of_object(translator, stand_in->object)->type);
        for (int field = 0; field < old->slots.count; field++)
            add_field(translator, meeting, stand_in, old->slots.items[field]->key);
    }
}

static Digest slot_name(const Meeting *meeting, const Object *owner, Key key) {
    const Digest name = owner ? hash_bytes(meeting->name, &owner->name, sizeof owner->name) : meeting->name;
    return name_within(name, key.kind, key.bits);
}

static Slot *add_slot(Translator *translator, Meeting *meeting, Object *owner, Key key) {
    if (meeting->slots.count == MAX_SLOTS)
        refuse(translator, "the function is too large: its tables have over %d fields in use at once",
               MAX_SLOTS);
    Slot *slot = ARENA_NEW(translator->arena, Slot, 1);
    *slot = (Slot){
        .index = meeting->slots.count, .owner = owner, .key = key, .name = slot_name(meeting, owner, key)};
    LIST_PUSH(translator->arena, meeting->slots, slot);
    meeting->growth++;
    if (!meeting->is_loop)
        return slot;
    const Slot **memory = RECALL(translator, const Slot *, slot->name);
    const Slot *earlier = *memory;
    *memory = slot;
    if (earlier)
        resume_slot(translator, meeting, slot, earlier);
    return slot;
}

Meeting *meeting_new(Translator *translator, Store base, int variable_count, const Digest *loop_name) {
    Meeting *meeting = ARENA_NEW(translator->arena, Meeting, 1);
    const Frame *frame = translator->frame;
    *meeting = (Meeting){.is_loop = loop_name != NULL, .base = base};
    if (loop_name || frame)
        meeting->name = loop_name ? *loop_name : name_within(frame->instance, frame->code, -1);
    meeting->variables = ARENA_NEW(translator->arena, Slot *, variable_count);
    for (int i = 0; i < variable_count; i++)
        meeting->variables[i] = add_slot(translator, meeting, NULL, (Key){KEY_INTEGER, i});
    return meeting;
}

/* Pinning */

static bool is_changed(Translator *translator, const Meeting *meeting, const Object *object, Field field,
                       const Edge *edges, int edge_count) {
    if (meeting->is_loop)
        return *RECALL(translator, const Slot *, slot_name(meeting, object, field.key)) != NULL;
    const Value *before = store_get(meeting->base, field.cell);
    for (int i = 0; i < edge_count; i++) {
        if (edges[i].store.cells != meeting->base.cells && store_get(edges[i].store, field.cell) != before)
            return true;
    }
    return false;
}

static void pin_options(Translator *translator, Meeting *meeting, const Value *value, int visit) {
    if (!value || value->type.kind < KIND_OBJECT)
        return;
    const Values options = value->type.kind == KIND_LIST ? value->list : value_options(translator, value);
    for (int i = 0; i < options.count; i++) {
        Object *object = object_of(translator, options.items[i]);
        if (value->type.kind == KIND_LIST) {
            pin_options(translator, meeting, options.items[i], visit);
        } else if (object && object->pinned_in != visit) {
            object->pinned_in = visit;
            LIST_PUSH(translator->arena, meeting->pinned, object);
        }
    }
}

void meeting_pin(Translator *translator, Meeting *meeting, Values kept, bool has_registers, const Edge *edges,
                 int edge_count) {
    if (translator->objects.count == 0)
        return;
    const int visit = ++translator->meeting_visits;
    const ValueList roots = root_values(translator, has_registers);
    for (int i = 0; i < roots.count + kept.count; i++)
        pin_options(translator, meeting, i < roots.count ? roots.items[i] : kept.items[i - roots.count],
                    visit);
    for (int i = 0; i < meeting->pinned.count; i++) {
        Object *object = meeting->pinned.items[i];
        for (int place = 0; place < object->fields.count; place++) {
            const Field field = object->fields.items[place];
            if (is_changed(translator, meeting, object, field, edges, edge_count))
                add_slot(translator, meeting, object, field.key)->is_pinned = true;
            else
                pin_options(translator, meeting, store_get(meeting->base, field.cell), visit);
        }
    }
}

static bool has_slot(const Meeting *meeting, const Object *owner, Key key) {
    for (int i = 0; i < meeting->slots.count; i++) {
        const Slot *slot = meeting->slots.items[i];
        if (slot->owner == owner && key_equal(slot->key, key))
            return true;
    }
    return false;
}

bool meeting_add_changes(Translator *translator, Meeting *meeting, Store since) {
    const int count = meeting->slots.count;
    for (int i = 0; i < meeting->pinned.count && since.cells != translator->store.cells; i++) {
        Object *object = meeting->pinned.items[i];
        for (int place = 0; place < object->fields.count; place++) {
            const Field field = object->fields.items[place];
            if (store_get(translator->store, field.cell) != store_get(since, field.cell) &&
                !has_slot(meeting, object, field.key))
                add_slot(translator, meeting, object, field.key)->is_pinned = true;
        }
    }
    return meeting->slots.count > count;
}

/* Arriving */

typedef LIST(Slot *) SlotQueue;

typedef struct Arrival {
    Translator *translator;
    Meeting *meeting;
    int visit;
    ValueList given; /* by slot */
    /* Slots whose objects are yet to be placed. One that is sure of its object gets the first pick. */
    SlotQueue sure, unsure;
} Arrival;

/* The object that an option is, unless it is pinned. */
static Object *loose_object(const Arrival *arrival, const Value *option) {
    Object *object = object_of(arrival->translator, option);
    return object && object->pinned_in != arrival->visit ? object : NULL;
}

static void give(Arrival *arrival, Slot *slot, const Value *value) {
    Translator *translator = arrival->translator;
    while (!arrival->given.items || arrival->given.count <= slot->index)
        LIST_PUSH(translator->arena, arrival->given, translator->nothing);
    arrival->given.items[slot->index] = value;
    if (value->type.kind == KIND_CHOICE)
        LIST_PUSH(translator->arena, arrival->unsure, slot);
    else if (value->type.kind == KIND_OBJECT || value->type.kind == KIND_TABLE ||
             value->type.kind == KIND_AGGREGATE)
        LIST_PUSH(translator->arena, arrival->sure, slot);
}

/* Counts the references to each loose object. A second walk only passes an object once it has met them all,
 * which it never does where a cycle leads to the object. */
static void count_references(const Arrival *arrival, bool is_second) {
    Translator *translator = arrival->translator;
    ValueList pending = {0};
    for (int i = 0; i < arrival->given.count; i++)
        LIST_PUSH(translator->arena, pending, arrival->given.items[i]);
    while (pending.count > 0) {
        const Value *value = pending.items[--pending.count];
        const Values options =
            value->type.kind < KIND_OBJECT ? (Values){0} : value_options(translator, value);
        for (int i = 0; i < options.count; i++) {
            Object *object = loose_object(arrival, options.items[i]);
            if (!object)
                continue;
            if (object->counted_in != arrival->visit) {
                object->counted_in = arrival->visit;
                object->references = object->references_met = 0;
                object->landings = NULL;
            }
            const bool passes =
                is_second ? ++object->references_met == object->references : ++object->references == 1;
            for (int place = 0; passes && place < object->fields.count; place++)
                LIST_PUSH(translator->arena, pending,
                          object_get(translator, object, object->fields.items[place].key));
        }
    }
}

static int metatable_class(const Translator *translator, const Object *object) {
    const ValueType type = object_get(translator, object, METATABLE_KEY)->type;
    if (type.may == MAY_NIL)
        return METATABLE_NONE;
    return type.may == MAY_PAYLOAD && type.kind == KIND_TABLE ? type.capture : METATABLE_OTHER;
}

static bool suits(const Translator *translator, const StandIn *stand_in, const Object *object) {
    return stand_in->object->kind == object->kind && stand_in->object->detail == object->detail &&
           spill_of(stand_in->object) == spill_of(object) &&
           stand_in->metatable == metatable_class(translator, object);
}

/* Options of one value exclude each other, so a stand-in that the slot owns can take them all. */
static StandIn *claim(Arrival *arrival, Slot *slot, const Object *object, bool is_owned) {
    Translator *translator = arrival->translator;
    StandIn *stand_in = NULL;
    for (int i = 0; i < slot->stand_ins.count && !stand_in; i++) {
        StandIn *candidate = slot->stand_ins.items[i];
        const bool is_free = candidate->claimed_in != arrival->visit || (is_owned && candidate->is_owned);
        stand_in = is_free && suits(translator, candidate, object) ? candidate : NULL;
    }
    if (!stand_in)
        stand_in =
            add_stand_in(translator, arrival->meeting, slot, object, metatable_class(translator, object));
    stand_in->claimed_in = arrival->visit;
    stand_in->is_owned = is_owned;
    for (int place = 0; place < object->fields.count; place++) {
        const Field field = object->fields.items[place];
        if (store_get(translator->store, field.cell))
            add_field(translator, arrival->meeting, stand_in, field.key);
    }
    return stand_in;
}

static StandIn *mirror_of(const Slot *slot) {
    const Object *only = slot->stand_ins.count == 1 ? slot->stand_ins.items[0]->object : NULL;
    return only && (only->kind == OBJECT_TABLE || only->kind == OBJECT_AGGREGATE) && !slot->lacks_mirror
               ? slot->stand_ins.items[0]
               : NULL;
}

/* Copying a reference to an object that moves would give that object two places. */
static bool can_be_copied(const Arrival *arrival, const Object *object, const StandIn *mirror) {
    for (int place = 0; place < mirror->slots.count; place++) {
        const Value *field = object_get(arrival->translator, object, mirror->slots.items[place]->key);
        const Values options = value_options(arrival->translator, field);
        for (int i = 0; i < options.count; i++) {
            if (loose_object(arrival, options.items[i]))
                return false;
        }
    }
    return true;
}

/* The fields of one of gpu.records, or of a spilled list, change with no write to a cell. */
static bool lies_in_memory(const Translator *translator, Values options) {
    for (int i = 0; i < options.count; i++) {
        const Object *object = object_of(translator, options.items[i]);
        if (object && (spill_of(object) || object_get(translator, object, HOME_KEY)->type.kind != KIND_NONE))
            return true;
    }
    return false;
}

/* Whether the options include tables that the slot's mirror must copy. It is given up if it cannot. An
 * aggregate only mirrors a value whose options all have its type. */
static bool needs_copies(const Arrival *arrival, Slot *slot, const Value *value) {
    const Values options = value_options(arrival->translator, value);
    const StandIn *mirror = mirror_of(slot);
    const CType *aggregate = mirror ? mirror->object->detail : NULL;
    bool has_others = false, can_copy = !lies_in_memory(arrival->translator, options) &&
                                        (!mirror || aggregate == aggregate_type(arrival->translator, value));
    for (int i = 0; i < options.count && mirror; i++) {
        const Object *loose = loose_object(arrival, options.items[i]);
        const Object *object = object_of(arrival->translator, options.items[i]);
        if ((!aggregate && !option_is_table(arrival->translator, options.items[i])) ||
            (loose && loose->landings->stand_in == mirror))
            continue;
        has_others = true;
        can_copy = can_copy && !loose && (!object || can_be_copied(arrival, object, mirror));
    }
    if (has_others && !(can_copy && (mirror->claimed_in != arrival->visit || mirror->is_owned))) {
        slot->lacks_mirror = true;
        arrival->meeting->growth++;
    }
    return has_others && !slot->lacks_mirror;
}

/* NULL for a field that may be a captured table, which would make a write through the stand-in's own field
 * look like a write to that table. */
static const Value *copy_field(Arrival *arrival, Slot *slot, const Value *tables) {
    if (slot->is_never_copied || slot->key.kind >= KEY_METATABLE)
        return NULL;
    const Value *copy = table_field(arrival->translator, tables, slot->key);
    for (int i = 0; i < type_option_count(copy->type); i++)
        slot->is_never_copied |= type_option(copy->type, i).kind == KIND_TABLE ||
                                 type_option(copy->type, i).kind == KIND_AGGREGATE;
    arrival->meeting->growth += slot->is_never_copied;
    return slot->is_never_copied ? NULL : copy;
}

/* `claimed` has the stand-in that each option has got from this slot, if any. */
static void fill(Arrival *arrival, const StandIn *stand_in, const Value *value, StandIn *const *claimed,
                 bool copies) {
    Translator *translator = arrival->translator;
    const Values options = value_options(translator, value);
    Case *cases = ARENA_NEW(translator->arena, Case, options.count);
    for (int place = 0; place < stand_in->slots.count; place++) {
        Slot *slot = stand_in->slots.items[place];
        int count = 0;
        for (int i = 0; i < options.count; i++) {
            const Object *object = loose_object(arrival, options.items[i]);
            if (claimed[i] == stand_in)
                cases[count++] =
                    (Case){options.items[i]->has_payload, object_get(translator, object, slot->key)};
        }
        const Value *copy = copies ? copy_field(arrival, slot, value) : NULL;
        if (copy)
            give(arrival, slot, copy);
        else if (count > 0)
            give(arrival, slot, count == 1 ? cases[0].value : value_select(translator, cases, count));
    }
}

static bool is_settled(const Object *object) {
    const Landing *landing = object->landings;
    while (landing && landing->condition)
        landing = landing->next;
    return landing != NULL;
}

static bool is_crowded(const Arrival *arrival, Values options) {
    int shared = 0;
    for (int i = 0; i < options.count; i++) {
        const Object *object = loose_object(arrival, options.items[i]);
        shared += object && object->references > 1 && !is_settled(object);
    }
    return shared > MAX_APART;
}

/* Adds an option for each landing of the object. Gives the new one's stand-in, if it needed another.
 * Going round a cycle would add landings for ever, so an object that one leads to gets a single
 * landing. */
static StandIn *lead_on(Arrival *arrival, Slot *slot, const Value *option, bool crowded, ValueList *moved) {
    Translator *translator = arrival->translator;
    Builder *ir = translator->ir;
    Object *object = loose_object(arrival, option);
    Node *rest = option->has_payload;
    Landing **link = &object->landings;
    for (; *link; link = &(*link)->next) {
        const Landing *landing = *link;
        Node *is_here = landing->condition ? ir_and(ir, rest, landing->condition) : rest;
        const bool is_last = is_here == rest;
        if (is_last || !is_integer(is_here, 0))
            LIST_PUSH(
                translator->arena, *moved,
                option_where(translator, value_of_object(translator, landing->stand_in->object), is_here));
        if (is_last)
            return NULL;
        rest = ir_and(ir, rest, ir_not(ir, landing->condition));
    }
    const bool is_owned =
        object->references == 1 || (crowded && object->references_met == object->references);
    StandIn *stand_in = claim(arrival, slot, object, is_owned);
    *link = ARENA_NEW(translator->arena, Landing, 1);
    **link = (Landing){.stand_in = stand_in, .condition = is_owned ? option->has_payload : NULL};
    LIST_PUSH(translator->arena, *moved,
              option_where(translator, value_of_object(translator, stand_in->object), rest));
    return stand_in;
}

static void place_objects(Arrival *arrival, Slot *slot) {
    Translator *translator = arrival->translator;
    const Value *value = arrival->given.items[slot->index];
    const Values options = value_options(translator, value);
    const bool crowded = is_crowded(arrival, options);
    StandIn **claimed = ARENA_NEW(translator->arena, StandIn *, options.count);
    ValueList moved = {0};
    bool has_moved = false;
    for (int i = 0; i < options.count; i++) {
        if (loose_object(arrival, options.items[i])) {
            claimed[i] = lead_on(arrival, slot, options.items[i], crowded, &moved);
            has_moved = true;
        } else {
            LIST_PUSH(translator->arena, moved, options.items[i]);
        }
    }
    const bool copies = needs_copies(arrival, slot, value);
    for (int i = 0; i < slot->stand_ins.count; i++) {
        if (copies || slot->stand_ins.items[i]->claimed_in == arrival->visit)
            fill(arrival, slot->stand_ins.items[i], value, claimed, copies);
    }
    if (has_moved)
        arrival->given.items[slot->index] =
            value_with_options(translator, value, (Values){.items = moved.items, .count = moved.count});
}

Values meeting_arrive(Translator *translator, Meeting *meeting, Values variables) {
    Arrival arrival = {.translator = translator, .meeting = meeting, .visit = ++translator->meeting_visits};
    for (int i = 0; i < meeting->pinned.count; i++)
        meeting->pinned.items[i]->pinned_in = arrival.visit;
    for (int i = 0; i < meeting->slots.count; i++) {
        Slot *slot = meeting->slots.items[i];
        if (!slot->owner)
            give(&arrival, slot, values_at(translator, variables, (int)slot->key.bits));
        else if (slot->is_pinned)
            give(&arrival, slot, object_get(translator, slot->owner, slot->key));
    }
    count_references(&arrival, false);
    count_references(&arrival, true);
    for (int sure = 0, unsure = 0; sure < arrival.sure.count || unsure < arrival.unsure.count;)
        place_objects(&arrival, sure < arrival.sure.count ? arrival.sure.items[sure++]
                                                          : arrival.unsure.items[unsure++]);
    while (arrival.given.count < meeting->slots.count)
        LIST_PUSH(translator->arena, arrival.given, translator->nothing);
    return (Values){.items = arrival.given.items, .count = arrival.given.count};
}

/* Departing */

void meeting_depart(Translator *translator, const Meeting *meeting, Values joined) {
    LIST(Mirror *) mirrors = {0};
    translator->store.cells = meeting->base.cells;
    for (int i = 0; i < meeting->slots.count; i++) {
        const Slot *slot = meeting->slots.items[i];
        if (mirror_of(slot) && joined.items[i]->type.kind == KIND_CHOICE) {
            Mirror *mirror = ARENA_NEW(translator->arena, Mirror, 1);
            *mirror = (Mirror){.stand_in = mirror_of(slot), .field_count = mirror_of(slot)->slots.count};
            LIST_PUSH(translator->arena, mirrors, mirror);
            Value *choice = value_copy(translator, joined.items[i]);
            choice->mirror = mirror;
            joined.items[i] = choice;
        }
        if (slot->owner)
            object_set(translator, slot->owner, slot->key, joined.items[i]);
    }
    for (int i = 0; i < mirrors.count; i++)
        mirrors.items[i]->store = store_save(translator);
}

const Value *mirrored_field(Translator *translator, const Value *choice, const CType *aggregate, Key key) {
    const Mirror *mirror = choice->type.kind == KIND_CHOICE ? choice->mirror : NULL;
    const int place = mirror && key.kind < KEY_METATABLE ? object_find(mirror->stand_in->object, key) : -1;
    if (place < 0 || mirror->stand_in->object->detail != aggregate || place >= mirror->field_count ||
        mirror->stand_in->slots.items[place]->is_never_copied || lies_in_memory(translator, choice->list))
        return NULL;
    for (int i = 0; i < choice->list.count; i++) {
        const Object *object = object_of(translator, choice->list.items[i]);
        const int own = object ? object_find(object, key) : -1;
        const int cell = own < 0 ? -1 : object->fields.items[own].cell;
        if (cell >= 0 && store_get(translator->store, cell) != store_get(mirror->store, cell))
            return NULL;
    }
    return store_get(mirror->store, mirror->stand_in->object->fields.items[place].cell);
}
