/* This folder converts between Lua's values and the plain data of the layers below: arrays, tables,
 * functions, and what a function captures. It launches no Lua kernel, except that array_force goes through a
 * hook.
 *
 * An `Array *` points into its userdata, and is good for as long as that stays on the stack. Whatever may run
 * the collector may also run a script's finalizer, which can free any array of the script's and leave its
 * `buffer` NULL. So code that allocates while it uses an array works on a view that it has pushed. No script
 * can reach that view, and it owns a reference to the buffer. If the array is freed meanwhile, the runtime
 * refuses the buffer. Code that needs no owner does its allocating first, and takes the array last. */
#ifndef LUA_GPU_BIND_VALUES_ARRAY_H
#define LUA_GPU_BIND_VALUES_ARRAY_H

#include "bind/core/state.h"
#include "exec/expression.h"

typedef struct ArrayObject {
    const int *tag;
    Array array;
} ArrayObject;

/* NULL if the value is not an array. Does not raise, even for a freed one, and does not use the stack. The
 * array may be pending, with no buffer. */
static inline Array *array_test(lua_State *L, State *state, int index) {
    ArrayObject *object = state_test_object(L, index, &state->array_metatable, sizeof *object);
    return object ? &object->array : NULL;
}

void array_check_live(lua_State *L, const Array *array);
/* An array that has not been freed, and may be pending. */
Array *array_peek(lua_State *L, State *state, int index);
/* The same with its buffer. Computing it may run the collector. */
Array *array_check(lua_State *L, State *state, int index);
/* Computes an array that is pending. */
static inline void array_force(lua_State *L, State *state, const Array *array) {
    if (array->pending)
        state->compute_array(L, state, array);
}

/* `device` may be NULL. It is the user's choice, or else where another array is. */
void array_check_device(lua_State *L, const Array *array, const Device *device, bool is_chosen);
/* The dimension that the value at `index` names, from 0. */
int array_check_dimension(lua_State *L, int index, const Array *array);
/* shape_broadcast, or an error with both shapes. */
void array_check_broadcast(lua_State *L, int *rank, int64_t *shape, const Array *array);

/* One that counts as freed, and has no layout. */
Array *array_push_blank(lua_State *L, State *state);
/* The contents are unspecified. Collects garbage when the pool asks for it, or memory is short. */
Array *array_push_new(lua_State *L, State *state, Device *device, DType dtype, int rank,
                      const int64_t *shape);
Array *array_push_zeros(lua_State *L, State *state, Device *device, DType dtype, int rank,
                        const int64_t *shape);
/* As array_push_new, but without memory: a freed array, until the caller gives it a buffer. */
Array *array_push_layout(lua_State *L, State *state, const Device *device, DType dtype, int rank,
                         const int64_t *shape);
/* Another view of a computed array's memory, with the same layout until the caller changes it. This and the
 * next two raise if the array has been freed. */
Array *array_push_view(lua_State *L, State *state, const Array *array);
/* A contiguous copy. */
Array *array_push_clone(lua_State *L, State *state, const Array *array);
/* A view if the array is contiguous, and else a copy. array_free disposes of either. */
Array *array_push_packed(lua_State *L, State *state, const Array *array);

/* An array that is not a view returns its memory at once, and its views become freed too. */
void array_free(Array *array);
/* What a:free() does, to an array that may be pending. */
void array_free_object(lua_State *L, State *state, int index);
/* array_release, for an array that may be pending. */
void array_drop(lua_State *L, Array *array);
/* Lets go of the Lua functions that expressions no longer call. */
FunctionSink array_function_sink(lua_State *L);

/* array_copy, which raises if either array has been freed. */
void array_copy_live(lua_State *L, Array *to, const Array *from);
/* Overwrites all of an array that array_push_new has made. */
void array_upload(lua_State *L, const Array *array, const void *from);
/* array_read, which raises if the array has been freed. One with many gaps goes through a contiguous copy. */
void array_download(lua_State *L, State *state, const Array *array, void *to);

#endif
