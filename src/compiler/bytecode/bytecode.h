/* This folder decodes the dump of a function, from any Lua, into the one form below: a register machine whose
 * operands are registers or constants. Nothing past this folder knows a dump format or an opcode. Each
 * version has a decoder that is built on decoder.h, and a row in versions.c. A decoder includes none of Lua's
 * private headers, trusts no byte of the dump, and refuses an unknown version, flag or opcode by name. */
#ifndef LUA_GPU_COMPILER_BYTECODE_BYTECODE_H
#define LUA_GPU_COMPILER_BYTECODE_BYTECODE_H

#include "base/text.h"

#include <stdint.h>

typedef enum OperandKind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_UPVALUE,
    OPERAND_GLOBALS, /* the function's environment, where that is no upvalue */
    OPERAND_NIL,
    OPERAND_BOOLEAN,
    OPERAND_INTEGER,
    OPERAND_FLOAT,
    OPERAND_STRING,
} OperandKind;

typedef struct Operand {
    OperandKind kind;
    union {
        int index; /* of a register or an upvalue */
        bool boolean;
        int64_t integer;
        double number;
        const String *string;
    };
} Operand;

/* The binary operators come in the order of Lua's opcodes. */
typedef enum Operator {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_MODULO,
    OPERATOR_POWER,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_XOR,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_SHIFT_SIGNED, /* only LuaJIT has it */
    OPERATOR_NEGATE,
    OPERATOR_COMPLEMENT,
    OPERATOR_NOT,
    OPERATOR_LENGTH,
    OPERATOR_TRUTH,
    OPERATOR_EQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_CONCATENATE,
} Operator;

/* `a`, `b` and `c` are the operands. A numeric `for` keeps its counter, limit, step and variable in the four
 * registers from `target`, and its first value in register `first`. */
typedef enum Opcode {
    CODE_MOVE,         /* target = a */
    CODE_INDEX,        /* target = a[b] */
    CODE_SET_INDEX,    /* a[b] = c */
    CODE_UNARY,        /* target = operation(a) */
    CODE_BINARY,       /* target = a operation b */
    CODE_CLOSURE,      /* target = a closure of the prototype's `child` */
    CODE_CLOSE,        /* the locals from register `target` on go out of scope */
    CODE_NEW_TABLE,    /* target = {} */
    CODE_SET_LIST,     /* a[b], a[b + 1], ... = arguments */
    CODE_SET_UPVALUE,  /* upvalue a = b */
    CODE_CONCATENATE,  /* target = the arguments, joined by `..` */
    CODE_VARARGS,      /* `results` registers from target = ..., which is in the table a if there is one */
    CODE_PACK_VARARGS, /* target = table.pack(...) */
    CODE_REQUIRE_UNDEFINED, /* fail unless a, the value of the global named b, is nil */
    CODE_REQUIRE_WHOLE,     /* fail unless a is a whole number */
    CODE_CALL,              /* `results` registers from target = a(arguments) */
    CODE_FOR_VARIABLE,      /* variable = counter */
    CODE_FOR_STEP,          /* counter = counter + step */
    CODE_FOR_PREPARE,       /* jump if the loop makes no iteration */
    CODE_FOR_TEST,          /* jump if that was the last iteration */
    CODE_BRANCH,            /* jump if (a operation b) == expected */
    CODE_JUMP,
    CODE_RETURN, /* return arguments */
    CODE_REFUSED,
} Opcode;

/* What a kernel cannot do. It is only an error where it can be reached. */
typedef enum Refusal {
    REFUSAL_TO_BE_CLOSED,
    REFUSAL_CDATA,
    REFUSAL_LOOP_VARIABLE,
} Refusal;

enum { ALL_RESULTS = -1 };

/* An operation as the source has it, which is what a metamethod must see. Lua 5.4 compiles `v - 1` as
 * `v + -1`, `2 * v` as `v * 2`, and `v < 1.0` as `v < 1`. */
typedef struct Written {
    Operator operation;
    Operand a, b;
} Written;

typedef struct Code {
    Opcode opcode;
    Operator operation;
    Refusal refusal;
    int target, child;
    Operand a, b, c;
    Written written; /* of an operator or a branch */
    bool is_raw;     /* an index that runs no metamethod */
    bool iterates;   /* the call at the head of a generic `for` */
    /* Arguments are `count` registers from `first`; if `open`, the prototype's list register follows them. */
    int first, count;
    bool open;
    int results; /* ALL_RESULTS go to the list register */
    bool expected;
    int jump;         /* index of a code */
    int line;         /* 0 in stripped code */
    int pc;           /* of the original instruction, which scopes of locals refer to */
    const char *name; /* of the local that `target` holds afterwards, if known */
} Code;

typedef struct Local {
    const char *name; /* NULL for the VM's own */
    int start, end;   /* original pcs */
    int reg;
    const struct Local *below; /* the one in the register before, when this one starts */
} Local;

/* Where a new closure finds an upvalue: in a register of the function that makes it, or among that function's
 * own upvalues. */
typedef struct UpvalueSource {
    bool is_register;
    int index;
} UpvalueSource;

typedef struct Prototype {
    const char *file; /* as Lua's messages show it; "?" in stripped code */
    int line;
    int parameter_count;
    bool is_vararg;
    int register_count;
    int list_register; /* holds all the results of a call */
    int upvalue_count;
    const char **upvalue_names; /* NULL entries in stripped code */
    UpvalueSource *upvalue_sources;
    LIST(struct Prototype *) children;
    LIST(Code) codes;
    LIST(Local) locals;
} Prototype;

/* Decodes what lua_dump wrote. Registers, upvalues and jumps are in range, and the last code never falls
 * through. Anything unknown or malformed fails the arena. */
Prototype *bytecode_decode(Arena *arena, String dump);

/* The name of the local in a register at an original pc, or NULL. */
const char *prototype_local_name(const Prototype *prototype, int reg, int pc);

static inline bool code_jumps(const Code *code) {
    return code->opcode >= CODE_FOR_PREPARE && code->opcode <= CODE_JUMP;
}

static inline bool code_falls_through(const Code *code) {
    return code->opcode < CODE_JUMP;
}

#endif
