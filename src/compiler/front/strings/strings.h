/* This folder has the strings of a kernel. */
#ifndef LUA_GPU_COMPILER_FRONT_STRINGS_STRINGS_H
#define LUA_GPU_COMPILER_FRONT_STRINGS_STRINGS_H

#include "compiler/front/translator.h"

/* None of these is given a choice. */

/* Whether the payload is a string. */
bool value_is_string(const Translator *translator, const Value *value);
const Value *index_string(Translator *translator, const Value *string, const Value *key);
const Value *length_of_string(Translator *translator, const Value *string);
/* Of two values that have no metamethod for it. */
const Value *concatenate(Translator *translator, const Value *a, const Value *b);

#endif
