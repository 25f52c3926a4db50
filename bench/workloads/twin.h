/* What the twins share. A twin is a workload's work as a careful C programmer would write it with OpenMP, and
 * no intrinsics. It defines `run`, which takes a pointer to each input and then to each output, and is built
 * with the size as the macro N, so that the compiler knows more than lua-gpu does. */
#ifndef BENCH_TWIN_H
#define BENCH_TWIN_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* glibc declares its vector functions only under -ffast-math, which no contender gets. */
#if defined __GLIBC__ && defined __x86_64__ && !defined __FAST_MATH__
#pragma omp declare simd notinbranch
float expf(float);
#pragma omp declare simd notinbranch
float logf(float);
#pragma omp declare simd notinbranch
float sinf(float);
#pragma omp declare simd notinbranch
float cosf(float);
#pragma omp declare simd notinbranch
float powf(float, float);
#pragma omp declare simd notinbranch
double exp(double);
#pragma omp declare simd notinbranch
double log(double);
#pragma omp declare simd notinbranch
double sin(double);
#pragma omp declare simd notinbranch
double cos(double);
#endif

static inline int clamp(int value, int low, int high) {
    return value < low ? low : value > high ? high : value;
}

#endif
