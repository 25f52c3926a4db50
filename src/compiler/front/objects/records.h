/* gpu.records in a kernel. `r[i]` is a table like any other, but for its *home*: the place in the arrays that
 * its fields are read from and written to. A home is a value of KIND_RECORDS, whose capture is the table of a
 * record's arrays, and it lies in a cell of the object, so it passes through joins and loops by itself.
 *
 * In Lua, `r[i].at = v` leaves the table that was there as it was. So that store first gives each live table
 * with that home fields of its own. Lua would also keep `v` itself, where the arrays get a copy. To hide no
 * difference, both tables are then *sealed*: their home becomes `true`, and a write to them is an error.
 * Another cell of `v` holds the place of its copy, so that a later write to `r[i].at.x` shows in `v.x`.
 *
 * Records of cdata are aggregates with a home, and all of this holds for them too. */
#ifndef LUA_GPU_COMPILER_FRONT_OBJECTS_RECORDS_H
#define LUA_GPU_COMPILER_FRONT_OBJECTS_RECORDS_H

#include "compiler/front/objects/objects.h"

/* Of a value of KIND_RECORDS that a script can hold. */
const Value *index_records(Translator *translator, const Value *records, const Value *key);
void assign_to_records(Translator *translator, const Value *records, const Value *key, const Value *value);
const Value *length_of_records(Translator *translator, const Value *records);
/* The record at indices that are known to be in range. */
const Value *record_at(Translator *translator, int capture, Node *const *indices);

/* These take an option that is a table of the kernel's own. The home has a payload where the option has one
 * too. */
const Value *home_of(Translator *translator, const Value *option);
const Value *home_field(Translator *translator, const Value *home, const Value *key);
Values home_keys(Translator *translator, const Value *home);
/* Writes where the condition holds and the option has a home, and fails where it is sealed. */
void home_write(Translator *translator, const Value *option, const Value *key, const Value *value,
                Node *when);
/* Whether two tables are the same record. */
Node *have_one_home(Translator *translator, const Value *a, const Value *b);

#endif
