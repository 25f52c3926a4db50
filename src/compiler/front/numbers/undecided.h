/* Captured numbers go back and forth between integers and floats: a camera at 0 moves to 0.5, and on LuaJIT
 * on to an integer again. Most code cannot tell, as in `x - camera` with a float x, and should not be built
 * again for it.
 *
 * So such a number has the kind of its sample, but is *undecided*. It stays so through sums and products
 * with invariants and indices. Code that only needs its float gets a mixed number in its place, which serves
 * both kinds. Any other look at it, through number_in, *decides* it, and the kernel is then kept for that
 * kind. Once a decided capture has had both kinds, it is a mixed number from the start. */
#ifndef LUA_GPU_COMPILER_FRONT_NUMBERS_UNDECIDED_H
#define LUA_GPU_COMPILER_FRONT_NUMBERS_UNDECIDED_H

#include "compiler/front/numbers/numbers.h"

/* What a single captured number is to the code. `sampled` is its value with the kind that it has now. */
const Value *value_of_captured_number(Translator *translator, int capture, const Value *sampled);
/* This does nothing for any other value. */
void decide(const Value *value);
/* For a translation whose outcome is what it has learnt of the types, which no code shows. */
void decide_all(Translator *translator);

/* These give the result of an operator if that can stay undecided, or else NULL. */
const Value *undecided_arithmetic(Translator *translator, Operator operation, const Value *a, const Value *b);
const Value *undecided_negation(Translator *translator, const Value *value);
/* number_of, for code that treats an integer like the float that equals it. */
Number number_for_float(Translator *translator, const Value *value, const char *action);
/* number_of for both operands. One stays undecided if the other is a float, or if `takes_floats`. */
void numbers_of_pair(Translator *translator, const Value *const values[2], bool takes_floats,
                     const char *action, Number numbers[2]);

/* After the function's body: starts again if a number was decided after code had been made for both kinds. */
void undecided_review(Translator *translator);
/* Ahead of a refusal, which code for one kind may not meet. It only returns if no code was made for both. */
void decide_all_and_restart(Translator *translator);
/* Marks the captures that may be of either kind in later launches. */
void undecided_conclude(Translator *translator, const Function *function);

#endif
