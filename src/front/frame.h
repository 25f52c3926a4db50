/* One inlined call of a Lua function. */
#ifndef LUA_GPU_FRONT_FRAME_H
#define LUA_GPU_FRONT_FRAME_H

#include "front/translator.h"

/* What a call site remembers when a loop around it is translated again. The types at its loop headers only
 * ever widen, so nested loops settle in few passes. */
typedef struct CallSite {
    const Graph *graph;
    struct CallSite **callees; /* by code */
    ValueType **loop_types;    /* by the header's order, then by register */
} CallSite;

typedef struct Frame {
    struct Frame *caller;
    int capture;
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

/* codes.c */
const Value *frame_read(Translator *translator, const Frame *frame, Operand operand);
/* Moves the position of new nodes and of errors to this code. */
void frame_visit(Translator *translator, Frame *frame, int index);
/* Translates a code that does not jump. */
void frame_execute(Translator *translator, Frame *frame, const Code *code);
_Noreturn void refuse_code(Translator *translator, Refusal refusal);

#endif
