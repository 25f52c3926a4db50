/* One inlined call of a Lua function. */
#ifndef LUA_GPU_COMPILER_FRONT_FRAME_H
#define LUA_GPU_COMPILER_FRONT_FRAME_H

#include "compiler/front/translator.h"

/* What a call site remembers when a loop around it is translated again. The types at its loop headers only
 * ever widen, so nested loops settle in few attempts. */
typedef struct CallSite {
    const Graph *graph;
    struct CallSite **callees; /* by code */
    ValueType **loop_types;    /* by the header's order, then by register */
    const Value **made;  /* by code: the closure or array that it makes, so that its type stays the same */
    struct Frame *frame; /* while it is being translated */
} CallSite;

/* A closure is only ever called while the frame that made it is waiting, so it reads that frame's
 * registers. */
typedef struct Closure {
    const CallSite *maker;
    const Graph *graph;
    const char *name;
} Closure;

typedef struct Frame {
    struct Frame *caller;
    const void *identity; /* of the function */
    const char *name;
    int capture;
    const struct Frame *maker; /* of a closure, which has no capture */
    Values arguments;
    const Prototype *prototype;
    const Value **registers; /* NULL counts as nil */
    CallSite *site;
    int code; /* being translated */
    Join *returns;
    struct Label *labels; /* by the block's order */
} Frame;

/* flow.c */
void frame_run(Translator *translator, Frame *frame);

/* calls.c */
/* For a branch. A function that tests a parameter for nil does not expect a position there. */
void refuse_optional_index(Translator *translator, const Frame *frame, const Code *branch);

/* closures.c */
const Value *closure_make(Translator *translator, Frame *frame, const Code *code);
/* Spoils the closures that refer to registers from `first` on. */
void closures_close(Translator *translator, Frame *frame, int first);
void closures_refuse_returned(Translator *translator, const Frame *frame, Values results);

/* codes.c */
const Value *frame_read(Translator *translator, const Frame *frame, Operand operand);
/* Moves the position of new nodes and of errors to this code. */
void frame_visit(Translator *translator, Frame *frame, int index);
/* Translates a code that does not jump. */
void frame_execute(Translator *translator, Frame *frame, const Code *code);
_Noreturn void refuse_code(Translator *translator, Refusal refusal);

#endif
