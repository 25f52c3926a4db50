/* Sparse matrices as Lua values. Places on the stack are absolute. */
#ifndef LUA_GPU_BIND_API_SPARSE_SPARSE_H
#define LUA_GPU_BIND_API_SPARSE_SPARSE_H

#include "algorithms/sparse/bands.h"
#include "algorithms/sparse/multigrid.h"
#include "bind/values/array.h"

/* It holds a table with the arrays `starts`, `columns` and `values`, and whatever solvers keep with it. */
typedef struct Sparse {
    const int *tag;
    Device *device; /* the State's own */
    DType dtype;
    int32_t height, width, count;
    bool is_freed;
    bool annuls_constants, has_bands; /* known once a solver has inspected it */
    int32_t band_reach;
} Sparse;

/* object.c */

/* NULL for any other value. */
Sparse *sparse_test(lua_State *L, State *state, int index);
/* One that has not been freed. */
Sparse *sparse_check(lua_State *L, State *state, int index);
/* Pushes what the matrix holds under a name, and says whether there is anything. */
bool sparse_push_kept(lua_State *L, int index, const char *name);
/* Pops an array, a matrix or a nest of lists of them, which is then freed with the matrix. */
void sparse_keep(lua_State *L, int index, const char *name);

/* host.c */

/* Host memory that is safe from Lua errors. */
typedef struct SparseScratch {
    Triplets triplets;
    Csr matrix;
    Bands bands;
    Multigrid multigrid;
    void *bytes;
} SparseScratch;

SparseScratch *sparse_push_scratch(lua_State *L);
/* Replaces the scratch's `bytes`. */
void *sparse_scratch_bytes(lua_State *L, SparseScratch *scratch, int64_t count, size_t size);
/* Without waiting for the collector. It may be used again. */
void sparse_clear_scratch(SparseScratch *scratch);

/* A vector of a float dtype. */
void sparse_push_floats(lua_State *L, State *state, Device *device, DType dtype, const double *values,
                        int64_t count);
/* The elements of a live array of numbers. */
void sparse_read_floats(lua_State *L, State *state, const Array *array, double *values);
void sparse_push(lua_State *L, State *state, Device *device, DType dtype, const Csr *matrix);
/* Gives the matrix at `index`, which the scratch holds too, its second form if that suits it. */
void sparse_add_bands(lua_State *L, State *state, int index, SparseScratch *scratch);
/* Into a zeroed matrix that a scratch owns. */
void sparse_download(lua_State *L, State *state, int index, Csr *matrix);

/* matmul.c */

/* A:matmul */
int sparse_multiply(lua_State *L);

#endif
