/* gpu.atomic_add and its kin. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/frame.h"

#include <string.h>

static void check_array(const BuiltinCall *call, const Value *array) {
    Translator *translator = call->translator;
    if (array->type.kind != KIND_ARRAY)
        refuse(translator, "the first argument of gpu.%s must be a gpu array", call->builtin->name);
    const Capture *capture = capture_at(translator, array->type.capture);
    if (capture->signature.rank - array->type.depth > 1)
        refuse(translator, "gpu.%s needs a vector or a row, and '%s' has more dimensions; pass m[i], j",
               call->builtin->name, capture->name);
    if (dtype_table[capture->signature.dtype].size < 4)
        refuse(translator, "gpu.%s needs an array of 32- or 64-bit numbers, and '%s' holds %s",
               call->builtin->name, capture->name, dtype_table[capture->signature.dtype].name);
    const int slot = capture_array_slot(translator, array->type.capture);
    if (translator->module->arrays.items[slot].space == SPACE_PRIVATE)
        refuse(translator,
               "no other thread can see the private array '%s', so it has no atomics; assign to it",
               capture->name);
}

static Node *narrowed(Builder *ir, Node *integer, DType dtype) {
    return dtype == DTYPE_INT32 ? ir_cast(ir, OP_WRAP, TYPE_I32, integer) : integer;
}

/* An expected value that the array cannot hold equals nothing in it. Whatever it is rounded to may, and is
 * then replaced by itself. */
static void compare_swap_operands(const BuiltinCall *call, DType dtype, Node **operands) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Number given = call_number(call, 2);
    Node *replacement = storable(translator, call_argument(call, 3), dtype, "store");
    Node *expected, *is_exact;
    if (dtype_table[dtype].is_float) {
        expected = cast_to_float(translator, given, type_of_dtype(dtype));
        is_exact =
            compare_numbers(translator, OP_EQUAL, number_in(value_of_element(translator, expected)), given);
    } else {
        expected = narrowed(ir, try_element(translator, given, dtype, &is_exact), dtype);
    }
    operands[0] = ir_select(ir, is_exact, replacement, expected);
    operands[1] = expected;
}

static Values translate_atomic(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Atomic atomic = (Atomic)call->builtin->variant;
    const Value *array = call_argument(call, 0);
    check_array(call, array);
    Node *const *indices = locate_element(translator, array, call_argument(call, 1));
    if (!indices)
        return (Values){0};
    const Signature signature = capture_at(translator, array->type.capture)->signature;
    Node *operands[MAX_NODE_OPERANDS] = {ir_boolean(ir, true)};
    /* Only the sum has to fit, so a negative number may be added to an unsigned one. */
    Node *addend = NULL;
    if (atomic == ATOMIC_COMPARE_SWAP) {
        compare_swap_operands(call, signature.dtype, operands + 1);
    } else if (atomic == ATOMIC_ADD && !dtype_table[signature.dtype].is_float) {
        addend = as_integer(translator, call_number(call, 2));
        operands[1] = narrowed(ir, addend, signature.dtype);
    } else {
        operands[1] = storable(translator, call_argument(call, 2), signature.dtype, "store");
    }
    const int first_index = atomic == ATOMIC_COMPARE_SWAP ? 3 : 2;
    memcpy(operands + first_index, indices, (size_t)signature.rank * sizeof(Node *));
    Node *old =
        ir_make(ir, (Node){OP_ATOMIC, type_of_dtype(signature.dtype), .count = first_index + signature.rank,
                           .operands = operands, .array = capture_array_slot(translator, array->type.capture),
                           .atomic = atomic});
    translator->epoch++;
    if (addend && signature.dtype != DTYPE_INT64)
        require_element(translator,
                        (Number){KIND_INTEGER, ir_binary(ir, OP_ADD, ir_convert(ir, TYPE_I64, old), addend)},
                        signature.dtype);
    const Frame *frame = translator->frame;
    const bool is_used = !frame || frame_code(frame)->results != 0;
    return call_result(call, value_of_loaded(translator, old, ir_boolean(ir, is_used)));
}

const Builtin atomic_builtins[] = {
    {"atomic_add", translate_atomic, .variant = ATOMIC_ADD, .most = 3},
    {"atomic_min", translate_atomic, .variant = ATOMIC_MIN, .most = 3},
    {"atomic_max", translate_atomic, .variant = ATOMIC_MAX, .most = 3},
    {"atomic_exchange", translate_atomic, .variant = ATOMIC_EXCHANGE, .most = 3},
    {"atomic_cas", translate_atomic, .variant = ATOMIC_COMPARE_SWAP, .most = 4},
    {0},
};
