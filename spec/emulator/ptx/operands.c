/* Operands. Each becomes a slot among a thread's registers, even if it is a constant. */
#include "parser.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int slot;
} SPECIAL_REGISTERS[] = {
    {"%tid.x", SLOT_THREAD},
    {"%tid.y", SLOT_THREAD + 1},
    {"%tid.z", SLOT_THREAD + 2},
    {"%ntid.x", SLOT_BLOCK_SIZE},
    {"%ntid.y", SLOT_BLOCK_SIZE + 1},
    {"%ntid.z", SLOT_BLOCK_SIZE + 2},
    {"%ctaid.x", SLOT_BLOCK},
    {"%ctaid.y", SLOT_BLOCK + 1},
    {"%ctaid.z", SLOT_BLOCK + 2},
    {"%nctaid.x", SLOT_GRID_SIZE},
    {"%nctaid.y", SLOT_GRID_SIZE + 1},
    {"%nctaid.z", SLOT_GRID_SIZE + 2},
    {"%laneid", SLOT_LANE},
    {"%lanemask_lt", SLOT_LOWER_LANES},
    {"%warpid", SLOT_WARP},
    {"%clock", SLOT_CLOCK},
    {"%dynamic_smem_size", SLOT_DYNAMIC_SIZE},
};

int new_slot(Parser *parser, uint64_t value) {
    LIST_PUSH(parser->arena, parser->program->registers, value);
    return parser->program->registers.count - 1;
}

void emit(Parser *parser, Instruction instruction) {
    instruction.line = parser->line;
    LIST_PUSH(parser->arena, parser->program->code, instruction);
}

Compute *operation_named(const Operation *operations, const char *name) {
    while (strcmp(operations->name, name) != 0)
        operations++;
    return operations->compute;
}

int emit_integer(Parser *parser, const char *name, Type type, int a, int b, int c) {
    const int result = new_slot(parser, POISON_WORD);
    emit(parser, (Instruction){DO_COMPUTE, result, a, b, c, .type = type,
                               .compute = operation_named(INTEGER_OPERATIONS, name)});
    return result;
}

Symbol *find_variable(Parser *parser, Word name) {
    for (int i = parser->symbols.count; i-- > 0;) {
        Symbol *symbol = &parser->symbols.items[i];
        if (symbol->kind != SYMBOL_REGISTERS && word_equal(symbol->name, name))
            return symbol;
    }
    parser_fail(parser, "the name '%.*s' is undeclared, or not emulated", name.size, name.text);
}

/* Zero if it is none. */
static int find_register(Parser *parser, Word name) {
    Word stem = name;
    while (stem.size > 0 && stem.text[stem.size - 1] >= '0' && stem.text[stem.size - 1] <= '9')
        stem.size--;
    const long number = stem.size < name.size ? strtol(name.text + stem.size, NULL, 10) : INT32_MAX;
    for (int i = parser->symbols.count; i-- > 0;) {
        const Symbol *symbol = &parser->symbols.items[i];
        if (symbol->kind != SYMBOL_REGISTERS ||
            !(symbol->range ? number < symbol->range && word_equal(symbol->name, stem)
                            : word_equal(symbol->name, name)))
            continue;
        int *slot = &symbol->slots[symbol->range ? number : 0];
        if (!*slot)
            *slot = new_slot(parser, POISON_WORD);
        return *slot;
    }
    return 0;
}

int parse_result(Parser *parser) {
    const Word name = next_token(parser);
    const int slot = word_is(name, "_") ? SLOT_SINK : find_register(parser, name);
    if (!slot)
        parser_fail(parser, "'%.*s' is no register", name.size, name.text);
    return slot;
}

/* A variable stands for its address in its own space, or for its generic one. */
static int parse_name(Parser *parser, bool is_generic) {
    const Word name = next_token(parser);
    const int slot = find_register(parser, name);
    if (slot)
        return slot;
    for (size_t i = 0; i < sizeof SPECIAL_REGISTERS / sizeof *SPECIAL_REGISTERS; i++) {
        if (word_is(name, SPECIAL_REGISTERS[i].name))
            return SPECIAL_REGISTERS[i].slot;
    }
    if (word_is(name, "WARP_SZ"))
        return new_slot(parser, WARP_SIZE);
    const Symbol *symbol = find_variable(parser, name);
    const uint64_t window = is_generic ? window_of(symbol->space) : 0;
    if (symbol->kind == SYMBOL_DYNAMIC_SHARED)
        return emit_integer(parser, "add", UNSIGNED_64, SLOT_DYNAMIC_ADDRESS, new_slot(parser, window),
                            SLOT_ZERO);
    if (symbol->space == SPACE_SHARED)
        LIST_PUSH(parser->arena, parser->function->shared, symbol->variable);
    return new_slot(parser, window + symbol->variable.address);
}

int parse_value(Parser *parser, Type type) {
    if (at_number(parser))
        return new_slot(parser, parse_number(parser, type));
    if (accept(parser, "!"))
        return emit_integer(parser, "not", PREDICATE, parse_name(parser, false), SLOT_ZERO, SLOT_ZERO);
    const int slot = parse_name(parser, false);
    if (accept(parser, "+"))
        return emit_integer(parser, "add", type, slot, parse_value(parser, type), SLOT_ZERO);
    return slot;
}

int parse_next_value(Parser *parser, Type type) {
    expect(parser, ",");
    return parse_value(parser, type);
}

void parse_address(Parser *parser, Instruction *access) {
    expect(parser, "[");
    access->a = at_number(parser) ? SLOT_ZERO : parse_name(parser, access->space == SPACE_GENERIC);
    if (accept(parser, "+") || at_number(parser))
        access->offset = (int64_t)parse_number(parser, UNSIGNED_64);
    expect(parser, "]");
}
