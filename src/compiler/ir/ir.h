/* This folder holds the compiler's one representation, typed SSA in nested regions, and the tools that make,
 * copy, check and print it.
 *
 * A value is visible from its definition to the end of its region. It gets out only as a jump's operand,
 * which makes every place where lanes may diverge or reconverge explicit. So `if x < 0 then x = -x end` is:
 *
 *     %2 = block -> x%3:f32
 *       %4:bool = less x%1 0:f32
 *       if %4
 *         %5:f32 = negate x%1
 *         jump %2 %5
 *       jump %2 x%1
 *
 * ops.def lists the operations. Nodes are made by a Builder (build.h), which folds and shares them, and most
 * passes copy a function through one (clone.h). Everything lives in the module's arena, and fails by its
 * jump. An analysis gives arrays that are indexed by node id, which comments shorten to "by id". Before you
 * write a pass, read pass.h, and the laws in guards.h. */
#ifndef LUA_GPU_COMPILER_IR_IR_H
#define LUA_GPU_COMPILER_IR_IR_H

#include "abi/failure.h"
#include "abi/grid.h"
#include "abi/interface.h"
#include "abi/target.h"
#include "base/index.h"

typedef enum Type { TYPE_VOID, TYPE_BOOL, TYPE_I32, TYPE_I64, TYPE_F32, TYPE_F64, TYPE_COUNT } Type;

typedef enum Op {
#define OP(name, ...) OP_##name,
#include "compiler/ir/ops.def"
#undef OP
    OP_COUNT
} Op;

typedef enum OpClass { CLASS_LEAF, CLASS_PURE, CLASS_READ, CLASS_EFFECT, CLASS_REGION } OpClass;

/* How the types of a node and its operands must agree. ops.def explains each rule. */
typedef enum OpRule {
    RULE_VALUE,
    RULE_SAME,
    RULE_FIRST,
    RULE_COMPARE,
    RULE_SELECT,
    RULE_CAST,
    RULE_SCALAR,
    RULE_SPREAD,
    RULE_REDUCE,
    RULE_EXTRACT,
    RULE_TOTAL,
    RULE_STRIDED,
    RULE_MERGE,
    RULE_GUARDED,
    RULE_ACCESS,
    RULE_PACK,
    RULE_CARRY
} OpRule;

/* A set of types has a bit for each. */
typedef enum TypeSet {
    TYPES_NONE = 1 << TYPE_VOID,
    TYPES_BOOL = 1 << TYPE_BOOL,
    TYPES_I32 = 1 << TYPE_I32,
    TYPES_INTEGER = TYPES_I32 | 1 << TYPE_I64,
    TYPES_FLOAT = 1 << TYPE_F32 | 1 << TYPE_F64,
    TYPES_NUMBER = TYPES_INTEGER | TYPES_FLOAT,
    TYPES_BITS = TYPES_BOOL | TYPES_INTEGER,
    TYPES_VALUE = TYPES_BOOL | TYPES_NUMBER,
    TYPES_OPTIONAL = TYPES_NONE | TYPES_VALUE,
} TypeSet;

typedef struct OpInfo {
    const char *name;
    int count;
    OpClass class;
    OpRule rule;
    TypeSet gives, takes;
} OpInfo;

extern const OpInfo op_table[OP_COUNT];

typedef struct Position {
    const char *file;
    int line;
    const struct CallSite *call; /* of the function that the line is in; NULL in the outermost one */
} Position;

/* An inlined call. All positions inside it share this, so a chain of calls costs one link for each. */
typedef struct CallSite {
    Position position;
    const char *name; /* as the caller wrote it */
} CallSite;

/* Whether it is in one of the library's own kernels. */
bool position_is_in_library(Position position);
/* "vec.lua:33", or only the file if there is no line. */
const char *position_line(Arena *arena, Position position);
/* What a message starts with: "main.lua:12: in 'step': vec.lua:33". */
const char *position_chain(Arena *arena, Position position);

typedef enum Atomic {
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_SWAP,
    ATOMIC_SWAP_BITS, /* the same, but that it compares floats by their bits */
    ATOMIC_TRY_SWAP,  /* the same again, but that it may fail because another thread has the cell too */
    ATOMIC_PEEK,      /* takes no value, and only reads what another block may be writing */
    ATOMIC_RECORD,    /* of a shadow; kernels/helpers/common.cl has its operands */
} Atomic;

/* Of any node but a jump or a loop. */
enum { MAX_NODE_OPERANDS = 2 + MESSAGE_VALUES };
_Static_assert(MAX_NODE_OPERANDS >= 1 + MAX_DEVICE_PARAMETERS, "a call fits");
_Static_assert(MAX_NODE_OPERANDS >= 3 + MAX_RANK, "a compare-and-swap fits");

/* A value on the host. A boolean is 0 or 1, and a float32 is held as a double. */
typedef union Word {
    int64_t integer;
    double number;
} Word;

/* A node, apart from its function. It outlives the translation, and its operands come before it. */
typedef struct FlatNode {
    Op op;
    Type type;
    int count, operands[3];
    union {
        int64_t integer;
        const struct HostFunction *function;
    };
} FlatNode;

typedef LIST(FlatNode) FlatCode;

typedef struct Node Node;
typedef LIST(Node *) NodeList;

typedef struct Region {
    Node *first, *last;
    NodeList phis, jumps;
    bool is_open;  /* while building: its values are visible */
    bool is_brief; /* its loops all end soon, so none asks whether to go on; a copy does not keep this */
    int fact_count;
    float expected_iterations; /* of a loop, as a guide to costs; 0 if there is no estimate */
} Region;

struct Node {
    Op op;
    Type type;
    bool vector;
    bool exact;        /* the integer result is known not to wrap, with a margin for neighbouring lanes */
    int8_t truth;      /* while building: 1 or -1 where the condition is known to hold or not */
    bool is_invariant; /* it is the same for a whole launch, and the host can work it out */
    bool is_key;       /* while building: something was looked up by this value, or by its conversion */
    bool is_glance;    /* an atomic that changes nothing, and may give any value that its cell has had */
    int id;            /* in order of creation */
    int host_node;     /* its place in the module's host code, from 1, once it has one */
    int count;
    Node **operands;
    union {
        int64_t integer; /* also: the input or dimension; a phi's place among its region's phis */
        struct {
            int32_t array;
            union {
                int32_t epoch; /* equal for two loads only if no store can come between them */
                Atomic atomic;
                int32_t block;     /* the slot that a transposition fills */
                bool keeps_cached; /* a vector store that stays an ordinary one, where its array streams */
            };
        };
        bool fits;    /* a wrap for a store, which changes nothing unless the store fails */
        bool refines; /* a selection between two ways to one value, of which the first is the more exact */
        double number;
        const char *symbol;
        const FailureMessage *message; /* the printer sets the formats that it lacks, from the final types */
        const DeviceFunction *callee;
        const char *waiter; /* the function that a barrier is part of, for messages */
        Node *target;
        Region *region;
    };
    Node *parent, *previous, *next;
    Node *same_hash;
    Position position;
    const char *name;
};

typedef enum Space { SPACE_GLOBAL, SPACE_SHARED, SPACE_PRIVATE, SPACE_CONSTANT } Space;

typedef struct ArraySlot {
    int capture;
    DType dtype;
    int rank;
    Stride stride;
    bool wide;
    const DTypeInfo *half; /* what the array really holds, where lower_halves has made uint16 of it */
    const char *name;
    /* These are of the call being translated, and 0 if unknown. A pixel's stride is the last but one. */
    int64_t strides[MAX_RANK], pixel_stride, span;
    bool has_strides;
    bool is_result; /* counts as written even if every element fails, so that it is spoiled */
    bool is_new;    /* a result that the launch makes, and so lays out in the order of its elements */

    /* A local array is made by the kernel itself, and is contiguous. */
    Space space;
    int64_t shape[MAX_RANK];
    bool is_cleared_at_entry;
    bool is_scratch; /* a private array that a schedule has added, and that the user's limit does not count */
    bool has_lanes;  /* a private array in which each offset stands for a cell for each lane */
    bool is_spread; /* a copy for accumulations, in which each cell starts a row with a place for each lane */
    const char *contents; /* of a constant array, whose elements are bytes */

    bool may_race;       /* the user's code can reach it from several elements */
    bool is_plain;       /* its floats are Lua's own, as those of a table are */
    bool may_be_rounded; /* a table of doubles that the launch could as well upload as float32 */
} ArraySlot;

typedef struct InputSlot {
    Input input;
    const char *name;
} InputSlot;

/* Is shown the IR after each pass, as print.c writes it. The listing lasts as long as the compiler's arena.
 * The callback must return, and so must not raise a Lua error. */
typedef struct PassObserver {
    void (*see)(void *context, const char *pass, const char *listing);
    void *context;
} PassObserver;

/* What all versions of one kernel share, under any schedule. */
typedef struct Module {
    Arena *arena;
    const Target *target;
    LIST(InputSlot) inputs;
    LIST(struct Sample) samples; /* one for each input, which only guards.c can read */
    Index input_index;
    struct History *history;
    FlatCode host_code; /* works out the inputs that are derived from others */
    LIST(Word) host_samples;
    Index host_index;
    LIST(ArraySlot) arrays;
    LIST(String) strings;
    int fresh_loads;  /* how many ir_load_afresh has made */
    const char *note; /* for a profile, or NULL */
    int rank;         /* of the launch */
    Type float_type;  /* that most of the work is expected to be in */
    bool wholes_are_doubles, is_unchecked;
    bool takes_any_number;    /* no range may be assumed of a capture */
    bool pointers_are_offset; /* each leads to its array's first element, not to the start of its buffer */
    bool prints;
    bool has_noted_gather, has_noted_atomic; /* the note names only the first */
    bool is_cooperative, is_adjoint;
    bool runs_threads_in_turn; /* a work item is a whole block */
    int block[GRID_AXES];      /* of a cooperative kernel; 0 if any may be used */
    PassObserver observer;
    Text remarks; /* for the next listing */
} Module;

/* Which way a CPU's vectors run. */
typedef enum VectorAxis { AXIS_ELEMENTS, AXIS_INNER_LOOPS } VectorAxis;

/* A transposition takes so many columns, and lanes that are at most so far apart load as whole vectors. The
 * helper `transpose` has the first as a literal. */
enum { BLOCK_COLUMNS = 16, MOST_INTERLEAVED = 8 };

/* What a schedule has chosen. Each schedule makes its own, and the functions that it builds point to that. */
typedef struct Plan {
    int lanes;    /* of a vector; 1 where there is no vector code */
    int channels; /* the last extent, where vectors or coarsened threads span the last two dimensions; else 0
                   */
    VectorAxis axis;
    bool masks_only_last;    /* whole vectors get code of their own, since masks slow down loads that miss the
                                cache */
    bool exceeds_cache;      /* its arrays do, so that prefetching pays */
    bool masks_ends;         /* a vector may reach past the end of its row, with those lanes inactive */
    int tile_width;          /* of the strips in which a work item takes its rows; 0 for whole rows */
    int64_t copied_cells;    /* that each work item clears and merges, for its accumulations */
    bool arrays_are_apart;   /* no array that is written shares cells with another */
    LIST(bool) is_read_only; /* by array: a user's, which nothing changes during the launch */
    bool may_reassociate;    /* sums of doubles too */
    Coarsening coarsening;   /* the elements of one thread, under thread coarsening */
    Blocking blocking;
    LIST(bool) streams; /* by array, where any does: whole vectors are stored past the cache */
} Plan;

/* The elements that are computed together. */
static inline int plan_step(const Plan *plan) {
    return plan->axis == AXIS_ELEMENTS ? plan->lanes : 1;
}

static inline bool plan_only_reads(const Plan *plan, int array) {
    return array < plan->is_read_only.count && plan->is_read_only.items[array];
}

static inline bool plan_streams(const Plan *plan, int array) {
    return array < plan->streams.count && plan->streams.items[array];
}

/* A kernel that is made for any block serves up to this many threads. */
enum { MAX_UNKNOWN_BLOCK = 1024 };

typedef struct Function {
    Module *module;
    Plan *plan; /* NULL until a schedule takes the function */
    Node *body; /* a block without phis */
    int node_count;
    /* If set, this maps the id of a check to the barrier that a failing thread goes to, where its block
     * leaves together. Such a barrier maps to itself. */
    Node **votes;
} Function;

/* The dimension that rows run along, under the function's plan. */
static inline int row_dimension(const Function *function) {
    return function->module->rank - (function->plan->channels > 0 ? 2 : 1);
}

/* Adds sentences to the note, once. They hold no text of the user's. */
void module_note(Module *module, const char *text);

/* These add a vector to the module, and give its slot. */
int add_shared_vector(Module *module, DType dtype, int64_t size, const char *name);
int add_private_vector(Module *module, DType dtype, int64_t size, const char *name);

/* Sums and products of a few numbers up to this size stay within 32 bits and 53 bits respectively. */
#define SMALL_LIMIT ((int64_t)1 << 26)

static inline bool type_is_float(Type type) {
    return type == TYPE_F32 || type == TYPE_F64;
}

static inline bool type_is_integer(Type type) {
    return type == TYPE_I32 || type == TYPE_I64;
}

static inline bool type_is_wide(Type type) {
    return type == TYPE_I64 || type == TYPE_F64;
}

/* The least double that is infinite as a float32. */
#define BEYOND_FLOAT32 0x1.ffffffp127

/* A float type holds every integer up to this. */
static inline int64_t whole_limit_of(Type type) {
    return (int64_t)1 << (type == TYPE_F32 ? 24 : 53);
}

static inline OpClass node_class(const Node *node) {
    return op_table[node->op].class;
}

static inline bool is_access(const Node *node) {
    return node->op == OP_LOAD || node->op == OP_STORE || node->op == OP_ATOMIC;
}

/* Whether running it twice could show. */
static inline bool changes_state(const Node *node) {
    return node->op == OP_STORE || node->op == OP_STORE_STRIDED || node->op == OP_ATOMIC ||
           node->op == OP_CALL;
}

/* Whether the node, or one inside it, changes state that outlasts its element. */
bool leaves_trace(const Module *module, const Node *node);

static inline bool is_collective(const Node *node) {
    return node->op == OP_BARRIER || node->op == OP_SHUFFLE;
}

static inline bool is_constant(const Node *node) {
    return node->op == OP_CONSTANT;
}

/* Also for booleans, as 0 and 1. */
static inline bool is_integer(const Node *node, int64_t value) {
    return is_constant(node) && !type_is_float(node->type) && node->integer == value;
}

/* The type in which elements of a dtype are loaded and stored. */
Type type_of_dtype(DType dtype);
DType dtype_of_type(Type type);

/* The OP_MATH that rounds to a half, and whether a node is one. */
const char *nearest_half_symbol(DType half);
bool is_nearest_half(const Node *node, DType half);

const Node *without_bounds(const Node *node);

/* The values that flow into a phi: a loop's first value, then one for each jump. */
int phi_input_count(const Node *phi);
Node *phi_input(const Node *phi, int index);

/* The node after this one in program order, entering regions; NULL at the end of the function. */
Node *node_following(const Node *node);
#define FOR_EACH_NODE(node, function) \
    for (Node * (node) = (function)->body; (node); (node) = node_following(node))

bool node_is_in_loop(const Node *node);
/* The innermost, which may be the node itself; or NULL. */
const Node *loop_around(const Node *node);
/* Whether it comes from constants and parameters alone, within so many operations. */
bool is_same_for_launch(const Node *node, int depth);
/* Ahead of `before`, or last if that is NULL. */
void node_link(Node *node, Node *parent, Node *before);
void node_unlink(Node *node);
bool node_is_within(const Node *node, const Node *region);

#endif
