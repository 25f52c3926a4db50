/* The check for races at run time. A *shadow* has a record for each cell: a stamp of who used it, and how. */
#ifndef LUA_GPU_COMPILER_RACE_SHADOW_H
#define LUA_GPU_COMPILER_RACE_SHADOW_H

#include "compiler/ir/clone.h"
#include "compiler/race/sites.h"

typedef struct Shadows {
    const SiteSurvey *survey;
    DType word;
    bool is_in_shared;           /* the shadows of shared arrays are */
    int global_slot, phase_slot; /* or -1 until one is needed */
    int *shared_slots;           /* by the model's array, from 1 */
} Shadows;

Shadows shadows_new(Module *module, const SiteSurvey *survey, DType word, bool is_in_shared);

/* In a cooperative kernel, each thread counts the barriers that it has passed. */
void shadow_begin(Shadows *shadows, Builder *builder);
void shadow_barrier(Shadows *shadows, Builder *builder);

/* Goes ahead of the site's access, whose guard and indices these are. */
void shadow_access(Shadows *shadows, Builder *builder, int index, Node *guard, Node *const *indices,
                   const char *message);

/* The witness is the other element, whose indices follow the text. */
void require_no_race(Builder *builder, Node *condition, Node *witness, const char *text);
/* Whether the store happens, and gives its cell another value. */
Node *changes_cell(Cloner *cloner, const Node *store, Node *const *indices);

#endif
