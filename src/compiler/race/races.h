/* This folder sees to it that no element reads or overwrites what another writes. It keeps a model of each
 * access to a written array (sites.c), and asks of each pair whether two elements can meet at a cell
 * (judge.c). A pair that is sure to meet is refused. An accumulation, such as `counts[k] = counts[k] + 1`,
 * becomes an atomic. A pair that stays in doubt is checked at run time (shadow.c). The model outlives the
 * translation, so that a launch can be judged with its own numbers. docs/architecture.md has the method. */
#ifndef LUA_GPU_COMPILER_RACE_RACES_H
#define LUA_GPU_COMPILER_RACE_RACES_H

#include "compiler/front/front.h"
#include "compiler/race/model.h"

typedef struct RaceOptions {
    bool allows_races, checks;
} RaceOptions;

enum { REMEMBERED_LAUNCHES = 8 };

/* What a kernel keeps, in order to tell whether it serves a launch. */
typedef struct Races {
    RaceModel model; /* has no sites if the kernel cannot race */
    RaceOptions options;
    uint8_t *needs; /* by site, as the code has them */
    Digest aliases; /* which arrays meet; what counts as an accumulation depends on that */
    bool is_proved; /* nothing more is needed in any launch whose arrays are apart */
    bool shadows_are_shared, has_global_shadow;
    bool stamps_elements; /* a global array is checked, so each element of the launch takes a stamp */
    DType shadow_word;    /* the narrower if that has enough stamps, since it takes half the memory */

    /* Room for a launch to describe itself in, and the latest that the kernel was found to serve. */
    Word *parameters;
    ArrayLayout *layouts;
    uint8_t *wanted;
    Digest *served;
} Races;

/* Gives the function to go on with, or NULL if it needs no change. Its numbers have been narrowed. */
Function *guard_against_races(Function *function, const Host *host, const Task *task, RaceOptions options,
                              Races *races);

bool races_have_aliases(const Races *races);

/* A copy in another arena, with its room. */
Races races_keep(Arena *arena, const Races *races);

/* These are for a launch that has filled in `parameters` and `layouts`. */

bool races_accept(const Races *races, const int64_t *extents);
/* Where the records of one of the model's arrays start in the shadow, in words. For the number of arrays, its
 * size. */
int64_t races_shadow_offset(const Races *races, const int64_t *extents, int wanted);

#endif
