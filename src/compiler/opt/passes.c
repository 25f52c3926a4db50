/* The passes that every kernel goes through, in order. */
#include "compiler/opt/passes.h"

Function *run_early_passes(Function *function) {
    if (function->module->is_cooperative)
        function = RUN_PASS(check_shared_values, function);
    function = RUN_PASS(fold_pinned_inputs, function);
    function = RUN_PASS(remove_dead_code, function);
    function = RUN_CHOICE(assume_small_inputs, function);
    function = RUN_PASS(divide_whole_numbers, function);
    return RUN_CHOICE(choose_rounded_tables, function);
}

Function *run_narrowing_passes(Function *function) {
    function = RUN_PASS(narrow_numbers, function);
    return RUN_PASS(round_early, function);
}

Function *run_lowering_passes(Function *function) {
    function = RUN_PASS(hoist_invariants, function);
    function = RUN_PASS(lower_addresses, function);
    return RUN_PASS(remove_assumptions, function);
}

Function *run_late_passes(Function *function) {
    return run_lowering_passes(run_narrowing_passes(function));
}
