/* What a square matrix's entries tell about its fitness for conjugate gradients. */
#ifndef LUA_GPU_ALGORITHMS_SPARSE_INSPECT_H
#define LUA_GPU_ALGORITHMS_SPARSE_INSPECT_H

#include "algorithms/sparse/csr.h"

/* Fails, with the position, on entries that no symmetric, positive semidefinite matrix has. */
bool inspect_entries(const Csr *matrix, DType dtype, Error *error);
/* The part of that for one element of the diagonal. */
bool inspect_diagonal(int64_t row, double value, DType dtype, Error *error);
/* Whether each row adds up to zero, but for rounding in that dtype. */
bool inspect_annuls_constants(const Csr *matrix, DType dtype);

#endif
