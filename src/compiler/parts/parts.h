/* This folder serves groups, which share out a launch's rows among several devices (lua/gpu/group/).
 *
 * The whole launch is translated once, and never built. That *survey* gives a footprint: a small program that
 * tells, for any rows of the launch, which rows of each captured array they may use. Each member then
 * launches its *part*. There the function sees the indices and sizes of the whole, while a captured array is
 * a *window* that holds only some of its rows. */
#ifndef LUA_GPU_COMPILER_PARTS_PARTS_H
#define LUA_GPU_COMPILER_PARTS_PARTS_H

#include "compiler/race/races.h"

/* The first index of an access, and the condition under which it happens, as nodes of the code. */
typedef struct RowUse {
    int capture, row, path;
    bool writes;
} RowUse;

/* A bit for each Use, and then these. */
enum {
    USES_CHECK = 1 << (USE_ATOMIC + 1), /* the array is checked for races as the kernel runs */
    USES_COLLISION = USES_CHECK << 1,   /* several elements may store to one cell, and any store may stay */
};

/* Besides pure operations, the code has the INDEX along the first dimension and these:
 *
 *     LOAD          any value of its type; or, if its `integer` is a capture, any of that table's numbers
 *     UNREACHABLE   no value
 *     MERGE a p b   a value of a, or one of b if p may hold
 *
 * A path is only good for telling that an access cannot happen, since it leaves out what depends on data. */
typedef struct Footprint {
    FlatCode code;
    LIST(RowUse) rows;
    uint8_t *uses; /* by capture */
} Footprint;

/* The function has been through the early passes, and `races` is what has been found for it. */
Footprint find_footprint(Function *function, const Races *races, const CaptureList *captures);

/* Turns the rows of the whole arrays into those of their windows. NULL if the kernel has no window. */
Function *index_windows(Function *function, const CaptureList *captures);

#endif
