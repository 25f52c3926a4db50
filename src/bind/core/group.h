/* What the C side knows of groups, which are in lua/gpu/group/.
 *
 * A group is a device with no memory. Once there is one, each function of the module hands its call to the
 * hook `group`, ahead of the tape's. That makes the call on the members, where the tape sees it in turn. */
#ifndef LUA_GPU_BIND_CORE_GROUP_H
#define LUA_GPU_BIND_CORE_GROUP_H

#include <stdint.h>

typedef enum GroupMode {
    GROUP_OFF,     /* there is no group, or the hook is at work */
    GROUP_ON,      /* calls go to the hook */
    GROUP_PASSING, /* the next call does not, but those that it makes do */
} GroupMode;

/* What the next launch of a user's function is for. compiler/parts/parts.h explains the two. */
typedef enum GroupOrder { ORDER_NONE, ORDER_SURVEY, ORDER_PART } GroupOrder;

typedef struct GroupState {
    GroupMode mode;
    GroupOrder order;
    int64_t origin;  /* the row of the whole at which launches start, from 0 */
    uint64_t stream; /* of a part's random numbers */
    /* References, or 0 before there is a group. The first leads to a table or to false. */
    int stand_ins; /* the members' arrays by the group's, and from 1 on those for a part's results */
    int footprints, storages;
} GroupState;

#endif
