/* Conjugate gradients.
 *
 * A *descent* starts from the true residual, and builds a correction until its own running residual is small
 * enough. The two drift apart by rounding, so only the true one ends a solve, and another descent may follow.
 * Residuals are scaled by a power of two that brings b near 1, which keeps their squares in range. */
#include "base/number.h"
#include "bind/api/sparse/solver.h"
#include "bind/call/assign.h"

#include <math.h>

enum {
    FIRST_BATCH = 3,
    LONGEST_BATCH = 64, /* steps between two waits for the device */
    STEPS_BEFORE_DOUBT = 100,
};

/* Multigrid smooths with two Jacobi sweeps, at the roots of the Chebyshev polynomial for [SMOOTHED_FROM, 1].
 */
#define SMOOTHED_FROM 0.15
/* A descent that ends with more than this share of the true residual has met the limit of the dtype. */
#define LEAST_PROGRESS 0.7

/* As `advance` of kernels/lua/vectors.lua writes it. */
typedef struct LogLine {
    double square, alignment, curvature, moved;
} LogLine;

typedef enum Stop {
    STOP_NONE,
    STOP_TARGET,
    STOP_LIMIT,
    STOP_NOT_FINITE,
    STOP_PRECONDITIONER,
    STOP_MATRIX
} Stop;

typedef struct Iteration {
    Solver *solver;
    int residual, direction, image, correction, log;
    double *totals; /* room for all of `sums` */
    double norm;    /* of b, scaled */
    double numbers[FACTOR_COUNT + 1];
    double least; /* running residual of this descent */
    int64_t count;
    bool is_symmetric; /* as far as it has been tested */
} Iteration;

static void send_numbers(const Iteration *iteration) {
    const Solver *solver = iteration->solver;
    float narrow[FACTOR_COUNT];
    for (int i = 0; i < FACTOR_COUNT; i++)
        narrow[i] = (float)iteration->numbers[i + 1];
    const Array *array = array_check(solver->L, solver->state, solver->numbers);
    const void *bytes = solver->wide == DTYPE_FLOAT32 ? (const void *)narrow : iteration->numbers + 1;
    array_upload(solver->L, array, bytes);
}

/* Waits for the device. */
static void read_totals(const Iteration *iteration, Slot first, int count, double *totals) {
    const Solver *solver = iteration->solver;
    Array rows = *array_check(solver->L, solver->state, solver->sums);
    array_slice(&rows, 0, first - 1, count, 1);
    sparse_read_floats(solver->L, solver->state, &rows, iteration->totals);
    for (int row = 0; row < count; row++) {
        totals[row] = 0;
        for (int64_t block = 0; block < solver->spread.blocks; block++)
            totals[row] += iteration->totals[row * rows.shape[1] + block];
    }
}

static double read_residual(const Iteration *iteration, Slot slot) {
    double square = 0;
    read_totals(iteration, slot, 1, &square);
    return sqrt(square) / iteration->norm;
}

static void fill_zeros(const Solver *solver, int vector) {
    lua_pushinteger(solver->L, 0);
    array_assign(solver->L, solver->state, vector, -1);
    lua_pop(solver->L, 1);
}

typedef struct Survey {
    double magnitude, sum, square;
} Survey;

static Survey survey(const Iteration *iteration, Factor factor) {
    const Solver *solver = iteration->solver;
    Job job;
    send_numbers(iteration);
    solver_begin_pass(solver, &job, "survey", "cg survey", SLOT_SQUARE);
    job_set_value(&job, "u", solver->b);
    job_set_integer(&job, "factor", factor);
    spread_launch(&job, &solver->spread);
    double totals[3];
    read_totals(iteration, SLOT_SQUARE, 3, totals);
    return (Survey){totals[0], totals[1], totals[2]};
}

/* Chooses the scale and finds the norm. False if b is all zeros. */
static bool measure_right_side(Iteration *iteration) {
    const Solver *solver = iteration->solver;
    const double count = (double)solver->spread.count;
    Survey b = survey(iteration, FACTOR_ONE);
    if (!isfinite(b.magnitude))
        check_fail(solver->L, "gpu.cg: b holds NaN or an infinity, or its sum overflows");
    if (b.magnitude == 0)
        return false;
    const int range = (solver->wide == DTYPE_FLOAT32 ? FLT_MAX_EXP : DBL_MAX_EXP) - 2;
    const int exponent = (int)fmax(-range, fmin(range, logb(b.magnitude) - logb(count)));
    const double scale = ldexp(1, -exponent);
    iteration->numbers[FACTOR_SCALE] = scale;
    iteration->numbers[FACTOR_MINUS_SCALE] = -scale;
    iteration->numbers[FACTOR_UNSCALE] = 1 / scale;
    const bool squares_fit = exponent > -range / 4 && exponent < range / 4;
    b = squares_fit ? (Survey){0, b.sum * scale, b.square * scale * scale} : survey(iteration, FACTOR_SCALE);
    iteration->norm = sqrt(b.square);

    const Sparse *matrix = sparse_test(solver->L, solver->state, solver->matrix.value);
    const double unreachable = fabs(b.sum) / sqrt(count) / iteration->norm;
    if (matrix && matrix->annuls_constants && unreachable > solver->tolerance)
        check_fail(
            solver->L,
            "gpu.cg: there is no solution: each row of the matrix adds up to 0, so b must too, and its "
            "mean of %s leaves a residual of %s; solve for b - b:mean(), or raise the tolerance",
            number_short_text(b.sum / scale / count).text, number_short_text(unreachable).text);
    return true;
}

static void combine(const Solver *solver, int out, Factor factor, int u, Factor other_factor, int v) {
    Job job;
    solver_begin_pass(solver, &job, "combine", "cg combine", SLOT_SQUARE);
    job_set_value(&job, "out", out);
    job_set_integer(&job, "factor", factor);
    job_set_value(&job, "u", u);
    job_set_integer(&job, "other_factor", other_factor);
    job_set_value(&job, "v", v);
    spread_launch(&job, &solver->spread);
}

/* Leaves its square in SLOT_SQUARE. A product in float32 could round to b, and so hide a residual. */
static double find_true_residual(const Iteration *iteration, bool is_at_zero) {
    const Solver *solver = iteration->solver;
    const int top = lua_gettop(solver->L), residual = iteration->residual;
    if (solver->matrix.kind == MAP_SPARSE && !is_at_zero) {
        solver_multiply(solver, (Product){NULL, residual, solver->matrix.value, solver->x, solver->b,
                                          .factor = FACTOR_SCALE, residual, SLOT_SQUARE, true});
    } else {
        int image = solver->x;
        if (!is_at_zero)
            image = solver->matrix.kind == MAP_DENSE
                        ? solver_push_dense_product(solver, solver->x, solver->wide)
                        : solver_apply(solver, solver->matrix, solver->x, iteration->image, SLOT_SPARE);
        combine(solver, residual, FACTOR_SCALE, solver->b, FACTOR_MINUS_SCALE, image);
    }
    lua_settop(solver->L, top);
    return is_at_zero ? 1 : read_residual(iteration, SLOT_SQUARE);
}

static void queue_step(const Iteration *iteration, int64_t step, int line) {
    const Solver *solver = iteration->solver;
    const int top = lua_gettop(solver->L), own = (int)(step % 2), other = 1 - own;
    const Slot alignment = solver->preconditioner.kind == MAP_NONE ? SLOT_SQUARE : SLOT_ALIGNMENT;
    const int guide =
        solver_apply(solver, solver->preconditioner, iteration->residual, iteration->image, alignment + own);
    Job job;
    solver_begin_pass(solver, &job, "turn", "cg turn", SLOT_SPARE);
    job_set_value(&job, "out", iteration->direction);
    job_set_value(&job, "u", guide);
    job_set_integer(&job, "alignment", alignment + own);
    job_set_integer(&job, "earlier", step > 0 ? alignment + other : 0);
    spread_launch(&job, &solver->spread);

    const int image =
        solver_apply(solver, solver->matrix, iteration->direction, iteration->image, SLOT_CURVATURE);
    solver_begin_pass(solver, &job, "advance", "cg advance", SLOT_SQUARE + other);
    job_set_value(&job, "out", iteration->correction);
    job_set_value(&job, "residual", iteration->residual);
    job_set_value(&job, "u", iteration->direction);
    job_set_value(&job, "v", image);
    job_set_integer(&job, "square", SLOT_SQUARE + own);
    job_set_integer(&job, "alignment", alignment + own);
    job_set_integer(&job, "curvature", SLOT_CURVATURE);
    job_set_integer(&job, "target", FACTOR_TARGET);
    job_set_value(&job, "log", iteration->log);
    job_set_integer(&job, "step", line + 1);
    spread_launch(&job, &solver->spread);
    lua_settop(solver->L, top);
}

static double dot_now(const Iteration *iteration, int u, int v) {
    double total = 0;
    solver_dot(iteration->solver, u, v, SLOT_SPARE);
    read_totals(iteration, SLOT_SPARE, 1, &total);
    return total;
}

/* For a matrix whose entries are not at hand: compares u . A v with v . A u, for two vectors that are. */
static void probe_symmetry(Iteration *iteration) {
    const Solver *solver = iteration->solver;
    const int top = lua_gettop(solver->L), vectors[] = {iteration->correction, iteration->residual};
    double difference = 0, size = 0;
    for (int i = 0; i < 2 && !iteration->is_symmetric; i++) {
        const int other = vectors[1 - i];
        const int image = solver_apply(solver, solver->matrix, vectors[i], iteration->image, SLOT_SPARE);
        difference = dot_now(iteration, other, image) - difference;
        size += sqrt(dot_now(iteration, other, other)) * sqrt(dot_now(iteration, image, image));
    }
    if (fabs(difference) > 1e-3 * size)
        check_fail(solver->L,
                   "gpu.cg: the matrix is not symmetric: u . A v and v . A u differ for some u and v");
    iteration->is_symmetric = true;
    lua_settop(solver->L, top);
}

/* The residual of a positive definite system never grows by more than the root of its condition number. */
static Stop judge_residual(Iteration *iteration, double residual, double target) {
    iteration->least = fmin(iteration->least, residual);
    if (!isfinite(residual))
        return STOP_NOT_FINITE;
    if (residual <= target)
        return STOP_TARGET;
    return residual * sparse_epsilon(iteration->solver->dtype) > iteration->least ? STOP_MATRIX : STOP_NONE;
}

static Stop read_log(Iteration *iteration, int count, double target) {
    const Solver *solver = iteration->solver;
    double numbers[4 * LONGEST_BATCH];
    sparse_read_floats(solver->L, solver->state, array_check(solver->L, solver->state, iteration->log),
                       numbers);
    for (const double *at = numbers; count-- > 0; at += 4) {
        const LogLine line = {at[0], at[1], at[2], at[3]};
        const Stop stop = judge_residual(iteration, sqrt(line.square) / iteration->norm, target * (1 + 1e-5));
        if (stop != STOP_NONE && (stop != STOP_TARGET || line.moved == 0))
            return stop;
        if (!isfinite(line.alignment) || !isfinite(line.curvature))
            return STOP_NOT_FINITE;
        if (line.moved == 0)
            return line.alignment > 0 ? STOP_MATRIX : STOP_PRECONDITIONER;
        iteration->count++;
    }
    return STOP_NONE;
}

/* Most of the steps that the pace so far predicts, since those after the last are wasted. */
static int64_t next_batch(int64_t steps, double start, double residual, double target) {
    const double predicted =
        residual < start ? (double)steps * log(target / residual) / log(residual / start) : HUGE_VAL;
    return (int64_t)fmax(1, fmin(0.75 * predicted + 0.5, fmin(2.0 * (double)steps, LONGEST_BATCH)));
}

static Stop descend(Iteration *iteration, double start, double target) {
    const Solver *solver = iteration->solver;
    iteration->numbers[FACTOR_TARGET] = pow(target * iteration->norm, 2);
    iteration->least = start;
    send_numbers(iteration);
    fill_zeros(solver, iteration->correction);
    Stop stop = STOP_NONE;
    /* From a good guess, one cycle of multigrid is often enough, and costs far more than a wait. */
    int64_t batch = solver->preconditioner.kind == MAP_MULTIGRID ? 1 : FIRST_BATCH;
    for (int64_t steps = 0; stop == STOP_NONE;) {
        const int64_t allowed = solver->max_iterations - iteration->count;
        if (allowed == 0)
            return STOP_LIMIT;
        batch = batch < allowed ? batch : allowed;
        for (int line = 0; line < batch; line++)
            queue_step(iteration, steps++, line);
        stop = read_log(iteration, (int)batch, target);
        if (solver->matrix.kind == MAP_DENSE || iteration->count >= STEPS_BEFORE_DOUBT)
            probe_symmetry(iteration);
        if (stop == STOP_NONE) {
            const double residual = read_residual(iteration, SLOT_SQUARE + steps % 2);
            stop = judge_residual(iteration, residual, target);
            batch = next_batch(steps, start, residual, target);
        }
    }
    return stop;
}

static _Noreturn void fail_for(const Iteration *iteration, Stop stop) {
    const Solver *solver = iteration->solver;
    const long long step = iteration->count + 1;
    if (stop == STOP_NOT_FINITE)
        check_fail(solver->L,
                   "gpu.cg: NaN or an infinity came up in iteration %lld, from A, x0 or the preconditioner",
                   step);
    if (stop == STOP_PRECONDITIONER && solver->preconditioner.kind == MAP_FUNCTION)
        check_fail(solver->L, "gpu.cg: the preconditioner is not positive definite, as iteration %lld shows",
                   step);
    const Sparse *matrix = sparse_test(solver->L, solver->state, solver->matrix.value);
    if (matrix && matrix->annuls_constants && matrix->dtype != solver->dtype)
        check_fail(solver->L,
                   "gpu.cg: the matrix is not positive definite in float64, as iteration %lld shows: A is "
                   "float32 and b is float64, and the rows of A add up to 0 only in float32; make A in "
                   "float64, or solve for b:astype(\"float32\")",
                   step);
    check_fail(
        solver->L,
        "gpu.cg: the matrix is not positive definite, as iteration %lld shows; if it is only singular, b "
        "is outside its range%s",
        step, solver->dtype == DTYPE_FLOAT32 ? "; if it is only ill-conditioned, use float64" : "");
}

static void allocate(Iteration *iteration) {
    Solver *solver = iteration->solver;
    int *vectors[] = {&iteration->residual, &iteration->direction, &iteration->image, &iteration->correction};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = solver_push_array(solver, solver->dtype, 1, &solver->spread.count);
    /* A coarse level may have more blocks than the finest. */
    const int64_t blocks =
        solver->preconditioner.kind == MAP_MULTIGRID ? SPREAD_MOST_BLOCKS : solver->spread.blocks;
    solver->sums = solver_push_array(solver, solver->wide, 2, (int64_t[]){SLOT_COUNT, blocks});
    solver->numbers = solver_push_array(solver, solver->wide, 1, &(int64_t){FACTOR_COUNT});
    iteration->log = solver_push_array(solver, solver->wide, 2, (int64_t[]){LONGEST_BATCH, 4});
    iteration->totals = compat_new_userdata(solver->L, 3 * (size_t)blocks * sizeof(double));
}

Outcome solver_iterate(Solver *solver) {
    const double middle = (1 + SMOOTHED_FROM) / 2, reach = (1 - SMOOTHED_FROM) / 2 * sqrt(0.5);
    const double epsilon = sparse_epsilon(solver->dtype), tolerance = solver->tolerance;
    Iteration iteration = {solver, .is_symmetric = solver->matrix.kind == MAP_SPARSE};
    iteration.numbers[FACTOR_ONE] = 1;
    iteration.numbers[FACTOR_SHORT_SWEEP] = 1 / (middle + reach);
    iteration.numbers[FACTOR_LONG_SWEEP] = 1 / (middle - reach);
    allocate(&iteration);
    if (!measure_right_side(&iteration)) {
        fill_zeros(solver, solver->x);
        return (Outcome){ENDING_CONVERGED};
    }
    send_numbers(&iteration);
    double residual = find_true_residual(&iteration, !solver->has_guess);
    for (bool aims_lower = false; !(residual <= tolerance); aims_lower = true) {
        /* A later descent aims lower, so that it either makes progress or shows that none is to be had. */
        const double start = residual, target = aims_lower ? fmin(tolerance, start / 4) : tolerance;
        if (!isfinite(start))
            fail_for(&iteration, STOP_NOT_FINITE);
        if (iteration.count == solver->max_iterations)
            return (Outcome){ENDING_LIMIT, iteration.count, residual};
        const Stop stop = descend(&iteration, start, fmax(target, 4 * epsilon * start));
        if (stop != STOP_TARGET && stop != STOP_NOT_FINITE)
            probe_symmetry(&iteration);
        /* Rounding alone breaks a singular system down, once there is nothing else left of the residual. */
        const bool is_broken = stop != STOP_TARGET && stop != STOP_LIMIT;
        if (is_broken && (stop == STOP_NOT_FINITE || iteration.least > sqrt(epsilon)))
            fail_for(&iteration, stop);
        combine(solver, solver->x, FACTOR_ONE, solver->x, FACTOR_UNSCALE, iteration.correction);
        residual = find_true_residual(&iteration, false);
        const bool has_stalled = is_broken || (aims_lower && residual > LEAST_PROGRESS * start);
        if (stop != STOP_LIMIT && residual > tolerance && has_stalled)
            return (Outcome){ENDING_STALLED, iteration.count, residual};
    }
    return (Outcome){ENDING_CONVERGED, iteration.count, residual};
}
