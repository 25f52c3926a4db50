/* A type of LuaJIT's FFI, as far as kernels need to know it. The binding makes each description once, and it
 * lasts as long as the Lua state, so two of them are of one type if they have one address. */
#ifndef LUA_GPU_ABI_CTYPE_H
#define LUA_GPU_ABI_CTYPE_H

#include "base/dtype.h"
#include "base/text.h"

/* Structs and arrays are *aggregates*. A scalar is a number or a bool that Lua reads as a plain value. */
typedef enum CTypeKind { CTYPE_UNSUPPORTED, CTYPE_SCALAR, CTYPE_STRUCT, CTYPE_ARRAY } CTypeKind;

typedef struct CMember {
    String name;
    int64_t offset;
    const struct CType *type;
} CMember;

typedef struct CType {
    CTypeKind kind;
    int id;     /* LuaJIT's own */
    int raw_id; /* the same without attributes such as a struct's `const`; a metatype belongs to this */
    const char *name;
    const char *problem;  /* what an unsupported type is, as in "a union" */
    int64_t size;         /* in bytes, or -1 if it is not known */
    bool is_const;        /* it cannot be assigned as a whole, which one const member is enough for */
    bool has_const_parts; /* all of them */
    bool is_variable;     /* it was declared with `[?]` */
    DType dtype;          /* of a scalar */
    int64_t count;        /* of members or elements; -1 where each array has its own */
    const CMember *members;
    const struct CType *element;
} CType;

static inline bool ctype_is_aggregate(const CType *type) {
    return type->kind == CTYPE_STRUCT || type->kind == CTYPE_ARRAY;
}

/* The type of the member or element at a place from 0. */
static inline const CType *ctype_part(const CType *type, int64_t place) {
    return type->kind == CTYPE_ARRAY ? type->element : type->members[place].type;
}

#endif
