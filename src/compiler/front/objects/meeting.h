/* What becomes of objects where paths meet: at the end of a block, or at the head of a loop. */
#ifndef LUA_GPU_COMPILER_FRONT_OBJECTS_MEETING_H
#define LUA_GPU_COMPILER_FRONT_OBJECTS_MEETING_H

#include "compiler/front/objects/objects.h"

/* An object of the meeting's own, which takes the place of one from each path. */
typedef struct StandIn {
    Object *object;
    int metatable;             /* tells classes apart */
    LIST(struct Slot *) slots; /* one for each of the object's fields */
    int claimed_in;            /* the number of a visit */
    bool is_owned;             /* in that visit, it is only in use where its slot refers to it */
} StandIn;

/* A variable or a cell that may differ between the paths. */
typedef struct Slot {
    int index;
    Object *owner; /* of a cell; NULL for a variable */
    Key key;
    bool is_pinned; /* its owner is */
    Digest name;
    LIST(StandIn *) stand_ins; /* for the objects that it refers to */
    bool lacks_mirror;
    bool is_never_copied; /* its owner may be a mirror, but not of this field */
    /* A loop's: the type so far, and the one constant that a stand-in's field has always been, if any. */
    ValueType type;
    const Value *constant;
} Slot;

typedef struct Meeting {
    bool is_loop; /* its slots are remembered by name, and start from what the last one of the name came to */
    Digest name;
    Store base; /* has all the cells that are no slots */
    LIST(Slot *) slots;
    Slot **variables;
    LIST(Object *) pinned;
    int growth; /* counts its changes, any of which may make an earlier arrival incomplete */
} Meeting;

Meeting *meeting_new(Translator *translator, Store base, int variable_count, const Digest *loop_name);
/* Finds the objects that keep their identity: those that `kept` and the Roots lead to. Their cells that
 * differ in one of the edges' stores become slots, as do those that a loop remembers. */
void meeting_pin(Translator *translator, Meeting *meeting, Values kept, bool has_registers, const Edge *edges,
                 int edge_count);
/* Makes slots of the pinned objects' cells that the current store has changed. Gives whether there were any.
 */
bool meeting_add_changes(Translator *translator, Meeting *meeting, Store since);
/* The value of each slot on the current path, with stand-ins in place of the objects that are not pinned. */
Values meeting_arrive(Translator *translator, Meeting *meeting, Values variables);
/* Makes the store that follows the meeting, from the value of each slot. It may improve those values. */
void meeting_depart(Translator *translator, const Meeting *meeting, Values joined);

/* A field of a choice among tables, or among aggregates of that type, where that needs no selection; else
 * NULL. */
const Value *mirrored_field(Translator *translator, const Value *choice, const CType *aggregate, Key key);

/* roots.c */

typedef LIST(const Value *) ValueList;

/* What the Roots hold. With `has_registers`, the innermost frame's registers are left out. */
ValueList root_values(Translator *translator, bool has_registers);
/* All that the Roots or the other values lead to, however deep in objects. An object is listed once. */
ValueList live_options(Translator *translator, Values others);
/* Whether any value that is still live, however deep in objects, may be this array. */
bool array_is_held(Translator *translator, int capture);

#endif
