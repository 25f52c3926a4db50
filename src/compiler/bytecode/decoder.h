/* What the decoders share: reading bytes, and assembling the neutral form. */
#ifndef LUA_GPU_COMPILER_BYTECODE_DECODER_H
#define LUA_GPU_COMPILER_BYTECODE_DECODER_H

#include "compiler/bytecode/bytecode.h"

enum { VM_REGISTERS = 256, MAX_NESTING = 250 };

/* For one function. */
typedef struct Decoder {
    Arena *arena;
    const unsigned char *at, *end;
    Prototype *prototype;
    int frame_size;
    int pc, line;                      /* of the instruction being decoded */
    LIST(int) starts;                  /* first code of each instruction so far */
    int first_registers[VM_REGISTERS]; /* the extra register of `for` loops at each base, or 0 */
} Decoder;

/* Each is given a decoder that only reads bytes, and gives the outermost function. */
Prototype *decode_lua5(Decoder *reader);
Prototype *decode_luajit(Decoder *reader);

/* A decoder for a function of its own, at the reader's place. */
Decoder *decoder_new(const Decoder *reader);
/* After its last instruction. */
Prototype *decoder_finish(Decoder *decoder);

_Noreturn void decoder_malformed(Decoder *decoder);
const unsigned char *decoder_take(Decoder *decoder, size_t size);
int decoder_byte(Decoder *decoder);
/* A count of things that each take at least one of the remaining bytes. */
int decoder_count(Decoder *decoder, uint64_t count);
const String *decoder_string(Decoder *decoder, size_t size);
void decoder_set_source(Decoder *decoder, const String *source);
void decoder_set_frame(Decoder *decoder, int frame_size);

/* Call once for each instruction, in order. Jumps are given as original pcs. */
void decoder_begin(Decoder *decoder, int line);
void decoder_add(Decoder *decoder, Code code);
Code *decoder_last(Decoder *decoder);
/* For the last code, where the VM has rearranged it. */
void decoder_set_written(Decoder *decoder, Operator operation, Operand a, Operand b);
void decoder_move(Decoder *decoder, int target, Operand from);
void decoder_index(Decoder *decoder, int target, Operand table, Operand key);
void decoder_set_index(Decoder *decoder, Operand table, Operand key, Operand value);
/* A unary operator takes no `b`. */
void decoder_operate(Decoder *decoder, Operator operation, int target, Operand a, Operand b);
void decoder_jump(Decoder *decoder, int pc);
/* A VM's test: the next instruction, a jump, only runs if (a operation b) == expected. */
void decoder_test(Decoder *decoder, Operator operation, Operand a, Operand b, bool expected);
void decoder_refuse(Decoder *decoder, Refusal refusal);
void decoder_set_upvalue(Decoder *decoder, int upvalue, Operand value);
void decoder_concatenate(Decoder *decoder, int target, int first, int count);
void decoder_closure(Decoder *decoder, int target, int child);
void decoder_close(Decoder *decoder, int first);
void decoder_new_table(Decoder *decoder, int target);
void decoder_tail_call(Decoder *decoder, Code call);
void decoder_for_prepare(Decoder *decoder, int base, int exit_pc);
void decoder_for_loop(Decoder *decoder, int base, int body_pc);
/* The end of a generic `for`: unless `value` is nil, it becomes `control` and the body runs again. */
void decoder_iterate(Decoder *decoder, int value, int control, int body_pc);

static inline Operand operand_register(int index) {
    return (Operand){OPERAND_REGISTER, .index = index};
}

static inline Operand operand_upvalue(int index) {
    return (Operand){OPERAND_UPVALUE, .index = index};
}

static inline Operand operand_boolean(bool boolean) {
    return (Operand){OPERAND_BOOLEAN, .boolean = boolean};
}

static inline Operand operand_integer(int64_t integer) {
    return (Operand){OPERAND_INTEGER, .integer = integer};
}

static inline Operand operand_float(double number) {
    return (Operand){OPERAND_FLOAT, .number = number};
}

#define NO_OPERAND ((Operand){.kind = OPERAND_NONE})
#define NIL_OPERAND ((Operand){.kind = OPERAND_NIL})

#endif
