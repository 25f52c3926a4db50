/* The printer's own state, and what its files offer each other. */
#ifndef LUA_GPU_COMPILER_EMIT_PRINTER_H
#define LUA_GPU_COMPILER_EMIT_PRINTER_H

#include "compiler/emit/emit.h"

/* All that differs between languages, but for the helpers in their preludes. */
typedef struct Dialect {
    const char *prelude;
    const char *kernel, *function, *global; /* qualifiers */
    const char *no_alias;
    const char *block_attribute[3]; /* before, between and after the sizes */
    const char *work_item;
    const char *ids[4], *axes[GRID_AXES]; /* from OP_THREAD to OP_GRID_SIZE, and what follows each */
    const char *barrier;
    const char *shared, *in_shared;     /* qualifiers of an array, and of a pointer into one */
    const char *constant, *in_constant; /* the same for a constant array */
    int static_shared_bytes;            /* beyond which the launch supplies the memory; or 0 */
    int vote_bytes;                     /* of shared memory */
    const char *wide_suffix;            /* of 64-bit integer literals */
    const char *unsigned_wide;
    const char *wide_in_vector;    /* what the names of vectors of 64-bit integers start with */
    const char *vector_literal[2]; /* around a vector's type, making a function of its parts */
    const char *bit_cast[2];       /* around a type, making a function that reinterprets an integer's sign */
    const char *contraction[2];    /* the line that forbids or allows it */
    const char *reassociation;     /* the lines that allow it, at the start of a block */
    const char *doubles;           /* the line that enables them */
} Dialect;

extern const Dialect dialects[];

/* Which instance of a helper: for results of `dtype` from arguments of `argument`. */
typedef struct Instance {
    DType dtype, argument;
    bool vector;
    Space space; /* of the memory that it works on */
} Instance;

typedef struct HelperRequest {
    const char *name;
    Instance instance;
    const char *helper; /* or NULL if there is none */
} HelperRequest;

typedef struct PrintedFunction {
    Digest digest;
    const char *name;
} PrintedFunction;

typedef struct Printer {
    Arena *arena;
    const Module *module;
    const Plan *plan;
    const Dialect *dialect;
    Source source;
    Text helpers, body;
    LIST(HelperRequest) requests;
    LIST(PrintedFunction) functions;
    Node *const *votes; /* the function's */
    bool has_votes;
    const char *exit;         /* the statement that ends a thread */
    const char **names;       /* by id */
    const char **array_names; /* by slot */
    int *uses;                /* by id */
    bool *is_inline;          /* by id: printed where it is used */
    int name_count;
    int indent;
    Position position;
    bool uses_doubles, is_watched;
    bool is_fast;
    bool fuses_by_helper; /* contraction is forbidden, but for the sums that ask for it */
} Printer;

/* names.c */

/* A new C name that shows this text, and is no keyword, macro or other name of ours. */
const char *new_name(Printer *printer, const char *text);
/* From the name if there is one, and else like "heat_lua_line12". Vendors' profilers show it. */
const char *entry_name(Printer *printer, const char *name, Position position);
const char *scalar_name(Printer *printer, DType dtype);
const char *dtype_name(Printer *printer, DType dtype, bool vector);
/* A vector of booleans is a mask: 32-bit integers, all ones where true. */
const char *type_name(Printer *printer, Type type, bool vector);

/* literals.c */

const char *literal(Printer *printer, const Node *constant);

/* helpers.c */

/* Adds a helper from the preludes to the source, once, and gives its C name. NULL if there is none. */
const char *find_helper(Printer *printer, const char *name, Instance instance);
/* For one that always exists. */
const char *need_helper(Printer *printer, const char *name, Instance instance);
/* Adds `other`, which from now on also serves whoever asks for `name`. */
void replace_helper(Printer *printer, const char *name, const char *other, Instance instance);
/* Adds the hand-written function that a node calls, once, and gives its C name. */
const char *need_function(Printer *printer, const Node *call);

/* local_memory.c */

/* Of those that have names. */
const char *declare_local_arrays(Printer *printer, const EmitOptions *options);
const char *clear_statement(Printer *printer, const Node *clear);

/* packs.c */

const char *load_pack_statement(Printer *printer, const Node *load);
const char *store_pack_statement(Printer *printer, const Node *store);

/* expressions.c */

/* What computes a node, and what stands for it as a whole argument or as an operand. */
const char *expression_of(Printer *printer, const Node *node);
const char *argument_of(Printer *printer, const Node *node);
const char *operand_of(Printer *printer, const Node *node);
const char *store_statement(Printer *printer, const Node *store);
/* The 64 bits that a failure record holds for a value. */
const char *report_of(Printer *printer, const Node *node);

/* statements.c */

void print_body(Printer *printer, const Function *function);

#endif
