/* The check for races at run time. A *shadow* has a record for each cell: a stamp of who used it, and how. */
#ifndef LUA_GPU_RACE_WATCH_H
#define LUA_GPU_RACE_WATCH_H

#include "ir/build.h"
#include "race/sites.h"

typedef struct Watcher {
    const Survey *survey;
    bool is_in_shared;           /* the shadows of shared arrays are */
    int global_slot, phase_slot; /* or -1 until one is needed */
    int *shared_slots;           /* by the model's array, from 1 */
} Watcher;

Watcher watcher_new(Module *module, const Survey *survey, bool is_in_shared);

/* In a cooperative kernel, each thread counts the barriers that it has passed. */
void watch_begin(Watcher *watcher, Builder *builder);
void watch_barrier(Watcher *watcher, Builder *builder);

/* Goes ahead of the site's access, whose guard and indices these are. */
void watch_access(Watcher *watcher, Builder *builder, int site, Node *guard, Node *const *indices,
                  const char *message);

#endif
