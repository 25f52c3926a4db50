/* A GPU only reaches its memory's speed with about 16 bytes in flight for each thread. So in a large launch a
 * thread takes a bundle of neighbours. It loads what they all read, runs the body for each in turn, and
 * stores their results together. */
#ifndef LUA_GPU_OPT_BUNDLES_H
#define LUA_GPU_OPT_BUNDLES_H

#include "opt/schedule.h"

enum { PACK_BYTES = 16, MOST_IN_BUNDLE = 16 };

/* An offset as a base, which a whole bundle shares, plus these. */
typedef struct Steps {
    bool is_even; /* else it has no such form */
    int per_column, per_channel, constant;
} Steps;

/* bundles.c */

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
    int column; /* the first that needs it */
    Node *value; /* to store; or as loaded, perhaps a word that holds it */
    bool is_packed;
} Cell;

typedef LIST(Window) WindowList;

/* Finds or adds it. The pointer lasts until the next one is added. */
Cell *window_cell(Arena *arena, Window *window, int position, int column);
/* `exists` has a condition for each column, which is false past the end of the row. */
void load_windows(Builder *builder, WindowList windows, Node *const *exists);
Node *loaded_element(Builder *builder, const Window *window, const Cell *cell);
void store_windows(Builder *builder, WindowList windows, Node *const *exists);

#endif
