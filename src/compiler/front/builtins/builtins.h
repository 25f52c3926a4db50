/* This folder has the library functions that kernels know: Lua's own, those of `gpu`, and those that only the
 * library's kernels call. Each file has a table with a row for each function, such as
 * `{"log", translate_log, "log"}`: its name in Lua, the C function that translates a call of it, and a
 * datum for that. The translator gets a BuiltinCall, adds IR for it, and gives the call's results. It must
 * mean what the host's function does, errors included. */
#ifndef LUA_GPU_COMPILER_FRONT_BUILTINS_BUILTINS_H
#define LUA_GPU_COMPILER_FRONT_BUILTINS_BUILTINS_H

#include "compiler/front/numbers/undecided.h"

typedef struct BuiltinCall {
    Translator *translator;
    Builder *ir;
    const struct Builtin *builtin;
    Values arguments;
} BuiltinCall;

typedef struct Builtin {
    const char *name;
    Values (*translate)(const BuiltinCall *call);
    const char *text; /* for `translate`: a device function, or advice */
    int variant;      /* likewise: an op or a dtype */
    int most; /* arguments of one of ours, or -1 for none. Lua's own ignore the rest, as on the host. */
    bool takes_choices; /* otherwise a call forks until no argument is a choice */
} Builtin;

/* Each ends with an entry that has no name. */
extern const Builtin base_builtins[], raw_builtins[], table_builtins[], sort_builtins[], coroutine_builtins[],
    math_builtins[], gpu_math_builtins[], bit_builtins[], cast_builtins[], atomic_builtins[],
    array_builtins[], thread_builtins[], library_builtins[], string_builtins[], concat_builtins[],
    ffi_builtins[];

const Value *call_argument(const BuiltinCall *call, int index);
/* What a message says that the code tried to do with an argument. */
const char *call_action_text(const BuiltinCall *call);
Number call_number(const BuiltinCall *call, int index);
/* The number at that index as 64 bits, with Lua 5.4's error if it is not whole. */
Node *call_integer(const BuiltinCall *call, int index, Number number);
/* Refuses a call whose number of arguments depends on the path taken. */
int call_count(const BuiltinCall *call);
/* The first argument, as a list that is to be changed. Elements that it has are read and written with no
 * metamethod on any host. */
const Value *list_argument(const BuiltinCall *call, Node **length);
Values call_result(const BuiltinCall *call, const Value *value);
Values call_results(const BuiltinCall *call, const Value *first, const Value *second);

/* Refuses the call unless the kernel is cooperative. */
void call_require_block(const BuiltinCall *call);
/* A barrier, as part of this call. */
void call_wait(const BuiltinCall *call);

/* Whether it is only ever a number, a string, a boolean or nil. */
bool value_is_writable(Translator *translator, const Value *value);
/* The value, with what `tostring` gives in place of any other option. */
const Value *as_writable(Translator *translator, const Value *value);

Values translate_tostring(const BuiltinCall *call);
Values translate_tonumber(const BuiltinCall *call);
Values translate_format(const BuiltinCall *call);
Values translate_print(const BuiltinCall *call);
Values translate_local_array(const BuiltinCall *call);
Values translate_collective(const BuiltinCall *call);
Values translate_classify(const BuiltinCall *call);

/* For the library's own kernels, whose arguments need no checks. */
Node *library_integer(const BuiltinCall *call, int index);
Values translate_extent(const BuiltinCall *call);
Values translate_element(const BuiltinCall *call);
Values translate_elements(const BuiltinCall *call);
Values translate_constant(const BuiltinCall *call);
Values translate_scratch(const BuiltinCall *call);
Values translate_shuffle_up(const BuiltinCall *call);
Values translate_peek(const BuiltinCall *call);
Values translate_goes_on(const BuiltinCall *call);
Values translate_stop_unless(const BuiltinCall *call);

#endif
