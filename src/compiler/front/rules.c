#include "compiler/front/rules.h"

const HostRules lua54_rules = {.has_integers = true, .random_of_zero_is_whole = true};

const HostRules lua55_rules = {
    .has_integers = true,
    .random_of_zero_is_whole = true,
    .floats_read_back = true,
    .pairs_has_closing_value = true,
    .most_call_events = 15,
};

const HostRules luajit_rules = {
    .has_bit_library = true,
    .modulo_is_formula = true,
    .allows_zero_step = true,
    .nan_empties_loop = true,
    .extreme_keeps_second = true,
    .atan_ignores_second = true,
    .log_multiplies = true,
    .fraction_keeps_sign = true,
    .ldexp_takes_any_number = true,
    .random_ignores_extra = true,
    .table_library_is_raw = true,
    .ipairs_ends_with_nothing = true,
    .call_event_is_function = true,
};
