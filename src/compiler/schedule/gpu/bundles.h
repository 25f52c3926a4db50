/* The GPU schedule for large launches of a body that writes only its results.
 *
 * A GPU only reaches its memory's speed with about 16 bytes in flight for each thread. So a thread takes a
 * bundle of neighbours: it loads what they all read, runs the body for each in turn, and stores their results
 * together.
 *
 * That code is *confident*: it takes every check to pass and every border to be far, and only tests, many at
 * a time, that this is so. If not, it has stored nothing, and the exact body takes the elements one by one.
 */
#ifndef LUA_GPU_COMPILER_SCHEDULE_GPU_BUNDLES_H
#define LUA_GPU_COMPILER_SCHEDULE_GPU_BUNDLES_H

#include "compiler/schedule/schedule.h"

enum { PACK_BYTES = 16, MOST_IN_BUNDLE = 16 };

/* An offset as a base, which a whole bundle shares, plus these. */
typedef struct Steps {
    bool is_even; /* else it has no such form */
    int per_column, per_channel, constant;
} Steps;

/* dependences.c */

enum { ON_ROW = 1, ON_COLUMN = 2, ON_MEMORY = 4, ON_PATH = 8 };

/* By id. */
const uint8_t *find_dependences(const Function *body);

/* borders.c */

/* Makes checks, with no message, of the branches on indices that go one way away from the borders. */
Function *bet_on_interior(const Function *body);

/* bundles.c */

/* Narrows the input's range to the sample's side of a limit, and tells whether that is the upper one. */
static inline bool reaches(InputSlot *slot, int64_t limit) {
    if (slot->sample >= limit && slot->input.min < limit)
        slot->input.min = limit;
    if (slot->sample < limit && slot->input.max >= limit)
        slot->input.max = limit - 1;
    return slot->sample >= limit;
}

/* Sets the module's `bundle`, or else clears its `channels`. */
void choose_bundle(const Function *body, bool in_place, bool is_forced);

/* By id. */
typedef struct Accesses {
    const Steps *steps; /* even for those that a bundle's elements make together */
    const uint8_t *depends;
} Accesses;

Accesses find_bundled_accesses(const Function *body);
/* The base of such an access. `first` clones for the bundle's first element. */
Node *base_of_access(const Accesses *accesses, Cloner *first, const Node *access);

/* windows.c */

/* What a bundle accesses of one array, from one base. */
typedef struct Window {
    int array, per_column;
    Node *base;
    int lowest, highest; /* of the positions, which count from the base */
    LIST(struct Cell) cells;
} Window;

typedef struct Cell {
    int position;
    Node *value; /* to store; or as loaded, perhaps a word that holds it */
    bool is_packed;
} Cell;

typedef LIST(Window) WindowList;

/* Finds or adds it. The pointer lasts until the next one is added. */
Cell *window_cell(Arena *arena, Window *window, int position);
/* Gives whether all that the windows would load is inside their arrays. */
Node *plan_loads(Builder *builder, WindowList windows);
void load_windows(Builder *builder, WindowList windows);
Node *loaded_element(Builder *builder, const Window *window, const Cell *cell);
void store_windows(Builder *builder, WindowList windows);

#endif
