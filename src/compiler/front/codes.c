/* The codes that do not jump. */
#include "compiler/front/frame.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/objects.h"

_Noreturn static void refuse_code(Translator *translator, Refusal refusal) {
    static const char *const reasons[] = {
        [REFUSAL_TO_BE_CLOSED] =
            "a kernel cannot have a to-be-closed variable; close it outside the function",
        [REFUSAL_CDATA] = "a kernel cannot use cdata, such as a 64-bit literal; use plain numbers",
        [REFUSAL_LOOP_VARIABLE] =
            "on Lua 5.5 a kernel cannot assign to the variable of a 'for' loop; copy it to a local",
    };
    refuse_because(translator, reasons[refusal]);
}

void frame_visit(Translator *translator, Frame *frame, int index) {
    const int line = frame->prototype->codes.items[index].line;
    frame->code = index;
    /* Stripped code is blamed on its caller. */
    if (line > 0)
        translator->ir->position =
            (Position){.file = frame->prototype->file, .line = line, .call = frame->call};
}

const Value *frame_read(Translator *translator, const Frame *frame, Operand operand) {
    const Capture globals = {STEP_GLOBALS, frame->capture, .name = "_ENV"};
    switch (operand.kind) {
    case OPERAND_REGISTER: return local_read(translator, frame, operand.index);
    case OPERAND_UPVALUE: return upvalue_read(translator, frame, operand.index);
    case OPERAND_GLOBALS: return capture_value(translator, capture_regular(translator, globals), NULL, NULL);
    default: return value_constant(translator, operand);
    }
}

static Values read_arguments(Translator *translator, const Frame *frame, const Code *code) {
    Values values = values_new(translator, code->count);
    for (int i = 0; i < code->count; i++)
        values.items[i] = local_read(translator, frame, code->first + i);
    if (!code->open)
        return values;
    const Value *list = frame->registers[frame->prototype->list_register];
    if (!list || list->type.kind != KIND_LIST)
        refuse(translator, "cannot read the function's bytecode: a list of results is malformed");
    return values_joined(translator, values, list->list);
}

static void assign(Translator *translator, Frame *frame, int target, const Value *value, const char *name) {
    Node *node = value->number ? value->number : value->is_true;
    if (!node->name && node_class(node) != CLASS_LEAF)
        node->name = name;
    local_write(translator, frame, target, value);
}

static void assign_results(Translator *translator, Frame *frame, const Code *code, Values results) {
    if (code->results == ALL_RESULTS)
        frame->registers[frame->prototype->list_register] =
            value_payload(translator, (Value){.type.kind = KIND_LIST, .list = results});
    for (int i = 0; i < code->results; i++)
        assign(translator, frame, code->target + i, values_at(translator, results, i),
               i == 0 ? code->name : NULL);
}

static Values execute_call(Translator *translator, Frame *frame, const Code *code) {
    const Values *entry = frame->entry;
    frame->entry = NULL;
    if (entry)
        return *entry;
    const Value *callee = frame_read(translator, frame, code->a);
    const Values arguments = read_arguments(translator, frame, code);
    frame->is_waiting = callee->type.kind == KIND_FUNCTION;
    const Values results = call_value(translator, callee, arguments);
    frame->is_waiting = false;
    return results;
}

static Values read_varargs(Translator *translator, const Frame *frame, const Code *code) {
    if (code->a.kind == OPERAND_NONE)
        return frame->varargs;
    return call_value(translator, value_builtin(translator, "(vararg table)"),
                      values_one(translator, frame_read(translator, frame, code->a)));
}

/* A constructor's last call may give fewer values on some paths, and the fields beyond those stay as they
 * are. */
static void set_list(Translator *translator, const Frame *frame, const Code *code) {
    Builder *ir = translator->ir;
    const Value *table = frame_read(translator, frame, code->a);
    const Values values = read_arguments(translator, frame, code);
    const int64_t first = code->b.kind == OPERAND_INTEGER ? code->b.integer : (int64_t)code->b.number;
    if (!value_is_table(translator, table) || table->type.kind != KIND_OBJECT)
        refuse(translator, "cannot read the function's bytecode: a table constructor is malformed");
    for (int i = 0; i < values.count; i++) {
        const Key key = {KEY_INTEGER, first + i};
        const bool overwrites =
            values.given && object_get(translator, object_of(translator, table), key) != translator->nil;
        Node *is_given = overwrites ? ir_binary(ir, OP_LESS, ir_integer(ir, TYPE_I64, i), values.given)
                                    : ir_boolean(ir, true);
        table_write(translator, table, key, values_at(translator, values, i), is_given);
    }
}

/* `..` associates to the right. */
static const Value *execute_concatenate(Translator *translator, const Frame *frame, const Code *code) {
    const Values parts = read_arguments(translator, frame, code);
    const Value *result = parts.items[parts.count - 1];
    for (int i = parts.count - 2; i >= 0 && translator->ir->reachable; i--)
        result = operate(translator, OPERATOR_CONCATENATE, parts.items[i], result);
    return result;
}

static void execute_for(Translator *translator, Frame *frame, const Code *code) {
    const Value **loop = &frame->registers[code->target];
    const Value *first = local_read(translator, frame, code->first);
    if (code->opcode == CODE_FOR_VARIABLE)
        assign(translator, frame, code->target + 3, for_variable(translator, loop, first), code->name);
    else
        loop[0] = for_next(translator, loop, first);
}

/* NULL unless an operand may be something that has metamethods. */
static const Value *operate_as_written(Translator *translator, const Frame *frame, const Code *code,
                                       const Value *a, const Value *b) {
    if (!needs_dispatch(translator, a) && !needs_dispatch(translator, b))
        return NULL;
    a = frame_read(translator, frame, code->written.a);
    b = code->opcode == CODE_UNARY ? a : frame_read(translator, frame, code->written.b);
    return operate(translator, code->written.operation, a, b);
}

Node *frame_test(Translator *translator, const Frame *frame, const Code *code) {
    const Value *a = frame_read(translator, frame, code->a);
    const Value *b = frame_read(translator, frame, code->b);
    const Value *result =
        code->operation == OPERATOR_TRUTH ? NULL : operate_as_written(translator, frame, code, a, b);
    return result ? value_is(translator, result, MAY_TRUTHY) : apply_test(translator, code->operation, a, b);
}

static const Value *execute_operator(Translator *translator, const Frame *frame, const Code *code,
                                     const Value *a, const Value *b) {
    if (code->operation == OPERATOR_LENGTH)
        return length_of(translator, a);
    const Value *result =
        code->operation == OPERATOR_NOT ? NULL : operate_as_written(translator, frame, code, a, b);
    if (result)
        return result;
    return code->opcode == CODE_UNARY ? apply_unary(translator, code->operation, a)
                                      : apply_binary(translator, code->operation, a, b);
}

static const Value *raw_table(Translator *translator, const Value *table) {
    return require_table(translator, table, "use a function of the table library on");
}

static void execute_with_operands(Translator *translator, Frame *frame, const Code *code) {
    const Value *a = frame_read(translator, frame, code->a);
    const Value *b = frame_read(translator, frame, code->b);
    switch (code->opcode) {
    case CODE_REQUIRE_WHOLE:
        as_integer(translator, number_of(translator, a, "give a table's position as"));
        return;
    case CODE_REQUIRE_UNDEFINED:
        require(translator, a->is_nil,
                arena_format(translator->arena, "global '%s' already defined", code->b.string->bytes));
        return;
    case CODE_SET_INDEX:
        if (code->is_raw)
            table_set(translator, raw_table(translator, a), b, frame_read(translator, frame, code->c));
        else
            assign_value(translator, a, b, frame_read(translator, frame, code->c));
        return;
    case CODE_INDEX:
        a = code->is_raw ? table_get(translator, raw_table(translator, a), b) : index_value(translator, a, b);
        break;
    case CODE_UNARY:
    case CODE_BINARY: a = execute_operator(translator, frame, code, a, b); break;
    default: break;
    }
    assign(translator, frame, code->target, a, code->name);
}

void frame_execute(Translator *translator, Frame *frame, const Code *code) {
    const Value *result = NULL;
    switch (code->opcode) {
    case CODE_CALL: assign_results(translator, frame, code, execute_call(translator, frame, code)); break;
    case CODE_VARARGS: assign_results(translator, frame, code, read_varargs(translator, frame, code)); break;
    case CODE_PACK_VARARGS: result = table_packed(translator, frame->varargs); break;
    case CODE_FOR_VARIABLE:
    case CODE_FOR_STEP: execute_for(translator, frame, code); break;
    case CODE_RETURN: join_add(translator, frame->returns, read_arguments(translator, frame, code)); break;
    case CODE_CLOSURE: result = closure_make(translator, frame, code); break;
    case CODE_CLOSE: locals_close(translator, frame, code->target); break;
    case CODE_SET_UPVALUE:
        upvalue_write(translator, frame, code->a.index, frame_read(translator, frame, code->b));
        break;
    case CODE_NEW_TABLE: result = table_new(translator, (Values){0}); break;
    case CODE_SET_LIST: set_list(translator, frame, code); break;
    case CODE_CONCATENATE: result = execute_concatenate(translator, frame, code); break;
    case CODE_REFUSED: refuse_code(translator, code->refusal);
    default: execute_with_operands(translator, frame, code);
    }
    if (result)
        assign(translator, frame, code->target, result, code->name);
}
