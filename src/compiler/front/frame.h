/* One inlined call of a Lua function. */
#ifndef LUA_GPU_COMPILER_FRONT_FRAME_H
#define LUA_GPU_COMPILER_FRONT_FRAME_H

#include "compiler/front/translator.h"

typedef struct Frame {
    struct Frame *caller;
    const Value *callee;
    const char *name;     /* as the caller wrote it */
    const CallSite *call; /* for the positions of its code */
    int capture; /* of the function; for a closure, of the captured function that it was defined in */
    const Graph *graph;
    const Prototype *prototype;
    Values arguments, varargs;
    const Value **registers; /* NULL counts as nil */
    /* These name the call for `recall`. The site is the chain of calls that leads here, and the instance also
     * tells the iterations of unrolled loops apart. */
    Digest site, instance;
    int code;            /* being translated */
    bool is_waiting;     /* a Lua function or a store has taken over that code's operands */
    const Values *entry; /* if set, the next call is that of an unrolled `pairs`, and gives this */
    Join *returns;
    struct Label *labels; /* by the block's order */
} Frame;

static inline const Code *frame_code(const Frame *frame) {
    return &frame->prototype->codes.items[frame->code];
}

/* Where paths meet, an object may move to another identity, unless something that is not carried along refers
 * to it. These list those things: each frame, and values that C code keeps while it translates a call. */
typedef struct Roots {
    const struct Roots *outer;
    const Frame *frame; /* or NULL */
    Values values;
} Roots;

/* control/flow.c */
void frame_run(Translator *translator, Frame *frame);

/* calls.c */
/* For a branch. A function that tests a parameter for nil does not expect a position there. */
void refuse_optional_index(Translator *translator, const Frame *frame, const Code *branch);

/* objects/closures.c */
const Value *closure_make(Translator *translator, Frame *frame, const Code *code);
/* The function, and its name, that a closure's object stands for. */
typedef struct Closure {
    const Graph *graph;
    const char *name;
    int capture;       /* as in a Frame */
    const int *outers; /* by upvalue: its index among that function's, or -1 if it is a local of the kernel */
    const Prototype *outermost;
} Closure;
const Value *upvalue_read(Translator *translator, const Frame *frame, int index);
void upvalue_write(Translator *translator, const Frame *frame, int index, const Value *value);
/* A local that a closure refers to lives in a variable of the store, which its register then holds. */
bool is_shared_local(const Translator *translator, const Value *held);
void local_share(Translator *translator, Frame *frame, int index);
const Value *local_read(Translator *translator, const Frame *frame, int index);
void local_write(Translator *translator, Frame *frame, int index, const Value *value);
/* The locals from `first` on go out of scope, and leave their variables to the closures. */
void locals_close(Translator *translator, Frame *frame, int first);

/* codes.c */
const Value *frame_read(Translator *translator, const Frame *frame, Operand operand);
/* Moves the position of new nodes and of errors to this code. */
void frame_visit(Translator *translator, Frame *frame, int index);
/* Translates a code that does not jump. */
void frame_execute(Translator *translator, Frame *frame, const Code *code);
/* Whether the test of a branch holds. */
Node *frame_test(Translator *translator, const Frame *frame, const Code *code);

#endif
