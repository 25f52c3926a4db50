/* What the indexing of arrays and that of captured tables have in common. */
#ifndef LUA_GPU_COMPILER_FRONT_ACCESS_H
#define LUA_GPU_COMPILER_FRONT_ACCESS_H

#include "compiler/front/translator.h"

/* A key placed among `count` consecutive keys from `first`. */
typedef struct ElementLookup {
    Node *index, *found;
    const Miss *miss;
} ElementLookup;

/* The key is a number, or nil. `owner` is for messages, as in "array 'img'". */
ElementLookup look_up(Translator *translator, const Value *key, Node *first, Node *count, const char *owner);
/* The object, with one more index. */
Value row_of(const Value *object, Node *index);

/* These take an array or a row, and an index from 0 that is in range wherever the guard holds. */
const Value *element_at(Translator *translator, const Value *array, Node *index, Node *guard);
void assign_at(Translator *translator, const Value *array, Node *index, const Value *value);

/* rows.c */
void assign_row(Translator *translator, const Value *row, const Value *source);

#endif
