/* This folder turns a function's jumps into nested regions. graph.c arranges its blocks, flow.c walks them,
 * and loops.c and unrolling.c translate its loops. Wherever paths meet, their live registers and their stores
 * are merged: by join.c at the end of a block, and by loops.c at the head of a loop. */
#ifndef LUA_GPU_COMPILER_FRONT_CONTROL_FLOW_H
#define LUA_GPU_COMPILER_FRONT_CONTROL_FLOW_H

#include "compiler/front/frame.h"

/* A loop that is being translated. */
typedef struct Loop {
    struct Loop *outer;
    Frame *frame;
    const Block *header;
    Edge entry;
    Digest instance; /* the frame's on entry, which changes while this loop or an inner one is unrolled */

    Node *node; /* NULL while it is unrolled */
    struct Meeting *meeting;
    Store head;         /* at the start of an iteration */
    bool has_widened;   /* so its code is thrown away, and made again */
    bool has_new_cells; /* and the same goes for its meeting */
    int growths;        /* how many attempts have ended with more fields or options than they began with */
    bool is_given_up;   /* in favour of unrolling */

    int first_node; /* the function's count of nodes on entry */

    /* These are used while it is unrolled. */
    Join *next_iteration;
    bool has_known_exit; /* constants have decided a test that may leave it */
} Loop;

typedef struct Label {
    Join *join;
    Loop *loop; /* of a header */
} Label;

/* flow.c */

/* The registers that are live at the start of a block. */
Values save_live(Translator *translator, Frame *frame, const Block *block);
void restore_live(Frame *frame, const Block *block, Values values);
/* The same as save_live, for a path that goes there. */
Values carry_live(Translator *translator, Frame *frame, const Block *block);
void name_after_local(const Frame *frame, const Block *block, int index, const Value *value);
/* Translates one iteration, from the header to where it leaves or goes back. */
void translate_iteration(Translator *translator, Frame *frame, const Block *header);

/* loops.c */

void translate_loop(Translator *translator, Frame *frame, const Block *header);
/* At the end of an iteration. */
void repeat_loop(Translator *translator, Loop *loop);

/* unrolling.c */

/* Gives false, with the path as it was, if the loop is to stay one. */
bool try_unrolling(Translator *translator, Loop *loop);
/* Abandons the translation of the loop, if it may be unrolled. */
bool ask_to_unroll(Translator *translator, Loop *loop, bool is_needed);

#endif
