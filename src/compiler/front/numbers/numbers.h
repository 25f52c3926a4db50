/* This folder gives Lua's numbers their meaning: conversions, operators, comparisons and the numeric `for`,
 * as each host has them. A Number is a node together with its kind, since the node's type alone does not say
 * what Lua sees: LuaJIT's whole numbers are doubles, and a variable may be an integer on one path and a float
 * on another. An operator finds the common kind and precision of its operands, converts both to that, and
 * builds one node. So `i * x`, for an integer and float32 data, is a conversion and a float32 product. Where
 * a conversion could give another result than Lua's, it adds a check, or a guard if the number is the same
 * for a whole launch. */
#ifndef LUA_GPU_COMPILER_FRONT_NUMBERS_NUMBERS_H
#define LUA_GPU_COMPILER_FRONT_NUMBERS_NUMBERS_H

#include "compiler/front/translator.h"

/* conversions.c */

/* The payload of a value, with no check. */
Number number_in(const Value *value);
/* The same, for a caller that leaves it undecided whether that is an integer. */
Number number_as_sampled(const Value *value);
Number number_of(Translator *translator, const Value *value, const char *action);
/* The kind that a value has when it is either of two. */
Kind common_kind(const Translator *translator, Kind a, Kind b);
/* The number as a kind that it has met. */
Number as_kind(Translator *translator, Number number, Kind kind, Precision precision);
/* A small integer constant in a float, to meet a KIND_ROUNDED without forcing that into an integer. */
Number rounded_if_constant(const Translator *translator, Number number);
/* An integer kind in the host's integer type. */
Node *as_whole(Translator *translator, Number number);
/* Looks through a conversion to a double that lost nothing, so that no double is needed. */
Node *before_widening(Node *node);
/* Any number as 64 bits; `is_exact` tells whether that is its value. */
Node *try_integer(Translator *translator, Number number, Node **is_exact);
/* The same, but that a number beyond 32 bits may count as inexact. Few devices convert floats to 64 bits
 * well. */
Node *try_small_integer(Translator *translator, Number number, Node **is_exact);
Node *as_integer(Translator *translator, Number number);
Node *call_math(Translator *translator, const char *symbol, Node *a, Node *b);
typedef enum FloatClass { CLASS_NAN, CLASS_INFINITE, CLASS_FINITE } FloatClass;
/* These take a node of any type of number. A zero and NaN are their own signs. */
Node *is_in_class(Builder *ir, Node *x, FloatClass wanted);
Node *sign_of(Builder *ir, Node *x);
/* The nearest integer from 0 to 255, and of two the even one, in 64 bits. */
Node *saturated_byte(Translator *translator, Node *number);
/* The result of math.floor or its kin, from the float that they computed. */
const Value *value_rounded(Translator *translator, Number argument, Node *rounded);

/* precision.c */

/* Of a float that is computed from two numbers. */
Precision common_precision(Translator *translator, Number a, Number b);
/* Whether the number may be rounded to float32 where it meets one. */
bool suits_float32(Translator *translator, Number number);
/* Whether a float32 variable may hold it, for which an integer must also keep its digits. */
bool shares_with_float32(Translator *translator, Number number);
/* Of the numbers that a table holds. */
Origin origin_in_table(const Translator *translator, const Signature *signature);
Number number_float(Precision precision, Node *node);
/* That a number of this type is stored in, if it is to be a float and nobody names one. */
DType float_dtype_of(const Translator *translator, ValueType type);
/* Fails the element if a finite number would become infinite. A cast rounds whatever it gets. */
Node *as_float(Translator *translator, Number number, Type type);
Node *cast_to_float(Translator *translator, Number number, Type type);
/* The same two for float16 and bfloat16. They round once, and give a float32. */
Node *as_half(Translator *translator, Number number, DType half);
Node *cast_to_half(Translator *translator, Number number, DType half);
/* From 0 to below 1, from 64 random bits. */
Node *random_fraction(Builder *ir, Node *bits, Type type);
/* Has the sign of what an integer loses as that float type, and is 0 for a float. */
Node *rounding_of(Translator *translator, Number number, Type type);
void require_digits(Translator *translator, Number number, Type type);
/* An integer with the range that is known of it in this launch, for a float that differs between elements. */
Node *with_launch_range(Translator *translator, Node *integer, Type type);

/* mixed.c */

/* An integer is exact in `integer`, whatever the type. */
Number as_mixed(Translator *translator, Number number, Precision precision);
/* Of any kind of number: what math.type tells. */
Node *number_is_integer(Translator *translator, Number number);
/* Whether a mixed number is an integer that its float may not equal. */
Node *mixed_is_large(Translator *translator, Number number);
/* The result of an operation on mixed numbers, from that on their floats and that on their integers. Unless
 * it is a sum, the floats may give a zero the wrong sign. */
Number mixed_result(Translator *translator, const Number operands[2], Node *floats, Node *integers,
                    bool is_sum);
/* Fails the element unless the float of a mixed number stands for it. */
Number mixed_as_float(Translator *translator, Number number);
/* A captured number, or an element of a table, that may be of either kind. */
const Value *value_mixed(Translator *translator, Node *floats, Node *is_integer, Node *integer);
/* An element of a mixed table that capture_is_picked. */
const Value *pick_mixed(Translator *translator, int capture, Node *const *indices);
const Value *load_mixed(Translator *translator, int capture, Node *floats, Node *guard, Node *const *indices);

/* comparisons.c */

Node *compare_numbers(Translator *translator, Op op, Number a, Number b);
Node *apply_test(Translator *translator, Operator operation, const Value *a, const Value *b);

/* progress.c */

/* Ahead of a loop's jump back with these values, adds a check that float32 has not stalled it. */
void watch_progress(Translator *translator, Node *loop, NodeList *carried, bool is_for_loop);

/* operators.c */

/* As LuaJIT's bit operators and `bit` library take a number, and shift those 32 bits. */
Node *as_bits(Translator *translator, Number number);
Node *shift_by(Builder *ir, Op op, Node *bits, Node *count);

/* The OP_FLOOR or OP_CEIL of a float. That of a quotient of whole numbers is exact even in a float32 kernel,
 * since LuaJIT has no other way to divide integers. */
const Value *round_number(Translator *translator, Op op, Number x);

/* Any operator but the bitwise ones. */
Number arithmetic(Translator *translator, Operator operation, Number a, Number b);
const Value *apply_unary(Translator *translator, Operator operation, const Value *a);
const Value *apply_binary(Translator *translator, Operator operation, const Value *a, const Value *b);

/* numeric_for.c: `loop` points at the counter, limit and step. */

Node *for_prepare(Translator *translator, const Value **loop); /* whether it makes no iteration */
const Value *for_variable(Translator *translator, const Value **loop, const Value *first);
Node *for_is_done(Translator *translator, const Value **loop);
const Value *for_next(Translator *translator, const Value **loop, const Value *first);

#endif
