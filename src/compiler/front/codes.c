/* The codes that do not jump. */
#include "compiler/front/frame.h"
#include "compiler/front/numbers/numbers.h"

_Noreturn void refuse_code(Translator *translator, Refusal refusal) {
    static const char *const reasons[] = {
        [REFUSAL_TABLE] = "a table constructor allocates, which a kernel cannot do; use locals, several "
                          "results or gpu.private, or "
                          "make the table outside the function",
        [REFUSAL_CLOSURE] =
            "a closure that is returned, or kept beyond the locals that it uses, allocates; only call it or "
            "pass it down, or define it outside and pass it what it needs as arguments",
        [REFUSAL_CONCATENATION] =
            "building a string allocates, which a kernel cannot do; use a literal string, or "
            "pass the values to print",
        [REFUSAL_VARARGS] = "a kernel cannot use varargs (...); give the function named parameters",
        [REFUSAL_SET_UPVALUE] =
            "a kernel cannot assign to an upvalue; return the value, or store it in a gpu array",
        [REFUSAL_TO_BE_CLOSED] =
            "a kernel cannot have a to-be-closed variable; close it outside the function",
        [REFUSAL_CDATA] = "a kernel cannot use cdata, such as a 64-bit literal; use plain numbers",
        [REFUSAL_LIBRARY] = "a kernel cannot call this library function; write a loop instead",
    };
    refuse_because(translator, reasons[refusal]);
}

void frame_visit(Translator *translator, Frame *frame, int index) {
    const int line = frame->prototype->codes.items[index].line;
    frame->code = index;
    /* Stripped code is blamed on its caller. */
    if (line > 0)
        translator->ir->position = (Position){frame->prototype->file, line};
}

const Value *frame_read(Translator *translator, const Frame *frame, Operand operand) {
    Capture step = {STEP_GLOBALS, frame->capture, .name = "_ENV"};
    if (operand.kind == OPERAND_REGISTER)
        return frame->registers[operand.index] ? frame->registers[operand.index] : translator->nil;
    if (frame->maker && operand.kind == OPERAND_UPVALUE) {
        const UpvalueSource source = frame->prototype->upvalue_sources[operand.index];
        operand = (Operand){source.is_register ? OPERAND_REGISTER : OPERAND_UPVALUE, .index = source.index};
    }
    if (frame->maker)
        return frame_read(translator, frame->maker, operand);
    if (operand.kind == OPERAND_UPVALUE)
        step = (Capture){.step = STEP_UPVALUE,
                         .parent = frame->capture,
                         .key = operand.index,
                         .name = frame->prototype->upvalue_names[operand.index]};
    else if (operand.kind != OPERAND_GLOBALS)
        return value_constant(translator, operand);
    return capture_value(translator, capture_regular(translator, step), NULL, NULL);
}

static Values read_arguments(Translator *translator, const Frame *frame, const Code *code) {
    Values rest = {0};
    if (code->open) {
        const Value *list = frame->registers[frame->prototype->list_register];
        if (!list || list->type.kind != KIND_LIST)
            refuse(translator, "cannot read the function's bytecode: a list of results is malformed");
        rest = list->list;
    }
    Values values = values_new(translator, code->count + rest.count);
    values.varies = rest.varies;
    for (int i = 0; i < code->count; i++)
        values.items[i] =
            frame_read(translator, frame, (Operand){OPERAND_REGISTER, .index = code->first + i});
    for (int i = 0; i < rest.count; i++)
        values.items[code->count + i] = rest.items[i];
    return values;
}

static void assign(Frame *frame, int target, const Value *value, const char *name) {
    Node *node = value->number ? value->number : value->is_true;
    if (!node->name && node_class(node) != CLASS_LEAF)
        node->name = name;
    frame->registers[target] = value;
}

static void execute_call(Translator *translator, Frame *frame, const Code *code) {
    Values results = call_value(translator, frame_read(translator, frame, code->a),
                                read_arguments(translator, frame, code));
    if (code->results == ALL_RESULTS)
        frame->registers[frame->prototype->list_register] =
            value_payload(translator, (Value){.type.kind = KIND_LIST, .list = results});
    for (int i = 0; i < code->results; i++)
        assign(frame, code->target + i, values_at(translator, results, i), i == 0 ? code->name : NULL);
}

/* The only table that a kernel may construct is the first argument of gpu.shared or gpu.private. Being an
 * argument, it has one register and no other name, so it can be filled in by replacing that register's
 * value. */
static bool spells_shape(const Frame *frame) {
    const Code *codes = frame->prototype->codes.items;
    const int table = codes[frame->code].target;
    for (int i = frame->code + 1; i < frame->prototype->codes.count; i++) {
        const Code *code = &codes[i];
        if (code->opcode == CODE_CALL && code->a.index < table) {
            const Value *callee = frame->registers[code->a.index];
            return code->first == table && code->count > 0 && callee && callee->type.kind == KIND_BUILTIN &&
                   builtin_takes_shape(callee->type.capture);
        }
        if (code->results > 0 && code->target <= table)
            return false;
    }
    return false;
}

static void set_sizes(Translator *translator, Frame *frame, const Code *code, Values sizes) {
    const Value *list = frame_read(translator, frame, code->a);
    const double first = code->b.kind == OPERAND_INTEGER ? (double)code->b.integer
                         : code->b.kind == OPERAND_FLOAT ? code->b.number
                                                         : 0;
    if (list->type.kind != KIND_LIST || first < 1 || first + sizes.count > MAX_RANK + 1 ||
        first != (int)first)
        refuse(translator, "a shape must be a number, or a list of 1 to %d sizes", MAX_RANK);
    const int end = (int)first - 1 + sizes.count;
    Values longer = values_new(translator, end > list->list.count ? end : list->list.count);
    for (int i = 0; i < longer.count; i++)
        longer.items[i] = i >= (int)first - 1 && i < end ? sizes.items[i - (int)first + 1]
                                                         : values_at(translator, list->list, i);
    frame->registers[code->a.index] =
        value_payload(translator, (Value){.type.kind = KIND_LIST, .list = longer});
}

static void execute_set_index(Translator *translator, Frame *frame, const Code *code, const Value *object,
                              const Value *key) {
    const Value *value = frame_read(translator, frame, code->c);
    if (object->type.kind == KIND_LIST)
        set_sizes(translator, frame, code, values_one(translator, value));
    else
        assign_element(translator, object, key, value);
}

static void execute_return(Translator *translator, Frame *frame, const Code *code) {
    const Values results = read_arguments(translator, frame, code);
    closures_refuse_returned(translator, frame, results);
    return_to(translator, frame->returns, results);
}

static void execute_for(Translator *translator, Frame *frame, const Code *code) {
    const Value **loop = &frame->registers[code->target];
    const Value *first = frame_read(translator, frame, (Operand){OPERAND_REGISTER, .index = code->first});
    if (code->opcode == CODE_FOR_VARIABLE)
        assign(frame, code->target + 3, for_variable(translator, loop, first), code->name);
    else
        loop[0] = for_next(translator, loop, first);
}

void frame_execute(Translator *translator, Frame *frame, const Code *code) {
    switch (code->opcode) {
    case CODE_CALL: execute_call(translator, frame, code); return;
    case CODE_FOR_VARIABLE:
    case CODE_FOR_STEP: execute_for(translator, frame, code); return;
    case CODE_RETURN: execute_return(translator, frame, code); return;
    case CODE_CLOSURE: frame->registers[code->target] = closure_make(translator, frame, code); return;
    case CODE_CLOSE: closures_close(translator, frame, code->target); return;
    case CODE_SET_LIST: set_sizes(translator, frame, code, read_arguments(translator, frame, code)); return;
    case CODE_NEW_TABLE:
        if (!spells_shape(frame))
            refuse_code(translator, REFUSAL_TABLE);
        frame->registers[code->target] = value_payload(translator, (Value){.type.kind = KIND_LIST});
        return;
    case CODE_REFUSED: refuse_code(translator, code->refusal);
    default: break;
    }
    const Value *a = frame_read(translator, frame, code->a);
    const Value *b = frame_read(translator, frame, code->b);
    switch (code->opcode) {
    case CODE_SET_INDEX: execute_set_index(translator, frame, code, a, b); return;
    case CODE_INDEX: a = index_value(translator, a, b); break;
    case CODE_UNARY: a = apply_unary(translator, code->operation, a); break;
    case CODE_BINARY: a = apply_binary(translator, code->operation, a, b); break;
    default: break;
    }
    assign(frame, code->target, a, code->name);
}
