#include "compiler/bytecode/decoder.h"

#include <string.h>

/* Longest chunk name in Lua's own messages. */
enum { SHORT_NAME_SIZE = 59, SHORT_TEXT_SIZE = 45 };

_Noreturn void decoder_malformed(Decoder *decoder) {
    arena_fail(decoder->arena, "cannot read the function's bytecode: it is malformed");
}

const unsigned char *decoder_take(Decoder *decoder, size_t size) {
    if (size > (size_t)(decoder->end - decoder->at))
        decoder_malformed(decoder);
    decoder->at += size;
    return decoder->at - size;
}

int decoder_byte(Decoder *decoder) {
    return *decoder_take(decoder, 1);
}

int decoder_count(Decoder *decoder, uint64_t count) {
    if (count > (uint64_t)(decoder->end - decoder->at) || count > INT32_MAX / 8)
        decoder_malformed(decoder);
    return (int)count;
}

const String *decoder_string(Decoder *decoder, size_t size) {
    const char *bytes = (const char *)decoder_take(decoder, size);
    String *string = ARENA_NEW(decoder->arena, String, 1);
    *string = (String){arena_string(decoder->arena, bytes, size), size};
    return string;
}

static const char *short_name(Arena *arena, const char *source) {
    size_t size = strlen(source);
    if (source[0] == '@' && size - 1 > SHORT_NAME_SIZE)
        return arena_format(arena, "...%s", source + size - (SHORT_NAME_SIZE - 3));
    if (source[0] == '@' || source[0] == '=')
        return arena_format(arena, "%.*s", SHORT_NAME_SIZE, source + 1);
    size_t shown = strcspn(source, "\r\n");
    if (shown > SHORT_TEXT_SIZE)
        shown = SHORT_TEXT_SIZE;
    return arena_format(arena, "[string \"%.*s%s\"]", (int)shown, source, shown < size ? "..." : "");
}

void decoder_set_source(Decoder *decoder, const String *source) {
    decoder->prototype->file = source ? short_name(decoder->arena, source->bytes) : "?";
}

void decoder_set_frame(Decoder *decoder, int frame_size) {
    decoder->frame_size = frame_size;
    decoder->prototype->list_register = frame_size;
    decoder->prototype->register_count = frame_size + 1;
    if (decoder->prototype->parameter_count > frame_size)
        decoder_malformed(decoder);
}

void decoder_begin(Decoder *decoder, int line) {
    decoder->pc = decoder->starts.count;
    decoder->line = line;
    LIST_PUSH(decoder->arena, decoder->starts, decoder->prototype->codes.count);
}

static void check_registers(Decoder *decoder, int first, int count) {
    if (count < 0 || (count > 0 && (first < 0 || first + count > decoder->frame_size)))
        decoder_malformed(decoder);
}

static void check_operand(Decoder *decoder, Operand operand) {
    if (operand.kind == OPERAND_REGISTER)
        check_registers(decoder, operand.index, 1);
    if (operand.kind == OPERAND_UPVALUE && operand.index >= decoder->prototype->upvalue_count)
        decoder_malformed(decoder);
}

void decoder_add(Decoder *decoder, Code code) {
    check_operand(decoder, code.a);
    check_operand(decoder, code.b);
    check_operand(decoder, code.c);
    check_registers(decoder, code.first, code.count);
    if (code.results != ALL_RESULTS)
        check_registers(decoder, code.target, code.results);
    code.written = (Written){.operation = code.operation, .a = code.a, .b = code.b};
    code.line = decoder->line;
    code.pc = decoder->pc;
    LIST_PUSH(decoder->arena, decoder->prototype->codes, code);
}

Code *decoder_last(Decoder *decoder) {
    if (decoder->prototype->codes.count == 0)
        decoder_malformed(decoder);
    return &decoder->prototype->codes.items[decoder->prototype->codes.count - 1];
}

void decoder_set_written(Decoder *decoder, Operator operation, Operand a, Operand b) {
    check_operand(decoder, a);
    check_operand(decoder, b);
    decoder_last(decoder)->written = (Written){.operation = operation, .a = a, .b = b};
}

void decoder_move(Decoder *decoder, int target, Operand from) {
    decoder_add(decoder, (Code){CODE_MOVE, .target = target, .results = 1, .a = from});
}

void decoder_index(Decoder *decoder, int target, Operand table, Operand key) {
    decoder_add(decoder, (Code){CODE_INDEX, .target = target, .results = 1, .a = table, .b = key});
}

void decoder_set_index(Decoder *decoder, Operand table, Operand key, Operand value) {
    decoder_add(decoder, (Code){CODE_SET_INDEX, .a = table, .b = key, .c = value});
}

void decoder_operate(Decoder *decoder, Operator operation, int target, Operand a, Operand b) {
    Opcode opcode = b.kind == OPERAND_NONE ? CODE_UNARY : CODE_BINARY;
    decoder_add(decoder, (Code){opcode, operation, .target = target, .results = 1, .a = a, .b = b});
}

void decoder_jump(Decoder *decoder, int pc) {
    decoder_add(decoder, (Code){CODE_JUMP, .jump = pc});
}

void decoder_test(Decoder *decoder, Operator operation, Operand a, Operand b, bool expected) {
    decoder_add(decoder, (Code){CODE_BRANCH, operation, .a = a, .b = b, .expected = !expected,
                                .jump = decoder->pc + 2});
}

void decoder_refuse(Decoder *decoder, Refusal refusal) {
    decoder_add(decoder, (Code){CODE_REFUSED, .refusal = refusal});
}

void decoder_set_upvalue(Decoder *decoder, int upvalue, Operand value) {
    decoder_add(decoder, (Code){CODE_SET_UPVALUE, .a = operand_upvalue(upvalue), .b = value});
}

void decoder_concatenate(Decoder *decoder, int target, int first, int count) {
    if (count < 2)
        decoder_malformed(decoder);
    decoder_add(decoder,
                (Code){CODE_CONCATENATE, .target = target, .results = 1, .first = first, .count = count});
}

void decoder_closure(Decoder *decoder, int target, int child) {
    if (child < 0 || child >= decoder->prototype->children.count)
        decoder_malformed(decoder);
    const Prototype *made = decoder->prototype->children.items[child];
    for (int i = 0; i < made->upvalue_count; i++) {
        const UpvalueSource source = made->upvalue_sources[i];
        check_operand(decoder,
                      source.is_register ? operand_register(source.index) : operand_upvalue(source.index));
    }
    decoder_add(decoder, (Code){CODE_CLOSURE, .target = target, .child = child, .results = 1});
}

/* The end of a scope only matters to closures. */
void decoder_close(Decoder *decoder, int first) {
    if (decoder->prototype->children.count > 0)
        decoder_add(decoder, (Code){CODE_CLOSE, .target = first});
}

void decoder_new_table(Decoder *decoder, int target) {
    decoder_add(decoder, (Code){CODE_NEW_TABLE, .target = target, .results = 1});
}

void decoder_tail_call(Decoder *decoder, Code call) {
    call.results = ALL_RESULTS;
    decoder_add(decoder, call);
    decoder_add(decoder, (Code){CODE_RETURN, .open = true});
}

static void add_for(Decoder *decoder, Opcode opcode, int base, int jump) {
    check_registers(decoder, base, 4);
    if (decoder->first_registers[base] == 0)
        decoder->first_registers[base] = decoder->prototype->register_count++;
    decoder_add(decoder,
                (Code){opcode, .target = base, .first = decoder->first_registers[base], .jump = jump});
}

void decoder_for_prepare(Decoder *decoder, int base, int exit_pc) {
    add_for(decoder, CODE_FOR_PREPARE, base, exit_pc);
    add_for(decoder, CODE_FOR_VARIABLE, base, 0);
}

/* The jump goes to the CODE_FOR_VARIABLE just before the body, so the loop has a header of its own even when
 * its body starts with another loop. */
void decoder_for_loop(Decoder *decoder, int base, int body_pc) {
    add_for(decoder, CODE_FOR_TEST, base, decoder->pc + 1);
    add_for(decoder, CODE_FOR_STEP, base, 0);
    decoder_jump(decoder, body_pc);
}

void decoder_iterate(Decoder *decoder, int value, int control, int body_pc) {
    decoder_add(decoder, (Code){CODE_BRANCH, OPERATOR_EQUAL, .a = operand_register(value), .b = NIL_OPERAND,
                                .expected = true, .jump = decoder->pc + 1});
    decoder_move(decoder, control, operand_register(value));
    decoder_jump(decoder, body_pc);
}

static void resolve_jumps(Decoder *decoder) {
    Code *codes = decoder->prototype->codes.items;
    int count = decoder->prototype->codes.count;
    if (count == 0 || code_falls_through(&codes[count - 1]))
        decoder_malformed(decoder);
    for (int i = 0; i < count; i++) {
        if (!code_jumps(&codes[i]))
            continue;
        if (codes[i].jump < 0 || codes[i].jump >= decoder->starts.count)
            decoder_malformed(decoder);
        codes[i].jump =
            decoder->starts.items[codes[i].jump] - (i > 0 && codes[i - 1].opcode == CODE_FOR_STEP);
        if (codes[i].jump < 0 || codes[i].jump >= count)
            decoder_malformed(decoder);
    }
}

/* Locals are listed in the order of their declarations, and take registers like a stack. A new local also
 * names the code that computed its first value. */
static void name_targets(Prototype *prototype) {
    const Local *active[VM_REGISTERS];
    Code *last_writer[VM_REGISTERS] = {0};
    int depth = 0;
    int next = 0;
    for (int i = 0; i < prototype->codes.count; i++) {
        Code *code = &prototype->codes.items[i];
        for (; next < prototype->locals.count && prototype->locals.items[next].start <= code->pc; next++) {
            Local *local = &prototype->locals.items[next];
            while (depth > 0 && (active[depth - 1]->end <= local->start || depth == VM_REGISTERS))
                depth--;
            local->reg = depth;
            local->below = depth > 0 ? active[depth - 1] : NULL;
            if (last_writer[depth] && !last_writer[depth]->name)
                last_writer[depth]->name = local->name;
            active[depth++] = local;
        }
        int target = code->opcode == CODE_FOR_VARIABLE ? code->target + 3 : code->target;
        if (code->results <= 0 && code->opcode != CODE_FOR_VARIABLE)
            continue;
        last_writer[target] = code;
        if (target < depth && active[target]->end > code->pc)
            code->name = active[target]->name;
    }
}

const char *prototype_local_name(const Prototype *prototype, int reg, int pc) {
    int started = 0;
    for (int end = prototype->locals.count; started < end;) {
        const int middle = started + (end - started) / 2;
        if (prototype->locals.items[middle].start <= pc)
            started = middle + 1;
        else
            end = middle;
    }
    const Local *local = started > 0 ? &prototype->locals.items[started - 1] : NULL;
    while (local && local->reg != reg)
        local = local->below;
    return local && pc < local->end ? local->name : NULL;
}

Decoder *decoder_new(const Decoder *reader) {
    Decoder *decoder = ARENA_NEW(reader->arena, Decoder, 1);
    decoder->arena = reader->arena;
    decoder->at = reader->at;
    decoder->end = reader->end;
    decoder->prototype = ARENA_NEW(reader->arena, Prototype, 1);
    return decoder;
}

Prototype *decoder_finish(Decoder *decoder) {
    resolve_jumps(decoder);
    name_targets(decoder->prototype);
    return decoder->prototype;
}
