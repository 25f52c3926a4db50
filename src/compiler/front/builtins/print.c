/* `print` records values, and the host writes them as its own `print` would. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/strings.h"

typedef struct Printed {
    Node *tag, *bits;
} Printed;

static Printed printed_payload(const BuiltinCall *call, const Value *value) {
    Builder *ir = call->ir;
    const Kind kind = value->type.kind;
    if (kind == KIND_NONE)
        return (Printed){ir_integer(ir, TYPE_I32, PRINT_NIL), ir_integer(ir, TYPE_I64, 0)};
    Node *number = value->number;
    if (type_is_integer(number->type))
        return (Printed){ir_integer(ir, TYPE_I32, kind == KIND_STRING ? PRINT_STRING : PRINT_INTEGER),
                         ir_convert(ir, TYPE_I64, number)};
    bool is_wide = number->type == TYPE_F64;
    Printed printed = {ir_integer(ir, TYPE_I32, is_wide ? PRINT_FLOAT64 : PRINT_FLOAT32),
                       ir_convert(ir, TYPE_I64, ir_cast(ir, OP_BITS, is_wide ? TYPE_I64 : TYPE_I32, number))};
    if (kind == KIND_FLOAT || kind == KIND_INTEGER)
        return printed;
    Node *is_integer;
    Node *integer = try_integer(call->translator, number_in(value), &is_integer);
    if (kind == KIND_MIXED)
        is_integer = ir_and(ir, is_integer, value->is_integer);
    /* LuaJIT prints a large whole number, and -0, as the float that it is. */
    if (!call->translator->rules.host->has_integers)
        is_integer = kind == KIND_MIXED
                         ? ir_and(ir, is_integer, mixed_is_large(call->translator, number_in(value)))
                         : ir_boolean(ir, false);
    return (Printed){ir_select(ir, is_integer, ir_integer(ir, TYPE_I32, PRINT_INTEGER), printed.tag),
                     ir_select(ir, is_integer, integer, printed.bits)};
}

static Printed printed_options(const BuiltinCall *call, const Value *value) {
    const Values options = value_options(call->translator, value);
    Printed printed = printed_payload(call, options.count > 0 ? options.items[0] : value);
    for (int i = 1; i < options.count; i++) {
        const Printed own = printed_payload(call, options.items[i]);
        printed.tag = ir_select(call->ir, options.items[i]->has_payload, own.tag, printed.tag);
        printed.bits = ir_select(call->ir, options.items[i]->has_payload, own.bits, printed.bits);
    }
    return printed;
}

static void add_words(Builder *ir, NodeList *words, Printed printed) {
    Node *high = ir_binary(ir, OP_SHIFT_RIGHT, printed.bits, ir_integer(ir, TYPE_I64, 32));
    LIST_PUSH(ir->arena, *words, printed.tag);
    LIST_PUSH(ir->arena, *words, ir_cast(ir, OP_WRAP, TYPE_I32, printed.bits));
    LIST_PUSH(ir->arena, *words, ir_cast(ir, OP_WRAP, TYPE_I32, high));
}

static void add_value(const BuiltinCall *call, NodeList *words, const Value *value) {
    Builder *ir = call->ir;
    const Printed printed = printed_options(call, value);
    Node *tag = ir_select(ir, value->is_true, ir_integer(ir, TYPE_I32, PRINT_TRUE),
                          ir_integer(ir, TYPE_I32, PRINT_FALSE));
    tag = ir_select(ir, value->is_nil, ir_integer(ir, TYPE_I32, PRINT_NIL), tag);
    add_words(ir, words,
              (Printed){.tag = ir_select(ir, value->has_payload, printed.tag, tag), .bits = printed.bits});
}

/* A piece that this path does not have is an empty string. */
static void add_piece(const BuiltinCall *call, NodeList *words, Piece piece, bool is_first) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Printed empty = printed_payload(call, value_text(translator, ""));
    Printed printed = printed_payload(call, piece.number ? value_number(translator, KIND_FLOAT, piece.number)
                                                         : value_string(translator, piece.text));
    if (piece.number) {
        const int spelling =
            value_text(translator, conversion_spelling(piece.conversion).bytes)->type.capture;
        const int form = (int)piece.notation << PRINT_NOTATION_SHIFT | spelling << PRINT_CONVERSION_SHIFT;
        printed.tag = ir_binary(ir, OP_OR, printed.tag, ir_integer(ir, TYPE_I32, form));
    }
    Node *tag = ir_select(ir, piece.condition, printed.tag, empty.tag);
    add_words(
        ir, words,
        (Printed){.tag = ir_binary(ir, OP_OR, tag, ir_integer(ir, TYPE_I32, is_first ? 0 : PRINT_CONTINUES)),
                  .bits = ir_select(ir, piece.condition, printed.bits, empty.bits)});
}

static void add_argument(const BuiltinCall *call, NodeList *words, const Value *value) {
    Translator *translator = call->translator;
    const Values options = value_options(translator, value);
    for (int i = 0; i < options.count; i++) {
        if (!value_is_writable(translator, options.items[i]) &&
            metamethod_of(translator, options.items[i], "__tostring")->type.may == MAY_NIL)
            refuse(translator, "a kernel can only print numbers, booleans, strings and nil, and tables that "
                               "have __tostring");
    }
    value = as_writable(translator, value);
    if (!has_built_option(translator, value)) {
        add_value(call, words, value);
        return;
    }
    const PieceList pieces = pieces_of(translator, value);
    for (int i = 0; i < pieces.count; i++)
        add_piece(call, words, pieces.items[i], i == 0);
}

Values translate_print(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    NodeList words = {0};
    LIST_PUSH(translator->arena, words, NULL);
    for (int i = 0; i < call_count(call); i++)
        add_argument(call, &words, call_argument(call, i));
    words.items[0] = ir_integer(ir, TYPE_I32, words.count / 3 + 1);
    const int slot = capture_array_slot(translator, CAPTURE_OF_PRINTS);
    Node *size = ir_integer(ir, TYPE_I32, words.count);
    Node *used = ir_make(ir, (Node){OP_RESERVE, TYPE_I32, .count = 1, .operands = &size, .array = slot});
    Node *fits = ir_binary(ir, OP_LESS, used, ir_integer(ir, TYPE_I32, PRINT_WORDS - words.count));
    for (int i = 0; i < words.count; i++) {
        Node *index = ir_binary(ir, OP_ADD, used, ir_integer(ir, TYPE_I32, 1 + i));
        store_element(translator, slot, fits, words.items[i], &index);
    }
    translator->module->prints = true;
    return (Values){0};
}
