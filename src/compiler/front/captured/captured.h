/* This folder has the values that the function reaches from outside. Each is a *capture*: a path of raw steps
 * from the function, which every launch follows again. abi/interface.h lists the steps.
 *
 * A constant key is one more step. A variable key makes a capture that stands for many values, and a Value
 * picks one of them by its indices. So `units[i].hp` is a load from an array that holds the `hp` of every
 * unit. If some units have no `hp`, a second array has a tag for each, and the value is a number or nil; if
 * they have strings or functions, it is a choice. If `units` has holes, or is one of many rows that differ in
 * length, an index says where each key is; see entries.c. */
#ifndef LUA_GPU_COMPILER_FRONT_CAPTURED_CAPTURED_H
#define LUA_GPU_COMPILER_FRONT_CAPTURED_CAPTURED_H

#include "compiler/front/access.h"

/* captures.c */

/* One of many integers or tags, in 64 bits. */
Node *capture_load_integer(Translator *translator, int capture, Node *const *indices, Node *guard);
/* Source that is only translated has a plain array for each table, and no way to describe more. */
void refuse_if_only_translated(Translator *translator, int capture);

/* entries.c */

/* Finds a key's place in the joined list of `entries`, which is the STEP_ENTRIES of the table. */
ElementLookup look_up_entry(Translator *translator, const Value *table, int entries, const Value *key,
                            const char *owner);

/* tables.c */

/* Whether the value is always a captured table with the keys 1..n and no metatable. Launches check that. */
bool is_captured_list(Translator *translator, const Value *table);

#endif
