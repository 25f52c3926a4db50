/* Library functions that kernels know. */
#ifndef LUA_GPU_COMPILER_FRONT_BUILTINS_BUILTINS_H
#define LUA_GPU_COMPILER_FRONT_BUILTINS_BUILTINS_H

#include "compiler/front/translator.h"

typedef struct Call {
    Translator *translator;
    Builder *ir;
    const struct Builtin *builtin;
    Values arguments;
} Call;

typedef struct Builtin {
    const char *name;
    Values (*translate)(const Call *call);
    const char *text; /* for `translate`: a device function, or advice */
    int variant;      /* likewise: an op or a dtype */
    int most; /* arguments of one of ours, or -1 for none. Lua's own ignore the rest, as on the host. */
} Builtin;

/* Each ends with an entry that has no name. */
extern const Builtin base_builtins[], coroutine_builtins[], math_builtins[], bit_builtins[], cast_builtins[],
    atomic_builtins[], array_builtins[], thread_builtins[], library_builtins[];

const Value *call_argument(const Call *call, int index);
Number call_number(const Call *call, int index);
/* Refuses a call whose number of arguments depends on the path taken. */
int call_count(const Call *call);
Values call_result(const Call *call, const Value *value);
Values call_results(const Call *call, const Value *first, const Value *second);

/* Refuses the call unless the kernel is cooperative. */
void call_require_block(const Call *call);
/* A barrier, as part of this call. */
void call_wait(const Call *call);

Values translate_print(const Call *call);
Values translate_local_array(const Call *call);
Values translate_collective(const Call *call);
Values translate_classify(const Call *call);

#endif
