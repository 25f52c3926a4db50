/* How numbers behave. One kernel may hold the library's code, which computes as Lua 5.4 does on every host,
 * and several of a user's functions, so the translator changes its Rules at each border between them. */
#ifndef LUA_GPU_COMPILER_FRONT_RULES_H
#define LUA_GPU_COMPILER_FRONT_RULES_H

#include "compiler/ir/ir.h"

/* Each difference between the hosts that a kernel can show. */
typedef struct HostRules {
    bool has_integers;         /* otherwise every number is a double, and a whole one may be -0 */
    bool has_bit_library;      /* bitwise operators take 32 bits, and shifts wrap their count, as in `bit` */
    bool modulo_is_formula;    /* a % b is a - floor(a / b) * b, with its rounding */
    bool allows_zero_step;     /* a `for` loop with a step of 0 counts as going up */
    bool nan_empties_loop;     /* a `for` loop with a NaN makes no iteration, where otherwise it makes one */
    bool extreme_keeps_second; /* math.min and math.max give the second of two equal numbers, as 0 and -0 are
                                */
    bool atan_ignores_second;  /* math.atan takes one argument */
    bool log_multiplies;       /* math.log(x, base) is log2(x) * (1 / log2(base)) */
    bool fraction_keeps_sign;  /* math.modf gives a zero fraction the argument's sign */
    bool ldexp_takes_any_number;   /* its exponent need not be whole */
    bool random_ignores_extra;     /* math.random takes a third argument without an error */
    bool random_of_zero_is_whole;  /* math.random(0) gives any integer */
    bool table_library_is_raw;     /* table.insert and its kin run no metamethods */
    bool ipairs_ends_with_nothing; /* its iterator's last call gives no value, where otherwise it gives nil */
    bool call_event_is_function;   /* __call cannot be a table that has one of its own */
    bool floats_read_back; /* `tostring` gives 15 digits, or 17 if those lose any, where otherwise it gives 14
                            */
    bool pairs_has_closing_value; /* it gives a fourth value, which may come from __pairs */
    int most_call_events;         /* in a chain of __call tables; 0 if there is no limit */
    /* These depend on how the host was built. */
    bool lacks_log2;       /* math.log with a base goes by natural logarithms alone, as on Windows */
    bool tables_have_len;  /* `#` runs a table's __len */
    bool has_pairs_event;  /* `pairs` runs __pairs */
    bool has_ipairs_event; /* `ipairs` runs __ipairs */
    bool ipairs_is_raw;    /* it runs no __index */
    bool orders_any_pair; /* `<` takes either operand's metamethod, where otherwise both must have the same */
    bool equates_any_pair;   /* and so does `==` */
    bool less_serves_for_le; /* without __le, a <= b is not (b < a) */
} HostRules;

extern const HostRules lua54_rules, lua55_rules, luajit_rules;

typedef struct Rules {
    const HostRules *host;
    Type float_type, integer_type; /* of Lua's own numbers */
    bool widens;                   /* float32 data is computed on in doubles too */
    bool is_library, is_unchecked;
    const char *subject; /* if set, a failed check names this in place of a file and line */
} Rules;

#endif
