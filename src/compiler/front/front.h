/* The front end turns a Lua function, as it stands in the running program, into the IR for one element of a
 * launch. It runs the bytecode on values that stand for all elements at once. Whatever is known now, such as
 * a function, a module or a string, is evaluated on the spot, every call is inlined, and the rest becomes IR.
 * So in `function(v) return math.sqrt(v) * scale end`, the lookup of `math.sqrt` leaves no code, and `scale`
 * becomes an input that each launch supplies.
 *
 * It sees Lua values only through the callbacks of a Host, and records each one that it reaches as a capture,
 * for later launches to check. Code that a kernel cannot have is refused, by the arena's jump. An error that
 * Lua would raise at run time becomes a check. translator.h has what the files of this folder offer each
 * other. */
#ifndef LUA_GPU_COMPILER_FRONT_FRONT_H
#define LUA_GPU_COMPILER_FRONT_FRONT_H

#include "abi/formula.h"
#include "abi/results.h"
#include "compiler/front/rules.h"
#include "compiler/ir/inputs/history.h"
#include "compiler/ir/updates/updates.h"

enum { MAX_OPERANDS = 32, MAX_RESULTS = 32, MAX_CAPTURES = 4000 };

/* The compiler's only view of Lua values. No callback may fail the arena. */
typedef struct Host {
    void *context;
    const HostRules *rules;
    /* The value of captures[index], with a signature that also covers the one there if it can. Called once
     * for each index, in order. */
    Captured (*resolve)(void *context, const Capture *captures, int index);
    /* The bytecode of a CAPTURE_FUNCTION, good until the next callback. */
    String (*dump)(void *context, int index);
    /* Of a CAPTURE_ARRAY. Of many numbers, it has only the span. */
    ArrayLayout (*layout)(void *context, int index);
    /* The value of a STEP_PICK at that place. */
    Captured (*pick)(void *context, int index, int64_t place);
    /* The type that ffi.typeof gives for a declaration, or NULL if that raises. */
    const CType *(*parse_ctype)(void *context, String declaration);
} Host;

/* What to compute. Capture 0 is the function, and the operands follow it. */
typedef struct Task {
    int operand_count;
    bool passes_operands, passes_indices;
    bool infers_indices; /* it gets them only because it has that many parameters */
    /* If it takes all the operands, the function gets its outputs in their place. Otherwise the function gets
     * those ahead of the formula's, and evaluates it where it likes. May be NULL. */
    const Formula *formula;
    const char *library_name; /* of the operation, if the function is one of kernels/; else NULL */
    int rank;                 /* of the launch, and of every operand and result */
    int64_t extents[MAX_RANK];
    int record_rank; /* of the operands that are records, which lie along the launch's last dimensions; or 0
                      */
    bool has_results;
    /* The new arrays are stretches of larger ones, whose offsets may need more than 32 bits. */
    bool has_room, has_wide_room;
    bool is_part;      /* of a larger launch, whose indices the function gets */
    bool needs_values; /* refuse a function that returns none, rather than fail at run time */
    /* Results that the caller has described. With `one_for_all`, the first dtype serves any number of
     * them. */
    int result_count;
    bool one_for_all;
    DType dtypes[MAX_RESULTS];
    const Captured *outs; /* or NULL for new arrays */
    DType float_dtype;    /* of Lua's own numbers, or of all in a library kernel */
    DType default_dtype;  /* the same for a user's function that a library kernel calls */
    bool has_float_option;
    bool results_are_copied; /* to an `out` of records, so only that may round them */
    const Target *target;
    bool unchecked;
    bool may_have_races;   /* for an adjoint: the function itself ran with no check for them */
    bool is_associative;   /* the user vouches for the functions of block_reduce and block_scan */
    bool takes_any_number; /* the kernel must serve every value of a captured number, and any operands */
    /* A cooperative kernel's operands are its arguments, and its extents count threads along each axis. */
    bool is_cooperative;
    int block[GRID_AXES]; /* 0 if any may be used */
    bool runs_threads_in_turn;
    const Precedent *precedents; /* good only until the first callback of the host */
    int precedent_count;
    bool floats_serve_wholes; /* on LuaJIT, a captured float may stand for a whole number too */
} Task;

typedef LIST(Capture) CaptureList;

/* How the calls of a fold's function may be regrouped. */
typedef enum Grouping {
    GROUPING_NONE,
    GROUPING_ASSOCIATIVE,
    GROUPING_UPDATE, /* fn(s, v) is s, combined by one operation with fn(that operation's neutral value, v) */
    GROUPING_KEYED,  /* it keeps the first with the best key, and is associative over fn(init, v) */
} Grouping;

/* What the library's `classify` finds. */
typedef struct FoldShape {
    Grouping grouping;
    Update update;
    DType dtype;          /* of the totals */
    bool counts_booleans; /* the function cannot take the elements unless they are 0 and 1 */
    bool counts;          /* a sum or a product of floats may be an integer for a while, and grow as one */
    bool leaves_init;     /* a least or greatest starts from infinity, and is an integer after any element */
} FoldShape;

typedef struct Translation {
    Function *function;
    CaptureList captures; /* the results come last */
    int result_count;
    ResultParts parts;
    bool draws_random;
    /* A result's dtype or digits would differ, or a check pass, if a capture held only integers or fewer
     * types. */
    bool needs_exact_kinds;
    /* Some value is a float32, which a float would be rounded to where a whole number would not. */
    bool has_float32;
    FoldShape fold;
    Position position; /* of the function */
} Translation;

Translation front_translate(Arena *arena, const Host *host, const Task *task);

/* What a function's bytecode shows without translating it. */
typedef struct Outline {
    int parameter_count;
    bool may_return_values;
} Outline;

Outline front_outline(Arena *arena, String dump);

/* A library function that kernels know. Signature.builtin is an index into these. */
typedef struct BuiltinName {
    const char *library; /* "_G", "math", "bit", "ffi", "coroutine", "gpu" or "library"; NULL past the last */
    const char *name;
} BuiltinName;

BuiltinName builtin_name(int index);

#endif
