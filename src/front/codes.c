/* The codes that do not jump. */
#include "front/frame.h"

_Noreturn void refuse_code(Translator *translator, Refusal refusal) {
    static const char *const reasons[] = {
        [REFUSAL_TABLE] =
            "a table constructor allocates, which a kernel cannot do; use locals or several results, or "
            "make the table outside the function",
        [REFUSAL_CLOSURE] =
            "a function defined inside a kernel is a closure, which allocates; define it outside, and "
            "pass it what it needs as arguments",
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
    if (operand.kind == OPERAND_UPVALUE)
        step = (Capture){STEP_UPVALUE, frame->capture, operand.index,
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
    case CODE_RETURN: return_to(translator, frame->returns, read_arguments(translator, frame, code)); return;
    case CODE_REFUSED: refuse_code(translator, code->refusal);
    default: break;
    }
    const Value *a = frame_read(translator, frame, code->a);
    const Value *b = frame_read(translator, frame, code->b);
    switch (code->opcode) {
    case CODE_SET_INDEX: assign_element(translator, a, b, frame_read(translator, frame, code->c)); return;
    case CODE_INDEX: a = index_value(translator, a, b); break;
    case CODE_UNARY: a = apply_unary(translator, code->operation, a); break;
    case CODE_BINARY: a = apply_binary(translator, code->operation, a, b); break;
    default: break;
    }
    assign(frame, code->target, a, code->name);
}
