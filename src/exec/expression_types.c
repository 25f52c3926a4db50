/* The dtype of each step, by Lua 5.4's rules on both hosts. */
#include "exec/expression.h"

#include "base/number.h"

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
            widest = dtype_computed(terms[i].dtype);
        has_float =
            has_float || (terms[i].dtype == DTYPE_NONE && terms[i].number.signature.kind == CAPTURE_FLOAT);
    }
    return widest != DTYPE_NONE ? widest : has_float ? default_dtype : DTYPE_INT64;
}

static bool holds(DType dtype, const Term *term) {
    if (term->dtype != DTYPE_NONE)
        return term->dtype == dtype;
    if (term->number.signature.kind == CAPTURE_BOOLEAN)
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

/* The half that all the arrays have, if it holds the numbers exactly; else float32. */
static DType kept_half(const Term *terms, int count) {
    DType kept = DTYPE_NONE;
    for (int i = 0; i < count; i++)
        kept = terms[i].dtype != DTYPE_NONE ? terms[i].dtype : kept;
    bool holds_all = kept != DTYPE_NONE && dtype_table[kept].is_half;
    for (int i = 0; i < count && holds_all; i++) {
        const double number = terms[i].number.number;
        holds_all = terms[i].dtype != DTYPE_NONE ? terms[i].dtype == kept
                                                 : isnan(number) || half_round(kept, number) == number;
    }
    return holds_all ? kept : DTYPE_FLOAT32;
}

static bool take_as_integers(Term *terms, int count, Error *error) {
    for (int i = 0; i < count; i++) {
        Captured *value = &terms[i].number;
        if (is_float(terms[i].dtype))
            return error_set(error,
                             "a bitwise operator needs integers, got an array of %s; convert it with "
                             "a:astype(dtype)",
                             dtype_table[terms[i].dtype].name);
        if (terms[i].dtype != DTYPE_NONE || value->signature.kind != CAPTURE_FLOAT)
            continue;
        value->integer = value->number >= -0x1p63 && value->number < 0x1p63 ? (int64_t)value->number : 0;
        if ((double)value->integer != value->number)
            return error_set(error, "number has no integer representation");
        value->signature.kind = CAPTURE_INTEGER;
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

/* Of masks, a bitwise operator gives a mask. */
static Operation operation_on_masks(Operation operation, const Term *terms, int count) {
    for (int i = 0; i < count; i++) {
        if (terms[i].dtype != DTYPE_BOOL &&
            (terms[i].dtype != DTYPE_NONE || terms[i].number.signature.kind != CAPTURE_BOOLEAN))
            return operation;
    }
    switch (operation) {
    case OPERATION_AND: return OPERATION_LOGICAL_AND;
    case OPERATION_OR: return OPERATION_LOGICAL_OR;
    case OPERATION_XOR: return OPERATION_UNEQUAL;
    case OPERATION_COMPLEMENT: return OPERATION_LOGICAL_NOT;
    default: return operation;
    }
}

static bool is_rounded_integer(const Term *term, DType dtype) {
    const int64_t integer = term->number.integer;
    return term->dtype == DTYPE_NONE && term->number.signature.kind == CAPTURE_INTEGER && is_float(dtype) &&
           !dtype_holds_integer(dtype, integer);
}

/* A round float such as 1e12 only stands for "far away". */
static bool is_like_time_stamp(const Term *term) {
    const double number = term->number.number;
    return term->dtype == DTYPE_NONE && number != floor(number) && traits_of_number(number) == TRAIT_LONG;
}

/* As in a kernel, a number that float32 cannot stand for makes the step float64. */
static bool widen_for_numbers(DType *working, DTypeRule rule, const Term *terms, int count, bool has_float64,
                              Error *error) {
    for (int i = 0; i < count && *working == DTYPE_FLOAT32; i++) {
        const double size = terms[i].dtype == DTYPE_NONE ? fabs(terms[i].number.number) : 0;
        const bool overflows = isfinite(size) && isinf((float)size);
        if (overflows && !has_float64)
            return error_set(error, "value %s does not fit in float32, and this device has no float64",
                             number_text(terms[i].number.number, false).text);
        const bool loses_digits =
            is_rounded_integer(&terms[i], DTYPE_FLOAT32) || is_like_time_stamp(&terms[i]);
        if (has_float64 && (traits_of_number(size) == TRAIT_EXTREME || (rule == DTYPES_KEPT && loses_digits)))
            *working = DTYPE_FLOAT64;
    }
    return true;
}

static DType result_dtype(DTypeRule rule, DType working) {
    switch (rule) {
    case DTYPES_TEST:
    case DTYPES_COMPARISON: return DTYPE_BOOL;
    case DTYPES_BYTE: return DTYPE_UINT8;
    case DTYPES_EXPONENT: return DTYPE_INT32;
    default: return working;
    }
}

bool expression_choose_dtypes(FormulaStep *step, Term *terms, DType default_dtype, bool has_float64,
                              Error *error) {
    step->operation = operation_on_masks((Operation)step->operation, terms, step->count);
    const DTypeRule rule = operation_table[step->operation].rule;
    const int first = step->operation == OPERATION_WHERE;
    const int count = step->count - first;
    if (rule == DTYPES_BITS && !take_as_integers(terms, count, error))
        return false;
    if (first && terms[0].dtype == DTYPE_NONE && terms[0].number.signature.kind == CAPTURE_BOOLEAN)
        return error_set(error, "the condition of gpu.where is a single boolean, as `a == b` gives; compare "
                                "elements with a:eq(b) or a:ne(b), or choose with `if`");
    if (rule == DTYPES_COMPARISON && !is_float(terms[0].dtype) && terms[1].dtype == DTYPE_NONE &&
        terms[1].number.signature.kind == CAPTURE_FLOAT)
        compare_with_integer((Operation)step->operation, &terms[1].number);
    DType working = meeting_dtype(terms + first, count, default_dtype);
    if ((rule == DTYPES_FLOAT || rule == DTYPES_EXPONENT) && !is_float(working))
        working = default_dtype;
    else if (rule == DTYPES_KEPT)
        working = kept_dtype(terms + first, count, working);
    else if (rule == DTYPES_LOGIC)
        working = DTYPE_BOOL;
    if (!widen_for_numbers(&working, rule, terms + first, count, has_float64, error))
        return false;
    step->dtype = rule == DTYPES_KEPT && working == DTYPE_FLOAT32 ? kept_half(terms + first, count)
                                                                  : result_dtype(rule, working);
    step->working = dtype_table[working].is_integer ? DTYPE_INT64 : working;
    const bool needs_digits = rule == DTYPES_COMPARISON || rule == DTYPES_KEPT;
    for (int i = 0; i < step->count; i++) {
        if (terms[i].dtype == DTYPE_NONE)
            terms[i].dtype = i < first                                                ? DTYPE_BOOL
                             : needs_digits && is_rounded_integer(&terms[i], working) ? DTYPE_INT64
                                                                                      : (DType)step->working;
    }
    return true;
}
