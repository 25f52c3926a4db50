/* This folder has the structs and arrays of LuaJIT's FFI, together called *aggregates*. One that the kernel
 * makes is an Object whose detail is its CType. Its members are fields, and a nested aggregate is an object
 * of its own, which its parent's field always refers to. A captured one is a KIND_AGGREGATE, whose members
 * are further captures. So `table_get` reads both, and they pass through joins and loops as tables do. In
 *
 *     local v = Vec(x, 1)
 *     v.y = v.y + 0.1
 *
 * this folder adds only what C has and Lua lacks: the initializers, the rounding if `y` is a float, and the
 * error if there is no `y`. The rules are those of lj_cconv.c, lj_cdata.c and lj_carith.c. Where they leave
 * the result undefined, the element fails. Pointers, unions and the like may be members, but not be used. */
#ifndef LUA_GPU_COMPILER_FRONT_FFI_FFI_H
#define LUA_GPU_COMPILER_FRONT_FFI_FFI_H

#include "compiler/front/objects/objects.h"

/* types.c */

const Value *value_of_ctype(Translator *translator, const CType *type);
/* Of a value of KIND_CTYPE. */
const CType *ctype_in(Translator *translator, const Value *value);
/* NULL unless every option is an aggregate, and all have one type. */
const CType *aggregate_type(const Translator *translator, const Value *value);
/* Fails the element unless the value is an aggregate of this type. `action` continues "attempt to". */
const Value *require_aggregate(Translator *translator, const Value *value, const CType *type,
                               const char *action);
/* Whether any option is an aggregate or a ctype. */
bool may_be_cdata(const Translator *translator, const Value *value);
/* A captured table, or nil. */
const Value *metatype_of(Translator *translator, const CType *type);
const Value *metatype_event(Translator *translator, const CType *type, const char *event);
/* The key of the member or element at a place from 0. */
const Value *key_of_part(Translator *translator, const CType *type, int64_t place);
/* NULL if the struct has none of that name. */
const CMember *find_member(const CType *type, String name);
/* `name` is what the message calls the value. */
void refuse_unsupported(Translator *translator, const CType *type, const char *name);
/* Refuses cdata that is neither an aggregate nor a ctype, and does nothing for any other value. */
void refuse_foreign_cdata(Translator *translator, const Value *value);
/* Refuses a type of which the kernel cannot make an instance. */
void require_makeable(Translator *translator, const CType *type);
/* Refuses a type that arrays cannot hold all of. */
Values keys_of_aggregate(Translator *translator, const CType *type);

/* members.c */

/* The raw read of a KIND_AGGREGATE. It gives nil for a key that leads to nothing that a kernel can use. */
const Value *index_captured_aggregate(Translator *translator, const Value *aggregate, const Value *key);
/* The number of an array's elements. The value is no choice. */
Node *count_of_array(Translator *translator, const Value *array);
/* These take a ctype, or a value that has an aggregate_type. `depth` is as for index_within. */
const Value *index_cdata(Translator *translator, const Value *object, const Value *key, int depth);
void assign_cdata(Translator *translator, const Value *object, const Value *key, const Value *value,
                  int depth);

/* stores.c */

/* What a scalar of this type reads as, once the value has been stored in it. */
const Value *convert_to_scalar(Translator *translator, const CType *type, const Value *value);
/* Fills an aggregate of the kernel's own from a table or another aggregate, where the condition holds. */
void store_aggregate(Translator *translator, const Value *target, const Value *source, Node *when);
/* ffi.new. The arguments are those after the type. */
const Value *aggregate_new(Translator *translator, const CType *type, Values arguments);

/* operators.c */

/* An operator with an operand that may_be_cdata. */
const Value *operate_on_cdata(Translator *translator, Operator operation, const Value *a, const Value *b);
Values call_ctype(Translator *translator, const Value *ctype, Values arguments);

#endif
