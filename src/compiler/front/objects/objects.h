/* This folder has what Lua would allocate: the tables and closures that a kernel makes, and the locals that
 * its closures share. Each is an Object, which exists only at translation. Its fields are cells of the Store,
 * and each cell holds a Value, just as a register does. So in
 *
 *     local v = {x = a, y = b}
 *     v.x = v.x + 1
 *     return v.x * v.y
 *
 * the table leaves no code, and the IR is `(a + 1) * b`. A reference is a value that names an object, or a
 * choice among several. Aliases name the same object, and a write through a choice changes each option under
 * its condition, so identity is always Lua's. meeting.c says what happens where paths meet. */
#ifndef LUA_GPU_COMPILER_FRONT_OBJECTS_OBJECTS_H
#define LUA_GPU_COMPILER_FRONT_OBJECTS_OBJECTS_H

#include "compiler/front/translator.h"

typedef enum KeyKind {
    KEY_INTEGER,
    KEY_FLOAT,
    KEY_BOOLEAN,
    KEY_STRING,
    KEY_METATABLE,
    KEY_HOME,
    KEY_COPY
} KeyKind;

typedef struct Key {
    KeyKind kind;
    int64_t bits; /* the integer, the float's bits, or the string's index */
} Key;

/* These are no fields to Lua. records.h explains the last two. */
#define METATABLE_KEY ((Key){KEY_METATABLE, 0})
#define HOME_KEY ((Key){KEY_HOME, 0})
#define COPY_KEY ((Key){KEY_COPY, 0})

static inline bool key_equal(Key a, Key b) {
    return a.bits == b.bits && a.kind == b.kind;
}

typedef struct Field {
    Key key;
    int cell;
} Field;

typedef enum ObjectKind {
    OBJECT_TABLE,
    OBJECT_CLOSURE,
    OBJECT_VARIABLE,
    OBJECT_STRING,
    OBJECT_AGGREGATE
} ObjectKind;

typedef struct Object {
    int id;
    ObjectKind kind;
    const void *detail;  /* a closure's Closure, or an aggregate's CType. Only objects with the same kind and
                            detail ever merge. */
    struct Spill *spill; /* of the place in the code that made a table, or NULL; see spills.h */
    Digest name;         /* for `recall`; two objects may have the same */
    LIST(Field) fields;  /* all that it has had on any path; a cell that a path has not set is nil */

    /* Marks of meeting.c. The first two hold the number of the visit that they belong to. */
    int pinned_in, counted_in;
    int references, references_met;
    struct Landing *landings;
} Object;

/* store.c */

/* NULL for a cell that is not set. */
const Value *store_get(Store store, int cell);

/* The object is named after the code that is being translated. */
Object *object_new(Translator *translator, ObjectKind kind, const void *detail);
/* NULL unless the payload is an object. */
Object *object_of(const Translator *translator, const Value *value);
const Value *value_of_object(Translator *translator, const Object *object);
const char *object_type_name(const Object *object);
/* The key's place among the fields, or -1. */
int object_find(const Object *object, Key key);
/* The same, but that it adds a field that is missing. */
int object_add(Translator *translator, Object *object, Key key);
const Value *object_get(const Translator *translator, const Object *object, Key key);
void object_set(Translator *translator, Object *object, Key key, const Value *value);
/* Tells a trial that the user's code changes the object. */
void object_note_write(Translator *translator, const Object *object);
/* These go through a value whose options are all objects. The write only happens where the condition holds.
 */
const Value *reference_read(Translator *translator, const Value *reference, Key key);
void reference_write(Translator *translator, const Value *reference, Key key, const Value *value, Node *when);

/* tables.c: raw access to any table, whether it is made, captured, or a choice among such. The
 * functions that get and set fields also take a value that has an aggregate_type. */

enum { MAX_FIELDS = 1024 };

bool option_is_table(const Translator *translator, const Value *option);
/* Whether it has a payload, and every option is a table. */
bool value_is_table(const Translator *translator, const Value *value);
/* The value without its options that are no tables. */
const Value *only_tables(Translator *translator, const Value *value);
/* Fails the element unless the value is a table. `action` continues "attempt to". */
const Value *require_table(Translator *translator, const Value *value, const char *action);
/* Of a string, number or boolean that is a constant. */
Key key_of(Translator *translator, const Value *constant);
/* Refuses a table or an aggregate that is captured on any path. */
void refuse_captured(Translator *translator, const Value *table);
/* Refuses a table that is captured, or is one of gpu.records, on any path. */
void table_require_own(Translator *translator, const Value *table);
const Value *table_new(Translator *translator, Values elements);
/* The same, with their count in the field `n`. */
const Value *table_packed(Translator *translator, Values elements);
/* Where the value is no table, these give anything. */
const Value *table_field(Translator *translator, const Value *table, Key key);
const Value *table_get(Translator *translator, const Value *table, const Value *key);
void table_set(Translator *translator, const Value *table, const Value *key, const Value *value);
/* The write only happens where the condition holds. */
void table_write(Translator *translator, const Value *table, Key key, const Value *value, Node *when);
void table_set_metatable(Translator *translator, const Value *table, const Value *metatable);
const Value *table_length(Translator *translator, const Value *table);
/* All that it may have. Those of a table that the kernel has made start with its list, in order. */
Values table_keys(Translator *translator, const Value *table);

/* metamethods.c: Lua's operations on any values. */

/* Of any value, with no regard to __metatable. That of an aggregate is its metatype. */
const Value *metatable_of(Translator *translator, const Value *value);
/* The field of the value's metatable, or nil. */
const Value *metamethod_of(Translator *translator, const Value *value, const char *event);
const Value *index_value(Translator *translator, const Value *object, const Value *key);
void assign_value(Translator *translator, const Value *object, const Value *key, const Value *value);
/* The same, for a link of a chain of __index or __newindex tables. `depth` counts the links before it. */
const Value *index_within(Translator *translator, const Value *object, const Value *key, int depth);
void assign_within(Translator *translator, const Value *object, const Value *key, const Value *value,
                   int depth);
bool value_is_function(const Translator *translator, const Value *value);
const Value *length_of(Translator *translator, const Value *object);
/* The name of its metamethod, such as "__add". */
const char *operator_event(Operator operation);
/* It continues "attempt to". */
const char *operator_action(Operator operation);
bool operator_compares(Operator operation);
bool operator_is_unary(Operator operation);
bool operator_is_bitwise(Operator operation);
/* Whether an operator on the value cannot simply take it for a number. */
bool needs_dispatch(const Translator *translator, const Value *value);
/* Any operator, with a boolean for a comparison. A unary one gets its operand twice. */
const Value *operate(Translator *translator, Operator operation, const Value *a, const Value *b);

#endif
