/* A long list with keys that depend on data. Comparing a key with each of 64 others takes long to run, and
 * longer to build, so such a list is *spilled*: its elements lie in a private array, and their cells only say
 * so.
 *
 * The place in the code that makes the table owns the array. The translation starts again when a place turns
 * out to need one, or a wider type. A cell may always hold a value itself instead, so none of this decides
 * what a kernel may do, only how fast. */
#ifndef LUA_GPU_COMPILER_FRONT_OBJECTS_SPILLS_H
#define LUA_GPU_COMPILER_FRONT_OBJECTS_SPILLS_H

#include "compiler/front/objects/objects.h"

/* For a table that has just been made, and is empty. */
void spill_prepare(Translator *translator, Object *table);
/* What objects must agree on in order to merge. NULL unless the object has an array. */
const struct Spill *spill_of(const Object *object);

/* These take an option that is an object with no home. */

/* What a cell stands for. */
const Value *spill_field(Translator *translator, const Value *option, Key key, const Value *cell);
/* Stores the value if the array can take it, and gives what the cell is then to hold. */
const Value *spill_write(Translator *translator, const Value *option, Key key, const Value *value,
                         Node *when);
/* Whether the elements from `first` to `last` are all in the array, which can also take the value, unless
 * that is NULL. If they had better be, the translation starts again. */
bool spill_covers(Translator *translator, const Value *option, int64_t first, int64_t last,
                  const Value *value);
/* The key is an I64 among those, wherever the guard holds. */
const Value *spill_load(Translator *translator, const Value *option, Node *key, Node *guard);
void spill_store(Translator *translator, const Value *option, Node *key, const Value *value, Node *guard);

#endif
