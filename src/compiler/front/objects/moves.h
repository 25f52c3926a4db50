/* `t[k] = {...}` with a key from data. If every cell of `t` might hold that one table, any two elements might
 * be aliases, and a loop would carry a condition for each pair of them. But only one cell takes it. So where
 * the store has the last reference to the table, each cell gets a copy of its own instead. */
#ifndef LUA_GPU_COMPILER_FRONT_OBJECTS_MOVES_H
#define LUA_GPU_COMPILER_FRONT_OBJECTS_MOVES_H

#include "compiler/front/objects/objects.h"

/* The tables that only the store leads to. They form a tree, whose root is the first. */
typedef LIST(const Object *) Moved;

/* For the value of the store that is being translated. It is empty if the value cannot be copied. */
Moved moved_tables(Translator *translator, const Value *value);
const Value *moved_copy(Translator *translator, Moved moved, const Value *value, int64_t key);

#endif
