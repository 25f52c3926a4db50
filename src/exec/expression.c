#include "exec/expression.h"

#include <stdlib.h>

Expression *expression_new(FormulaStep step, Device *device, int rank, const int64_t *shape) {
    Expression *expression = calloc(1, sizeof *expression + step.count * sizeof(Expression *));
    if (!expression)
        return NULL;
    expression->references = expression->approximate_size = 1;
    expression->step = step;
    expression->device = device;
    array_describe(&expression->layout, (DType)step.dtype, rank, shape);
    return expression;
}

static bool hold_array(Expression *expression, const Array *array) {
    Buffer *snapshot = buffer_snapshot(array->buffer);
    if (snapshot) {
        expression->layout = *array;
        expression->layout.buffer = snapshot;
        expression->layout.is_kept = false;
    }
    return snapshot != NULL;
}

Expression *expression_of_array(const Array *array) {
    if (array->pending) {
        array->pending->references++;
        return array->pending;
    }
    Expression *operand = expression_new((FormulaStep){OPERATION_OPERAND, .dtype = array->dtype},
                                         array->buffer->device, array->rank, array->shape);
    if (operand && !hold_array(operand, array)) {
        free(operand);
        return NULL;
    }
    return operand;
}

Expression *expression_of_number(Captured number, DType dtype) {
    Expression *operand = expression_new((FormulaStep){OPERATION_OPERAND, .dtype = dtype}, NULL, 0, NULL);
    if (!operand)
        return NULL;
    if (number.signature.kind == CAPTURE_BOOLEAN)
        number.number = (double)number.integer;
    if (dtype == DTYPE_BOOL)
        number.integer = number.number != 0;
    if (dtype != DTYPE_NONE)
        number.signature = signature_of_declared_number(dtype);
    operand->number = number;
    return operand;
}

Expression *expression_of_indices(int rank, const int64_t *shape, int dimension) {
    Expression *operand =
        expression_new((FormulaStep){OPERATION_OPERAND, .dtype = DTYPE_INT64}, NULL, rank, shape);
    if (!operand)
        return NULL;
    Array *counter = &operand->layout;
    const int64_t greatest = dimension < 0 ? array_count(counter) : shape[dimension];
    counter->counts_to = greatest > 0 ? greatest : 1;
    for (int other = 0; other < rank && dimension >= 0; other++)
        counter->strides[other] = other == dimension;
    return operand;
}

/* Graphs are bounded, and so is this recursion. */
static void release_parts(Expression *expression, FunctionSink sink) {
    for (int i = 0; i < expression->step.count; i++)
        expression_release(expression->arguments[i], sink);
    if (expression->function != 0)
        sink.drop(sink.context, expression->function);
    expression->function = expression->array_count = 0;
}

void expression_release(Expression *expression, FunctionSink sink) {
    if (!expression || --expression->references > 0)
        return;
    release_parts(expression, sink);
    array_release(&expression->layout);
    free(expression);
}

bool expression_settle(Expression *expression, const Array *computed, FunctionSink sink) {
    if (!hold_array(expression, computed))
        return false;
    release_parts(expression, sink);
    expression->step = (FormulaStep){OPERATION_OPERAND, .dtype = computed->dtype};
    expression->approximate_size = 1;
    if (expression->owner) {
        expression->owner->buffer = buffer_retain(computed->buffer);
        computed->buffer->mark = expression->mark;
        expression->owner->pending = NULL;
        expression->owner = NULL;
        expression->references--;
    }
    return true;
}
