/* The front end's own state, and what its files offer each other.
 *
 * Translation runs the bytecode on values that stand for all elements at once. What is known, such as
 * functions, modules and strings, is evaluated on the spot; the rest becomes IR. After a check that always
 * fails, the builder drops nodes, and these functions go on with stand-in values. */
#ifndef LUA_GPU_COMPILER_FRONT_TRANSLATOR_H
#define LUA_GPU_COMPILER_FRONT_TRANSLATOR_H

#include "compiler/front/front.h"
#include "compiler/front/graph.h"
#include "compiler/front/rules.h"
#include "compiler/front/value.h"

typedef struct Translator {
    Arena *arena;
    Module *module;
    Builder *ir;
    const Host *host;
    const Task *task;
    Rules rules;
    CaptureList captures;
    Index capture_index, string_index;
    LIST(Captured) captured;
    LIST(Graph *) graphs;     /* by capture, once called */
    CaptureList local_arrays; /* described like captures, and numbered downwards */
    LIST(const struct Closure *) closures;
    struct Frame *frame;
    int call_count;
    int epoch;           /* advances at every store and loop */
    const Value *random; /* the element's generator state on the current path */
    bool draws_random;
    FoldShape fold;
    const Value *nil;
} Translator;

typedef struct Number {
    Kind kind;
    Node *node;
    Origin origin;
    Node *is_integer, *integer; /* of a mixed number */
    Node *is_present;           /* if set, the rest means nothing where this is false */
} Number;

/* What a float is computed in. */
typedef struct Precision {
    Type type;
    Origin origin;
} Precision;

/* checks.c */

#define refuse(translator, ...) refuse_because((translator), arena_format((translator)->arena, __VA_ARGS__))
_Noreturn void refuse_because(Translator *translator, const char *reason);
/* Fails the element at run time unless the condition holds. A `value` is shown between the two texts. */
void require(Translator *translator, Node *condition, const char *text);
void require_of(Translator *translator, Node *condition, const char *before, Node *value, const char *after);
void require_inside(Translator *translator, Node *condition, const Miss *miss);
/* For `error` and `assert`, which the option `unchecked` leaves alone. */
void raise_unless(Translator *translator, Node *condition, const char *text, Node *value);
/* Fails the element unless the value is one of `allowed`. `action` continues "attempt to". */
const Value *require_may(Translator *translator, const Value *value, unsigned allowed, const char *action);
/* Refuses a value that has different payloads on different paths. */
void refuse_several(Translator *translator, const Value *value);

/* value.c */

Value *value_copy(Translator *translator, const Value *value);
/* Sets the tests that the type alone decides. */
const Value *value_settle(Translator *translator, Value *value);
const Value *value_payload(Translator *translator, Value model);
const Value *value_boolean(Translator *translator, Node *is_true);
const Value *value_number(Translator *translator, Kind kind, Node *number);
const Value *value_of_number(Translator *translator, Number number);
/* A float that is the same for the whole launch, as a double. */
const Value *value_lua_float(Translator *translator, Node *number);
/* What Lua sees of an element of an array. */
const Value *value_of_element(Translator *translator, Node *element);
const Value *value_integer(Translator *translator, Node *integer);
/* The generator's first state for the element at a row-major position from 0. */
const Value *value_random_state(Translator *translator, Node *stream, Node *position);
const Value *value_string(Translator *translator, String string);
const Value *value_text(Translator *translator, const char *text);
const Value *value_constant(Translator *translator, Operand operand);
/* The value where `present` holds, and nil elsewhere. */
const Value *value_or_nil(Translator *translator, const Value *value, Node *present, const Miss *miss);
const Value *value_refine(Translator *translator, const Value *value, unsigned may);
/* Whether the value is one of `may`. */
Node *value_is(Translator *translator, const Value *value, unsigned may);
/* The text of a value that is always the same string, or NULL. */
const String *value_known_string(const Translator *translator, const Value *value);
/* What Lua's `type` says of the payload. */
const char *value_type_name(const Translator *translator, const Value *value);
Values values_new(Translator *translator, int count);
Values values_one(Translator *translator, const Value *value);
const Value *values_at(const Translator *translator, Values values, int index);

/* join.c */

/* Paths that meet at the end of a block, each with its values. */
typedef struct Join {
    Node *block;
    LIST(Values) edges; /* one for each of the block's jumps */
    bool is_invariant;  /* once it is closed: all elements take the same path */
} Join;

ValueType type_join(Translator *translator, ValueType a, ValueType b);
/* The type of a variable that differs between elements, and must also hold this value. */
ValueType type_including(Translator *translator, ValueType type, const Value *value);
bool type_equal(ValueType a, ValueType b);
/* A value as the nodes that a variable of this type holds, and back. */
void value_take_apart(Translator *translator, const Value *value, ValueType type, NodeList *parts);
const Value *value_put_together(Translator *translator, ValueType type, Node *const **parts);

Join *join_open(Translator *translator);
void join_add(Translator *translator, Join *join, Values values);
/* The joined type of each value, once the block has been left. */
ValueType *join_types(Translator *translator, const Join *join, int *count, bool *varies);
/* False if no path arrives. `before` holds the values that were current when the join was opened. */
bool join_close(Translator *translator, Join *join, Values before, Values *joined);

/* captures.c */

/* An array that the kernel makes has a number that no capture has. */
static inline bool is_local_array(int capture) {
    return capture <= CAPTURE_OF_FIRST_LOCAL;
}

const Capture *capture_at(const Translator *translator, int index);
int capture_root(Translator *translator, Capture capture, const Captured *known);
int capture_step(Translator *translator, Capture capture);
/* As capture_step, refusing a step that cannot be taken. */
int capture_regular(Translator *translator, Capture capture);
Node *capture_input(Translator *translator, InputKind kind, int capture, int dimension);
/* `row` supplies the indices if the capture stands for many values, which are only read where `guard`
 * holds. */
const Value *capture_value(Translator *translator, int capture, const Value *row, Node *guard);
int capture_array_slot(Translator *translator, int capture);
/* The slot of the STEP_INTEGERS of a mixed table. */
int capture_integers_slot(Translator *translator, int capture);
/* Whether the element is of a captured table, at indices that are the same for a whole launch. The host then
 * picks it, and it is one more captured number or boolean. */
bool capture_is_picked(const Translator *translator, int capture, Node *const *indices);
const Value *capture_pick(Translator *translator, int capture, Node *const *indices);
/* Whether two paths lead to the same objects. Every launch checks that the answer still holds. */
bool capture_same(Translator *translator, int a, int b);
/* The STEP_EACH capture that covers a table reached through constant keys, or -1. */
int capture_generalize(Translator *translator, int capture);
void capture_general_indices(Translator *translator, const Value *table, Node **indices);

/* access.c */

const Value *index_value(Translator *translator, const Value *object, const Value *key);
void assign_element(Translator *translator, const Value *object, const Value *key, const Value *value);
/* Checks that `object[key]` is an element of an array, and gives its indices. NULL where that always
 * fails. */
Node *const *locate_element(Translator *translator, const Value *object, const Value *key);
const Value *length_of(Translator *translator, const Value *object);
/* value_of_element, which fails where the guard holds and LuaJIT's doubles cannot hold an int64. */
const Value *value_of_loaded(Translator *translator, Node *element, Node *guard);
const Value *load_element(Translator *translator, int capture, Node *const *indices, Node *guard);
Node *load_slot(Translator *translator, int slot, Node *guard, Node *const *indices);
void store_element(Translator *translator, int slot, Node *guard, Node *value, Node *const *indices);
/* A number as 64 bits, for an array of integers: tested, or checked, to be one that its dtype holds. */
Node *try_element(Translator *translator, Number number, DType dtype, Node **fits);
Node *require_element(Translator *translator, Number number, DType dtype);
/* The node to store for a value, checked. `verb` is "store" or "return". */
Node *storable(Translator *translator, const Value *value, DType dtype, const char *verb);
/* The same for a dtype that the user has not named, which rounds no integer. */
Node *storable_unasked(Translator *translator, const Value *value, DType dtype, const char *verb);

/* builtins/bits.c */

/* What an integer dtype keeps of an integer of 64 bits. */
Node *wrap_to(Builder *ir, const DTypeInfo *info, Node *integer);

/* local_arrays.c */

/* Adds an array of the kernel's own, and gives its slot. */
int local_array_add(Translator *translator, ArraySlot slot);

/* constants.c */

/* The value that a node has in this call, or NULL if it may differ between elements. The kernel is then kept
 * for calls with the same captured numbers. */
Node *fix_value(Translator *translator, Node *node);

/* calls.c */

Values call_value(Translator *translator, const Value *callee, Values arguments);
/* Inlines a call. Each way of returning adds to `returns`: the generator state, then the results. */
void call_into(Translator *translator, const Value *callee, Values arguments, Join *returns);
const Graph *graph_of(Translator *translator, int capture);
/* Adds a way of returning to a join. */
void return_to(Translator *translator, Join *returns, Values results);

/* builtins.c */

bool builtin_takes_shape(int builtin);
Values call_builtin(Translator *translator, int builtin, Values arguments);

#endif
