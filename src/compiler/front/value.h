/* What translation knows of a Lua value. */
#ifndef LUA_GPU_COMPILER_FRONT_VALUE_H
#define LUA_GPU_COMPILER_FRONT_VALUE_H

#include "compiler/ir/build.h"

/* What a value may be at run time. */
enum { MAY_NIL = 1, MAY_FALSE = 2, MAY_TRUE = 4, MAY_PAYLOAD = 8 };
enum {
    MAY_BOOLEAN = MAY_FALSE | MAY_TRUE,
    MAY_FALSY = MAY_NIL | MAY_FALSE,
    MAY_TRUTHY = MAY_TRUE | MAY_PAYLOAD
};

/* A value has at most one kind of payload. */
typedef enum Kind {
    KIND_NONE,
    KIND_INTEGER, /* on LuaJIT a whole number, held in a double where the device has them */
    KIND_ROUNDED, /* an integer from math.floor or its kin, still held in a float, which it may not leave */
    KIND_FLOAT,
    KIND_MIXED,  /* an integer on some paths, and a float on others; see mixed.c */
    KIND_STRING, /* the number is an index into the module's strings */
    KIND_STATE,  /* of the random generator: 64 bits on every host */
    KIND_TABLE,
    KIND_ARRAY,
    KIND_SHAPE,
    KIND_FUNCTION,
    KIND_BUILTIN,
    KIND_FOREIGN, /* captured, and of no use to a kernel but to test or compare */
    KIND_CLOSURE, /* a function defined inside the kernel */
    KIND_LIST,    /* all the results of a call, or the sizes in a constructor that spells a shape */
    KIND_SEVERAL, /* different payloads on different paths; any use is refused */
} Kind;

/* The `capture` of a KIND_SEVERAL that stands for a closure whose variables are gone. */
enum { KEPT_CLOSURE = 1 };

/* Where a number comes from, as far as that decides its precision; see precision.c. */
typedef enum Origin {
    ORIGIN_PLAIN,   /* float32 data, or one of Lua's own numbers */
    ORIGIN_LONG,    /* one of Lua's own, from a table with TRAIT_LONG; never held in float32 */
    ORIGIN_FLOAT64, /* float64 data */
} Origin;

/* All that must be the same for two values to share a variable. */
typedef struct ValueType {
    unsigned may;
    Kind kind;
    Type number_type;
    Origin origin;
    int capture; /* of a table, array, shape, function or foreign value; or a builtin's or closure's index */
    int depth;   /* how many indices select the row or record */
} ValueType;

/* The read that makes a value nil when it is out of range. */
typedef struct Miss {
    Node *key, *first, *last;
    const char *owner;           /* "array 'img'" */
    Node *has_key;               /* if it does not hold, the key was no number, and is not out of range */
    const struct Miss *key_miss; /* the read that the key came from, if only that can leave it without one */
} Miss;

typedef struct Value Value;

typedef struct Values {
    const Value **items;
    int count;
    bool varies; /* some paths give fewer, and are padded with nil */
} Values;

/* Immutable once made. */
struct Value {
    ValueType type;
    Node *has_payload, *is_nil, *is_true; /* at most one holds; if none does, it is false */
    Node *number;
    Node *indices[MAX_RANK];    /* from 0, and in range wherever there is a payload */
    Node *is_integer, *integer; /* of a mixed number */
    const Miss *miss;
    const char *name;       /* of the capture that it was read from */
    const Value *unrefined; /* the same value, before a branch told more of it */
    Values list;
};

static inline Origin common_origin(Origin a, Origin b) {
    return a > b ? a : b;
}

static inline bool kind_is_number(Kind kind) {
    return kind >= KIND_INTEGER && kind <= KIND_MIXED;
}

static inline bool kind_is_integer(Kind kind) {
    return kind == KIND_INTEGER || kind == KIND_ROUNDED;
}

#endif
