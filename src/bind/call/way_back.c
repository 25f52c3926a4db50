/* Launches the adjoint of a recording. */
#include "bind/call/recording.h"
#include "bind/core/memory.h"
#include "bind/values/element.h"

enum { RECORDING = 1, GRADIENTS, POOLS };

typedef struct WayBack {
    lua_State *L;
    State *state;
    Recording *recording;
    Kernel *kernel;
    Device *device;
    const Adjoint *adjoint;
    int first; /* companion among the captures */
    Captured *values;
    Array *arrays;   /* for each recorded array and each companion; they borrow their buffers */
    int temporaries; /* the place of a list of the arrays to free afterwards */
    int temporary_count;
} WayBack;

static const RecordedArray *recorded_at(const WayBack *back, int capture) {
    return &back->recording->arrays[back->recording->values[capture].array];
}

/* The array that a companion has the gradient of, or a copy of. */
static const RecordedArray *recorded_for(const WayBack *back, int index) {
    const Companion *companion = &back->adjoint->companions.items[index];
    return recorded_at(back, companion->kind == COMPANION_SEED ? back->first + index : companion->capture);
}

static Array *companion_array(const WayBack *back, int index) {
    return &back->arrays[back->recording->array_count + index];
}

static bool is_whole(const RecordedArray *recorded) {
    return array_count(&recorded->layout) == recorded->room;
}

/* Pops the array on top of the stack. */
static Array *keep_temporary(WayBack *back) {
    Array *array = array_test(back->L, back->state, -1);
    lua_rawseti(back->L, back->temporaries, ++back->temporary_count);
    return array;
}

static Array *new_temporary(WayBack *back, DType dtype, int64_t count, bool is_zeroed) {
    (is_zeroed ? array_push_zeros : array_push_new)(back->L, back->state, back->device, dtype, 1, &count);
    return keep_temporary(back);
}

/* Gradients */

/* Pushes nil and gives NULL where there is none. */
static Array *push_gradient(const WayBack *back, int64_t mark) {
    compat_push_integer(back->L, mark);
    lua_rawget(back->L, GRADIENTS);
    return mark > 0 ? array_test(back->L, back->state, -1) : NULL;
}

/* Pops it. */
static void set_gradient(const WayBack *back, int64_t mark) {
    compat_push_integer(back->L, mark);
    lua_insert(back->L, -2);
    lua_rawset(back->L, GRADIENTS);
}

static bool has_any_seed(const WayBack *back) {
    bool has = false;
    for (int i = 0; i < back->adjoint->companions.count && !has; i++) {
        if (back->adjoint->companions.items[i].is_written) {
            has = push_gradient(back, recorded_for(back, i)->mark) != NULL;
            lua_pop(back->L, 1);
        }
    }
    return has;
}

static Array laid_out_in(const Array *memory, const RecordedArray *recorded) {
    Array view = recorded->layout;
    view.buffer = memory->buffer;
    view.dtype = memory->dtype;
    return view;
}

/* What the function wrote there has replaced what was there before. */
static void erase_gradient(WayBack *back, const RecordedArray *recorded) {
    Array *gradient = push_gradient(back, recorded->mark);
    Error error;
    if (gradient && is_whole(recorded)) {
        keep_temporary(back);
        lua_pushnil(back->L);
        set_gradient(back, recorded->mark);
        return;
    }
    if (gradient) {
        memory_prepare_write(back->L, back->state, &array_check(back->L, back->state, -1)->buffer);
        Array part = laid_out_in(gradient, recorded);
        if (!array_fill(&part, &(Element){0}, &error))
            state_raise(back->L, &error);
    }
    lua_pop(back->L, 1);
}

/* An `out` may be what the function also read, so its gradient is moved away before any is added to. */
static void bind_seed(WayBack *back, int index) {
    const Companion *companion = &back->adjoint->companions.items[index];
    const RecordedArray *recorded = recorded_for(back, index);
    Array *seed = companion_array(back, index);
    const Array *gradient = push_gradient(back, recorded->mark);
    const int64_t count = array_count(&recorded->layout);
    if (companion->is_used && gradient) {
        Array part = laid_out_in(array_check(back->L, back->state, -1), recorded);
        seed->buffer = part.buffer;
        if (!is_whole(recorded) || !array_is_contiguous(&part)) {
            array_push_clone(back->L, back->state, &part);
            seed->buffer = keep_temporary(back)->buffer;
        }
    } else if (companion->is_used) {
        seed->buffer = new_temporary(back, companion->dtype, count, true)->buffer;
    }
    lua_pop(back->L, 1);
    erase_gradient(back, recorded);
}

static void bind_gradient(WayBack *back, int index) {
    lua_State *L = back->L;
    const Companion *companion = &back->adjoint->companions.items[index];
    const RecordedArray *recorded = recorded_for(back, index);
    if (!push_gradient(back, recorded->mark)) {
        const bool is_blank = companion->may_be_blank && is_whole(recorded);
        lua_pop(L, 1);
        (is_blank ? array_push_new : array_push_zeros)(L, back->state, back->device, companion->dtype, 1,
                                                       &recorded->room);
        back->values[back->first + index].integer = is_blank;
        lua_pushvalue(L, -1);
        set_gradient(back, recorded->mark);
    }
    Array *gradient = array_check(L, back->state, -1);
    if (!companion->is_overwritten)
        memory_prepare_write(L, back->state, &gradient->buffer);
    *companion_array(back, index) = laid_out_in(gradient, recorded);
    lua_pop(L, 1);
}

/* The function's own arrays */

static void paste(const WayBack *back, Buffer *to, const RecordedArray *recorded) {
    const size_t size = (size_t)dtype_table[recorded->layout.dtype].size,
                 start = (size_t)recorded->piece.lowest * size;
    Error error;
    if (!buffer_copy(to, start, recorded->saved, recorded->is_copied ? 0 : start,
                     (size_t)recorded->piece.span * size, &error))
        state_raise(back->L, &error);
}

/* A piece goes back to its place in a buffer of the old size, whose other cells nothing reads. So the kernel
 * sees the layout that it was chosen for. */
static void bind_saved(WayBack *back) {
    for (int i = 0; i < back->recording->array_count; i++) {
        const RecordedArray *recorded = &back->recording->arrays[i];
        back->arrays[i] = recorded->layout;
        back->arrays[i].buffer = recorded->saved;
        if (!recorded->is_copied)
            continue;
        int other = 0;
        while (!back->recording->arrays[other].is_copied ||
               back->recording->arrays[other].memory != recorded->memory ||
               back->recording->arrays[other].layout.dtype != recorded->layout.dtype)
            other++;
        back->arrays[i].buffer =
            other < i ? back->arrays[other].buffer
                      : new_temporary(back, recorded->layout.dtype, recorded->room, false)->buffer;
        paste(back, back->arrays[i].buffer, recorded);
    }
}

static void bind_copy(WayBack *back, int index) {
    const RecordedArray *recorded = recorded_for(back, index);
    Array *copy = companion_array(back, index);
    *copy = recorded->layout;
    for (int other = 0; other < index && !copy->buffer; other++) {
        if (back->adjoint->companions.items[other].kind == COMPANION_COPY &&
            recorded_for(back, other)->memory == recorded->memory)
            copy->buffer = companion_array(back, other)->buffer;
    }
    copy->buffer =
        copy->buffer ? copy->buffer : new_temporary(back, copy->dtype, recorded->room, false)->buffer;
    paste(back, copy->buffer, recorded);
}

/* Launching */

static void bind_companions(WayBack *back) {
    for (int i = 0, pools = 0; i < back->adjoint->companions.count; i++) {
        const Companion *companion = &back->adjoint->companions.items[i];
        Array *array = companion_array(back, i);
        if (companion->kind == COMPANION_SEED) {
            bind_seed(back, i);
        } else if (!companion->is_used) {
            continue;
        } else if (companion->kind == COMPANION_GRADIENT) {
            bind_gradient(back, i);
        } else if (companion->kind == COMPANION_COPY) {
            bind_copy(back, i);
        } else if (companion->kind == COMPANION_LOG || companion->kind == COMPANION_DEPTH) {
            array->buffer = new_temporary(back, companion->dtype, 1, true)->buffer;
        } else {
            lua_rawgeti(back->L, POOLS, ++pools);
            array->buffer = array_check(back->L, back->state, -1)->buffer;
            lua_pop(back->L, 1);
        }
    }
}

static void launch(WayBack *back, Kernel *kernel, Binding *binding) {
    lua_State *L = back->L;
    const int top = lua_gettop(L);
    Error error;
    if (!kernel_accepts(kernel, binding))
        check_fail(
            L, "%s:%d: internal error in lua-gpu, please report it: the adjoint no longer fits its launch",
            kernel->compiled.position.file, kernel->compiled.position.line);
    launch_bind_own_memory(L, back->state, kernel, binding);
    if (!kernel_launch(kernel, binding, &error))
        state_raise(L, &error);
    while (lua_gettop(L) > top)
        keep_temporary(back);
}

/* Leaves the logs with room for the element that needs most, and the copies as they were. */
static void rehearse(WayBack *back, Binding *binding) {
    const int depth = back->adjoint->companions.count - 1;
    int32_t entries = 0;
    back->values[back->first + depth].integer = 0;
    launch(back, back->kernel, binding);
    /* A kernel that is sure to fail has lost its count. */
    if (companion_array(back, depth)->buffer)
        array_download(back->L, back->state, companion_array(back, depth), &entries);
    back->values[back->first + depth].integer = entries > 0 ? entries : 1;
    const int64_t count = product_of(back->recording->rank, back->recording->extents);
    if (entries == INT32_MAX || (count > 0 && entries > ARRAY_MAX_COUNT / count))
        check_fail(
            back->L,
            "%s:%d: gpu.grad cannot keep all that this function's loops read from arrays that it writes",
            back->kernel->compiled.position.file, back->kernel->compiled.position.line);
    for (int i = 0; i < depth; i++) {
        const Companion *companion = &back->adjoint->companions.items[i];
        if (companion->is_used && companion->kind == COMPANION_LOG)
            *companion_array(back, i) = *new_temporary(back, companion->dtype, entries * count, false);
        else if (companion->is_used && companion->kind == COMPANION_COPY && !companion->keeps_outcome)
            paste(back, companion_array(back, i)->buffer, recorded_for(back, i));
    }
}

static void describe_values(WayBack *back, Layout *layout) {
    const Recording *recording = back->recording;
    layout->rank = recording->rank;
    layout->shape_rank = recording->shape_rank;
    layout->grid = NULL;
    memcpy(layout->extents, recording->extents, sizeof layout->extents);
    memcpy(layout->shape, recording->shape, sizeof layout->shape);
    for (int i = 0; i < back->first; i++) {
        const RecordedValue *value = &recording->values[i];
        back->values[i] = (Captured){.signature = back->kernel->compiled.captures.items[i].signature,
                                     .integer = value->integer,
                                     .number = value->number,
                                     .key_count = value->key_count,
                                     .identity = value->array < 0 ? NULL : &back->arrays[value->array]};
        back->values[i].signature.kind = value->kind;
    }
    kernel_describe_companions(back->kernel, layout, back->values, companion_array(back, 0));
    for (int i = back->first; i < back->kernel->compiled.captures.count; i++)
        back->values[i].identity = companion_array(back, i - back->first);
}

static void go_back(WayBack *back) {
    lua_State *L = back->L;
    const size_t count = (size_t)back->kernel->compiled.captures.count;
    const size_t arrays = (size_t)back->recording->array_count + (size_t)back->adjoint->companions.count;
    Layout layout;
    back->values = compat_new_userdata(L, count * sizeof(Captured) + arrays * sizeof(Array));
    back->arrays = (Array *)(back->values + count);
    lua_newtable(L);
    back->temporaries = lua_gettop(L);
    bind_saved(back);
    describe_values(back, &layout);
    bind_companions(back);
    Binding binding = {.values = back->values, .layout = &layout, .stream = back->recording->stream};
    if (back->adjoint->rehearses)
        rehearse(back, &binding);
    for (Kernel *kernel = back->kernel; kernel; kernel = kernel->sequel)
        launch(back, kernel, &(Binding){.values = back->values, .layout = &layout, .stream = binding.stream});
    for (int i = 0; i < back->adjoint->companions.count; i++) {
        if (back->adjoint->companions.items[i].is_overwritten)
            erase_gradient(back, recorded_for(back, i));
    }
    for (int i = 1; i <= back->temporary_count; i++) {
        lua_rawgeti(L, back->temporaries, i);
        array_free_object(L, back->state, -1);
        lua_pop(L, 1);
    }
}

void recording_go_back(lua_State *L, State *state) {
    Recording *recording = luaL_checkudata(L, RECORDING, RECORDING_CLASS);
    luaL_argcheck(L, recording->kernel, RECORDING, "used up");
    luaL_checktype(L, GRADIENTS, LUA_TTABLE);
    luaL_checktype(L, POOLS, LUA_TTABLE);
    luaL_checkstack(L, 2 * LUA_MINSTACK, "no room for a gradient");
    WayBack back = {.L = L,
                    .state = state,
                    .recording = recording,
                    .kernel = recording->kernel,
                    .device = recording->kernel->placement.device,
                    .adjoint = &recording->kernel->compiled.adjoint,
                    .first = kernel_first_result(recording->kernel)};
    if (has_any_seed(&back))
        go_back(&back);
    recording_release(recording);
}
