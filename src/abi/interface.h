/* This folder holds the plain data that the compiler and the runtime share, since neither may include the
 * other. This header says how a compiled kernel meets its caller: which Lua values it depends on, and which
 * of them fill which of its parameters. The compiler writes these tables, and each launch reads them.
 *
 * For a kernel that uses `cfg.dt`, there is a Capture for the upvalue `cfg` and one for its field, an Input
 * for that number, and a Parameter that carries the input. A launch may use the kernel if each capture can
 * be given the Signature that it had at translation, and each input lies in its range. */
#ifndef LUA_GPU_ABI_INTERFACE_H
#define LUA_GPU_ABI_INTERFACE_H

#include "abi/ctype.h"
#include "base/dtype.h"
#include "base/hash.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* How a capture is reached from its parent, with no metamethod. Below STEP_EACH a capture stands for many
 * values, one for each key, and the later steps apply to all of them. */
typedef enum Step {
    STEP_ROOT, /* the function, an operand or a result */
    STEP_UPVALUE,
    STEP_GLOBALS,
    STEP_FIELD,
    STEP_KEY,
    STEP_BOOLEAN, /* the field whose key is true or false */
    STEP_FLOAT,   /* the field whose key is the float with the bits of `key` */
    STEP_METATABLE,
    STEP_STRING_METATABLE, /* of all strings, whatever the parent */
    STEP_METATYPE,         /* of the C type with the id `key`, whatever the parent */
    STEP_MEMBER,           /* of a C struct: the one at the place `key`, whose name is `field` */
    STEP_FIELDS,           /* of gpu.records: the table of its arrays */
    /* The elements of a regular table: its keys are consecutive and the same in each row, and its values are
     * alike. Or else the elements of a CAPTURE_ENTRIES, which may be anything, or of a C array. */
    STEP_EACH,
    STEP_ENTRIES, /* the values at any integer keys, of all the rows, joined in one list */
    STEP_INDEX,   /* of a CAPTURE_ENTRIES: the integers that the IndexPart `key` names */
    STEP_VARIANT, /* of a CAPTURE_VARIED: the values with the Tag `key`; the others count as absent */
    STEP_KEYS,
    STEP_IS_LIST, /* true if the keys are 1..n and there is no metatable, else nil */
    STEP_LENGTH,
    STEP_IDENTITY, /* an integer that is equal only for the same object; of an aggregate, its address */
    STEP_SAME,     /* true if it is the same object as capture `key`, else nil */
    /* Of a table that mixes integers with floats: an int64 array beside that of its floats. Where the table
     * has a float, this has an integer that differs from it. */
    STEP_INTEGERS,
    /* One of many numbers or booleans, or of their STEP_INTEGERS, whose keys are the same for a whole launch.
     * Node `key` of the kernel's host code gives its place among them, row by row. */
    STEP_PICK,
} Step;

typedef enum CaptureKind {
    CAPTURE_NIL,
    CAPTURE_BOOLEAN,
    CAPTURE_INTEGER, /* on LuaJIT: a whole number */
    CAPTURE_FLOAT,
    CAPTURE_STRING,
    CAPTURE_TABLE,
    CAPTURE_ARRAY,
    CAPTURE_COUNTER, /* an array with no memory; its key count is its greatest element */
    CAPTURE_RECORDS, /* its identity is an array with its shape, and no memory */
    CAPTURE_FUNCTION,
    CAPTURE_BUILTIN,
    CAPTURE_C_FUNCTION,
    CAPTURE_DEVICE_FUNCTION,
    CAPTURE_USERDATA,
    CAPTURE_THREAD,
    CAPTURE_AGGREGATE, /* a struct or an array of the FFI; a single one's identity is its address */
    CAPTURE_CTYPE,
    CAPTURE_CDATA,     /* any other */
    CAPTURE_VARIED,    /* many values that are not alike; it is uploaded as the Tag of each */
    CAPTURE_ENTRIES,   /* its key count is that of its longest row */
    CAPTURE_KEYS,      /* its string has a ListedKey for each */
    CAPTURE_IRREGULAR, /* the step cannot be taken; see Captured.problem */
} CaptureKind;

/* Numbers can share an array, and so can the fields of tables. Any other value, such as a string, a function
 * or a class, is *distinct*: it has a tag to itself, from TAG_DISTINCT up, and is a single capture. The
 * aggregates of one C type share such a tag, and are many. */
typedef enum Tag { TAG_NIL, TAG_FALSE, TAG_TRUE, TAG_NUMBER, TAG_TABLE, TAG_DISTINCT } Tag;

enum { MAX_DISTINCT = 250 };

/* How a kernel finds a key among entries. Each row has COUNT places from START, which counts from 0. The
 * places are those of consecutive keys from FIRST, with nil for a hole, or else KEY has the key of each. */
typedef enum IndexPart { INDEX_START, INDEX_COUNT, INDEX_FIRST, INDEX_KEY } IndexPart;

typedef enum Spacing {
    SPACING_SAME_FIRST, /* the rows start at one key, which is an input */
    SPACING_OWN_FIRST,
    SPACING_SORTED, /* there are too many holes to pad */
} Spacing;

/* A key, as the step that leads to its field. For STEP_FIELD, `key` bytes of text follow. */
typedef struct ListedKey {
    int64_t step, key;
} ListedKey;

enum { MAX_LISTED_KEYS = 1024 };

/* The step between neighbours along an array's last dimension. */
typedef enum Stride { STRIDE_ANY, STRIDE_ONE, STRIDE_ZERO } Stride;

/* What is known of numbers that come from a Lua table. */
enum {
    TRAIT_PLAIN = 1,          /* they do; so their floats are Lua's, and have no dtype of their own */
    TRAIT_MIXED = 2,          /* Lua 5.4's integers stand among the floats */
    TRAIT_LARGE_INTEGERS = 4, /* and one of those is beyond FLOAT32_WHOLE_LIMIT */
    TRAIT_LONG = 8,           /* one would lose whole digits in float32, as an id or a time stamp would */
    TRAIT_EXTREME = 16,       /* one is too large or too small for float32 */
    TRAIT_TRACKED = 32,       /* gpu.grad follows it, or one of them; only adjoint kernels are told */
    /* These are of an array that holds only some rows of a larger one; see compiler/parts/parts.h. */
    TRAIT_WINDOW = 64,
    TRAIT_CYCLIC = 128, /* its rows go on past one end of the whole, with those of the other */
};

/* A float32 holds every integer up to this. */
enum { FLOAT32_WHOLE_LIMIT = 1 << 24 };

/* TRAIT_LONG, TRAIT_EXTREME or neither. Zeros take the same branch as other usual numbers, since a table may
 * mix them in no order. */
static inline uint8_t traits_of_number(double number) {
    const double size = fabs(number);
    const bool is_tiny = (size < FLT_MIN) != (size == 0);
    if (is_tiny)
        return TRAIT_EXTREME;
    if (!(size > FLOAT32_WHOLE_LIMIT))
        return 0;
    if (size < 0x1p53)
        return (float)size == size ? 0 : TRAIT_LONG;
    return isinf((float)size) && !isinf(size) ? TRAIT_EXTREME : 0;
}

/* All that a kernel's code depends on in one capture. A kernel serves every call with equal signatures. */
typedef struct Signature {
    CaptureKind kind;
    /* Of an array, or of the array that many numbers or booleans are uploaded as; else the rank is 0. Floats
     * from tables have DTYPE_NONE, and take the type of Lua's own numbers in the kernel. A single number has
     * a dtype only where one was declared for it. */
    DType dtype;
    int rank;
    Stride stride;
    bool wide; /* offsets may not fit 32 bits */
    uint8_t traits;
    /* A CAPTURE_VARIED has a bit for each Tag below TAG_DISTINCT that occurs, and a CAPTURE_ENTRIES has its
     * Spacing. */
    uint8_t form;
    uint8_t distinct_count;
    union {
        int builtin; /* index into the compiler's list */
        int ctype;   /* the id of a CAPTURE_CTYPE, or of the type of a CAPTURE_AGGREGATE */
    };
    Digest digest; /* of a string, a list of keys, a Lua function's bytecode or a DeviceFunction */
} Signature;

/* Whether later steps apply to many values. An array and gpu.records have a rank too, but are single. */
static inline bool signature_is_many(const Signature *signature) {
    return signature->kind == CAPTURE_VARIED ||
           ((signature->kind == CAPTURE_TABLE || signature->kind == CAPTURE_AGGREGATE) &&
            signature->rank > 0);
}

/* A capture's value in one call. A window has its first row as its first key, and the rows of the whole as
 * its key count. The function of a launch has the row and the element that the launch starts at in the same
 * two. */
typedef struct Captured {
    Signature signature;
    int64_t integer; /* also a boolean, and the first key of a STEP_EACH */
    double number;   /* a float, or the integer as a float */
    int64_t key_count;
    String string;
    const void
        *identity; /* of a table or a function; or a DeviceFunction; or the Array that holds the elements */
    const int64_t *shape; /* of an array */
    /* Only the compiler gets these: the array's strides and its INPUT_SPAN, or NULL and 0. */
    const int64_t *strides;
    int64_t span;
    const CType *ctype; /* of cdata, or of a part of it */
    const char *problem;
    int64_t mark; /* of a number that gpu.grad tracks; 1 for many of which it tracks any; else 0 */
} Captured;

/* What an input's range applies to: an integer, a boolean, a first key, or the bits of a single float. */
static inline int64_t captured_word(const Captured *value) {
    int64_t word = value->integer;
    if (value->signature.kind == CAPTURE_FLOAT && value->signature.rank == 0)
        memcpy(&word, &value->number, sizeof word);
    return word;
}

/* Where an array's elements lie. Offsets and strides count elements. */
typedef struct ArrayLayout {
    const void *memory; /* equal for views of one buffer; NULL if the array has none */
    int64_t offset, lowest, span;
    const int64_t *shape, *strides;
} ArrayLayout;

enum { MAX_DEVICE_PARAMETERS = 16 };

/* A function that a user has written in the device's own language. */
typedef struct DeviceFunction {
    Digest digest;
    int parameter_count;
    DType parameters[MAX_DEVICE_PARAMETERS];
    const char *names[MAX_DEVICE_PARAMETERS];
    DType result; /* or DTYPE_NONE */
    bool uses_float64;
    const char *opencl_body, *cuda_body; /* either may be NULL */
} DeviceFunction;

typedef struct Capture {
    Step step;
    int parent;
    int64_t key; /* the upvalue's index from 0, the integer key, or what the step says */
    String field;
    Signature signature;
    const char *name;      /* as the user would write it */
    bool has_constant_key; /* it is a table, and a STEP_KEY is among the steps through tables that lead to it
                            */
    uint64_t path;         /* a hash of its steps, which all kernels of the function know it by */
    uint8_t kinds_seen; /* a bit for CAPTURE_INTEGER and one for CAPTURE_FLOAT, if a kernel has had it so */
    bool takes_any_number; /* it is a single one, and the code serves any that is_small_or_float */
} Capture;

enum { BOTH_KINDS = 1 << CAPTURE_INTEGER | 1 << CAPTURE_FLOAT };

/* Whether it is a single number of Lua's that float32 would not have to round if it is an integer. */
static inline bool is_small_or_float(const Captured *value) {
    if (value->signature.rank > 0 || value->signature.dtype != DTYPE_NONE)
        return false;
    return value->signature.kind == CAPTURE_FLOAT ||
           (value->signature.kind == CAPTURE_INTEGER && fabs(value->number) <= FLOAT32_WHOLE_LIMIT);
}

static inline double float_key(int64_t bits) {
    double key;
    memcpy(&key, &bits, sizeof key);
    return key;
}

/* A number that the launch supplies. */
typedef enum InputKind {
    INPUT_VALUE, /* of `capture` */
    /* These three stand for a number that may be an integer or a float. The last is 1 for a float. */
    INPUT_AS_FLOAT,
    INPUT_IS_INTEGER,
    INPUT_AS_INTEGER,
    INPUT_FIRST_KEY, /* of a STEP_EACH */
    INPUT_KEY_COUNT,
    INPUT_OFFSET, /* of an array, in elements */
    INPUT_SIZE,
    INPUT_STRIDE,
    INPUT_LOWEST, /* the offset of the element that comes first in memory */
    INPUT_SPAN,   /* from there to the last, inclusive */
    INPUT_EXTENT, /* of the launch, along `dimension` */
    /* These divide by the extent, as abi/reciprocal.h says. Under thread coarsening that counts threads, and
     * in tiles it counts tiles. */
    INPUT_RECIPROCAL,
    INPUT_SHIFT,
    INPUT_COUNT,   /* elements in the launch */
    INPUT_RUN,     /* elements for each work item */
    INPUT_STREAM,  /* of random numbers */
    INPUT_DERIVED, /* what node `dimension` of the kernel's host code comes to */
    INPUT_SHADOW,  /* the cell of the shadow for the first element of the race model's array `dimension` */
    INPUT_STAMP,   /* that the shadow knows this launch's first element by */
    INPUT_SWITCH,  /* of a companion; see adjoint.h */
} InputKind;

/* Of an input that is the capture's own value, or a form of that. */
static inline int64_t captured_input(const Captured *value, InputKind kind) {
    const bool is_integer = value->signature.kind == CAPTURE_INTEGER;
    int64_t word = captured_word(value);
    if (kind == INPUT_AS_FLOAT)
        memcpy(&word, &value->number, sizeof word);
    else if (kind == INPUT_IS_INTEGER)
        word = is_integer;
    else if (kind == INPUT_AS_INTEGER && !is_integer)
        word = 1;
    return word;
}

typedef struct Input {
    InputKind kind;
    int capture, dimension;
    bool is_whole;
    /* The code is only right for values in this range. */
    int64_t min, max;
    int64_t least_seen, most_seen; /* when this and earlier kernels of the function were made */
    const char *spelling;          /* of a derived one, as Lua, in source that is only translated */
    /* These static phrases tell a user why a value below or above the range needs another kernel. */
    const char *reason_below, *reason_above;
} Input;

/* The elements that one thread of a GPU takes: `columns` neighbours along `dimension`, with all of any later
 * dimension. With no columns, it takes one element. */
typedef struct Coarsening {
    int dimension, columns;
} Coarsening;

/* How a GPU's blocks share out the elements, where that is not an element or a few for each thread. */
typedef struct Blocking {
    int threads;        /* of a block; 0 if the launch may choose */
    int team;           /* the threads that work on one element; 0 for one */
    int tile[MAX_RANK]; /* the extents of the part that a block takes; else 0 */
    int64_t
        least_run; /* if not 0, any number of blocks take all elements in turn, and each should get so many */
} Blocking;

/* A pointer to the elements of `capture`, or else the value of `input`. */
typedef struct Parameter {
    const char *name;
    DType dtype;
    bool is_array, is_read, is_written;
    int capture, input;
    int offset; /* of an input, in bytes, where they are packed */
} Parameter;

/* How inputs reach the kernel. Drivers charge for each argument, so a launch packs them all into one struct,
 * which comes ahead of the arrays. */
typedef enum Packing {
    PACKING_NONE, /* a parameter each, after the arrays */
    PACKING_BY_VALUE,
    PACKING_IN_MEMORY, /* for want of room among the arguments */
} Packing;

/* These arrays belong to no capture: the one that `print` writes to, and the *shadow*, in which the check for
 * races records who has used each cell. A kernel's own are numbered downwards. */
enum { CAPTURE_OF_PRINTS = -1, CAPTURE_OF_SHADOW = -2, CAPTURE_OF_FIRST_LOCAL = -3 };

/* A record in the shadow is two words, of int32 or int64. */
enum { SHADOW_WORDS = 2 };

/* A word has room for stamps below 2 to this power. */
static inline int stamp_bits(DType word) {
    return word == DTYPE_INT64 ? 59 : 28;
}

static inline int64_t stamp_limit(DType word) {
    return (int64_t)1 << stamp_bits(word);
}

/* `print` appends to an int32 array: its word 0 counts the words asked for, and each line is its number of
 * values plus one, then for each value a tag and the low and high halves of 64 bits. */
enum { PRINT_WORDS = 1 << 22 };
typedef enum PrintTag {
    PRINT_NIL,
    PRINT_FALSE,
    PRINT_TRUE,
    PRINT_INTEGER,
    PRINT_FLOAT32,
    PRINT_FLOAT64,
    PRINT_STRING, /* index into the kernel's strings */
} PrintTag;

static inline Signature signature_of_declared_number(DType dtype) {
    return (Signature){dtype == DTYPE_BOOL           ? CAPTURE_BOOLEAN
                       : dtype_table[dtype].is_float ? CAPTURE_FLOAT
                                                     : CAPTURE_INTEGER,
                       dtype};
}

static inline bool signature_equal(const Signature *a, const Signature *b) {
    return a->kind == b->kind && a->dtype == b->dtype && a->rank == b->rank && a->stride == b->stride &&
           a->wide == b->wide && a->traits == b->traits && a->form == b->form &&
           a->distinct_count == b->distinct_count && a->builtin == b->builtin &&
           digest_equal(a->digest, b->digest);
}

#endif
