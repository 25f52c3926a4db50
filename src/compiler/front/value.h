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

typedef enum Kind {
    KIND_NONE,
    KIND_INTEGER, /* on LuaJIT a whole number, held in a double where the device has them */
    KIND_ROUNDED, /* an integer from math.floor or its kin, still held in a float, which it may not leave */
    KIND_FLOAT,
    KIND_MIXED,     /* an integer on some paths, and a float on others; see mixed.c */
    KIND_STATE,     /* the translator's own integer, such as the random generator's: 64 bits on every host */
    KIND_SPILLED,   /* only in a cell: its value lies in a private array; see objects/spills.h */
    KIND_STRING,    /* known at translation; its number is its index among the module's strings */
    KIND_CTYPE,     /* a type of the FFI, likewise known; see ffi/ffi.h */
    KIND_TABLE,     /* captured */
    KIND_AGGREGATE, /* a captured struct or array of the FFI, or a part of one */
    KIND_ARRAY,
    KIND_SHAPE,
    KIND_RECORDS, /* gpu.records, or a row of them, or the place of one record; see records.c */
    KIND_FUNCTION,
    KIND_BUILTIN,
    KIND_FOREIGN, /* captured, and of no use to a kernel but to test or compare */
    KIND_OBJECT,  /* a table, a closure or cdata that the kernel has made; see objects/objects.h */
    KIND_LIST,    /* all the results of a call */
    KIND_CHOICE,  /* one of several payloads, its options, that cannot share a variable; see choices.c */
} Kind;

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
    int capture; /* the index of the capture; or else of the string, the builtin, the object or the ctype */
    int depth;   /* how many indices select the row or record */
    bool follows_captures; /* it is mixed, but would be an integer if the captured numbers all were */
    int option_count;
    const struct ValueType *options; /* of a choice */
} ValueType;

/* The read that makes a value nil when it is out of range. */
typedef struct Miss {
    Node *key, *first, *last;
    const char *owner;           /* "array 'img'" */
    Node *has_key;               /* if it does not hold, the key was no number, and is not out of range */
    const struct Miss *key_miss; /* the read that the key came from, if only that can leave it without one */
} Miss;

typedef struct Value Value;

/* What a quotient was made from. If both are whole, its floor can be exact. */
typedef struct WholeRatio {
    const Node *quotient;
    const Value *dividend, *divisor;
} WholeRatio;

typedef struct Values {
    const Value **items;
    int count;
    Node *given; /* how many there are, if some paths give fewer, which are padded with nil; else NULL */
} Values;

/* Immutable once made. */
struct Value {
    ValueType type;
    Node *has_payload, *is_nil, *is_true; /* at most one holds; if none does, it is false */
    Node *number;
    Node *indices[MAX_RANK];           /* from 0, and in range wherever there is a payload */
    Node *is_integer, *integer;        /* of a mixed number */
    const WholeRatio *ratio;           /* only stands while `number` is its quotient */
    const struct Undecided *undecided; /* of a number that comes from captured ones */
    const Miss *miss;
    const char *name;       /* of the capture that it was read from */
    const Value *unrefined; /* the same value, before a branch told more of it */
    /* The items of a list, or the options of a choice. An option only has its payload where it is chosen. */
    Values list;
    const struct Mirror *mirror; /* of a choice among tables; see objects/meeting.c */
};

/* A value, and the condition under which it applies. */
typedef struct Case {
    Node *condition;
    const Value *value;
} Case;

typedef LIST(Case) CaseList;

static inline Origin common_origin(Origin a, Origin b) {
    return a > b ? a : b;
}

static inline bool kind_is_number(Kind kind) {
    return kind >= KIND_INTEGER && kind <= KIND_MIXED;
}

static inline bool kind_is_integer(Kind kind) {
    return kind == KIND_INTEGER || kind == KIND_ROUNDED;
}

/* Whether a number of this type is an integer when all captured numbers are. */
static inline bool may_be_all_integers(Kind kind, bool follows_captures) {
    return kind_is_integer(kind) || (kind == KIND_MIXED && follows_captures);
}

#endif
