/* This folder has the strings of a kernel. No string exists on the device. One that is *known* at translation
 * is a KIND_STRING, and whatever is done to it folds. One that depends on data is *built*: an Object whose
 * cells hold its operands, each with the conversion that writes it. So
 *
 *     error(("%5.2f is below "):format(x) .. low)
 *
 * leaves only a check that reports `x` and `low`, and the host writes the text if that fails. A built string
 * can be joined to others, raised and printed. Whatever needs its text calls string_require_known. */
#ifndef LUA_GPU_COMPILER_FRONT_STRINGS_STRINGS_H
#define LUA_GPU_COMPILER_FRONT_STRINGS_STRINGS_H

#include "compiler/front/translator.h"

/* strings.c. Only the first of these may be given a choice. */

bool has_built_option(Translator *translator, const Value *value);
/* Whether the payload is a string, known or built. */
bool value_is_string(const Translator *translator, const Value *value);
bool value_is_built_string(const Translator *translator, const Value *value);
/* Gives any other value as it is. For a built string, it starts the translation again with constants for its
 * numbers, or refuses. `action` continues "a kernel cannot". */
const Value *string_require_known(Translator *translator, const Value *value, const char *action);
const Value *index_string(Translator *translator, const Value *string, const Value *key);
const Value *length_of_string(Translator *translator, const Value *string);
/* Of two values that have no metamethod for it. */
const Value *concatenate(Translator *translator, const Value *a, const Value *b);
/* A string that has been put together at translation. */
const Value *value_of_text(Translator *translator, const Text *text);
/* Refuses a size that no such string may have. */
void limit_string_size(Translator *translator, double size);

/* building.c */

/* A value that is a number, a string, a boolean or nil, or a choice among those, and how to write it. */
typedef struct StringTerm {
    Conversion conversion;
    const Value *value;
} StringTerm;

typedef LIST(StringTerm) StringTermList;

/* The string that has these in turn. It is a known one if they are all constants. */
const Value *string_build(Translator *translator, StringTermList terms);
const Value *string_of(Translator *translator, Conversion conversion, const Value *value);
/* A built string whose text the kernel must not depend on, as it differs from the host's. */
const Value *string_opaque(Translator *translator, const Value *string);
StringTermList terms_of(Translator *translator, const Value *built);

/* A text or a number, which is only part of a string where the condition holds. */
typedef struct Piece {
    Node *condition;
    String text;
    Node *number; /* or NULL */
    Notation notation;
    Conversion conversion;
} Piece;

typedef LIST(Piece) PieceList;

/* Of any value that a StringTerm may have. */
PieceList pieces_of(Translator *translator, const Value *value);

/* messages.c */

/* Fails the element unless the condition holds. The message is any value that a StringTerm may have. */
void raise_string(Translator *translator, Node *condition, const Value *message);

/* In checks.c: raise_unless, for a whole message and its values. */
void raise_built(Translator *translator, Node *condition, FailureMessage message, NodeList values);

/* bytes.c. These take a known string, or a choice among such. */

Node *string_size(Translator *translator, const Value *string);
/* The byte at an offset from 0, which must be in range where the guard holds. */
Node *string_byte(Translator *translator, const Value *string, Node *offset, Node *guard);
/* The same as a string, or "" where the guard does not hold: a choice among the characters that it has. */
const Value *string_character(Translator *translator, const Value *string, Node *offset, Node *guard);

#endif
