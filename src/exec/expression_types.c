/* The dtype of each step, by Lua 5.4's rules on both hosts. */
#include "exec/expression.h"

#include <math.h>

static bool is_float(DType dtype) {
    return dtype != DTYPE_NONE && dtype_table[dtype].is_float;
}

/* The widest float among the arrays; else the default if a number is a float; else int64. */
static DType meeting_dtype(const Term *terms, int count, DType default_dtype) {
    DType widest = DTYPE_NONE;
    bool has_float = false;
    for (int i = 0; i < count; i++) {
        if (is_float(terms[i].dtype) && widest != DTYPE_FLOAT64)
            widest = terms[i].dtype;
        has_float = has_float || (terms[i].dtype == DTYPE_NONE && terms[i].number.form.kind == CAPTURE_FLOAT);
    }
    return widest != DTYPE_NONE ? widest : has_float ? default_dtype : DTYPE_INT64;
}

static bool holds(DType dtype, const Term *term) {
    if (term->dtype != DTYPE_NONE)
        return term->dtype == dtype;
    if (term->number.form.kind == CAPTURE_BOOLEAN)
        return true;
    return dtype != DTYPE_BOOL && term->number.integer >= dtype_table[dtype].min &&
           term->number.integer <= dtype_table[dtype].max;
}

/* For a step that only picks among its arguments. */
static DType kept_dtype(const Term *terms, int count, DType meeting) {
    DType kept = DTYPE_BOOL;
    for (int i = 0; i < count; i++)
        kept = terms[i].dtype != DTYPE_NONE ? terms[i].dtype : kept;
    bool holds_all = meeting == DTYPE_INT64;
    for (int i = 0; i < count && holds_all; i++)
        holds_all = holds(kept, &terms[i]);
    return holds_all ? kept : meeting;
}

static bool take_as_integers(Term *terms, int count, Error *error) {
    for (int i = 0; i < count; i++) {
        Captured *value = &terms[i].number;
        if (is_float(terms[i].dtype))
            return error_set(error,
                             "a bitwise operator needs integers, got an array of %s; convert it with "
                             "a:astype(dtype)",
                             dtype_table[terms[i].dtype].name);
        if (terms[i].dtype != DTYPE_NONE || value->form.kind != CAPTURE_FLOAT)
            continue;
        value->integer = value->number >= -0x1p63 && value->number < 0x1p63 ? (int64_t)value->number : 0;
        if ((double)value->integer != value->number)
            return error_set(error, "number has no integer representation");
        value->form.kind = CAPTURE_INTEGER;
    }
    return true;
}

/* Integers compare exactly with a float, which rounding it to the default dtype would undo. So it gives way
 * to the integer that draws the same line, or to NaN if no integer equals it. */
static void compare_with_integer(Operation operation, Captured *value) {
    const bool rounds_up = operation == OPERATION_LESS || operation == OPERATION_GREATER_EQUAL;
    const double whole = rounds_up ? ceil(value->number) : floor(value->number);
    if (whole != value->number && (operation == OPERATION_EQUAL || operation == OPERATION_UNEQUAL))
        value->number = NAN;
    else if (whole >= -0x1p63 && whole < 0x1p63)
        *value = (Captured){{CAPTURE_INTEGER}, .integer = (int64_t)whole, .number = whole};
    else
        value->number *= INFINITY;
}

bool expression_choose_dtypes(FormulaStep *step, Term *terms, DType default_dtype, Error *error) {
    const DTypeRule rule = operation_table[step->operation].rule;
    const int first = step->operation == OPERATION_WHERE;
    const int count = step->count - first;
    if (rule == DTYPES_BITS && !take_as_integers(terms, count, error))
        return false;
    if (step->operation == OPERATION_COMPLEMENT && terms[0].dtype == DTYPE_BOOL)
        return error_set(
            error,
            "~ would make -1 and -2 of an array of bool, which both count as true; use a:logical_not()");
    if (rule == DTYPES_COMPARISON && !is_float(terms[0].dtype) && terms[1].dtype == DTYPE_NONE &&
        terms[1].number.form.kind == CAPTURE_FLOAT)
        compare_with_integer((Operation)step->operation, &terms[1].number);
    DType working = meeting_dtype(terms + first, count, default_dtype);
    if (rule == DTYPES_FLOAT && !is_float(working))
        working = default_dtype;
    else if (rule == DTYPES_KEPT)
        working = kept_dtype(terms + first, count, working);
    else if (rule == DTYPES_LOGIC)
        working = DTYPE_BOOL;
    step->dtype = rule == DTYPES_COMPARISON ? DTYPE_BOOL : working;
    step->working = dtype_table[working].is_integer ? DTYPE_INT64 : working;
    for (int i = 0; i < step->count; i++) {
        if (terms[i].dtype == DTYPE_NONE)
            terms[i].dtype = i < first ? DTYPE_BOOL : (DType)step->working;
    }
    return true;
}
