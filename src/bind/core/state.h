/* This folder is what all of the binding stands on: the State that the module keeps for each Lua state, the
 * differences between hosts, the checks of arguments, and errors. The layers below report a failure in an
 * Error, and state_raise turns that into a Lua error. Since any Lua call may raise, whatever must be released
 * lives in a userdata with a finalizer, which is pushed before the thing is acquired. */
#ifndef LUA_GPU_BIND_CORE_STATE_H
#define LUA_GPU_BIND_CORE_STATE_H

#include "base/dtype.h"
#include "bind/core/check.h"
#include "bind/core/compat.h"
#include "bind/core/group.h"
#include "bind/core/tape.h"
#include "runtime/profile/profile.h"

/* The part of profiling that knows Lua; see profile*.c. */
typedef struct Profiling {
    int metatable, thread_anchor; /* references */
    lua_State *thread;            /* the last to call the module while a profile is open */
    const char *library;          /* the source name of a file of the Lua layer, or NULL */
    size_t folder_length;
    Profile script; /* for LUA_GPU_PROFILE */
    unsigned forks; /* the process's count when that was opened */
    ExitWatch exit_watch;
} Profiling;

struct Array;

/* A userdata that the registry keeps alive. It is upvalue 1 of every C function of the module. */
typedef struct State {
    bool is_luajit;
    struct RunState *run;
    struct KnownFunctions *functions;
    struct KnownCTypes *ctypes; /* NULL until a kernel meets the FFI */
    /* The one way back up through the layers: reading a lazy array takes a launch. Use array_force. */
    void (*compute_array)(lua_State *L, struct State *state, const struct Array *array);

    bool has_devices, is_closed;
    bool forbids_collections; /* short of running out of memory */
    unsigned canary_count;    /* see memory.c */
    bool has_lost_canary;
    bool is_in_operation; /* see operation.h */
    Tape tape;
    GroupState group;
    DeviceList devices;
    Device *current;
    DType chosen_dtype; /* DTYPE_NONE until gpu.default_dtype sets it */

    /* References into the registry. */
    int array_metatable, records_metatable, buffer_metatable, device_metatable;
    int program_metatable, entry_metatable, kernel_metatable, cfunction_metatable;
    int sparse_metatable, job_metatable;
    int device_objects;          /* a list that matches `devices` */
    int hooks;                   /* functions of the Lua layer, by name */
    int examples, example_count; /* see captures/widen.c; the reference is 0 until there is one */

    Profiler profiler;
    Profiling profiling;
} State;

void profile_caller_open(lua_State *L, State *state);
void profile_script_open(lua_State *L, State *state); /* after profile_caller_open */
/* Makes this thread the one whose stack says which line caused the work that follows. */
void profile_note_thread(lua_State *L, State *state);
/* As the state closes. */
void profile_shut(State *state);

static inline State *state_get(lua_State *L) {
    State *state = lua_touserdata(L, lua_upvalueindex(1));
    if (state->profiler.profiles)
        profile_note_thread(L, state);
    return state;
}

State *state_push_new(lua_State *L);

/* Sets `functions` in the table at `table`, each with the State at `state_index` as its upvalue. */
void state_register(lua_State *L, int table, int state_index, const luaL_Reg *functions);

/* The function that state_register made the value at `index` from, or NULL. */
lua_CFunction state_registered(lua_State *L, int index);
/* Pushes a table of `functions`, with the same upvalue, whose calls no hook sees. */
void state_push_private(lua_State *L, int state_index, const luaL_Reg *functions);

/* Each call asks this once, as it starts: whether it goes to a group or to the tape. */
static inline bool state_diverts_call(State *state) {
    if (state->group.mode == GROUP_OFF)
        return tape_takes_call(&state->tape);
    if (state->group.mode == GROUP_ON)
        return true;
    const bool is_recorded = tape_takes_call(&state->tape);
    state->group.mode = is_recorded ? GROUP_PASSING : GROUP_ON;
    return is_recorded;
}

/* A function that state_register has not made must then return this. */
int state_divert_call(lua_State *L, State *state);

/* Pushes a new metatable, and gives its reference. */
int state_push_metatable(lua_State *L, const char *name, int state_index, const luaL_Reg *functions);

/* The userdata at `index`, if it has this size and begins with a pointer to `tag`. Each class of object uses
 * the address of its own metatable reference in the State. Needs no room on the stack. */
static inline void *state_test_object(lua_State *L, int index, const int *tag, size_t size) {
    const int **object = lua_touserdata(L, index);
    return object && compat_rawlen(L, index) == size && *object == tag ? (void *)object : NULL;
}

/* Pushes a zeroed object for state_test_object to find. */
void *state_push_object(lua_State *L, const int *tag, size_t size);

/* Gives the userdata on top of the stack a finalizer. All that have the same name share a metatable. */
void state_set_finalizer(lua_State *L, const char *name, lua_CFunction finalize);

void state_push_hook(lua_State *L, State *state, const char *name);

/* Lists the devices on the first call. There may be none. */
const DeviceList *state_devices(lua_State *L, State *state);
/* Raises in a state that is closing, which has let go of its devices. */
void state_check_open(lua_State *L, const State *state);
/* A State holds a reference to each device, so these two lend theirs. */
Device *state_current_device(lua_State *L, State *state);
/* From an object, an id, a back end or a kind. */
Device *state_check_device(lua_State *L, State *state, int index);
/* Always the same object for a device. */
void state_push_device(lua_State *L, State *state, const Device *device);

typedef struct DeviceObject {
    const int *tag;
    int position; /* in the State's list */
} DeviceObject;

/* The device may be NULL, for one that has doubles. */
static inline DType state_default_dtype(const State *state, const Device *device) {
    bool has_float64 = !device || device->info.target.has_float64;
    return has_float64 && state->chosen_dtype != DTYPE_FLOAT32 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
}

/* Lets Ctrl-C stop the kernels of this state's devices, if the host handles it as the interpreters do. */
void state_watch_interrupts(lua_State *L, State *state);
/* Comes before we raise the error for it, so that the host does not raise a second. */
void state_take_interrupt(lua_State *L);

/* With the caller's file and line in front, unless the error is a kernel's, which has its own. */
_Noreturn void state_raise(lua_State *L, const Error *error);

#endif
