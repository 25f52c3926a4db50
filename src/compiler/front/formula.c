/* The steps of a fused array expression. Each gives what it would if its result were stored and read back. */
#include "compiler/front/formula.h"
#include "compiler/front/numbers/numbers.h"

typedef struct Evaluation {
    Translator *translator;
    Builder *ir;
    const Formula *formula;
    Node *const *indices;
    const FormulaLoads *loads;  /* or NULL */
    Node *nodes[FORMULA_STEPS]; /* as an array of the step's dtype would hold them */
} Evaluation;

Rules rules_of_library(Type float_type, const char *subject) {
    return (Rules){.host = &lua54_rules,
                   .float_type = float_type,
                   .integer_type = TYPE_I64,
                   .widens = float_type == TYPE_F64,
                   .is_library = true,
                   .subject = subject};
}

Rules rules_of_host(const Translator *translator, DType float_dtype, bool is_asked_for) {
    return (Rules){.host = translator->host->rules,
                   .float_type = type_of_dtype(float_dtype),
                   .integer_type = translator->module->wholes_are_doubles ? TYPE_F64 : TYPE_I64,
                   .widens = is_asked_for && float_dtype == DTYPE_FLOAT64};
}

Node *node_between(Builder *ir, Node *node, Node *low, Node *high) {
    return ir_make(ir, (Node){OP_BOUNDED, node->type, .count = 3, .operands = (Node *[]){node, low, high}});
}

static const Value *counter_value(const Evaluation *self, int capture) {
    Translator *translator = self->translator;
    Builder *ir = self->ir;
    const Signature signature = capture_at(translator, capture)->signature;
    Node *zero = ir_integer(ir, TYPE_I64, 0), *one = ir_integer(ir, TYPE_I64, 1);
    Node *limit = capture_input(translator, INPUT_KEY_COUNT, capture, 0);
    Node *value = one;
    for (int dimension = 0; dimension < signature.rank; dimension++) {
        Node *stride =
            dimension == signature.rank - 1 && signature.stride != STRIDE_ANY
                ? ir_integer(ir, TYPE_I64, signature.stride == STRIDE_ONE)
                : node_between(ir, capture_input(translator, INPUT_STRIDE, capture, dimension), zero, limit);
        value = ir_binary(ir, OP_ADD, value, ir_binary(ir, OP_MULTIPLY, self->indices[dimension], stride));
    }
    return value_integer(translator, node_between(ir, value, one, limit));
}

/* In the epoch of the earlier load, the builder gives that one again. */
static const Value *array_value(const Evaluation *self, int capture) {
    Translator *translator = self->translator;
    if (!self->loads)
        return load_element(translator, capture, self->indices, ir_boolean(self->ir, true));
    const int epoch = translator->epoch;
    translator->epoch = self->loads->epoch;
    const Value *value = load_element(translator, capture, self->indices, self->loads->guard);
    translator->epoch = epoch;
    return value;
}

/* As the current rules see it. */
static const Value *step_value(const Evaluation *self, int index) {
    Translator *translator = self->translator;
    const FormulaStep *step = &self->formula->steps[index];
    if (step->operation != OPERATION_OPERAND)
        return value_of_loaded(translator, self->nodes[index], ir_boolean(self->ir, true));
    const int capture = self->formula->first_capture + step->operand;
    switch (capture_at(translator, capture)->signature.kind) {
    case CAPTURE_ARRAY: return array_value(self, capture);
    case CAPTURE_COUNTER: return counter_value(self, capture);
    default: return capture_value(translator, capture, NULL, NULL);
    }
}

static const Value *argument_value(const Evaluation *self, const FormulaStep *step, int index) {
    return step_value(self, self->formula->arguments[step->first + index]);
}

static Node *truth_of(const Evaluation *self, const FormulaStep *step, int index) {
    const Value *value = argument_value(self, step, index);
    if (value->type.kind == KIND_NONE)
        return value->is_true;
    return ir_not(self->ir,
                  ir_binary(self->ir, OP_EQUAL, value->number, ir_integer(self->ir, value->number->type, 0)));
}

/* A boolean counts as 0 or 1. */
static const Value *argument_number(const Evaluation *self, const FormulaStep *step, int index) {
    const Value *value = argument_value(self, step, index);
    if (value->type.kind != KIND_NONE)
        return value;
    return value_integer(self->translator,
                         ir_select(self->ir, value->is_true, ir_integer(self->ir, TYPE_I64, 1),
                                   ir_integer(self->ir, TYPE_I64, 0)));
}

static Node *working_node(const Evaluation *self, const FormulaStep *step, int index) {
    if (step->working == DTYPE_BOOL)
        return truth_of(self, step, index);
    Node *node = argument_number(self, step, index)->number;
    return dtype_table[step->working].is_float ? ir_convert(self->ir, type_of_dtype(step->working), node)
                                               : node;
}

static const Value *working_value(const Evaluation *self, const FormulaStep *step, int index) {
    return value_of_element(self->translator, working_node(self, step, index));
}

Node *extreme_of(Builder *ir, Op op, Node *a, Node *b) {
    if (a->type == TYPE_BOOL)
        return op == OP_MIN ? ir_and(ir, a, b) : ir_or(ir, a, b);
    Node *extreme = ir_binary(ir, op, b, a);
    return type_is_float(a->type) ? ir_select(ir, ir_binary(ir, OP_EQUAL, b, b), extreme, b) : extreme;
}

/* No product is fused with a sum, which would round otherwise than the two steps do. */
static Node *binary_step(const Evaluation *self, const FormulaStep *step, Operator operation) {
    const Value *a = working_value(self, step, 0);
    const Value *b = working_value(self, step, 1);
    const char *function = operation_table[step->operation].function;
    if (function && step->working == DTYPE_FLOAT32)
        return call_math(self->translator, function, a->number, b->number);
    return apply_binary(self->translator, operation, a, b)->number;
}

static Node *comparison(const Evaluation *self, const FormulaStep *step, Operator operation, int left) {
    const Value *a = argument_number(self, step, left);
    return apply_test(self->translator, operation, a, argument_number(self, step, 1 - left));
}

static Node *pair_step(const Evaluation *self, const FormulaStep *step, Op op) {
    Node *a = working_node(self, step, 0);
    return extreme_of(self->ir, op, a, working_node(self, step, 1));
}

/* One of the results of the function of that name in Lua 5.4's `math`. */
static Node *library_step(const Evaluation *self, const FormulaStep *step, const char *name, int result) {
    Translator *translator = self->translator;
    const Values arguments = values_new(translator, step->count);
    for (int i = 0; i < step->count; i++)
        arguments.items[i] = working_value(self, step, i);
    return call_value(translator, value_builtin(translator, name), arguments).items[result]->number;
}

static Node *computed_step(const Evaluation *self, const FormulaStep *step) {
    Translator *translator = self->translator;
    Builder *ir = self->ir;
    Node *first = NULL, *second = NULL;
    switch ((Operation)step->operation) {
    case OPERATION_CONSTANT: return ir_float(ir, type_of_dtype(step->dtype), step->halves / 2.0);
    case OPERATION_CONVERT: return working_node(self, step, 0);
    case OPERATION_ADD: return binary_step(self, step, OPERATOR_ADD);
    case OPERATION_SUBTRACT: return binary_step(self, step, OPERATOR_SUBTRACT);
    case OPERATION_MULTIPLY: return binary_step(self, step, OPERATOR_MULTIPLY);
    case OPERATION_MODULO: return binary_step(self, step, OPERATOR_MODULO);
    case OPERATION_FLOOR_DIVIDE: return binary_step(self, step, OPERATOR_FLOOR_DIVIDE);
    case OPERATION_DIVIDE: return binary_step(self, step, OPERATOR_DIVIDE);
    case OPERATION_POWER: return binary_step(self, step, OPERATOR_POWER);
    case OPERATION_AND: return binary_step(self, step, OPERATOR_AND);
    case OPERATION_OR: return binary_step(self, step, OPERATOR_OR);
    case OPERATION_XOR: return binary_step(self, step, OPERATOR_XOR);
    case OPERATION_SHIFT_LEFT: return binary_step(self, step, OPERATOR_SHIFT_LEFT);
    case OPERATION_SHIFT_RIGHT: return binary_step(self, step, OPERATOR_SHIFT_RIGHT);
    case OPERATION_FMOD: return library_step(self, step, "fmod", 0);
    case OPERATION_ATAN2: return library_step(self, step, "atan2", 0);
    case OPERATION_LOG_TO_BASE: return library_step(self, step, "log", 0);
    case OPERATION_DEGREES: return library_step(self, step, "deg", 0);
    case OPERATION_RADIANS: return library_step(self, step, "rad", 0);
    case OPERATION_LDEXP: return library_step(self, step, "ldexp", 0);
    case OPERATION_FRACTION: return library_step(self, step, "modf", 1);
    case OPERATION_EXPONENT:
        return ir_convert(ir, TYPE_I32,
                          call_math(translator, "frexp_exponent", working_node(self, step, 0), NULL));
    case OPERATION_SIGN:
        first = working_node(self, step, 0);
        return first->type == TYPE_BOOL ? first : sign_of(ir, first);
    case OPERATION_IS_NAN: return is_in_class(ir, working_node(self, step, 0), CLASS_NAN);
    case OPERATION_IS_INFINITE: return is_in_class(ir, working_node(self, step, 0), CLASS_INFINITE);
    case OPERATION_IS_FINITE: return is_in_class(ir, working_node(self, step, 0), CLASS_FINITE);
    case OPERATION_NEGATE: return ir_unary(ir, OP_NEGATE, working_node(self, step, 0));
    case OPERATION_ABS: return ir_unary(ir, OP_ABS, working_node(self, step, 0));
    case OPERATION_COMPLEMENT:
    case OPERATION_LOGICAL_NOT: return ir_not(ir, working_node(self, step, 0));
    case OPERATION_MINIMUM:
    case OPERATION_LOGICAL_AND: return pair_step(self, step, OP_MIN);
    case OPERATION_MAXIMUM:
    case OPERATION_LOGICAL_OR: return pair_step(self, step, OP_MAX);
    case OPERATION_CLAMP:
        first = pair_step(self, step, OP_MAX);
        return extreme_of(ir, OP_MIN, first, working_node(self, step, 2));
    case OPERATION_WHERE:
        first = truth_of(self, step, 0);
        second = working_node(self, step, 1);
        return ir_select(ir, first, second, working_node(self, step, 2));
    case OPERATION_SATURATE: return saturated_byte(translator, argument_number(self, step, 0)->number);
    case OPERATION_LESS: return comparison(self, step, OPERATOR_LESS, 0);
    case OPERATION_LESS_EQUAL: return comparison(self, step, OPERATOR_LESS_EQUAL, 0);
    case OPERATION_GREATER: return comparison(self, step, OPERATOR_LESS, 1);
    case OPERATION_GREATER_EQUAL: return comparison(self, step, OPERATOR_LESS_EQUAL, 1);
    case OPERATION_EQUAL: return comparison(self, step, OPERATOR_EQUAL, 0);
    case OPERATION_UNEQUAL: return ir_not(ir, comparison(self, step, OPERATOR_EQUAL, 0));
    default:
        first = working_node(self, step, 0);
        return type_is_float(first->type)
                   ? call_math(translator, operation_table[step->operation].function, first, NULL)
                   : first;
    }
}

/* A step that picks one of its arguments must not give an integer that it has rounded. */
static void require_picked_digits(const Evaluation *self, const FormulaStep *step, Node *result) {
    const bool has_condition = step->operation == OPERATION_WHERE;
    if (operation_table[step->operation].rule != DTYPES_KEPT || !type_is_float(result->type))
        return;
    for (int i = has_condition; i < step->count; i++) {
        Number number = number_in(argument_number(self, step, i));
        number.is_present = ir_binary(self->ir, OP_EQUAL, working_node(self, step, i), result);
        if (number.kind == KIND_INTEGER)
            require_digits(self->translator, number, result->type);
    }
}

Position position_of_function(Translator *translator, const Value *function) {
    if (function->type.kind == KIND_FUNCTION) {
        const Prototype *prototype = graph_of(translator, function->type.capture)->prototype;
        return (Position){prototype->file, prototype->line};
    }
    return (Position){function->type.kind == KIND_BUILTIN ? builtin_name(function->type.capture).name
                                                          : "[C]"};
}

/* With no frame above it, the function has a call site of its own, and `error` has no level beyond it. */
Values call_from_library(Translator *translator, const Value *function, Values arguments) {
    struct Frame *frame = translator->frame;
    translator->frame = NULL;
    translator->ir->position = position_of_function(translator, function);
    const Values results = call_value(translator, function, arguments);
    translator->frame = frame;
    return results;
}

static Node *call_step(const Evaluation *self, const FormulaStep *step) {
    Translator *translator = self->translator;
    Builder *ir = self->ir;
    const Value *random = translator->store.random;
    const bool draws_random = translator->draws_random;
    const int count = step->count - (step->draws_random ? 2 : 0);
    if (step->draws_random) {
        Node *stream = argument_value(self, step, count)->number;
        Node *position = argument_value(self, step, count + 1)->number;
        translator->store.random = value_random_state(
            translator, stream, ir_binary(ir, OP_SUBTRACT, position, ir_integer(ir, TYPE_I64, 1)));
    }
    translator->rules = rules_of_host(translator, step->working, step->has_float_option);
    translator->rules.is_unchecked = step->is_unchecked;
    Values arguments = values_new(translator, count);
    for (int i = 0; i < count; i++)
        arguments.items[i] = argument_value(self, step, i);
    const Value *function =
        capture_value(translator, self->formula->first_capture + step->operand, NULL, NULL);
    const Values results = call_from_library(translator, function, arguments);
    translator->store.random = random;
    translator->draws_random = draws_random;
    Node *result = (step->has_dtype_option ? storable : storable_unasked)(
        translator, values_at(translator, results, step->result), step->dtype, "return");
    /* With no check, a store would drop the bits that do not fit. */
    if (step->is_unchecked && dtype_table[step->dtype].is_integer)
        return wrap_to(ir, &dtype_table[step->dtype], ir_convert(ir, TYPE_I64, result));
    return result;
}

/* A power or a function may end in a product, which a compiler would fuse with a sum that follows the step.
 * Adding -0 changes no value, and leaves no product for that. */
static Node *sealed(const Evaluation *self, const FormulaStep *step, Node *node) {
    const bool may_end_in_product =
        step->operation == OPERATION_CALL || operation_table[step->operation].rule == DTYPES_FLOAT;
    if (!may_end_in_product || node->type != TYPE_F32)
        return node;
    return call_math(self->translator, "rounded_add", node, ir_float(self->ir, TYPE_F32, -0.0));
}

static Values evaluate_at(Translator *translator, Node *const *indices, const FormulaLoads *loads) {
    const Formula *formula = translator->task->formula;
    Evaluation self = {.translator = translator,
                       .ir = translator->ir,
                       .formula = formula,
                       .indices = indices,
                       .loads = loads};
    const Rules rules = translator->rules;
    const Position position = self.ir->position;
    for (int i = 0; i < formula->step_count; i++) {
        const FormulaStep *step = &formula->steps[i];
        self.ir->position = (Position){position.file};
        translator->rules =
            rules_of_library(step->working == DTYPE_FLOAT64 ? TYPE_F64 : TYPE_F32, "array expression");
        if (step->operation == OPERATION_OPERAND)
            continue;
        self.nodes[i] =
            sealed(&self, step,
                   step->operation == OPERATION_CALL ? call_step(&self, step) : computed_step(&self, step));
        require_picked_digits(&self, step, self.nodes[i]);
    }
    translator->rules = rules;
    self.ir->position = position;
    Values outputs = values_new(translator, formula->output_count);
    for (int i = 0; i < formula->output_count; i++)
        outputs.items[i] = step_value(&self, formula->outputs[i]);
    return outputs;
}

Values formula_evaluate(Translator *translator, Node *const *indices) {
    return evaluate_at(translator, indices, NULL);
}

void formula_load(Translator *translator, FormulaLoads *loads) {
    const Formula *formula = translator->task->formula;
    loads->epoch = translator->epoch;
    for (int i = 0; i < formula->step_count; i++) {
        const int capture = formula->first_capture + formula->steps[i].operand;
        if (formula->steps[i].operation == OPERATION_OPERAND &&
            capture_at(translator, capture)->signature.kind == CAPTURE_ARRAY)
            load_slot(translator, capture_array_slot(translator, capture), loads->guard, loads->indices);
    }
}

Values formula_evaluate_loaded(Translator *translator, const FormulaLoads *loads) {
    return evaluate_at(translator, loads->indices, loads);
}
