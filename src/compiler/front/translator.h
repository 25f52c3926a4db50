/* The front end's own state, and what its files offer each other.
 *
 * Translation runs the bytecode on values that stand for all elements at once. What is known, such as
 * functions, modules and strings, is evaluated on the spot; the rest becomes IR. After a check that always
 * fails, the builder drops nodes, and these functions go on with stand-in values. */
#ifndef LUA_GPU_COMPILER_FRONT_TRANSLATOR_H
#define LUA_GPU_COMPILER_FRONT_TRANSLATOR_H

#include "compiler/front/control/graph.h"
#include "compiler/front/front.h"
#include "compiler/front/rules.h"
#include "compiler/front/value.h"

/* All that a path can change, apart from its registers and the arrays. Only store_save may copy it. */
typedef struct Store {
    const Value *random;    /* the state of the element's generator */
    struct CellTree *cells; /* the fields of the objects that the kernel has made */
} Store;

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
    LIST(struct Object *) objects;
    int cell_count, store_saves, meeting_visits;
    int oldest_written; /* of the objects that the code has assigned to, for a trial */
    Index memory_index;
    LIST(void *) memory;
    int outermost_calls;
    int builtin_depth; /* how many builtins are being translated, each inside the one before */
    int option_depth;  /* how many arms of fork_on the code is in */
    int spill_restarts;
    int64_t spilled_bytes;
    int attempt; /* at the whole function; what is remembered of nodes only holds within one */
    struct Frame *frame;
    const struct Roots *roots;
    struct Loop *loop; /* the innermost that is being translated */
    bool is_abandoned; /* no more code is translated, until the loop that is to be unrolled starts afresh */
    jmp_buf *restart;
    int call_count;
    int epoch;   /* advances at every store and loop */
    Store store; /* of the current path */
    bool draws_random, needs_exact_kinds, has_float32;
    LIST(struct NumberUse *) number_uses; /* see numbers/undecided.h */
    bool has_reviewed_numbers;
    bool has_results; /* their captures have been added, which a new attempt could not take back */
    FoldShape fold;
    const Value *nil;
    const Value *nothing; /* a field of an object that the path does not have, which no code will read */
} Translator;

typedef struct Number {
    Kind kind;
    Node *node;
    Origin origin;
    Node *is_integer, *integer; /* of a mixed number */
    Node *is_present;           /* if set, the rest means nothing where this is false */
    const WholeRatio *ratio;
    bool follows_captures; /* as in a ValueType */
} Number;

/* What a float is computed in. */
typedef struct Precision {
    Type type;
    Origin origin;
} Precision;

/* front.c */

_Noreturn void translation_restart(Translator *translator);

/* checks.c */

#define refuse(translator, ...) refuse_because((translator), arena_format((translator)->arena, __VA_ARGS__))
_Noreturn void refuse_because(Translator *translator, const char *reason);
/* Fails the element at run time unless the condition holds. A `value` is shown between the two texts. */
void require(Translator *translator, Node *condition, const char *text);
void require_of(Translator *translator, Node *condition, const char *before, Node *value, const char *after);
/* The condition is that an array of the dtype can hold the value. */
void require_to_fit(Translator *translator, Node *condition, Node *value, DType dtype);
void require_inside(Translator *translator, Node *condition, const Miss *miss);
/* For `error` and `assert`, which the option `unchecked` leaves alone. */
void raise_unless(Translator *translator, Node *condition, const char *text, Node *value);
/* Fails the element unless the value is one of `allowed`. `action` continues "attempt to". */
const Value *require_may(Translator *translator, const Value *value, unsigned allowed, const char *action);
/* Fails every element that gets here, for the type of the value. */
void fail_for_type(Translator *translator, const Value *value, const char *action);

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
const Value *value_string_at(Translator *translator, int index);
const Value *value_whole(Translator *translator, int64_t integer);
const Value *value_text(Translator *translator, const char *text);
const Value *value_constant(Translator *translator, Operand operand);
/* The value where `present` holds, and nil elsewhere. */
const Value *value_or_nil(Translator *translator, const Value *value, Node *present, const Miss *miss);
const Value *value_refine(Translator *translator, const Value *value, unsigned may);
/* Whether the value is one of `may`. */
Node *value_is(Translator *translator, const Value *value, unsigned may);
/* The text of a value that is always the same string, or NULL. */
const String *value_known_string(const Translator *translator, const Value *value);
/* Whether it is always a number, of a kind that has one node. */
bool value_is_plain_number(const Value *value);
bool value_is_same_number(const Value *a, const Value *b);
/* What Lua's `type` says of the payload. */
const char *value_type_name(const Translator *translator, const Value *value);
Values values_new(Translator *translator, int count);
Values values_one(Translator *translator, const Value *value);
const Value *values_at(const Translator *translator, Values values, int index);
Values values_of(Translator *translator, int count, const Value *const *items);
#define VALUES(translator, ...)                                                     \
    values_of((translator), sizeof(const Value *[]){__VA_ARGS__} / sizeof(Value *), \
              (const Value *[]){__VA_ARGS__})
Node *values_count(Translator *translator, Values values);
/* `first` has a fixed count. */
Values values_joined(Translator *translator, Values first, Values rest);
/* Only as many as the node says, which may be a constant. The others must be nil. */
Values values_counted(Values values, Node *count);
Values values_after(Translator *translator, Values values, int skipped);

/* types.c */

bool type_equal(ValueType a, ValueType b);
/* Whether two payloads, neither of them a choice, can share a variable, and as what. */
bool type_share(Translator *translator, ValueType a, ValueType b, ValueType *shared);
ValueType type_join(Translator *translator, ValueType a, ValueType b);
/* The type of a variable that differs between elements, and must also hold this value. */
ValueType type_including(Translator *translator, ValueType type, const Value *value);
/* The type of a variable that holds one of these values. `is_invariant` says whether the same one is chosen
 * for a whole launch, and is cleared unless the variable's number is then invariant too. */
ValueType type_of_values(Translator *translator, Values values, bool *is_invariant);
/* A type that is no choice is its own only option, if it has a payload. */
int type_option_count(ValueType type);
ValueType type_option(ValueType type, int index);
/* A value as the nodes that a variable of this type holds, and back. */
void value_take_apart(Translator *translator, const Value *value, ValueType type, NodeList *parts);
void value_take_apart_as(Translator *translator, const Value *value, ValueType type, bool is_invariant,
                         NodeList *parts);
const Value *value_put_together(Translator *translator, ValueType type, Node *const **parts);

/* choices.c */

/* The payloads that a value may have. Each is a value whose `has_payload` tells whether it is the one. */
Values value_options(Translator *translator, const Value *value);
/* The option, which is now only chosen where the condition also holds. */
const Value *option_where(Translator *translator, const Value *option, Node *condition);
/* `model`, with these in place of its own options. */
const Value *value_with_options(Translator *translator, const Value *model, Values options);
/* The value without what the way here has ruled out. */
const Value *value_narrow(Translator *translator, const Value *value);
/* Its number, or NULL if it never is one. */
const Value *value_number_option(const Value *value);
/* Whether the value is one that Lua's `type` gives this name, other than "nil" and "boolean". */
Node *value_has_type(Translator *translator, const Value *value, const char *name);
/* The value of the case whose condition holds. At most one does, and where none does, it may be anything. */
const Value *value_select(Translator *translator, const Case *cases, int count);
const Value *value_either(Translator *translator, Node *condition, const Value *chosen, const Value *other);
/* A case for each option, as a sure payload, and one for nil and the booleans. */
CaseList value_cases(Translator *translator, const Value *value);

/* control/join.c */

/* A path that arrives at the end of a block. */
typedef struct Edge {
    Values values;
    Store store;
} Edge;

typedef struct Join {
    Node *block;
    Edge before;        /* what was current when it was opened */
    bool has_registers; /* the values are the live registers of the innermost frame */
    LIST(Edge) edges;   /* one for each of the block's jumps */
} Join;

Join *join_open(Translator *translator);
void join_add(Translator *translator, Join *join, Values values);
/* The most values that an edge has. */
int join_count(const Join *join);
/* The joined type of one of them, once the block has been left. */
ValueType join_type(Translator *translator, const Join *join, int index);
/* Lets the caller add code at the end of an edge's path, and gives its values. */
Values join_resume(Translator *translator, const Join *join, int edge);
/* False if no path arrives. */
bool join_close(Translator *translator, Join *join, Values *joined);

/* control/fork.c */

/* Branches that the translator makes by itself. Arms are tried in order, and the last must always apply:
 *
 *     Join *fork = join_open(translator);
 *     if (fork_enter(translator, fork, condition))
 *         fork_leave(translator, fork, results);
 *     ...
 *     return fork_close(translator, fork); */
bool fork_enter(Translator *translator, Join *fork, Node *condition);
void fork_leave(Translator *translator, Join *fork, Values results);
Values fork_close(Translator *translator, Join *fork);

typedef Values Action(Translator *translator, const void *context, Values operands);
/* Branches on the value_cases of one operand, and runs the action with each in that operand's place. */
Values fork_on(Translator *translator, Values operands, int which, Action *action, const void *context);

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
/* An input that is a form of a single number. */
Node *capture_parameter(Translator *translator, InputKind kind, int capture, Type type);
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
/* Whether two single objects are one. Every launch checks that the answer still holds. */
bool capture_equals(Translator *translator, int a, int b);
/* Whether two paths lead to the same objects. Only a yes is checked, since code that keeps two objects apart
 * is also right where they are one. */
bool capture_same(Translator *translator, int a, int b);
/* The first capture that is the same table or function as this one. A class leads back to itself through its
 * methods' upvalues, so paths would otherwise grow with each call, and never settle in a loop. */
int capture_original(Translator *translator, int capture);
/* Whether the object has been given to capture_original, as a metatable or a called function is. */
bool capture_is_original(Translator *translator, int capture);
/* The value with that capture, if it is one captured table. */
const Value *value_original(Translator *translator, const Value *value);
/* The STEP_EACH capture that covers a table reached through constant keys, or -1. */
int capture_generalize(Translator *translator, int capture);
void capture_general_indices(Translator *translator, const Value *table, Node **indices);

/* access.c */

/* Of a captured table, with no metamethod. The key is no choice. Nothing is read where
 * the table has no payload. */
const Value *index_captured(Translator *translator, const Value *table, const Value *key);
/* Of any value but a table or a choice. */
const Value *index_other(Translator *translator, const Value *object, const Value *key);
const Value *metatable_of_captured(Translator *translator, const Value *table);
_Noreturn void refuse_write(Translator *translator, const Value *table);
void assign_element(Translator *translator, const Value *object, const Value *key, const Value *value);
/* Checks that `object[key]` is an element of an array, and gives its indices. NULL where that always
 * fails. */
Node *const *locate_element(Translator *translator, const Value *object, const Value *key);
const Value *length_of_captured(Translator *translator, const Value *table);
/* Of an array or a row that may be nil, with no check of that. */
const Value *index_row(Translator *translator, const Value *array, const Value *key);
const Value *length_of_other(Translator *translator, const Value *object);
/* The keys of a captured table, in the order of `next`. */
Values keys_of_captured(Translator *translator, const Value *table);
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
/* Fixes the captured numbers that an invariant node depends on, and starts the translation again, with them
 * as constants. It only returns if that would change nothing. */
void fix_and_restart(Translator *translator, Node *node);

/* estimates.c */

/* A guess at the least and greatest value of a number. Whoever relies on it adds a check. */
typedef struct Estimate {
    double least, most;
} Estimate;

Estimate estimate_of(Translator *translator, const Node *node);

/* objects/store.c */

/* The current store, which later writes leave alone. */
Store store_save(Translator *translator);

/* control/unrolling.c */

/* Abandons the translation, for one in which a key is a constant, if that can be had. That is `is_needed`
 * where a table would otherwise grow by keys that are not known. */
bool unroll_for_key(Translator *translator, Node *key, bool is_needed);

/* memory.c */

/* Names a part of the translation, in a way that stays the same when it is translated again. */
Digest name_within(Digest outer, int64_t first, int64_t second);
/* Memory that belongs to the name. It starts as zeros. */
#define RECALL(translator, Type, name) ((Type *)recall((translator), (name), sizeof(Type)))
void *recall(Translator *translator, Digest name, size_t size);

/* calls.c */

Values call_value(Translator *translator, const Value *callee, Values arguments);
/* Inlines a call. Each way of returning adds its results to `returns`. */
void call_into(Translator *translator, const Value *callee, Values arguments, Join *returns);
const Graph *graph_of(Translator *translator, int capture);

/* builtins.c */

bool is_builtin(const Value *value, const char *name);
const Value *value_builtin(Translator *translator, const char *name);
Values call_builtin(Translator *translator, int builtin, Values arguments);

#endif
