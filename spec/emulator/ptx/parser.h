/* What the files that read PTX share. A failure jumps to the arena's escape. */
#ifndef EMULATOR_PARSER_H
#define EMULATOR_PARSER_H

#include "ptx.h"

/* A stretch of the text. */
typedef struct Word {
    const char *text;
    int size;
} Word;

typedef enum SymbolKind { SYMBOL_REGISTERS, SYMBOL_VARIABLE, SYMBOL_DYNAMIC_SHARED } SymbolKind;

typedef struct Symbol {
    Word name;
    SymbolKind kind;
    int range;  /* %r<9> declares a range of 9; a single register has none */
    int *slots; /* zero until a register is used */
    Space space;
    Variable variable;
} Symbol;

/* A label's definition, or a jump to it. */
typedef struct Label {
    Word name;
    int instruction;
} Label;

enum { MAX_MODIFIERS = 12 };

typedef struct Parser {
    Program *program;
    Arena *arena;
    Word token; /* empty at the end */
    int line, token_line;
    LIST(Symbol) symbols;
    LIST(Label) labels, jumps;
    Function *function;

    /* The instruction being decoded, and those of its modifiers that have not been taken. */
    Word opcode, modifiers[MAX_MODIFIERS];
    int modifier_count;
    uint64_t unused_bytes; /* a bit for each, of the next load */
} Parser;

#define parser_fail(parser, format, ...) \
    arena_fail((parser)->arena, "line %d of the PTX: " format, (parser)->line, __VA_ARGS__)

/* tokens.c */

bool word_is(Word word, const char *text);
bool word_equal(Word a, Word b);
Word next_token(Parser *parser);
void skip_line(Parser *parser);
bool accept(Parser *parser, const char *text);
void expect(Parser *parser, const char *text);
bool at_number(const Parser *parser);
/* The bits of a literal of that type. */
uint64_t parse_number(Parser *parser, Type type);
int parse_count(Parser *parser);
bool type_named(Word name, Type *type);

/* operands.c */

#define PREDICATE ((Type){'b', 1})
#define UNSIGNED_32 ((Type){'u', 32})
#define UNSIGNED_64 ((Type){'u', 64})

Symbol *find_variable(Parser *parser, Word name);
int new_slot(Parser *parser, uint64_t value);
void emit(Parser *parser, Instruction instruction);
/* Emits an integer operation on slots, and gives the slot of its result. */
int emit_integer(Parser *parser, const char *name, Type type, int a, int b, int c);
Compute *operation_named(const Operation *operations, const char *name);
int parse_result(Parser *parser);
int parse_value(Parser *parser, Type type);
/* A comma, then a value. */
int parse_next_value(Parser *parser, Type type);
void parse_address(Parser *parser, Instruction *access);

/* modifiers.c */

void start_instruction(Parser *parser, Word whole);
bool take(Parser *parser, const char *modifier);
/* The position in a list of names, with spaces between, of the modifier taken; or -1. */
int take_one_of(Parser *parser, const char *names);
Type take_type(Parser *parser);
Space take_space(Parser *parser);
/* The operation whose name is `base`, followed by any modifier that it needs. */
const Operation *take_operation(Parser *parser, const Operation *operations, Word base);

/* The decoders each take the instructions that they know, and give false for any other. */

bool decode_arithmetic(Parser *parser);
bool decode_memory(Parser *parser);
bool decode_control(Parser *parser);
bool decode_collective(Parser *parser);

int function_number(const Program *program, Word name);
void fuse_products(Program *program);

#endif
