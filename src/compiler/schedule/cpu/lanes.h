/* What vector code learns about a body before it is made. Arrays are by id. */
#ifndef LUA_GPU_COMPILER_SCHEDULE_CPU_LANES_H
#define LUA_GPU_COMPILER_SCHEDULE_CPU_LANES_H

#include "compiler/schedule/schedule.h"

/* The accesses that ask for the memory ahead of them. */
const bool *choose_prefetches(const Function *body, const Shape *shapes);

typedef enum Shortness { SHORT_NOT, SHORT_UNSIGNED, SHORT_SIGNED } Shortness;

/* The sums, differences and products that are best done in 16 bits. */
const Shortness *find_short_arithmetic(const Function *body);

enum { MOST_KEYS = 2 };

/* Neighbouring nodes of a region, all of them pure, loads or checks. Apart from uniform values, the loads and
 * checks depend on nothing but the keys, which are varying integers that depend on none of those loads. */
typedef struct Lookup {
    const Node *first, *last;
    const Node *keys[MOST_KEYS];
    int key_count;
} Lookup;

typedef struct LookupFinder {
    const Shape *shapes;
    const Node **follows; /* the first node of the last lookup on whose loads this one depended */
    int steps_left;       /* once they are spent, no more lookups are found */
} LookupFinder;

LookupFinder lookup_finder_new(const Function *body, const Shape *shapes);

/* Whether a lookup that is worth its loop starts at this node. */
bool find_lookup(LookupFinder *finder, const Node *first, bool takes_checks, Lookup *lookup);

/* Whether it is one of the lookup's loads, or is worked out from one. */
static inline bool follows_loads(const LookupFinder *finder, const Lookup *lookup, const Node *node) {
    return finder->follows[node->id] == lookup->first;
}

#endif
