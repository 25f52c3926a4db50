/* A module's directives, variables, functions and blocks. */
#include "parser.h"

#include <stdlib.h>
#include <string.h>

/* Between variables, so that running off the end of one is caught. */
enum { VARIABLE_GAP = 64 };

/* Takes ".align 8 .b8 name[16]". An array with no length has the size zero. */
static Symbol parse_declaration(Parser *parser, Space space, Type *type) {
    Symbol symbol = {.kind = SYMBOL_VARIABLE, .space = space};
    *type = (Type){0};
    while (parser->token.text[0] == '.') {
        const Word word = next_token(parser);
        if (word_is(word, ".align"))
            symbol.variable.alignment = (size_t)parse_count(parser);
        else if (word_is(word, ".ptr") || word_is(word, ".global"))
            continue;
        else if (!type_named((Word){word.text + 1, word.size - 1}, type))
            parser_fail(parser, "'%.*s' is not emulated in a declaration", word.size, word.text);
    }
    if (type->bits < 8)
        parser_fail(parser, "%s", "the variable has no type");
    symbol.name = next_token(parser);
    symbol.variable.size = type->bits / 8;
    if (symbol.variable.alignment < symbol.variable.size)
        symbol.variable.alignment = symbol.variable.size;
    for (; accept(parser, "["); expect(parser, "]"))
        symbol.variable.size *= at_number(parser) ? (size_t)parse_count(parser) : 0;
    return symbol;
}

/* At an odd multiple of its alignment, which is all that it may count on. */
static void place(Parser *parser, Layout *layout, Variable *variable) {
    variable->address = round_up(layout->size + VARIABLE_GAP, 2 * variable->alignment) + variable->alignment;
    layout->size = variable->address + variable->size;
    LIST_PUSH(parser->arena, layout->variables, *variable);
}

static uint64_t parse_initial_value(Parser *parser, Type type) {
    if (at_number(parser))
        return parse_number(parser, type);
    const bool is_wrapped = accept(parser, "generic") && accept(parser, "(");
    const uint64_t address = find_variable(parser, next_token(parser))->variable.address;
    if (is_wrapped)
        expect(parser, ")");
    return address + (accept(parser, "+") ? parse_number(parser, type) : 0);
}

static void define_global(Parser *parser, Variable *variable, Type type) {
    Program *program = parser->program;
    size_t hint = 0;
    variable->address = memory_allocate(program->context, variable->size, MEMORY_OF_MODULE);
    LIST_PUSH(parser->arena, program->globals, *variable);
    unsigned char *bytes = memory_find(program->context, variable->address, variable->size, &hint);
    if (!bytes)
        parser_fail(parser, "cannot allocate a variable of %zu bytes", variable->size);
    memset(bytes, 0, variable->size);
    if (!accept(parser, "="))
        return;
    const bool is_list = accept(parser, "{");
    for (size_t at = 0; at == 0 || (at < variable->size && accept(parser, ",")); at += type.bits / 8)
        memcpy(bytes + at, &(uint64_t){parse_initial_value(parser, type)}, type.bits / 8);
    if (is_list)
        expect(parser, "}");
}

static bool parse_variable(Parser *parser) {
    Program *program = parser->program;
    const bool is_array = word_is(parser->token, ".local");
    const Space space = accept(parser, ".global") || accept(parser, ".const")  ? SPACE_GLOBAL
                        : accept(parser, ".shared")                            ? SPACE_SHARED
                        : accept(parser, ".local") || accept(parser, ".param") ? SPACE_LOCAL
                                                                               : SPACE_GENERIC;
    if (space == SPACE_GENERIC)
        return false;
    Type type;
    Symbol symbol = parse_declaration(parser, space, &type);
    if (space == SPACE_GLOBAL)
        define_global(parser, &symbol.variable, type);
    else if (space == SPACE_SHARED && symbol.variable.size == 0)
        symbol.kind = SYMBOL_DYNAMIC_SHARED;
    else
        place(parser, space == SPACE_SHARED ? &program->shared : &program->local, &symbol.variable);
    if (is_array)
        LIST_PUSH(parser->arena, program->local_arrays, symbol.variable);
    LIST_PUSH(parser->arena, parser->symbols, symbol);
    expect(parser, ";");
    return true;
}

static void parse_registers(Parser *parser) {
    next_token(parser); /* The type is each instruction's business. */
    do {
        Symbol symbol = {.name = next_token(parser), .kind = SYMBOL_REGISTERS};
        if (accept(parser, "<")) {
            symbol.range = parse_count(parser);
            expect(parser, ">");
        }
        symbol.slots = ARENA_NEW(parser->arena, int, symbol.range + 1);
        LIST_PUSH(parser->arena, parser->symbols, symbol);
    } while (accept(parser, ","));
    expect(parser, ";");
}

static void parse_instruction(Parser *parser, Word whole) {
    start_instruction(parser, whole);
    if (!decode_memory(parser) && !decode_control(parser) && !decode_collective(parser) &&
        !decode_arithmetic(parser))
        parser_fail(parser, "the instruction '%.*s' is not emulated", whole.size, whole.text);
    if (parser->modifier_count > 0)
        parser_fail(parser, "'.%.*s' in '%.*s' is not emulated", parser->modifiers[0].size,
                    parser->modifiers[0].text, whole.size, whole.text);
    expect(parser, ";");
}

/* The guard becomes a jump over the instruction, or the condition of one that is a jump. */
static void parse_guarded(Parser *parser) {
    Program *program = parser->program;
    const bool is_negated = accept(parser, "!");
    const int guard = parse_result(parser), first = program->code.count;
    const Word whole = next_token(parser);
    const bool is_jump = word_is(whole, "bra") || word_is(whole, "bra.uni");
    if (!is_jump)
        emit(parser, (Instruction){DO_BRANCH});
    parse_instruction(parser, whole);
    Instruction *jump = &program->code.items[first];
    jump->a = guard;
    jump->variant = is_jump != is_negated;
    jump->offset = program->code.count;
}

/* A table of jumps for brx.idx, after a jump over it. */
static void parse_branch_targets(Parser *parser) {
    const int first = parser->program->code.count;
    emit(parser, (Instruction){DO_BRANCH});
    do {
        LIST_PUSH(parser->arena, parser->jumps, (Label){next_token(parser), parser->program->code.count});
        emit(parser, (Instruction){DO_BRANCH});
    } while (accept(parser, ","));
    parser->program->code.items[first].offset = parser->program->code.count;
    expect(parser, ";");
}

/* Jumps to labels of an outer block stay in the list. */
static void resolve_jumps(Parser *parser, int first_jump, int first_label) {
    int kept = first_jump;
    for (int i = first_jump; i < parser->jumps.count; i++) {
        const Label jump = parser->jumps.items[i];
        int at = first_label;
        while (at < parser->labels.count && !word_equal(parser->labels.items[at].name, jump.name))
            at++;
        if (at < parser->labels.count)
            parser->program->code.items[jump.instruction].offset = parser->labels.items[at].instruction;
        else
            parser->jumps.items[kept++] = jump;
    }
    parser->jumps.count = kept;
    parser->labels.count = first_label;
}

/* NVRTC widens a load of three neighbours to an aligned one of four, and says which bytes it is after. */
static void parse_pragma(Parser *parser) {
    expect(parser, "\"");
    if (accept(parser, "used_bytes_mask"))
        parser->unused_bytes = ~parse_number(parser, UNSIGNED_64);
    skip_line(parser);
}

static void parse_block(Parser *parser) {
    const int symbols = parser->symbols.count, jumps = parser->jumps.count, labels = parser->labels.count;
    expect(parser, "{");
    while (!accept(parser, "}")) {
        if (word_is(parser->token, "{")) {
            parse_block(parser);
        } else if (word_is(parser->token, ".loc")) {
            skip_line(parser);
        } else if (accept(parser, ".pragma")) {
            parse_pragma(parser);
        } else if (accept(parser, ".reg")) {
            parse_registers(parser);
        } else if (accept(parser, ".branchtargets")) {
            parse_branch_targets(parser);
        } else if (accept(parser, "@")) {
            parse_guarded(parser);
        } else if (!parse_variable(parser)) {
            const Word word = next_token(parser);
            if (accept(parser, ":"))
                LIST_PUSH(parser->arena, parser->labels, (Label){word, parser->program->code.count});
            else
                parse_instruction(parser, word);
        }
    }
    resolve_jumps(parser, jumps, labels);
    parser->symbols.count = symbols;
}

static Variables parse_parameters(Parser *parser) {
    Variables parameters = {0};
    if (!accept(parser, "("))
        return parameters;
    for (; !accept(parser, ")"); accept(parser, ",")) {
        Type type;
        expect(parser, ".param");
        Symbol symbol = parse_declaration(parser, SPACE_LOCAL, &type);
        place(parser, &parser->program->local, &symbol.variable);
        LIST_PUSH(parser->arena, parameters, symbol.variable);
        LIST_PUSH(parser->arena, parser->symbols, symbol);
    }
    return parameters;
}

static void parse_bounds(Parser *parser, Function *function) {
    while (parser->token.text[0] == '.') {
        const Word word = next_token(parser);
        int sizes[3] = {1, 1, 1};
        for (int axis = 0; axis < 3 && at_number(parser); axis++, accept(parser, ","))
            sizes[axis] = parse_count(parser);
        if (word_is(word, ".maxntid") && sizes[0] * sizes[1] * sizes[2] < MAX_BLOCK_THREADS)
            function->max_threads = sizes[0] * sizes[1] * sizes[2];
        for (int axis = 0; axis < 3 && word_is(word, ".reqntid"); axis++)
            function->required_block[axis] = (unsigned)sizes[axis];
    }
}

int function_number(const Program *program, Word name) {
    int number = program->functions.count - 1;
    while (number >= 0 && !word_is(name, program->functions.items[number]->name))
        number--;
    return number;
}

static void parse_function(Parser *parser, bool is_kernel) {
    Program *program = parser->program;
    const int symbols = parser->symbols.count;
    const Variables results = parse_parameters(parser);
    const Word name = next_token(parser);
    int number = function_number(program, name);
    if (number < 0) {
        number = program->functions.count;
        LIST_PUSH(parser->arena, program->functions, ARENA_NEW(parser->arena, Function, 1));
    }
    Function *function = parser->function = program->functions.items[number];
    *function = (Function){
        .name = arena_string(parser->arena, name.text, (size_t)name.size),
        .is_kernel = is_kernel,
        .entry = -1,
        .parameters = parse_parameters(parser),
        .results = results,
        .max_threads = MAX_BLOCK_THREADS,
    };
    parse_bounds(parser, function);
    if (!accept(parser, ";")) {
        function->entry = program->code.count;
        parse_block(parser);
        emit(parser, (Instruction){DO_RETURN});
    }
    if (parser->jumps.count > 0)
        parser_fail(parser, "there is no label '%.*s'", parser->jumps.items[0].name.size,
                    parser->jumps.items[0].name.text);
    parser->symbols.count = symbols;
}

static void parse_header(Parser *parser) {
    char *end;
    expect(parser, ".version");
    const long major = strtol(next_token(parser).text, &end, 10);
    parser->program->version = (int)(10 * major + (*end == '.' ? strtol(end + 1, NULL, 10) : 0));
    expect(parser, ".target");
    if (strncmp(parser->token.text, "sm_", 3) != 0)
        expect(parser, "sm_NN");
    parser->program->architecture = (int)strtol(parser->token.text + 3, NULL, 10);
    skip_line(parser);
    expect(parser, ".address_size");
    expect(parser, "64");
}

static void parse_module(Parser *parser) {
    next_token(parser);
    parse_header(parser);
    while (parser->token.size > 0) {
        if (accept(parser, ".visible") || accept(parser, ".weak") || accept(parser, ".extern"))
            continue;
        if (word_is(parser->token, ".file") || word_is(parser->token, ".pragma")) {
            skip_line(parser);
        } else if (accept(parser, ".section")) {
            while (!word_is(next_token(parser), "}")) {
            }
        } else if (word_is(parser->token, ".entry") || word_is(parser->token, ".func")) {
            parse_function(parser, word_is(next_token(parser), ".entry"));
        } else if (!parse_variable(parser)) {
            parser_fail(parser, "unexpected '%.*s'; does the text lack its NUL?", parser->token.size,
                        parser->token.text);
        }
    }
}

static void check_calls(Program *program, const Function *function, int depth) {
    if (function->entry < 0)
        arena_fail(&program->arena, "the function '%s' is not emulated", function->name);
    if (depth > MAX_CALL_DEPTH)
        arena_fail(&program->arena, "recursion, as in '%s', is not emulated", function->name);
    for (int i = 0; i < function->callees.count; i++)
        check_calls(program, program->functions.items[function->callees.items[i]], depth + 1);
}

bool program_parse(Program *program, Context *context, const char *text, Error *error) {
    jmp_buf escape;
    *program = (Program){.arena = {.escape = &escape, .error = error}, .context = context};
    if (setjmp(escape))
        return false;
    Parser parser = {.program = program, .arena = &program->arena, .token = {text, 0}, .token_line = 1};
    for (int slot = 0; slot < FIXED_SLOTS; slot++)
        new_slot(&parser, 0);
    parse_module(&parser);
    for (int i = 0; i < program->functions.count; i++) {
        if (program->functions.items[i]->is_kernel)
            check_calls(program, program->functions.items[i], 0);
    }
    fuse_products(program);
    return true;
}

void program_free(Program *program) {
    for (int i = 0; i < program->globals.count; i++)
        memory_free(program->context, program->globals.items[i].address, MEMORY_OF_MODULE);
    arena_free(&program->arena);
    *program = (Program){0};
}
