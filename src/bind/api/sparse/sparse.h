/* This folder makes sparse matrices into Lua values, and does the host's share of solving with them. The
 * product, conjugate gradients and the V-cycle are in lua/gpu/algorithms/.
 *
 * A matrix is a userdata that holds a table of its *parts*: the arrays of its compressed rows, and whatever a
 * solve has worked out for it. The Lua layer reads that table, whose fields lua/gpu/meta.lua lists as
 * gpu.Matrix, and A:free() frees every array in it at any depth. Places on the stack are absolute. */
#ifndef LUA_GPU_BIND_API_SPARSE_SPARSE_H
#define LUA_GPU_BIND_API_SPARSE_SPARSE_H

#include "algorithms/sparse/bands.h"
#include "algorithms/sparse/multigrid.h"
#include "bind/values/array.h"

typedef struct Sparse {
    const int *tag;
    Device *device; /* the State's own */
    DType dtype;
    int32_t height, width, count;
    bool is_freed;
} Sparse;

/* object.c */

/* Gives NULL for any other value. */
Sparse *sparse_test(lua_State *L, State *state, int index);
/* Raises for any other value, and for a matrix that has been freed. */
Sparse *sparse_check(lua_State *L, State *state, int index);
/* Pushes one of its parts, and says whether it has that one. */
bool sparse_push_part(lua_State *L, int index, const char *name);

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
/* Frees its memory without waiting for the collector. It may be used again. */
void sparse_clear_scratch(SparseScratch *scratch);

/* The elements are of that dtype already. */
void sparse_push_vector(lua_State *L, State *state, Device *device, DType dtype, const void *elements,
                        int64_t count);
/* Pushes a vector of a float dtype, and raises for a value that it cannot hold. */
void sparse_push_floats(lua_State *L, State *state, Device *device, DType dtype, const double *values,
                        int64_t count);
/* Reads the elements of a live array of numbers. */
void sparse_read_floats(lua_State *L, State *state, const Array *array, double *values);
/* Pushes the parts alone, which is all that a level of multigrid needs. */
void sparse_push_parts(lua_State *L, State *state, Device *device, DType dtype, const Csr *matrix);
void sparse_push(lua_State *L, State *state, Device *device, DType dtype, const Csr *matrix);
/* Fills a zeroed matrix that a scratch owns. */
void sparse_download(lua_State *L, State *state, int index, Csr *matrix);

#endif
